// Package gradregime is the front page of a library that tells whether
// stochastic gradient descent is ruled by its gradient or by its noise, and what
// step size, batch size, momentum and clipping each do about it. The code is in
// the packages below; the examples here are the recipes of the [manual].
//
// # The chapter
//
// Five packages implement chapter 13 of Heman Shakeri, Deep Learning: Making It
// Trainable (2026), and take it to real gradients. Equation numbers are the book's.
//
//   - How noisy are these gradients (Equation 13.1), and how sure is that?
//     [github.com/gradregime/gradregime/estimator]
//   - Does the next step descend (Equations 13.2 and 13.3)?
//     [github.com/gradregime/gradregime/regime]
//   - Is momentum stable here (Equation 13.4), and where does the loss settle?
//     [github.com/gradregime/gradregime/momentum]
//   - What does clipping cost in bias, and save in variance?
//     [github.com/gradregime/gradregime/clipping]
//   - How do I draw the NumPy stream of the chapter's experiments?
//     [github.com/gradregime/gradregime/seeds]
//
// Closed forms answer "what if". Estimators answer "what is", with 95% intervals,
// and say so when the data cannot tell.
//
// # Beyond one step
//
//   - Over a whole run, should I decay the step or grow the batch? Which peak,
//     batch and cooldown are best, and what loss will they reach?
//     [github.com/gradregime/gradregime/regime/schedule]
//   - How do I load the logs of earlier runs, from which those answers come?
//     [github.com/gradregime/gradregime/regime/schedule/runlog]
//   - Over a few hundred steps from this checkpoint, which setting does best?
//     [github.com/gradregime/gradregime/regime/forecast]
//
// The commands diagnose, track and plan answer from a shell: see
// [github.com/gradregime/gradregime/examples].
//
// # Errors and infinity
//
// Bad input gives an error that names the argument and its value, or the row and
// column. Its kind, for [errors.Is], is one of the sentinels of package estimator,
// momentum.ErrUnstable or schedule.ErrUndetermined. A failed call changes nothing,
// and only an argument named dst is ever written to.
//
// +Inf is an answer: the quantity diverges, or the data set no limit on it. JSON
// writes it as null. A finite quantity that float64 cannot hold is instead an
// ErrOutOfRange, and the same problem in other units will do. The exception is
// growth without bound, as in the loss or the roots of an unstable run and the
// norm that clipping reports. That overflows to infinity, so that a sweep over
// settings can go on.
//
// # State
//
// Whatever has state survives gob and JSON, bit for bit. As with a [time.Time],
// hold it in a named field: embedded, it would encode the whole struct as itself.
//
// # Units
//
// No formula has an absolute floor or epsilon, so rescaling the gradients
// changes no ratio, interval or warning. Results do not depend on GOMAXPROCS or
// on the alignment of slices.
//
// [manual]: https://github.com/gradregime/gradregime/tree/main/docs
package gradregime
