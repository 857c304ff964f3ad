package regime

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/encode"
	"github.com/gradregime/gradregime/internal/opaque"
	"github.com/gradregime/gradregime/internal/rows"
	"github.com/gradregime/gradregime/internal/sweep"
	"github.com/gradregime/gradregime/internal/wide"
	"github.com/gradregime/gradregime/regime/internal/hessian"
)

// A Prediction is the direction-aware threshold, with the terms that make it.
type Prediction struct {
	// Threshold is the step at which the expected loss stops falling, one step
	// ahead. It is 0 if Signal ≤ 0, and otherwise +Inf if the curvature met is
	// not positive.
	Threshold float64 `json:"threshold"`

	// Reliable is true if the rows tell Signal from zero, with no warning of
	// correlation or uneven weights, and Disagreement is at most 0.01. Threshold
	// has sampling error even then.
	Reliable bool `json:"reliable"`

	Signal            float64 `json:"signal"`             // ‖∇f‖²
	GradientCurvature float64 `json:"gradient_curvature"` // ∇fᵀH∇f
	NoiseCurvature    float64 `json:"noise_curvature"`    // tr(HΣ), for one example

	// Disagreement is that of the two spacings of [Differences], as in
	// [Curvature]. It is 0 for [Products].
	Disagreement float64 `json:"disagreement"`
}

// MarshalJSON writes +Inf as null.
func (p Prediction) MarshalJSON() ([]byte, error) { return encode.MarshalJSON(p) }

// UnmarshalJSON reads null as +Inf.
func (p *Prediction) UnmarshalJSON(data []byte) error { return encode.UnmarshalJSON(data, p) }

// PredictThreshold is the chapter's direction-aware counterpart of
// [State.SafeStep]. In place of the worst curvature L it uses the curvature
// along the gradient and along the noise. For a batch of b ≥ 1 independent
// examples of covariance Σ, the second-order change in expected loss is 0 at
//
//	α = 2‖∇f‖² / (∇fᵀH∇f + tr(HΣ)/b)
//
// This is a prediction for one step, exact on quadratics, and no bound: it errs
// either way when curvature changes along the step, as it does early in training.
//
// Each term is estimated without bias as in [estimator.Measure], with vᵀHv in
// place of ‖v‖², provided that h does not depend on which rows were drawn: take
// it from other examples, or from all. The cost is a product for each of the two
// or more rows, and one for their mean. Up to 64 columns, with 16 rows or more
// for each, take a product for each column instead.
//
// With c.Precondition = P, which must not be negative, the step is w ← w − αPg,
// and the terms become ∇fᵀP∇f, ∇fᵀPHP∇f and tr(PHPΣ). Pass h without P.
func PredictThreshold(ctx context.Context, h Hessian, s estimator.Sample, c estimator.Contract, batch int) (Prediction, error) {
	v, d, err := rows.For(opaque.Open(s), rows.Contract(c), 2)
	if err := cmp.Or(check.Present("ctx", ctx != nil), opaque.Open(h).Err(), err, check.AtLeast("batch", batch, 1)); err != nil {
		return Prediction{}, err
	}
	_, cols := v.Dims()
	if err := opaque.Open(h).Fits(cols); err != nil {
		return Prediction{}, err
	}
	noise, err := estimateSlope(s, c)
	if err != nil {
		return Prediction{}, err
	}
	mean, err := estimator.Mean(nil, s, c)
	if err != nil {
		return Prediction{}, err
	}
	m := hessian.NewMultiplier(opaque.Open(h))
	alongGradient, alongNoise, err := curvatureTerms(ctx, m, v, d, mean)
	if err != nil {
		return Prediction{}, err
	}

	var first firstError
	p := Prediction{
		Reliable:          resolvesSignal(noise) && m.Disagreement() <= hessian.MaxDisagreement,
		Signal:            noise.Moments.Signal,
		GradientCurvature: first.narrow(alongGradient, "the curvature along the gradient"),
		NoiseCurvature:    first.narrow(alongNoise, "the curvature along the noise"),
		Disagreement:      m.Disagreement(),
	}
	met := alongGradient.Add(alongNoise.Div(wide.Of(float64(batch))))
	switch {
	case p.Signal > 0 && met.IsPositive():
		p.Threshold = first.narrow(wide.Product(2, p.Signal).Div(met), "the threshold")
	case p.Signal > 0:
		p.Threshold = math.Inf(1)
	}
	return finish(&first, p)
}

// estimateSlope returns a measurement whose signal is ∇fᵀP∇f, the rate at which
// a preconditioned step lowers the loss. That takes √P, where ‖P∇f‖² takes P.
func estimateSlope(s estimator.Sample, c estimator.Contract) (estimator.Noise, error) {
	root, err := hessian.Root(c.Precondition)
	if err != nil {
		return estimator.Noise{}, err
	}
	c.Precondition = root
	return estimator.Estimate(s, c)
}

// resolvesSignal reports whether sound rows tell the signal from zero.
func resolvesSignal(n estimator.Noise) bool {
	unsound := slices.Contains(n.Warnings, estimator.WarnCorrelatedRows) || slices.Contains(n.Warnings, estimator.WarnUnevenWeights)
	return !unsound && !math.IsInf(n.NoiseScale.High, 1)
}

// curvatureTerms estimates ∇fᵀH∇f and tr(HΣ). It overwrites mean, which has the
// contract applied.
func curvatureTerms(ctx context.Context, m *hessian.Multiplier, sample rows.View, d rows.Design, mean []float64) (alongGradient, alongNoise wide.Float, err error) {
	h := form{m, make([]float64, len(mean))}
	squares, err := h.overDeviations(ctx, sample, d, mean)
	if err != nil {
		return wide.Float{}, wide.Float{}, err
	}
	meanSquare, err := h.of(ctx, mean)
	if err != nil {
		return wide.Float{}, wide.Float{}, err
	}
	variance, signal := d.Unbiased(rows.Sums{Squares: 1}) // both are linear in the squares
	return meanSquare.Add(squares.Mul(wide.Of(signal))), squares.Mul(wide.Of(variance)), nil
}

// A form is the quadratic form vᵀHv.
type form struct {
	multiplier *hessian.Multiplier
	image      []float64
}

// apply normalises v, sets image to Hv, and returns the length that v had.
func (h form) apply(ctx context.Context, v []float64) (float64, error) {
	length := hessian.Normalise(v)
	if length == 0 {
		return 0, ctx.Err()
	}
	if !check.IsFinite(length) {
		return 0, check.Errorf(check.ErrOutOfRange, "a row overflows under Contract.Factor and Contract.Precondition")
	}
	return length, h.multiplier.Apply(ctx, h.image, v)
}

// of returns vᵀHv, and overwrites v.
func (h form) of(ctx context.Context, v []float64) (wide.Float, error) {
	length, err := h.apply(ctx, v)
	if err != nil {
		return wide.Float{}, err
	}
	return wide.Product(length, length, floats.Dot(v, h.image)), nil
}

// overDeviations returns Σ rᵢ·eᵢᵀHeᵢ, for the rows' sizes rᵢ and deviations eᵢ.
func (h form) overDeviations(ctx context.Context, sample rows.View, d rows.Design, mean []float64) (sum wide.Float, err error) {
	if s, ok := scatter(sample, d, mean); ok {
		trace, err := h.traceWith(ctx, s)
		return trace.Div(wide.Product(d.Factor, d.Factor)), err
	}
	e := make([]float64, len(mean))
	for i := range d.Rows {
		d.Deviation(e, sample, i, mean)
		term, err := h.of(ctx, e)
		if err != nil {
			return wide.Float{}, err
		}
		sum = sum.Add(term.Mul(wide.Of(d.Size(i))))
	}
	return sum, nil
}

// traceWith returns tr(HS), from a product for each column.
func (h form) traceWith(ctx context.Context, s *mat.SymDense) (trace wide.Float, err error) {
	for j := range s.SymmetricDim() {
		length, err := h.apply(ctx, mat.Col(nil, j, s))
		if err != nil {
			return wide.Float{}, err
		}
		trace = trace.Add(wide.Product(length, h.image[j]))
	}
	return trace, nil
}

// A sample is narrow with at most so many columns, and at least so many rows for each.
const maxNarrowColumns, minRowsPerColumn = 64, 16

// scatter returns Factor²·Σ rᵢ·eᵢeᵢᵀ for a narrow sample. It reports false for any
// other, or if that matrix is too small or too large for its sums.
func scatter(sample rows.View, d rows.Design, mean []float64) (s *mat.SymDense, ok bool) {
	if len(mean) > maxNarrowColumns || d.Rows < minRowsPerColumn*len(mean) {
		return nil, false
	}
	s = sweep.Scatter(sample, d, floats.ScaleTo(make([]float64, len(mean)), d.Factor, mean))
	return s, 1e-250 < s.Trace() && s.Trace() < 1e100
}
