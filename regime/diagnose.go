package regime

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/wide"
)

// A Run is the training run that a [Report] is about. All but Batch are
// optional: each is positive and finite, or 0.
type Run struct {
	Batch      int     // b, the examples averaged in a step: at least 1
	Population int     // N ≥ b, if batches are drawn without replacement, as in shuffled epochs
	Step       float64 // α; it is judged only if Smoothness is given
	Smoothness float64 // L, or the local value from [TopCurvature]
}

// Diagnose reports what measured noise means for a run. It carries the 95%
// interval for the noise scale B through
//
//	χ = B/b        or with a Population,        χ = (B/b)·(N − b)/(N − 1)
//
// and, if the run allows, through [State.SafeStep] and [State.SmallestBatch],
// taking L as exact.
//
// Where the noise was measured under a preconditioner P, the step is
// w ← w − αPg, and L is still that of the loss itself. Its first-order gain is
// ∇fᵀP∇f ≥ ‖P∇f‖²/max P, so every formula holds with L·max P in place of L.
// That is safe but cautious: [PredictThreshold] uses all of P. Neither allows for
// momentum, as package forecast does.
//
// There is a verdict only when the whole interval lies on one side of χ = 1.
// Correlated rows withhold every verdict that rests on the interval, and so do a
// few steps that dominate a pool. A heavy tail or uneven weights leave the lower
// end standing, and so withhold only [GradientDominated] and [DescentPromised].
//
// The noise scale holds for these weights. It is no "critical batch size" for a whole run.
//
// A Noise that no measurement could have given is an error. The zero Noise is
// an [estimator.ErrTooFewRows].
func Diagnose(n estimator.Noise, r Run) (Report, error) {
	if err := cmp.Or(
		checkMeasurement(n),
		check.AtLeast("Run.Batch", r.Batch, 1),
		check.NonNegative("Run.Step", r.Step),
		check.NonNegative("Run.Smoothness", r.Smoothness),
	); err != nil {
		return Report{}, err
	}
	if r.Population != 0 && r.Population < r.Batch {
		return Report{}, check.Invalidf("Run.Population is %d, must be 0 or at least the Batch of %d", r.Population, r.Batch)
	}
	report := Report{
		Rows:             n.Moments.Rows,
		Steps:            n.Steps,
		RecentSteps:      n.RecentSteps,
		Changed:          n.Changed,
		MoreExamples:     n.MoreExamples,
		MaxPrecondition:  n.Moments.MaxPrecondition,
		ExampleVariance:  n.Moments.ExampleVariance,
		Signal:           n.Moments.Signal,
		NoiseScale:       n.NoiseScale,
		Batch:            r.Batch,
		Population:       r.Population,
		Smoothness:       r.Smoothness,
		Step:             r.Step,
		Tail:             n.Tail,
		TailIndex:        n.TailIndex,
		CorrelationScore: n.CorrelationScore,
		Warnings:         append([]estimator.Warning{}, n.Warnings...),
	}
	if err := report.carryInterval(); err != nil {
		return Report{}, err
	}
	report.Regime, report.Reason = report.judgeRegime()
	report.Descent = report.judgeDescent()
	return report, nil
}

func checkMeasurement(n estimator.Noise) error {
	m, scale := n.Moments, n.NoiseScale
	if m.Rows < 2 {
		return check.Errorf(check.ErrTooFewRows, "Noise.Moments.Rows is %d, a measurement has at least 2", m.Rows)
	}
	if err := cmp.Or(
		check.Variance("Noise.Moments.ExampleVariance", m.ExampleVariance),
		check.Finite("Noise.Moments.Signal", m.Signal),
		check.Finite("Noise.Moments.MaxPrecondition", m.MaxPrecondition),
		check.AtLeast("Noise.Steps", n.Steps, 0),
		check.AtLeast("Noise.RecentSteps", n.RecentSteps, 0),
		check.AtLeast("Noise.MoreExamples", n.MoreExamples, 0),
		checkRatio("Noise.TailIndex", float64(n.TailIndex)),
		check.Finite("Noise.CorrelationScore", n.CorrelationScore),
	); err != nil {
		return err
	}
	if !(0 <= scale.Low && scale.Low <= scale.Estimate && scale.Estimate <= scale.High) {
		return check.Invalidf("Noise.NoiseScale has Low %v, Estimate %v and High %v, must have 0 ≤ Low ≤ Estimate ≤ High", scale.Low, scale.Estimate, scale.High)
	}
	// An interval left unset would otherwise pass for proof that there is no noise.
	if scale.High == 0 && (m.ExampleVariance > 0 || m.Signal <= 0) {
		return check.Invalidf("Noise.NoiseScale is 0, which does not fit Noise.Moments %+v", m)
	}
	if _, err := n.Tail.MarshalText(); err != nil {
		return fmt.Errorf("Noise.Tail: %w", err)
	}
	for i, warning := range n.Warnings {
		if _, err := warning.MarshalText(); err != nil {
			return fmt.Errorf("Noise.Warnings[%d]: %w", i, err)
		}
		if warning == 0 {
			return check.Invalidf("Noise.Warnings[%d] is 0, which is no warning", i)
		}
	}
	return nil
}

// carryInterval sets the intervals that follow from the noise scale.
func (r *Report) carryInterval() (err error) {
	r.NoiseToSignal, err = carry(r.NoiseScale, r.noiseToSignal)
	if err != nil {
		return err
	}
	if r.Smoothness == 0 || r.MaxPrecondition < 0 {
		return nil
	}
	if r.MaxPrecondition > 0 && !check.IsNormal(r.boundSmoothness()) {
		return check.Errorf(check.ErrOutOfRange, "Run.Smoothness %v times the largest multiplier %v", r.Smoothness, r.MaxPrecondition)
	}
	safe, err := carry(r.NoiseToSignal, r.safeStep)
	r.SafeStep = &safe
	if err != nil || r.Step == 0 {
		return err
	}
	smallest, err := carry(r.NoiseScale, r.smallestBatch)
	r.SmallestBatch = &smallest
	return err
}

// carry applies a monotone function to an interval.
func carry(i estimator.Interval, f func(float64) (float64, error)) (estimator.Interval, error) {
	var first firstError
	low, high := first.keep(f(i.Low)), first.keep(f(i.High))
	return finish(&first, estimator.Interval{Estimate: first.keep(f(i.Estimate)), Low: min(low, high), High: max(low, high)})
}

// populationCounts reports whether there is a Population, and it lowers χ. It
// does not if the gradient is known to be zero.
func (r Report) populationCounts() bool { return r.Population > 0 && !math.IsInf(r.NoiseScale.Low, 1) }

func (r Report) noiseToSignal(scale float64) (float64, error) {
	switch {
	case r.populationCounts() && r.Batch == r.Population:
		return 0, nil
	case math.IsInf(scale, 1):
		return scale, nil
	case r.populationCounts():
		return estimator.Batch{Size: r.Batch, Population: r.Population}.Variance(scale)
	}
	return wide.Of(scale).Div(wide.Of(float64(r.Batch))).Narrow("χ")
}

func (r Report) safeStep(chi float64) (float64, error) {
	if math.IsInf(chi, 1) {
		return 0, nil
	}
	return State{GradNorm: 1, EstimatorVariance: chi, Smoothness: r.boundSmoothness()}.SafeStep()
}

// smallestBatch solves χ < (2 − Lα)/Lα for b. With replacement that takes
// b > k = B·Lα/(2 − Lα), and without it b > kN/(N − 1 + k), as if B were smaller.
func (r Report) smallestBatch(scale float64) (float64, error) {
	s := State{GradNorm: 1, EstimatorVariance: scale, Smoothness: r.boundSmoothness()}
	if !r.populationCounts() || r.tooCurved() {
		if math.IsInf(scale, 1) {
			return scale, nil
		}
		return s.SmallestBatch(r.Step)
	}
	n, reach := float64(r.Population), s.Smoothness*r.Step
	if math.IsInf(scale, 1) || n == 1 {
		return n, nil
	}
	s.EstimatorVariance = n / ((n-1)/scale + reach/(2-reach))
	batch, err := s.SmallestBatch(r.Step)
	return min(batch, n), err
}

// boundSmoothness returns what stands for L in the descent bound.
func (r Report) boundSmoothness() float64 { return r.Smoothness * cmp.Or(r.MaxPrecondition, 1) }

func (r Report) warned(w estimator.Warning) bool { return slices.Contains(r.Warnings, w) }

func (r Report) correlated() bool { return r.warned(estimator.WarnCorrelatedRows) }

func (r Report) trustsLow() bool { return !r.correlated() && !r.warned(estimator.WarnFewStepsDominate) }

func (r Report) trustsHigh() bool {
	return r.trustsLow() && r.Tail != estimator.TailHeavy && !r.warned(estimator.WarnUnevenWeights)
}

// tooCurved reports whether Lα ≥ 2, which rules out a promise whatever the noise.
func (r Report) tooCurved() bool { return math.FMA(r.boundSmoothness(), r.Step, -2) >= 0 }

func (r Report) judgeRegime() (Regime, Reason) {
	switch chi := r.NoiseToSignal; {
	case r.correlated():
		return Undecided, ReasonCorrelatedRows
	case chi.Low >= 1 && r.trustsLow():
		return NoiseDominated, 0
	case chi.High < 1 && r.trustsHigh():
		return GradientDominated, 0
	case chi.High < 1, chi.Low >= 1:
		return Undecided, ReasonHeavyTail
	case chi.Low == 0 && math.IsInf(chi.High, 1):
		return Undecided, ReasonNoInterval
	}
	return Undecided, ReasonWideInterval
}

func (r Report) judgeDescent() Descent {
	switch batch := float64(r.Batch); {
	case r.Smoothness == 0 || r.Step == 0:
		return 0
	case r.SmallestBatch == nil:
		return DescentUndecided
	case r.tooCurved(), batch < r.SmallestBatch.Low && r.trustsLow():
		return DescentNotPromised
	case batch >= r.SmallestBatch.High && r.trustsHigh():
		return DescentPromised
	}
	return DescentUndecided
}
