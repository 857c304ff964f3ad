// Package schedule says what loss a run will reach, from the logs of earlier runs,
// and so whether to decay the step or to grow the batch. It needs no gradients.
//
// [Fit] takes the rates, batches and losses of one or more runs of a model, which
// package runlog reads from files, and returns a [Law]. The Law answers:
//
//	What loss will this run reach?            Predict
//	Which of these plans ends lowest?         ComparePlans, Compare
//	When should this run cool down?           BestCooldown
//	Which peak, batch and cooldown are best?  Choose
//	What does a larger batch cost?            ByBatch
//	How long until this loss?                 Shortest
//	Does the law suit my model?               Backtest
//
// A [Shape] makes the rates of the usual schedules.
//
// The runs must share their model, data and optimiser, with each other and with the
// run to be predicted. In at least one the rate must fall or the batch grow. Where
// the logs cannot support an answer, the error is an [ErrUndetermined] that says
// what to run next.
//
// The law is empirical, and its 95% intervals are calibrated, not proved.
// The manual gives the [measurements].
//
// [measurements]: https://github.com/gradregime/gradregime/blob/main/docs/schedule-law.md
package schedule

import "github.com/gradregime/gradregime/internal/check"

// ErrUndetermined marks a question that the logs cannot answer. The text of the
// error goes on to say what would settle it.
var (
	ErrUndetermined error

	_ bool // without a second type here, go doc lists constructors apart from their types
)

func init() { ErrUndetermined = check.ErrUndetermined } // here, to keep the internal name out of godoc
