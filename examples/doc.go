// Package examples holds programs to run or copy. Each takes -h, and needs no
// argument.
//
//   - diagnose reports on a file of gradients, or on a small model of its own.
//   - track follows χ through the log of a run across workers.
//   - plan says what loss a learning-rate schedule will reach, from the logs of
//     earlier runs.
//   - train is a training loop that follows χ, and ends by holding a forecast
//     against a paired trial.
//   - gomlx does the same for a GoMLX model. It is a module of its own, so run it
//     from its folder.
//   - pytorch is a Python package that writes the files for diagnose, track and
//     plan, from PyTorch, Hugging Face's Trainer or Lightning.
//   - chapter and exercises reproduce the chapter's numbers, figures and exercises.
package examples
