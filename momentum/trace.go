package momentum

import (
	"cmp"
	"math"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/dynamics"
	"github.com/gradregime/gradregime/internal/encode"
	"github.com/gradregime/gradregime/internal/wide"
)

// A Stage is a run of updates with one method and one batch size. A schedule
// that changes at every update is a list of stages of one step each.
type Stage struct {
	Method Method // its Step may be 0 here, as at the foot of a warm-up
	Batch  int    // divides every mode's EstimatorVariance; 0 means 1
	Steps  int    // the number of updates; a stage with none has no effect
}

func (s Stage) validate() error { return dynamics.Method(s.Method).CheckStage(s.Batch, s.Steps) }

// A Point is the state of a run between two updates. JSON writes +Inf as null.
type Point struct {
	// Loss is the expected loss.
	Loss float64 `json:"loss"`

	// NoiseToSignal is χ for the update that comes next.
	NoiseToSignal float64 `json:"noise_to_signal"`
}

// MarshalJSON writes +Inf as null.
func (p Point) MarshalJSON() ([]byte, error) { return encode.MarshalJSON(p) }

// UnmarshalJSON reads null as +Inf.
func (p *Point) UnmarshalJSON(data []byte) error { return encode.UnmarshalJSON(data, p) }

// Trace returns the exact expected loss and χ (Equation 13.3) all along a
// schedule, starting from rest. Entry k is the state after k updates, so entry 0
// is the start and there is one more entry than there are updates:
//
//	Loss = Σλ·E w²/2,    χ = (Σσ²/b) / Σλ²·E w²
//
// Here b is the batch size of the next update, or in the final entry that of the
// last one. So χ is the estimator's variance over the mean of ‖∇f‖² across runs.
// It is not the mean of each run's own χ, which can be infinite because runs pass
// close to the minimum. A zero gradient with noise gives +Inf. Modes without any
// noise give the noiseless trace, and their χ is 0 throughout, even at the minimum.
//
// The velocity carries over unscaled from one stage to the next, as in PyTorch,
// so a new step applies at once to the gradients already gathered in it. A stage
// with Beta = 0 leaves its last gradient there, where PyTorch would leave the
// buffer alone.
//
// It needs at least one mode, and from 1 to 2²⁸ updates in all. Time grows as
// modes × updates; [Method.ExpectedLoss] reaches the end of a single stage much
// sooner. Unstable stages are no error. An entry that overflows is +Inf and one
// that underflows is 0, and neither spoils the entries after it.
//
// For a real model, whose modes are not known, see
// [github.com/gradregime/gradregime/regime/forecast.Spectrum.Predict].
func Trace(modes []Mode, schedule []Stage) ([]Point, error) {
	if err := cmp.Or(validateModes(modes), validateEach("schedule", schedule, Stage.validate)); err != nil {
		return nil, err
	}
	updates := 0
	for _, stage := range schedule {
		if stage.Steps > check.MaxLength-updates {
			return nil, check.Invalidf("the schedule's total of Steps must be at most %d", check.MaxLength)
		}
		updates += stage.Steps
	}
	if err := check.AtLeast("the schedule's total of Steps", updates, 1); err != nil {
		return nil, err
	}

	states, runs := make([]dynamics.State, len(modes)), make([]dynamics.Run, len(modes))
	var totalVariance, noise wide.Float
	for i, mode := range modes {
		states[i].Mean.W = wide.Of(mode.Start)
		totalVariance = totalVariance.Add(wide.Of(mode.EstimatorVariance))
	}
	points := make([]Point, 0, updates+1)
	for _, stage := range schedule {
		if stage.Steps == 0 {
			continue
		}
		batch := wide.Of(float64(max(stage.Batch, 1)))
		noise = totalVariance.Div(batch)
		for i, mode := range modes {
			runs[i] = stage.Method.on(mode.Curvature).Repeat(1, wide.Of(mode.EstimatorVariance).Div(batch))
		}
		for range stage.Steps {
			points = append(points, observe(modes, states, noise))
			for i := range states {
				states[i].Advance(&runs[i])
			}
		}
	}
	return append(points, observe(modes, states, noise)), nil
}

func observe(modes []Mode, states []dynamics.State, noise wide.Float) Point {
	var twiceLoss, signal wide.Float
	for i, mode := range modes {
		curvature := wide.Of(mode.Curvature)
		share := curvature.Mul(states[i].Mean.W.Square().Add(states[i].Covariance.WW))
		twiceLoss, signal = twiceLoss.Add(share), signal.Add(curvature.Mul(share))
	}
	point := Point{Loss: twiceLoss.Mul(half).Round()}
	if !signal.IsZero() {
		point.NoiseToSignal = noise.Div(signal).Round()
	} else if !noise.IsZero() {
		point.NoiseToSignal = math.Inf(1)
	}
	return point
}
