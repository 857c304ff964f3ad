package regime

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/seeds"
)

// Online is the chapter's online experiment: SGD on f(w) = λw²/2 with a fixed
// step, batch and noise. Nothing changes but w, yet the run passes from one
// regime to the other, because the gradient shrinks and the noise does not.
type Online struct {
	Curvature float64 // λ: positive and finite
	Start     float64 // w₀: finite
	Step      float64 // α: finite and not negative
	Batch     int     // b: at least 2, so that each batch has a sample variance
	Steps     int     // how many steps to take: at least 1

	// Noise is added to λw to give each example's gradient. Its variance must
	// be finite. A mean other than 0 biases the gradients.
	Noise estimator.Law
}

// A History records one [Online] run. Element t of a slice is from before step t.
type History struct {
	Loss              []float64 `json:"loss"`
	EstimatorVariance []float64 `json:"estimator_variance"` // the batch's sample variance, over b
	NoiseToSignal     []float64 `json:"noise_to_signal"`    // χ̂

	// Crossing is the first t with χ̂ ≥ 1, or −1 if there is none. The steps
	// before it consumed Crossing·b examples. It varies with the seed.
	Crossing int `json:"crossing"`

	// Final is w after the last step.
	Final float64 `json:"final"`
}

// signalFloor belongs to the chapter's definition of the experiment. It is the
// only absolute constant in the package.
const signalFloor = 1e-30

// Simulate runs the experiment. Each step draws b gradients λw + ξ from g,
// records the loss and, with s² their sample variance (divisor b − 1),
//
//	χ̂ = (s²/b) / max((λw)², 1e-30)
//
// and then moves w by −α times their mean. This χ̂ divides by the true
// gradient, which only a simulation knows; for a real run see [Diagnose].
//
// Runs given equal generators read the same sequence of noise, whatever their
// batch sizes. A run that leaves float64's range, as an unstable one will, is
// an [estimator.ErrOutOfRange]. If ctx ends first, Simulate returns its error.
// After any error g is as it was.
func (o Online) Simulate(ctx context.Context, g *seeds.Generator) (History, error) {
	if err := cmp.Or(check.Present("ctx", ctx != nil), check.Present("generator", g != nil), o.check()); err != nil {
		return History{}, err
	}
	stream := *g
	buffer := make([]float64, min(o.Batch, 1024))
	history := History{Final: o.Start}
	for t := range o.Steps {
		mean, variance, err := o.drawBatch(ctx, buffer, &stream)
		if err != nil {
			return History{}, err
		}
		w := history.Final
		gradient := float64(o.Curvature * w) // conversions keep the bits the same where Go fuses
		loss := gradient * (w / 2)
		chi := variance / math.Max(gradient*gradient, signalFloor)
		if math.IsInf(gradient*gradient, 1) {
			chi = variance / gradient / gradient
		}
		history.Final = w - float64(o.Step*(gradient+mean))
		if !check.IsFinite(loss) || !check.IsFinite(chi) || !check.IsFinite(history.Final) {
			return History{}, check.Errorf(check.ErrOutOfRange, "the run overflows at step %d, from w = %v with αλ = %v",
				t, w, o.Step*o.Curvature)
		}
		history.Loss = append(history.Loss, loss)
		history.EstimatorVariance = append(history.EstimatorVariance, variance)
		history.NoiseToSignal = append(history.NoiseToSignal, chi)
	}
	history.Crossing = slices.IndexFunc(history.NoiseToSignal, func(chi float64) bool { return chi >= 1 })
	*g = stream
	return history, nil
}

func (o Online) check() error {
	if err := cmp.Or(
		check.Positive("Online.Curvature", o.Curvature),
		check.Finite("Online.Start", o.Start),
		check.NonNegative("Online.Step", o.Step),
		check.Length("Online.Batch", o.Batch, 2),
		check.Length("Online.Steps", o.Steps, 1),
		check.Present("Online.Noise", !check.IsNil(o.Noise)),
	); err != nil {
		return err
	}
	_, variance, err := o.Noise.MeanVariance()
	if err != nil {
		return fmt.Errorf("Online.Noise: %w", err)
	}
	return check.Variance("the variance of Online.Noise", variance)
}

// drawBatch returns the mean of one batch of noise and the estimated variance
// of that mean. The noise has the gradients' variance, and keeps its digits
// however large w is.
func (o Online) drawBatch(ctx context.Context, buffer []float64, g *seeds.Generator) (mean, variance float64, err error) {
	var squares float64
	for drawn := 0; drawn < o.Batch; {
		chunk := buffer[:min(len(buffer), o.Batch-drawn)]
		if err := cmp.Or(ctx.Err(), o.Noise.Fill(chunk, g)); err != nil {
			return 0, 0, err
		}
		for _, x := range chunk { // Welford's update
			drawn++
			deviation := x - mean
			mean += deviation / float64(drawn)
			squares += float64(deviation * (x - mean))
		}
	}
	return mean, squares / float64(o.Batch-1) / float64(o.Batch), nil
}
