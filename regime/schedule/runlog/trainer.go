package runlog

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gradregime/gradregime/internal/logrow"
)

// A trainer is what Hugging Face's Trainer says of a whole run. All that is
// particular to its logs is in this file.
type trainer struct {
	known bool // the log has its marks
	ended bool // its summary of training has come, and no rate since

	deviceBatch, maxSteps, work float64 // 0 if not given
}

// follow takes in a row's facts, and says whether its losses come after training.
// Those are the mean of the whole run, or of the best checkpoint and not the last.
func (t *trainer) follow(row *logrow.Row) (afterTraining bool) {
	trains, sumsUp := false, false
	for i := range row.Cells {
		switch cell := &row.Cells[i]; cell.Role {
		case logrow.Rate:
			trains = trains || !cell.Empty()
		case logrow.Fact:
			sumsUp = t.learn(cell) || sumsUp
		}
	}
	t.ended = !trains && (t.ended || sumsUp) // where it counts tokens, every row of training has a train_runtime
	return t.ended
}

// learn takes in a fact, and says whether it is part of the summary of training.
func (t *trainer) learn(cell *logrow.Cell) (sumsUp bool) {
	value, err := cell.Number()
	if err != nil || !(0 < value && value < math.Inf(1)) {
		return false
	}
	switch name := cell.Name.Text; name[strings.LastIndex(name, "/")+1:] {
	case "log_history":
		t.known = true
	case "train_runtime":
		t.known, sumsUp = true, true
	case "train_batch_size":
		t.deviceBatch = value
	case "max_steps":
		t.maxSteps = value
	case "total_flos":
		t.work = value
	}
	return sumsUp
}

// logsMeans says whether a training loss is the Trainer's, which is the mean
// since the line before, under whatever names its log was passed on.
func (h *history) logsMeans(loss *series) bool {
	_, name := logrow.SplitRun(loss.name)
	if name != "loss" && name != "train/loss" {
		return false
	}
	hasRate := func(name string) bool { return strings.HasSuffix(name, "learning_rate") }
	return h.trainer.known || slices.Contains(h.headings, "train/learning_rate") ||
		slices.ContainsFunc(h.headings, hasRate) && (h.epochs.fractional || slices.Contains(h.headings, "train/global_step"))
}

// whereStepsAre points from the lines that the Trainer prints to the files that have steps.
func (h *history) whereStepsAre() string {
	if h.epochs.fractional {
		return "read the run's trainer_state.json or its TensorBoard events, which have them; or "
	}
	return ""
}

// batchesFromEpochs works out the batches of logs that give at most that of one
// device, without accumulation. Over the same data, a batch is inversely
// proportional to the steps in an epoch. They are nil if the logs say nothing of them.
func batchesFromEpochs(histories []*history) (batches []float64, err error) {
	var (
		devices, epochs, data, work spread // data is the examples in an epoch, if there is no accumulation

		slack   float64
		onePass bool // an epoch may be no more than the length of the run, as with a stream of data
	)
	for _, h := range histories {
		t, e, last := h.trainer, h.epochs, float64(h.series[rates].lastStep())
		devices.add(t.deviceBatch)
		epochs.add(e.steps)
		data.add(e.steps * t.deviceBatch)
		work.add(t.work / last)
		if slack = max(slack, 0.02+2*e.rounding); !e.fractional || e.steps == 0 {
			slack = math.Inf(1)
		}
		onePass = onePass || near(e.steps, t.maxSteps, 0.02) || near(e.steps, last, 0.02)
	}
	sameData := data.count == len(histories) && data.within(slack)
	switch unsure := slack > 0.25 || onePass && !sameData; {
	case unsure && !(devices.within(0) && work.within(0.1)):
		return nil, unknownRatio(histories)
	case devices.count == 0 && (unsure || epochs.within(slack)):
		return nil, nil
	case unsure || devices.within(0) && epochs.within(slack):
		return slices.Repeat([]float64{devices.most}, len(histories)), nil
	}
	for _, h := range histories {
		batch, unit := data.most/h.epochs.steps, h.trainer.deviceBatch
		if devices.count == 0 {
			batch, unit = epochs.most/h.epochs.steps, 1
		}
		if whole := unit * math.Round(batch/unit); near(batch, whole, slack) {
			batch = whole
		}
		batches = append(batches, rounded(batch, 6))
	}
	return batches, nil
}

// takeBatches gives the histories the batches of [batchesFromEpochs], and says where they come from.
func takeBatches(histories []*history, batches []float64) {
	const partial = "train_batch_size, which leaves out accumulation and workers"
	scaled := slices.ContainsFunc(histories, func(h *history) bool { return h.trainer.deviceBatch > 0 })
	for i, batch := range batches {
		h := histories[i]
		switch h.batch = constant("train_batch_size", batch); {
		case !scaled:
			h.batch.name = "epoch"
			h.note("From its steps in an epoch, its batch is taken as %g, where the smallest of the logs is 1.", batch)
		case slices.Min(batches) == slices.Max(batches) && batch == h.trainer.deviceBatch:
			h.note("Its batch of %g is %s; give other batches on that scale.", batch, partial)
		default:
			h.note("From the logs' epochs, its batch is taken as %g, on the scale of %s.", batch, partial)
		}
	}
}

// scaleBatches gives a batch to each history whose epochs can be set against those
// of one that has its own, and returns the others.
func scaleBatches(with, without []*history) (rest []*history, err error) {
	silent := func(h *history) bool { return !h.epochs.fractional && h.trainer.deviceBatch == 0 }
	known, unknown := slices.DeleteFunc(slices.Clone(with), silent), slices.DeleteFunc(slices.Clone(without), silent)
	if len(known) == 0 || len(unknown) == 0 {
		return without, nil
	}
	ratios, err := batchesFromEpochs(slices.Concat(unknown, known))
	if err != nil || ratios == nil {
		return without, err
	}
	own := ratios[len(unknown):]
	scale := known[0].usualBatch() / own[0]
	for i, h := range known {
		if !near(h.usualBatch(), scale*own[i], 0.05) {
			return nil, unknownRatio(unknown)
		}
	}
	for i, h := range unknown {
		h.batch = constant("", known[0].usualBatch()*(ratios[i]/own[0]))
		h.note("It gives no whole batch; set against %s by their epochs and train_batch_size, it is taken as %g.", known[0].origin, h.batch.values[0])
	}
	return slices.DeleteFunc(without, func(h *history) bool { return !silent(h) }), nil
}

// A spread is the range of the numbers that are known.
type spread struct {
	count       int
	least, most float64
}

func (s *spread) add(x float64) {
	if x > 0 {
		s.count, s.least, s.most = s.count+1, min(x, cmp.Or(s.least, x)), max(x, s.most)
	}
}

func (s *spread) within(share float64) bool { return s.count < 2 || near(s.least, s.most, share) }

func unknownRatio(histories []*history) error {
	return histories[0].fault(fmt.Errorf("the logs seem to differ in their batch, but train_batch_size leaves out accumulation and workers, "+
		"and their epochs do not give the ratio; %s", addBatches))
}
