package runlog

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gradregime/gradregime/regime/schedule"
)

// Load returns the runs in files and folders, in the order of the paths. A
// folder is one run, a file with a column of run names is several, and a path
// that comes again counts once. An error in a log is an [*Error].
//
// Load the logs of one fit in one call. They then have the same kind of loss,
// and either none has Batches or all do, in one unit.
//
// Update k, counting from 0, has the rate and the batch that are logged at step k.
func Load(o Options, paths ...string) ([]Log, error) {
	if err := o.validate(); err != nil {
		return nil, err
	}
	histories, err := loader{Options: o}.readPaths(paths)
	if err != nil {
		return nil, err
	}
	return o.logsOf(histories)
}

// Read is [Load] for one file that is open. The name stands for its path.
func Read(o Options, name string, file io.Reader) ([]Log, error) {
	if err := o.validate(); err != nil {
		return nil, err
	}
	histories, err := loader{Options: o}.read(name, &meter{reader: file})
	if err != nil {
		return nil, err
	}
	return o.logsOf(histories)
}

func (o Options) logsOf(histories []*history) ([]Log, error) {
	histories, err := o.pairHalves(histories)
	if err != nil {
		return nil, err
	}
	for _, h := range histories {
		if err := o.checkComplete(h, true); err != nil {
			return nil, h.fault(err)
		}
	}
	if err := checkTotal(histories); err != nil {
		return nil, err
	}
	kind, err := o.commonLoss(histories)
	if err != nil {
		return nil, err
	}
	if err := o.settleBatches(histories); err != nil {
		return nil, err
	}
	logs := make([]Log, len(histories))
	for i, h := range histories {
		if logs[i], err = o.logOf(h, kind); err != nil {
			return nil, h.fault(err)
		}
	}
	return logs, nil
}

func (o Options) logOf(h *history, kind int) (Log, error) {
	rate, loss := h.series[rates], h.series[kind]
	if err := cmp.Or(h.checkSteps(o), rate.checkOrder(), loss.checkOrder(), h.checkAttempts(), checkRates(rate)); err != nil {
		return Log{}, err
	}
	updates := loss.lastStep()
	if !h.ratesApart { // a table of rates may run ahead of the run
		updates = max(updates, rate.lastStep(), h.end)
	}
	if err := cmp.Or(h.checkLength(updates), checkResolution(rate), h.cleanLosses(kind)); err != nil {
		return Log{}, err
	}
	if err := h.fillRates(o, updates, true); err != nil {
		return Log{}, err
	}
	h.steadyBatch(updates)
	log := h.log(updates)
	if err := h.checkCourse(kind, log.Run); err != nil {
		return Log{}, err
	}
	log.Columns.Loss, log.Steps, log.Losses = loss.name, loss.steps.all(), loss.values
	return log, nil
}

// log returns what a run and a schedule have in common.
func (h *history) log(updates int) Log {
	log := Log{File: h.file, Columns: Columns{Step: h.stepName, Rate: h.series[rates].name}}
	log.Name, log.Rates, log.Warmup, log.Notes = h.origin.String(), h.rates, warmupOf(h.rates), h.notes
	if h.batch != nil {
		log.Columns.Batch, log.Batches = h.batch.name, h.batch.held(updates)
	}
	return log
}

// LoadSchedule returns the rates of a run that is yet to be made, and its batches
// if the file has them. The rate runs in a straight line from each row to the
// next, two rows at one step make a jump, and the last step is the length of the
// run. A log will serve too. Where the file lacks the columns that the options
// name, the usual ones are read.
//
// If past has Rates, it is a run that is under way. The schedule keeps those
// updates as they were, and takes over from there. With no batches of its own,
// it holds the last of the past.
func LoadSchedule(o Options, path string, past schedule.Run) (Log, error) {
	if err := o.validate(); err != nil {
		return Log{}, err
	}
	histories, err := loader{Options: o, forSchedule: true}.readPaths([]string{path})
	if err != nil {
		return Log{}, err
	}
	if len(histories) > 1 {
		return Log{}, origin{file: path}.fault(errors.New("it holds several runs; keep the rows of one"))
	}
	log, err := o.scheduleOf(histories[0], past)
	return log, histories[0].fault(err)
}

func (o Options) scheduleOf(h *history, past schedule.Run) (Log, error) {
	if err := o.checkComplete(h, false); err != nil {
		return Log{}, err
	}
	rate, done := h.series[rates], len(past.Rates)
	updates := max(rate.lastStep(), h.end)
	if err := cmp.Or(h.checkSteps(o), rate.checkOrder(), checkRates(rate), h.checkLength(updates)); err != nil {
		return Log{}, err
	}
	if done > 0 && updates <= done {
		return Log{}, fmt.Errorf("it ends by step %d, which the run has reached; count its steps from the start of the run", done)
	}
	if h.batch = cmp.Or(h.series[examples], h.series[tokens]); h.batch != nil && h.batch.err != nil {
		return Log{}, h.batch.err
	} else if h.batch != nil && h.batch.len() == 0 {
		return Log{}, fmt.Errorf("%s is never positive; give the batches, or leave out the column", h.batch.name)
	}
	if first := rate.corner(0); done > 0 {
		h.rates = rate.lines(updates)
		if first.step >= done {
			draw(h.rates, corner{done - 1, past.Rates[done-1]}, first)
		}
		copy(h.rates, past.Rates)
	} else if err := h.fillRates(o, updates, false); err != nil {
		return Log{}, err
	}
	log := h.log(updates)
	if known := min(done, len(past.Batches)); known > 0 {
		own := updates // the first update whose batch the file gives
		if h.batch != nil {
			own = min(own, max(done, h.batch.steps.at(0)))
		} else {
			log.Batches = slices.Grow(log.Batches, updates)[:updates]
		}
		fill(log.Batches[copy(log.Batches, past.Batches[:known]):own], past.Batches[known-1])
	}
	return log, nil
}

// checkTotal refuses more updates than memory would hold. A few rows can stand for millions.
func checkTotal(histories []*history) error {
	total := 0
	for _, h := range histories {
		_, last := h.span()
		if total += min(last, MaxSteps); total > maxTotalSteps {
			return h.fault(fmt.Errorf("with it the logs have over %d steps together; load fewer", maxTotalSteps))
		}
	}
	return nil
}

func (h *history) checkLength(updates int) error {
	if updates < 1 || updates > MaxSteps {
		return fmt.Errorf("its last step is %d, must be from 1 to the limit of %d; does %q count updates?", updates, MaxSteps, h.stepName)
	}
	return nil
}
