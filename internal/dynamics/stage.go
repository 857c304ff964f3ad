package dynamics

import (
	"cmp"

	"github.com/gradregime/gradregime/internal/check"
)

// CheckStage checks the fields of a momentum.Stage whose method is m.
func (m Method) CheckStage(batch, steps int) error {
	return cmp.Or(
		check.NonNegative("Method.Step", m.Step),
		m.CheckBeta(),
		check.AtLeast("Stage.Batch", batch, 0),
		check.AtLeast("Stage.Steps", steps, 0),
	)
}
