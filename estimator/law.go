package estimator

import (
	"cmp"
	"math"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/seeds"
)

// A Law is the distribution of a scalar gradient estimator, or of its noise:
// a [Gaussian], [StudentT], [Pareto] or [Discrete].
type Law interface {
	// MeanVariance returns the law's mean and its variance, which is +Inf
	// where it diverges. Parameters outside their domain are an error, and so
	// is a finite variance that float64 cannot hold.
	MeanVariance() (mean, variance float64, err error)

	// Fill sets dst to independent draws. One call gives the same values as
	// several shorter ones. A draw beyond float64's range is ±Inf. A seed's
	// stream will not change between releases, though its last bits follow
	// package math, which rounds differently on some architectures, and on
	// amd64 with GOAMD64=v3 or above, where the compiler fuses multiply-adds.
	Fill(dst []float64, g *seeds.Generator) error

	// validate also keeps the set of laws closed, so that package clipping
	// can be exact for all of them.
	validate() error
}

// Gaussian is the normal law with the given mean and standard deviation.
// An SD of 0 means no noise.
type Gaussian struct{ Mean, SD float64 }

func (l Gaussian) validate() error {
	return cmp.Or(check.Finite("Gaussian.Mean", l.Mean), check.NonNegative("Gaussian.SD", l.SD))
}

// MeanVariance returns Mean and SD².
func (l Gaussian) MeanVariance() (mean, variance float64, err error) {
	if err := l.validate(); err != nil {
		return 0, 0, err
	}
	if l.SD == 0 {
		return l.Mean, 0, nil
	}
	return withVariance(l.Mean, l.SD*l.SD)
}

// Fill draws as NumPy's Generator.normal(Mean, SD) does, bit for bit.
func (l Gaussian) Fill(dst []float64, g *seeds.Generator) error {
	if err := canDraw(l.validate(), g); err != nil {
		return err
	}
	g.FillNormal(dst, l.Mean, l.SD)
	return nil
}

// StudentT is the law of Mean + Scale·T, where T follows Student's law with
// Nu degrees of freedom. Nu must exceed 1, so that the mean exists, and Scale
// must be positive. With Nu a little above 2 it is a heavy tail of finite variance.
type StudentT struct{ Nu, Scale, Mean float64 }

func (l StudentT) validate() error {
	return cmp.Or(
		hasMean("StudentT.Nu", l.Nu),
		check.Positive("StudentT.Scale", l.Scale),
		check.Finite("StudentT.Mean", l.Mean),
	)
}

// MeanVariance returns Mean and Scale²·ν/(ν − 2), or +Inf for ν ≤ 2.
func (l StudentT) MeanVariance() (mean, variance float64, err error) {
	if err := l.validate(); err != nil {
		return 0, 0, err
	}
	if l.Nu <= 2 {
		return l.Mean, math.Inf(1), nil
	}
	return withVariance(l.Mean, l.Scale*(l.Scale*(l.Nu/(l.Nu-2))))
}

// Fill draws by the polar method: for (u, v) uniform on the unit disc and
// w = u² + v²,
//
//	T = u·√(ν(w^(−2/ν) − 1)/w)
//
// is one coordinate of a bivariate Student variable, whose radius R has
// P(R > r) = (1 + r²/ν)^(−ν/2). The stream is not NumPy's standard_t.
func (l StudentT) Fill(dst []float64, g *seeds.Generator) error {
	if err := canDraw(l.validate(), g); err != nil {
		return err
	}
	nu := min(l.Nu, 0x1p100) // Gaussian to rounding, and ln(w)/ν cannot underflow
	for i := range dst {
		u, w := onUnitDisc(g)
		dst[i] = l.Mean + float64(l.Scale*(u*math.Sqrt(nu*math.Expm1(-2*math.Log(w)/nu)/w)))
	}
	return nil
}

// onUnitDisc returns the first coordinate and the squared radius of a uniform
// point of the unit disc, other than its centre.
func onUnitDisc(g *seeds.Generator) (u, w float64) {
	for {
		u, v := 2*g.Float64()-1, 2*g.Float64()-1
		// The conversions forbid fusing, so every machine rejects the same points.
		if w := float64(u*u) + float64(v*v); 0 < w && w < 1 {
			return u, w
		}
	}
}

// Pareto is the centred Pareto law, moved to Mean: that of X − m + Mean, where
//
//	P(X > x) = (s/x)^a for x ≥ s,    m = E X = as/(a − 1)
//
// with a = Shape and s = Scale. Shape must exceed 1, so that the mean exists,
// and Scale must be positive.
type Pareto struct{ Shape, Scale, Mean float64 }

func (l Pareto) validate() error {
	return cmp.Or(
		hasMean("Pareto.Shape", l.Shape),
		check.Positive("Pareto.Scale", l.Scale),
		check.Finite("Pareto.Mean", l.Mean),
	)
}

// MeanVariance returns Mean and s²a/((a − 1)²(a − 2)), or +Inf for a ≤ 2.
func (l Pareto) MeanVariance() (mean, variance float64, err error) {
	if err := l.validate(); err != nil {
		return 0, 0, err
	}
	if l.Shape <= 2 {
		return l.Mean, math.Inf(1), nil
	}
	unit := l.Scale / (l.Shape - 1)
	return withVariance(l.Mean, unit*(unit*(l.Shape/(l.Shape-2))))
}

// Fill draws X = s(1 − U)^(−1/a) from one uniform U each. The stream is not
// NumPy's pareto.
func (l Pareto) Fill(dst []float64, g *seeds.Generator) error {
	if err := canDraw(l.validate(), g); err != nil {
		return err
	}
	for i := range dst {
		// Both terms are taken from the lower end s, where a large shape crowds them.
		centred := math.Expm1(-math.Log1p(-g.Float64())/l.Shape) - 1/(l.Shape-1)
		dst[i] = l.Mean + float64(l.Scale*centred)
	}
	return nil
}

func hasMean(name string, tailIndex float64) error {
	if tailIndex > 1 && check.IsFinite(tailIndex) {
		return nil
	}
	return check.Invalidf("%s is %v, must be finite and above 1 for the law to have a mean", name, tailIndex)
}

func canDraw(invalid error, g *seeds.Generator) error {
	return cmp.Or(invalid, check.Present("generator", g != nil))
}

// withVariance refuses to let a positive, finite variance pass for 0 or +Inf.
func withVariance(mean, variance float64) (float64, float64, error) {
	if !check.IsNormal(variance) {
		return 0, 0, check.Errorf(ErrOutOfRange, "the law's variance is positive and finite, but rounds to %v", variance)
	}
	return mean, variance, nil
}
