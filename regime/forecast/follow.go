package forecast

import (
	"context"
	"iter"

	"github.com/gradregime/gradregime/internal/sweep"
	"github.com/gradregime/gradregime/momentum"
)

const (
	// checkpoints is how often a course that is not constant is checked for doubts.
	checkpoints = 16

	// A course of over maxExact updates is taken in pieces, each at most a 200th of
	// the whole and a 32nd of what is left.
	maxExact      = 2048
	piecesOfWhole = 200
	piecesOfRest  = 32
)

// followAll forecasts the courses, on up to GOMAXPROCS workers. It leaves them
// unfinished if ctx ends.
func (s *Spectrum) followAll(ctx context.Context, courses []course) []finding {
	findings := make([]finding, len(courses))
	sweep.Each(len(courses), func(i int) { findings[i] = s.follow(ctx, courses[i]) })
	return findings
}

func (s *Spectrum) follow(ctx context.Context, c course) finding {
	r := s.start(c.Method.Step*max(1, c.StepBy.At(1)), c.WeightDecay, c.Clip)
	r.scheduled = !c.isConstant()
	if s.sample.Adam != nil { // for AdamW's weights to be at rest, its first moment must offset the decay
		r.response.balance(c.WeightDecay / (1 - c.Method.Beta))
	}
	for piece := range c.pieces() {
		if ctx.Err() != nil {
			break
		}
		r.advance(piece)
		if r.steps-r.stageStart > c.steps/checkpoints || r.steps == c.steps {
			r.endStage()
		}
	}
	return r.ended
}

// pieces merges neighbouring updates of one batch size, at their mean step. Flat modes
// feel only the sum of the steps, and sharp ones only the last few, which stay apart.
func (c course) pieces() iter.Seq[momentum.Stage] {
	if c.isConstant() || c.steps <= maxExact {
		return c.stages()
	}
	return func(yield func(momentum.Stage) bool) {
		var piece momentum.Stage
		left := c.steps
		for next := range c.stages() {
			if next.Batch == piece.Batch && piece.Steps < min(c.steps/piecesOfWhole, left/piecesOfRest) {
				piece.Steps++
				piece.Method.Step += (next.Method.Step - piece.Method.Step) / float64(piece.Steps)
			} else if piece.Steps == 0 || yield(piece) {
				piece = next
			} else {
				return
			}
			left--
		}
		yield(piece)
	}
}
