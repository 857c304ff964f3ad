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
	"github.com/gradregime/gradregime/internal/rows"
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
	v, d, err := rows.For(rows.View(s), rows.Contract(c), 2)
	if err := cmp.Or(check.Present("ctx", ctx != nil), hessian.Source(h).Err(), err, check.AtLeast("batch", batch, 1)); err != nil {
		return Prediction{}, err
	}
	_, cols := v.Dims()
	if err := hessian.Source(h).Fits(cols); err != nil {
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
	m := hessian.NewMultiplier(hessian.Source(h))
	alongGradient, alongNoise, err := curvatureTerms(ctx, m, v, d, mean)
	if err != nil {
		return Prediction{}, err
	}

	var first firstError
	p := Prediction{
		Reliable: !math.IsInf(noise.NoiseScale.High, 1) &&
			!slices.Contains(noise.Warnings, estimator.WarnCorrelatedRows) && !slices.Contains(noise.Warnings, estimator.WarnUnevenWeights) &&
			m.Disagreement() <= hessian.MaxDisagreement,
		Signal:            noise.Moments.Signal,
		GradientCurvature: first.narrow(alongGradient, "the curvature along the gradient"),
		NoiseCurvature:    first.narrow(alongNoise, "the curvature along the noise"),
		Disagreement:      m.Disagreement(),
	}
	switch met := alongGradient.Add(alongNoise.Div(wide.Of(float64(batch)))); {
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
	var err error
	if c.Precondition, err = hessian.Root(c.Precondition); err != nil {
		return estimator.Noise{}, err
	}
	return estimator.Estimate(s, c)
}

// curvatureTerms estimates ∇fᵀH∇f and tr(HΣ). It overwrites mean, which has the
// contract applied.
func curvatureTerms(ctx context.Context, m *hessian.Multiplier, sample rows.View, d rows.Design, mean []float64) (alongGradient, alongNoise wide.Float, err error) {
	image := make([]float64, len(mean))
	// apply normalises v, sets image to Hv, and returns the length that v had.
	apply := func(v []float64) (length float64, err error) {
		switch length = hessian.Normalise(v); {
		case length == 0:
			return 0, ctx.Err()
		case !check.IsFinite(length):
			return 0, check.Errorf(check.ErrOutOfRange, "a row overflows under Contract.Factor %v and Contract.Precondition", d.Factor)
		}
		return length, m.Apply(ctx, image, v)
	}

	var squares wide.Float // Σ rᵢ·eᵢᵀHeᵢ, which is tr(HS) for S = Σ rᵢ·eᵢeᵢᵀ
	if s, ok := scatter(sample, d, mean); ok {
		for j := range mean {
			length, err := apply(mat.Col(nil, j, s))
			if err != nil {
				return wide.Float{}, wide.Float{}, err
			}
			squares = squares.Add(wide.Product(length, image[j]))
		}
	} else {
		e := make([]float64, len(mean))
		for i := range d.Rows {
			d.Deviation(e, sample, i, mean)
			length, err := apply(e)
			if err != nil {
				return wide.Float{}, wide.Float{}, err
			}
			squares = squares.Add(wide.Product(d.Size(i), length, length, floats.Dot(e, image)))
		}
	}
	length, err := apply(mean)
	if err != nil {
		return wide.Float{}, wide.Float{}, err
	}
	meanSquare := wide.Product(length, length, floats.Dot(mean, image))
	variance, signal := d.Unbiased(rows.Sums{Squares: 1}) // both are linear in the squares
	return meanSquare.Add(squares.Mul(wide.Of(signal))), squares.Mul(wide.Of(variance)), nil
}

// A sample is narrow with at most so many columns, and at least so many rows for each.
const maxNarrowColumns, minRowsPerColumn = 64, 16

// scatter returns S = Σ rᵢ·eᵢeᵢᵀ for the deviations of a narrow sample. It
// reports false for any other, or if S is near the limits of float64.
func scatter(sample rows.View, d rows.Design, mean []float64) (s *mat.SymDense, ok bool) {
	const batch = 512
	cols := len(mean)
	if cols > maxNarrowColumns || d.Rows < minRowsPerColumn*cols {
		return nil, false
	}
	s, e, columns := mat.NewSymDense(cols, nil), make([]float64, batch*cols), make([]float64, cols*batch)
	for from := 0; from < d.Rows; from += batch {
		count := min(batch, d.Rows-from)
		d.Deviation(e[:count*cols], sample, from, mean)
		for k := range count {
			root := math.Sqrt(d.Size(from + k))
			for j, x := range e[k*cols:][:cols] {
				columns[j*count+k] = root * x
			}
		}
		s.SymRankK(s, 1, mat.NewDense(cols, count, columns[:cols*count]))
	}
	return s, 1e-250 < s.Trace() && s.Trace() < 1e300
}
