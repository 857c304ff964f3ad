package forecast

import (
	"cmp"
	"fmt"
	"math"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/dynamics"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/regime/schedule"
)

// A Setting is one way to go on from a checkpoint.
type Setting struct {
	Name string `json:"name,omitzero"` // for the report; it may be empty

	// For Adam, Method.Step is the learning rate and Method.Beta is β₁.
	Method momentum.Method `json:"method"`
	Batch  int             `json:"batch"` // at least 1

	// WeightDecay is decoupled, as in AdamW: each update takes the share
	// step·WeightDecay off [Options.Parameters]. A decay that is added to the
	// gradient, as by torch.optim.SGD, belongs in the loss, the rows and the products.
	WeightDecay float64 `json:"weight_decay,omitzero"`

	// Clip is the global norm to which each batch's gradient is clipped. 0 means
	// none, so repeat the run's own, and its WeightDecay: see [WarnClipLeftOut].
	Clip float64 `json:"clip,omitzero"`

	// StepBy and BatchBy multiply the step and the batch as the budget is spent.
	// A batch is rounded to a whole number, of at least 1.
	StepBy  schedule.Shape `json:"step_by,omitzero"`
	BatchBy schedule.Shape `json:"batch_by,omitzero"`

	current *update // set while a trial runs a StepBy
}

// Rate returns, inside a [Trial]'s Run, the step size for the batch that was
// yielded last. Anywhere else it returns Method.Step.
func (s Setting) Rate() float64 {
	if s.current == nil {
		return s.Method.Step
	}
	if s.current.unread {
		s.current.unread = false
		s.current.read++
	}
	return s.current.rate
}

// Levers returns the chapter's three answers to noise, in the order of
// regime.Lever: "keep" s, "decay" its step by the ratio, and "grow" its batch by it.
func (s Setting) Levers(ratio int) []Setting {
	keep, decay, grow := s, s, s
	keep.Name, decay.Name, grow.Name = "keep", "decay", "grow"
	decay.Method.Step /= float64(ratio)
	grow.Batch *= ratio
	if ratio != 0 && grow.Batch/ratio != s.Batch {
		grow.Batch = math.MaxInt // it overflowed, and is refused where it is used
	}
	return []Setting{keep, decay, grow}
}

func (s Setting) isConstant() bool { return s.StepBy == s.BatchBy && s.StepBy == schedule.Shape{} }

func (s Setting) check() error {
	if err := cmp.Or(
		check.Positive("Method.Step", s.Method.Step),
		dynamics.Method(s.Method).CheckBeta(),
		check.Length("Setting.Batch", s.Batch, 1),
		check.NonNegative("Setting.WeightDecay", s.WeightDecay),
		check.NonNegative("Setting.Clip", s.Clip),
	); err != nil {
		return err
	}
	if _, err := s.StepBy.Rates(s.Method.Step, 1); err != nil {
		return fmt.Errorf("%w, in Setting.StepBy", err)
	}
	if _, err := s.BatchBy.Rates(1, 1); err != nil {
		return fmt.Errorf("%w, in Setting.BatchBy", err)
	}
	if last := float64(s.Batch) * s.BatchBy.At(1); last > check.MaxLength {
		return check.Invalidf("Setting.BatchBy takes the batch to %v, must be at most %d", last, check.MaxLength)
	}
	return nil
}
