package pcg

import "math"

// exponential returns −log(1 − u) for a multiple u of 2⁻⁵³ in [0, 1).
//
// Its last bit reaches the normals of the tail, so it rounds as the log1p does
// that NumPy calls on x86-64 Linux: glibc's, which is fdlibm's method with the
// polynomial summed in pairs. [math.Log1p] sums it by Horner's rule, and rounds
// differently again wherever Go fuses multiply-adds.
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
	series := float64(z*6.666666666666735130e-01) +
		float64(z2*(3.999999999940941908e-01+float64(z*2.857142874366239149e-01))) +
		float64(z2*z2*(2.222219843214978396e-01+float64(z*1.818357216161805012e-01))) +
		float64(z2*z2*z2*(1.531383769920937332e-01+float64(z*1.479819860511658591e-01)))
	halfSquare := float64(0.5 * f * f)
	rest := float64(s * (halfSquare + series))

	const ln2High, ln2Low = 0x1.62e42feep-1, 0x1.a39ef35793c76p-33
	return float64(k*ln2High) + ((halfSquare - (rest - float64(k*ln2Low))) - f)
}
