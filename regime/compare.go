package regime

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/encode"
	"github.com/gradregime/gradregime/internal/wide"
)

// A Lever is one answer to noise.
type Lever int

const (
	Keep  Lever = iota // leave the step and the batch alone
	Decay              // divide the step
	Grow               // multiply the batch

	// NoLever stands where no lever can be called best. It indexes no Promise.
	NoLever
)

var leverNames = encode.Names[Lever]{Keep: "keep", Decay: "decay", Grow: "grow", NoLever: "none"}

// String returns "keep", "decay", "grow" or "none".
func (l Lever) String() string { return leverNames.String(l) }

// MarshalText writes the same word as String.
func (l Lever) MarshalText() ([]byte, error) { return leverNames.Marshal(l) }

// UnmarshalText reverses MarshalText.
func (l *Lever) UnmarshalText(text []byte) error { return leverNames.Unmarshal(text, l) }

// A Choice sets out the decision that [State.Compare] weighs.
type Choice struct {
	Step  float64 // α, the step in use: positive and finite
	Batch int     // b, the batch in use, whose variance the State holds: at least 1
	Ratio int     // k, by which Decay divides α and Grow multiplies b: at least 2

	// A step takes TimePerStep + b·TimePerExample, in any unit. The fixed part
	// stands for communication and the update. Both are finite and not
	// negative. Leave both 0 to compare by steps and examples alone.
	TimePerExample, TimePerStep float64
}

// A Promise is the decrease in expected loss that Equation 13.2 promises for
// one step, under three budgets. It is negative where the bound allows a rise.
type Promise struct {
	Lever      Lever   `json:"lever"`
	Step       float64 `json:"step"`
	Batch      int     `json:"batch"`
	PerStep    float64 `json:"per_step"`
	PerExample float64 `json:"per_example"`
	PerTime    float64 `json:"per_time"`
}

// A Comparison sets the levers side by side, over a horizon of one step.
type Comparison struct {
	Outcomes [3]Promise `json:"outcomes"` // indexed by Lever

	// The lever with the largest decrease under each budget, or the first of
	// those that tie. If none descends it is the one that loses least. Without
	// timings, BestPerTime is NoLever and every PerTime 0.
	BestPerStep    Lever `json:"best_per_step"`
	BestPerExample Lever `json:"best_per_example"`
	BestPerTime    Lever `json:"best_per_time"`
}

// Compare weighs keeping α and b against decaying the step to α/k and growing
// the batch to kb. For each it takes the decrease of Equation 13.2,
//
//	α‖∇f‖² − Lα²(‖∇f‖² + σ²)/2
//
// with σ²/k for the larger batch, and divides by what one step spends.
//
// For the same examples, k decayed steps and one grown step pay the same noise
// penalty, and the decayed steps pay less for curvature. So per example Decay
// never trails Grow; Grow earns its place per step, or per unit of time where
// steps have a fixed cost. The horizon is one step, and the figures are bounds:
// they do not foresee how ‖∇f‖ and σ² will answer the change, and over hundreds
// of steps they often favour the wrong lever. For that question use
// [github.com/gradregime/gradregime/regime/forecast].
func (s State) Compare(c Choice) (Comparison, error) {
	if err := cmp.Or(s.check(), c.check()); err != nil {
		return Comparison{}, err
	}
	grown, err := s.Batched(c.Ratio)
	first := firstError{err}
	promise := func(lever Lever, s State, step float64, batch int) Promise {
		decrease, examples := s.decrease(step), wide.Of(float64(batch))
		time := wide.Of(c.TimePerStep).Add(examples.Mul(wide.Of(c.TimePerExample)))
		p := Promise{
			Lever:      lever,
			Step:       step,
			Batch:      batch,
			PerStep:    first.narrow(decrease, "the decrease per step"),
			PerExample: first.narrow(decrease.Div(examples), "the decrease per example"),
		}
		if !time.IsZero() {
			p.PerTime = first.narrow(decrease.Div(time), "the decrease per unit of time")
		}
		return p
	}
	decayed := first.narrow(wide.Of(c.Step).Div(wide.Of(float64(c.Ratio))), "the decayed step")
	promises := [...]Promise{
		promise(Keep, s, c.Step, c.Batch),
		promise(Decay, s, decayed, c.Batch),
		promise(Grow, grown, c.Step, c.Batch*c.Ratio),
	}
	best := func(rate func(Promise) float64) Lever {
		return slices.MaxFunc(promises[:], func(a, b Promise) int { return cmp.Compare(rate(a), rate(b)) }).Lever
	}
	bestPerTime := NoLever
	if c.TimePerExample > 0 || c.TimePerStep > 0 {
		bestPerTime = best(func(p Promise) float64 { return p.PerTime })
	}
	return finish(&first, Comparison{
		Outcomes:       promises,
		BestPerStep:    best(func(p Promise) float64 { return p.PerStep }),
		BestPerExample: best(func(p Promise) float64 { return p.PerExample }),
		BestPerTime:    bestPerTime,
	})
}

func (c Choice) check() error {
	if err := cmp.Or(
		check.Positive("Choice.Step", c.Step),
		check.AtLeast("Choice.Batch", c.Batch, 1),
		check.AtLeast("Choice.Ratio", c.Ratio, 2),
		check.NonNegative("Choice.TimePerExample", c.TimePerExample),
		check.NonNegative("Choice.TimePerStep", c.TimePerStep),
	); err != nil {
		return err
	}
	if c.Batch > math.MaxInt/c.Ratio {
		return check.Invalidf("Choice.Batch is %d and Choice.Ratio is %d, their product must fit an int", c.Batch, c.Ratio)
	}
	return nil
}

// String returns a table that names its horizon and its budgets.
func (c Comparison) String() string {
	var table strings.Builder
	table.WriteString("Decrease in expected loss that the bound promises, over one step:")
	line := func(lever, step, batch, perStep, perExample, perTime any) {
		fmt.Fprintf(&table, "\n%-5v %9v %7v %11v %12v", lever, step, batch, perStep, perExample)
		if c.BestPerTime != NoLever {
			fmt.Fprintf(&table, " %14v", perTime)
		}
	}
	line("lever", "step", "batch", "per step", "per example", "per unit time")
	for _, p := range c.Outcomes {
		line(p.Lever, encode.Number(p.Step), p.Batch, encode.Number(p.PerStep), encode.Number(p.PerExample), encode.Number(p.PerTime))
	}
	line("best", "", "", c.BestPerStep, c.BestPerExample, c.BestPerTime)
	return table.String()
}
