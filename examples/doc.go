// Package examples holds programs to run or copy. Each takes -h, and needs no
// argument.
//
//   - diagnose reports on a file of gradients, or on a small model of its own.
//     Its save_gradients.py writes such a file from PyTorch.
//   - track follows χ through the log of a run across workers. Its noise_log.py
//     writes such a log from DistributedDataParallel.
//   - plan says what loss a learning-rate schedule will reach, from the logs of
//     earlier runs.
//   - train is a training loop that follows χ, and ends by holding a forecast
//     against a paired trial.
//   - gomlx does the same for a GoMLX model. It is a module of its own, so run it
//     from its folder.
//   - chapter and exercises reproduce the chapter's numbers, figures and exercises.
package examples
