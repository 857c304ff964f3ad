// Package runlog reads the logs of training runs for [schedule.Fit]:
//
//	logs, err := runlog.Load(runlog.Options{}, "run1/trainer_state.json", "lightning_logs/version_2")
//	…
//	law, err := schedule.Fit(runlog.Runs(logs)...)
//
// It reads tables, JSON, lines printed to a console and TensorBoard's events,
// and finds the step, the rate, the batch and the loss by the words of their
// names. Each [Log] says what was read and what was assumed.
//
// A log that was read, but from which no forecast could be right, gives an error
// that is a [schedule.ErrUndetermined]: one that went to NaN, lost its weights,
// overfits or memorises, or whose steps or rates cannot be those of the run.
//
// docs/logs.md gives the formats, the names, the faults and the limits.
package runlog

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/logrow"
	"github.com/gradregime/gradregime/regime/schedule"
)

const (
	// MaxSteps is the most updates that a run may have.
	MaxSteps = 10_000_000

	// NoWarmup, as [Options].Warmup, says that the runs began at their full rate.
	NoWarmup = -1
)

// Options says what the logs themselves do not. Most need none of it.
type Options struct {
	// The columns to read, in place of those with the usual names. Where logs
	// differ, list the name that each uses.
	StepColumns, RateColumns, LossColumns, BatchColumns []string

	EpochSteps int // the updates in an epoch, for a log that counts only epochs
	Warmup     int // the updates of warm-up, for a log that leaves it out; 0 if unknown, or NoWarmup

	FS    fs.FS // where the paths lead; nil for the operating system's files
	Flags bool  // messages name the flags of the command plan, and not these fields
}

// A Log is one run, with how it was read. Its Name is File, with the run's own if
// File holds several. Its Batches are nil if the logs do not give them.
type Log struct {
	schedule.Run

	File    string // the path that was given
	Columns Columns
	Warmup  int      // the updates of the first rise to near the peak
	Notes   []string // what was assumed, left out or moved, in sentences
}

// Columns holds the names of the columns that were read.
type Columns struct {
	Step  string `json:"step"`
	Rate  string `json:"lr"`
	Loss  string `json:"loss,omitempty"`
	Batch string `json:"batch,omitempty"`
}

// Runs returns the run of each log.
func Runs(logs []Log) []schedule.Run {
	runs := make([]schedule.Run, len(logs))
	for i, log := range logs {
		runs[i] = log.Run
	}
	return runs
}

// An Error is a fault in one file or folder.
type Error struct {
	File string
	Run  string // its name, if File holds several
	Err  error  // says where in the file, and what to do
}

func (e *Error) Error() string { return origin{e.File, e.Run}.String() + ": " + e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// An origin is where a run was read.
type origin struct{ file, run string }

func (o origin) String() string {
	if o.run == "" {
		return o.file
	}
	return fmt.Sprintf("%s (%s)", o.file, o.run)
}

func (o origin) fault(err error) error {
	if _, placed := errors.AsType[*Error](err); placed || err == nil {
		return err
	}
	if path, ok := err.(*fs.PathError); ok {
		err = path.Err
	}
	return &Error{o.file, o.run, err}
}

// refuse returns the error for a log that was read, and cannot be used.
func refuse(format string, values ...any) error {
	return check.Errorf(schedule.ErrUndetermined, format, values...)
}

func (o Options) validate() error {
	return cmp.Or(check.AtLeast(o.called(epochOption), o.EpochSteps, 0), check.AtLeast(o.called(warmupOption), o.Warmup, NoWarmup))
}

func (o Options) given() logrow.Given {
	return logrow.Given{Step: o.StepColumns, Rate: o.RateColumns, Loss: o.LossColumns, Batch: o.BatchColumns}
}

// An option has two names.
type option struct{ field, flag string }

var (
	epochOption    = option{"Options.EpochSteps", "-epoch-steps"}
	warmupOption   = option{"Options.Warmup", "-warmup"}
	noWarmupOption = option{"NoWarmup", "0"}

	columnOptions = map[logrow.Role]option{
		logrow.Step:  {"Options.StepColumns", "-step-column"},
		logrow.Rate:  {"Options.RateColumns", "-lr-column"},
		logrow.Loss:  {"Options.LossColumns", "-loss-column"},
		logrow.Batch: {"Options.BatchColumns", "-batch-column"},
	}
)

func (o Options) called(name option) string {
	if o.Flags {
		return name.flag
	}
	return name.field
}

func (o Options) naming(role logrow.Role) string { return o.called(columnOptions[role]) }
