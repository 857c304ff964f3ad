package clipping

import (
	"math"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/wide"
)

// symmetric is the law of mean + scale·Z, for a Z that is symmetric about 0.
// The formulas below take μ = |mean| and restore the sign at the end.
type symmetric struct {
	mean, scale float64
	density     density
}

func gaussian(l estimator.Gaussian) symmetric {
	return symmetric{l.Mean, l.SD, density{peak: gaussianPeak, power: exponentialPower, quadratic: 0.5}}
}

func student(l estimator.StudentT) symmetric {
	return symmetric{l.Mean, l.Scale, density{peak: studentPeak(l.Nu), power: (l.Nu + 1) / 2, quadratic: (1 + 1/l.Nu) / 2}}
}

const gaussianPeak = 1 / (math.Sqrt2 * math.SqrtPi)

// studentPeak returns Γ((ν + 1)/2)/(Γ(ν/2)·√(νπ)), by Stirling's series for
// the ratio, since a difference of log-gammas loses digits as ν grows.
func studentPeak(nu float64) float64 {
	n, ratio := nu, 1.0
	for ; n < 40; n += 2 {
		ratio *= n / (n + 1)
	}
	x := 1 / (n * n)
	series := (-1.0/4 + x*(1.0/24+x*(-1.0/20+x*(17.0/112-x*31/36)))) / n
	return gaussianPeak * ratio * math.Sqrt(n/nu) * math.Exp(series)
}

// bounds returns, in units of the scale, the distance |C − μ| from the mean to
// the nearer bound, and by how much the other bound is further.
func (l symmetric) bounds(threshold float64) (near, gap wide.Float) {
	mu, scale := math.Abs(l.mean), wide.Of(l.scale)
	return wide.Of(math.Abs(threshold - mu)).Div(scale), wide.Of(min(mu, threshold)).MulFloat64(2).Div(scale)
}

// ramp returns the moments of Z − start clipped to [0, width].
func (l symmetric) ramp(start, width wide.Float) moments {
	return l.density.over(start, width).withAtom(width, l.density.beyond(start.Add(width)))
}

// signed gives x, worked out for |mean|, the sign that belongs to mean.
func (l symmetric) signed(x wide.Float) float64 {
	return x.MulFloat64(math.Copysign(1, l.mean)).Round()
}

// bias pairs each draw with its mirror image. Their two errors cancel except
// between the distances of the two bounds, which leaves terms of one sign.
func (l symmetric) bias(threshold float64) float64 {
	outside := wide.Of(max(math.Abs(l.mean)-threshold, 0))
	return l.signed(outside.Add(l.ramp(l.bounds(threshold))[1].MulFloat64(l.scale)).Neg())
}

// clippedMoments works about the clipped median min(μ, C). A median is within
// a standard deviation of the mean, so the variance loses at most one bit.
func (l symmetric) clippedMoments(threshold float64) (mean, variance float64) {
	near, gap := l.bounds(threshold)
	ramp := l.ramp(near, gap)
	shrinkage, second := ramp[1], ramp[2]
	if math.Abs(l.mean) < threshold {
		second = l.ramp(wide.Float{}, near)[2].Add(l.ramp(wide.Float{}, near.Add(gap))[2])
	}
	variance = second.Sub(shrinkage.Square()).MulFloat64(l.scale).MulFloat64(l.scale).Round()

	if shrinkage.MulFloat64(4).Less(gap) {
		return l.signed(wide.Of(min(math.Abs(l.mean), threshold)).Sub(shrinkage.MulFloat64(l.scale))), variance
	}
	// Most of the median is lost, so add up what is left instead. A draw and its
	// mirror image average to min(μ, C) within the nearer bound's distance, and
	// then to less and less until both are clipped.
	inner := gap.Mul(l.density.over(wide.Float{}, near)[0])
	fading := l.density.over(near, gap).mirrored(gap)[1]
	return l.signed(inner.Add(fading).MulFloat64(l.scale)), variance
}

// threshold relies on |bias| falling from |mean| at C = 0 towards 0.
func (l symmetric) threshold(budget float64) (float64, error) {
	switch {
	case math.Abs(l.mean) <= budget:
		return 0, nil
	case budget == 0:
		return math.Inf(1), nil
	}
	return firstAbove(0, budget, func(c float64) bool { return math.Abs(l.bias(c)) <= budget })
}
