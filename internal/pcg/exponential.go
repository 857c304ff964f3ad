package pcg

import "math"

// The method and the coefficients below come from fdlibm's s_log1p.c, which
// carries this notice:
//
//	Copyright (C) 1993 by Sun Microsystems, Inc. All rights reserved.
//
//	Developed at SunPro, a Sun Microsystems, Inc. business.
//	Permission to use, copy, modify, and distribute this
//	software is freely granted, provided that this notice
//	is preserved.

// exponential returns −log(1 − u) for a multiple u of 2⁻⁵³ in [0, 1).
//
// Its last bit reaches the normals of the tail, so it rounds as the log1p does
// that NumPy calls on x86-64 Linux: fdlibm's method and coefficients, with the
// terms grouped and fused as in glibc's build for processors with FMA.
// [math.Log1p] rounds otherwise, and not alike on all platforms.
func exponential(u float64) float64 {
	if u < 0x1p-29 {
		return u + float64(0.5*u*u)
	}

	// Write 1 − u, which is exact, as 2⁻ᵏ(1 + f) with 1 + f between √½ and √2.
	k, f := 0.0, -u
	if u >= 0x1.2bec4p-2 {
		mantissa, exponent := math.Frexp(1 - u)
		if mantissa < 0x1.6a09ep-1 {
			mantissa, exponent = 2*mantissa, exponent-1
		}
		k, f = float64(-exponent), mantissa-1
	}

	// With s = f/(2 + f), log(1 + f) = 2·atanh(s) = f − f²/2 + s·(f²/2 + series).
	s := f / (2 + f)
	z := s * s
	z2 := z * z
	z4 := z2 * z2
	series := z2 * math.FMA(z, 2.857142874366239149e-01, 3.999999999940941908e-01)
	series = math.FMA(z, 6.666666666666735130e-01, series)
	series = math.FMA(z4, math.FMA(z, 1.818357216161805012e-01, 2.222219843214978396e-01), series)
	series = math.FMA(z4*z2, math.FMA(z, 1.479819860511658591e-01, 1.531383769920937332e-01), series)
	halfSquare := float64(0.5 * f * f)
	rest := float64(s * (halfSquare + series))

	const ln2High, ln2Low = 0x1.62e42feep-1, 0x1.a39ef35793c76p-33
	return float64(k*ln2High) + ((halfSquare - (rest - float64(k*ln2Low))) - f)
}
