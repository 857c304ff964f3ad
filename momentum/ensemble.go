package momentum

import (
	"cmp"
	"context"
	"math"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/encode"
	"github.com/gradregime/gradregime/internal/margin"
	"github.com/gradregime/gradregime/seeds"
)

// An Ensemble is the chapter's noisy momentum experiment with free parameters:
// many independent runs of each method, under Gaussian noise. It is paired, in
// that all methods meet the very same draws.
type Ensemble struct {
	Methods    []Method // at least one
	Modes      []Mode   // at least one
	Replicates int      // runs of each method; at least 2
	Steps      int      // updates in each run; at least 0
}

// An Outcome is what one method of an [Ensemble] reached. Both fields are +Inf
// if any of its runs overflowed; JSON writes that as null.
type Outcome struct {
	// Loss is the mean over the replicates of the final loss.
	Loss float64 `json:"loss"`

	// StandardError is their sample standard deviation over √Replicates.
	StandardError float64 `json:"standard_error"`
}

// MarshalJSON writes +Inf as null.
func (o Outcome) MarshalJSON() ([]byte, error) { return encode.MarshalJSON(o) }

// UnmarshalJSON reads null as +Inf.
func (o *Outcome) UnmarshalJSON(data []byte) error { return encode.UnmarshalJSON(data, o) }

func (e Ensemble) validate() error {
	if err := cmp.Or(
		validateEach("Ensemble.Methods", e.Methods, Method.validate),
		validateEach("Ensemble.Modes", e.Modes, Mode.validate),
		check.AtLeast("Ensemble.Replicates", e.Replicates, 2),
		check.Length("Ensemble.Steps", e.Steps, 0),
	); err != nil {
		return err
	}
	if most := check.MaxLength / len(e.Methods) / len(e.Modes); e.Replicates > most {
		return check.Invalidf("Ensemble.Replicates is %d, must be at most %d for so many methods and modes", e.Replicates, most)
	}
	return nil
}

// Simulate runs the ensemble and returns an outcome for each method, in order.
// Each estimates that method's [Method.ExpectedLoss] (Equation 13.4 with noise).
//
// Every update draws what NumPy's
//
//	rng.normal(0, sqrt(variances), size=(replicates, len(modes)))
//
// would, and adds that one array to the gradients of all methods. A second
// goroutine draws ahead of the arithmetic; the result and the final state of g do
// not depend on GOMAXPROCS.
//
// Steps, and the product of Replicates with the numbers of methods and modes, may
// each be up to 2²⁸. Unstable methods are no error. If ctx ends first, Simulate
// returns its error. After any error g is as it was.
func (e Ensemble) Simulate(ctx context.Context, g *seeds.Generator) ([]Outcome, error) {
	if err := cmp.Or(check.Present("ctx", ctx != nil), check.Present("generator", g != nil), e.validate()); err != nil {
		return nil, err
	}
	swarms := make([][]swarm, len(e.Methods))
	for i, method := range e.Methods {
		for _, mode := range e.Modes {
			swarms[i] = append(swarms[i], newSwarm(method, mode, e.Replicates))
		}
	}

	stream, width, replicate := *g, len(e.Modes), 0
	for block := range drawAhead(ctx, &stream, int64(e.Steps)*int64(e.Replicates), width) {
		for len(block) > 0 { // a block can run on into later updates
			rows := min(len(block)/width, e.Replicates-replicate)
			for _, byMode := range swarms {
				for column := range byMode {
					byMode[column].advance(replicate, block[column:rows*width], uint(width))
				}
			}
			block, replicate = block[rows*width:], (replicate+rows)%e.Replicates
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}

	*g = stream
	outcomes := make([]Outcome, len(e.Methods))
	losses := make([]float64, e.Replicates)
	for i, byMode := range swarms {
		clear(losses)
		for column, mode := range e.Modes {
			for r, w := range byMode[column].w {
				if mode.Curvature > 0 { // a flat mode adds nothing, even if it has overflowed
					losses[r] += float64(mode.Curvature * w * (w / 2))
				}
			}
		}
		outcomes[i] = summarise(losses)
	}
	return outcomes, nil
}

func summarise(losses []float64) Outcome {
	mean, sd := margin.MeanSD(losses)
	if !check.IsFinite(mean) {
		return Outcome{math.Inf(1), math.Inf(1)}
	}
	return Outcome{Loss: mean, StandardError: sd / math.Sqrt(float64(len(losses)-1))}
}
