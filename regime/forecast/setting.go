package forecast

import (
	"cmp"
	"fmt"
	"math"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/dynamics"
	"github.com/gradregime/gradregime/momentum"
)

// A Setting is one way to go on from a checkpoint.
type Setting struct {
	Name   string          `json:"name,omitzero"` // for the report; it may be empty
	Method momentum.Method `json:"method"`
	Batch  int             `json:"batch"` // at least 1
}

// Levers returns the chapter's three answers to noise, in the order of
// regime.Lever: "keep" s, "decay" its step by the ratio, and "grow" its batch by it.
func (s Setting) Levers(ratio int) []Setting {
	keep, decay, grow := s, s, s
	keep.Name, decay.Name, grow.Name = "keep", "decay", "grow"
	decay.Method.Step /= float64(ratio)
	if grow.Batch *= ratio; ratio != 0 && grow.Batch/ratio != s.Batch {
		grow.Batch = math.MaxInt // refused where it is used
	}
	return []Setting{keep, decay, grow}
}

func (s Setting) check() error {
	return cmp.Or(
		check.Positive("Method.Step", s.Method.Step),
		dynamics.Method(s.Method).CheckBeta(),
		check.Length("Setting.Batch", s.Batch, 1),
	)
}

// A Budget is what every setting may spend. Give one of Steps, Examples and
// Time. A setting takes as many whole steps as that pays for.
type Budget struct {
	Steps    int     `json:"steps,omitzero"`
	Examples int     `json:"examples,omitzero"`
	Time     float64 `json:"time,omitzero"`

	// A step of batch b takes TimePerStep + b·TimePerExample, in the unit of
	// Time, which needs at least one of them.
	TimePerStep    float64 `json:"time_per_step,omitzero"`
	TimePerExample float64 `json:"time_per_example,omitzero"`
}

func (b Budget) check() error {
	switch err := cmp.Or(
		check.AtLeast("Budget.Steps", b.Steps, 0),
		check.AtLeast("Budget.Examples", b.Examples, 0),
		check.NonNegative("Budget.Time", b.Time),
		check.NonNegative("Budget.TimePerStep", b.TimePerStep),
		check.NonNegative("Budget.TimePerExample", b.TimePerExample),
	); {
	case err != nil:
		return err
	case float64(min(b.Steps, 1)+min(b.Examples, 1))+math.Ceil(min(b.Time, 1)) != 1:
		return check.Invalidf("Budget has Steps %d, Examples %d and Time %v, must have exactly one", b.Steps, b.Examples, b.Time)
	case b.Time > 0 && b.TimePerStep == 0 && b.TimePerExample == 0:
		return check.Invalidf("Budget.Time is %v, which needs TimePerStep or TimePerExample", b.Time)
	}
	return nil
}

// steps returns how many steps of a batch size b pays for.
func (b Budget) steps(batch int) (int, error) {
	steps := b.Steps + b.Examples/batch
	if b.Time > 0 {
		// The nudge lets 0.3 pay for three steps of 0.1.
		exact := b.Time / (b.TimePerStep + float64(batch)*b.TimePerExample) * (1 + 0x1p-50)
		if exact >= math.MaxInt {
			return 0, check.Invalidf("Budget.Time pays for %v steps, which do not fit an int", exact)
		}
		steps = int(exact)
	}
	if steps == 0 {
		return 0, check.Invalidf("the budget does not pay for one step of batch %d", batch)
	}
	return steps, nil
}

// plan checks a question, and returns its comparison with nothing yet found.
func plan(b Budget, settings []Setting) (Comparison, error) {
	if err := cmp.Or(b.check(), check.AtLeast("len(settings)", len(settings), 1)); err != nil {
		return Comparison{}, err
	}
	c := Comparison{Budget: b, Results: make([]Result, len(settings))}
	for i, s := range settings {
		err := s.check()
		if c.Results[i].Setting = s; err == nil {
			c.Results[i].Steps, err = b.steps(s.Batch)
		}
		if err != nil {
			return Comparison{}, fmt.Errorf("%w, in settings[%d]", err, i)
		}
	}
	return c, nil
}
