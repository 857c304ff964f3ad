package momentum_test

import (
	"math"
	"math/big"

	"github.com/gradregime/gradregime/momentum"
)

// The references here take another route than the package does: plain 2 × 2
// matrices written from the definition of each method, in 512-bit arithmetic.

type number = *big.Float

func fresh() number          { return new(big.Float).SetPrec(512) }
func exact(x float64) number { return fresh().SetFloat64(x) }
func sub(x, y number) number { return add(x, fresh().Neg(y)) }
func mul(x, y number) number { return fresh().Mul(x, y) }
func quo(x, y number) number { return fresh().Quo(x, y) }

// add drops a term that cannot matter, which big.Float would first align bit by bit.
func add(x, y number) number {
	if gap := x.MantExp(nil) - y.MantExp(nil); x.Sign() != 0 && y.Sign() != 0 {
		if gap > 1024 {
			return x
		} else if gap < -1024 {
			return y
		}
	}
	return fresh().Add(x, y)
}

func rounded(x number) float64 {
	f, _ := x.Float64()
	return f
}

type matrix [2][2]number

func (a matrix) transposed() matrix { return matrix{{a[0][0], a[1][0]}, {a[0][1], a[1][1]}} }

func (a matrix) times(b matrix) (c matrix) {
	for i := range 2 {
		for j := range 2 {
			c[i][j] = add(mul(a[i][0], b[0][j]), mul(a[i][1], b[1][j]))
		}
	}
	return c
}

// pushed returns a·p·aᵀ + q.
func (a matrix) pushed(p, q matrix) matrix {
	c := a.times(p).times(a.transposed())
	return matrix{{add(c[0][0], q[0][0]), add(c[0][1], q[0][1])}, {add(c[1][0], q[1][0]), add(c[1][1], q[1][1])}}
}

// A system maps the second moments P of (w, v) to update·P·updateᵀ + noise.
type system struct{ update, noise matrix }

func newSystem(m momentum.Method, curvature float64, variance number) system {
	step := func(w, v, noise float64) (number, number) {
		gradient := add(mul(exact(curvature), exact(w)), exact(noise))
		velocity := add(mul(exact(m.Beta), exact(v)), gradient)
		direction := velocity
		if m.Nesterov {
			direction = add(gradient, mul(exact(m.Beta), velocity))
		}
		return sub(exact(w), mul(exact(m.Step), direction)), velocity
	}
	var s system
	s.update[0][0], s.update[1][0] = step(1, 0, 0)
	s.update[0][1], s.update[1][1] = step(0, 1, 0)
	w, v := step(0, 0, 1)
	cross := mul(variance, mul(w, v))
	s.noise = matrix{{mul(variance, mul(w, w)), cross}, {cross, mul(variance, mul(v, v))}}
	return s
}

func atRest(start float64) matrix {
	return matrix{{mul(exact(start), exact(start)), fresh()}, {fresh(), fresh()}}
}

func (s system) then(next system) system {
	return system{next.update.times(s.update), next.update.pushed(s.noise, next.noise)}
}

// repeated needs steps ≥ 1.
func (s system) repeated(steps int) system {
	if steps == 1 {
		return s
	}
	half := s.repeated(steps / 2)
	if steps%2 == 1 {
		return half.then(half).then(s)
	}
	return half.then(half)
}

// loss is for a system made with unit variance.
func (s system) loss(mode momentum.Mode) float64 {
	mean := mul(s.update[0][0], exact(mode.Start))
	square := add(mul(mean, mean), mul(s.noise[0][0], exact(mode.EstimatorVariance)))
	return rounded(mul(exact(0.5), mul(exact(mode.Curvature), square)))
}

func oracleLoss(m momentum.Method, mode momentum.Mode, steps int) float64 {
	return newSystem(m, mode.Curvature, exact(1)).repeated(steps).loss(mode)
}

// oracleVariance sums a stable mode's response to unit noise until nothing is left of it.
func oracleVariance(m momentum.Method, curvature float64) number {
	s := newSystem(m, curvature, exact(1))
	for math.Abs(rounded(s.update[0][0]))+math.Abs(rounded(s.update[1][1]))+math.Abs(rounded(mul(s.update[0][1], s.update[1][0]))) > 1e-60 {
		s = s.then(s)
	}
	return s.then(s).noise[0][0]
}

type spectrum struct {
	roots   [2]complex128
	radius  number
	damping momentum.Damping
}

func (s spectrum) stable() bool { return s.radius.Cmp(exact(1)) < 0 }

// oracleSpectrum uses the school formula.
func oracleSpectrum(m momentum.Method, curvature float64) spectrum {
	a := newSystem(m, curvature, fresh()).update
	centre := mul(exact(0.5), add(a[0][0], a[1][1]))
	determinant := sub(mul(a[0][0], a[1][1]), mul(a[0][1], a[1][0]))
	discriminant := sub(mul(centre, centre), determinant)
	gap := fresh().Sqrt(fresh().Abs(discriminant))
	damping := []momentum.Damping{momentum.Underdamped, momentum.CriticallyDamped, momentum.Overdamped}[discriminant.Sign()+1]
	if damping == momentum.Underdamped {
		re, im := rounded(centre), rounded(gap)
		return spectrum{[2]complex128{complex(re, im), complex(re, -im)}, fresh().Sqrt(determinant), damping}
	}
	if centre.Sign() < 0 {
		gap.Neg(gap)
	}
	outer, inner := add(centre, gap), sub(centre, gap)
	return spectrum{[2]complex128{complex(rounded(outer), 0), complex(rounded(inner), 0)}, fresh().Abs(outer), damping}
}

// A corner is a method with a curvature on which it is hard to get right.
type corner struct {
	momentum.Method
	curvature float64
}

// corners covers both methods, β from 0 to 1 − 2⁻⁵³ and αλ from 1e-25 to 1e3.
// It takes each critical damping and the edge of stability to the last bit, from
// both sides.
func corners() []corner {
	var all []corner
	for _, beta := range []float64{0, 1e-9, 0.25, 0.9, 0.999, 1 - 1e-12, 1 - 0x1p-53} {
		root, slack := 1+math.Sqrt(beta), 1-beta
		for nesterov, special := range [2][]float64{
			{slack * slack / (root * root), root * root, 2 * (1 + beta)},
			{slack * slack / ((1 + beta) * (1 + beta)), 1, 2 * (1 + beta) / (1 + 2*beta)},
		} {
			for _, step := range []float64{0.5, 0.003} {
				m := momentum.Method{Step: step, Beta: beta, Nesterov: nesterov == 1}
				for _, rate := range []float64{1e-25, 1e-13, 1e-4, 0.3, 1.2, 5, 1e3} {
					all = append(all, corner{m, rate / step})
				}
				for _, rate := range special {
					c := rate / step
					for _, near := range []float64{c * (1 - 1e-9), math.Nextafter(c, 0), c, math.Nextafter(c, 2*c)} {
						all = append(all, corner{m, near})
					}
				}
			}
		}
	}
	return all
}
