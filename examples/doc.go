// Package examples holds the library's commands, programs to read, and the data
// that the Examples import.
//
// # Commands
//
// Install them from a clone, with
//
//	go install ./examples/diagnose ./examples/track ./examples/plan
//
// Each takes -h, and with no argument shows itself on data of its own.
//
//   - diagnose reports χ from a file of gradients.
//   - track follows χ through the log of a run.
//   - plan says whether to decay the step or grow the batch, and what loss to expect,
//     from the logs of earlier runs.
//
// The folder pytorch holds the Python that writes their files. Its noise_log package
// logs a run on one device or under DDP or FSDP, in a loop of your own, Hugging
// Face's Trainer or Lightning. Its save_gradients.py saves per-example gradients.
//
// # Programs to read
//
//   - chapter and exercises reproduce the chapter's numbers, figures and exercises.
//   - train is a training loop that follows χ, and ends by holding a forecast
//     against a paired trial.
//   - gomlx does the same for a GoMLX model, and its adapter.go is meant to be
//     copied. It is a module of its own, so run it from its folder.
//
// # Data
//
// The packages digits, language and curves stand for your own classifier, language
// model and logs.
package examples
