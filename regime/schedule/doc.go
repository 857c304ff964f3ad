// Package schedule says what loss a learning-rate schedule will reach, from the
// logs of earlier runs. It needs no gradients.
//
// [Fit] takes the rates and losses of one or more runs of a model and returns a
// [Law]. The Law then gives the loss curve of any schedule ([Law.Predict]), ranks
// schedules ([Law.Compare]) and says when to cool down ([Law.BestCooldown]). A
// [Shape] makes the rates of the usual schedules.
//
// The runs must share their model, data, batch size and optimiser, with each other
// and with the run to be predicted, and the rate must fall in at least one of them.
// Where the logs cannot support an answer, the error is an [ErrUndetermined] that
// says what to run next.
//
// The law is empirical, and its 95% intervals are calibrated, not proved.
// The manual gives the [measurements].
//
// [measurements]: https://github.com/gradregime/gradregime/blob/main/docs/schedules.md
package schedule

import "errors"

// ErrUndetermined marks a question that the logs cannot answer. The text of the
// error goes on to say what would settle it.
var ErrUndetermined = errors.New("the logs cannot tell")
