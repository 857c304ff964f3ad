package estimator

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/stat/distuv"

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
	// several shorter ones. A draw beyond float64's range is ±Inf.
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
	return withVariance(l.Mean, l.SD)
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
	return withVariance(l.Mean, l.Scale*math.Sqrt(l.Nu/(l.Nu-2)))
}

// Fill draws with gonum's [distuv.StudentsT]. The stream is not NumPy's standard_t.
func (l StudentT) Fill(dst []float64, g *seeds.Generator) error {
	if err := canDraw(l.validate(), g); err != nil {
		return err
	}
	standard := distuv.StudentsT{Sigma: 1, Nu: l.Nu, Src: g}
	for i := range dst {
		dst[i] = l.Mean + float64(l.Scale*standard.Rand())
	}
	return nil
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
	sd := l.Scale / (l.Shape - 1) * math.Sqrt(l.Shape/(l.Shape-2))
	return withVariance(l.Mean, max(sd, math.SmallestNonzeroFloat64)) // an sd that underflows is not "no noise"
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

// withVariance squares sd, refusing to let a finite variance pass for 0 or +Inf.
func withVariance(mean, sd float64) (float64, float64, error) {
	variance := sd * sd
	if !check.IsFinite(mean) || sd != 0 && !check.IsNormal(variance) {
		return 0, 0, check.Errorf(ErrOutOfRange, "the variance of a law with mean %v and standard deviation %v", mean, sd)
	}
	return mean, variance, nil
}
