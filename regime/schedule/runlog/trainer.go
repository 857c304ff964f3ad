package runlog

import (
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

// passOver takes in a fact, and says whether a cell is no part of the run's course.
func (t *trainer) passOver(cell *logrow.Cell) bool {
	switch cell.Role {
	case logrow.Rate:
		t.ended = t.ended && cell.Empty()
	case logrow.Loss: // what follows the summary may be of the best checkpoint
		return t.ended
	case logrow.Fact:
		value, err := cell.Number()
		if err != nil || !(0 < value && value < math.Inf(1)) {
			return true
		}
		switch name := cell.Name.Text; name[strings.LastIndex(name, "/")+1:] {
		case "log_history":
			t.known = true
		case "train_runtime":
			t.known, t.ended = true, true
		case "train_batch_size":
			t.deviceBatch = value
		case "max_steps":
			t.maxSteps = value
		case "total_flos":
			t.work = value
		}
		return true
	}
	return false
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
// proportional to the steps in an epoch. It says whether the logs allow that.
func batchesFromEpochs(histories []*history) (bool, error) {
	first := histories[0]
	var (
		sameDevice, sameEpoch, sameData, sameWork = true, true, true, true

		onePass      bool    // an epoch may be no more than the length of the run, as with a stream of data
		data, widest float64 // the examples in an epoch, if one log has no accumulation; its most steps
	)
	for _, h := range histories {
		t, steps := h.trainer, h.epochs.steps
		if !h.epochs.fractional || steps == 0 {
			return false, checkDevices(histories)
		}
		last := float64(h.series[rates].lastStep())
		sameDevice = sameDevice && (t.deviceBatch == first.trainer.deviceBatch || t.deviceBatch*first.trainer.deviceBatch == 0)
		sameEpoch = sameEpoch && near(steps, first.epochs.steps, 0.02)
		sameData = sameData && t.deviceBatch > 0 && near(steps*t.deviceBatch, first.epochs.steps*first.trainer.deviceBatch, 0.02)
		sameWork = sameWork && (t.work*first.trainer.work == 0 || near(t.work/last, first.trainer.work/float64(first.series[rates].lastStep()), 0.1))
		onePass = onePass || near(steps, t.maxSteps, 0.02) || near(steps, last, 0.02)
		data, widest = max(data, steps*t.deviceBatch), max(widest, steps)
	}
	unsure := onePass && !sameData
	switch {
	case unsure && !(sameDevice && sameWork):
		return false, unknownRatio(histories)
	case data == 0 && (unsure || sameEpoch):
		return false, nil
	}
	for _, h := range histories {
		device, batch := h.trainer.deviceBatch, data/h.epochs.steps
		switch {
		case unsure:
			batch = slices.MaxFunc(histories, func(a, b *history) int { return int(a.trainer.deviceBatch - b.trainer.deviceBatch) }).trainer.deviceBatch
		case data == 0:
			batch = math.Round(100*widest/h.epochs.steps) / 100
		case device > 0 && near(batch, device*math.Round(batch/device), 0.02):
			batch = device * math.Round(batch/device)
		default:
			batch = math.Round(batch)
		}
		switch {
		case data == 0:
			h.batch = constant("epoch", batch)
			h.note("From its steps in an epoch, its batch is taken as %g times the smallest of the logs.", batch)
		case unsure || sameEpoch && sameDevice:
			h.batch = constant("train_batch_size", batch)
			h.note("Its batch of %g is train_batch_size, which leaves out accumulation and workers; give other batches on that scale.", batch)
		default:
			h.batch = constant("train_batch_size", batch)
			h.note("From its steps in an epoch, its batch is taken as %g, on the scale of train_batch_size, which leaves out accumulation and workers.", batch)
		}
	}
	return true, nil
}

// checkDevices refuses logs that differ in train_batch_size, and say no more.
func checkDevices(histories []*history) error {
	seen := 0.0
	for _, h := range histories {
		if batch := h.trainer.deviceBatch; batch > 0 && seen > 0 && batch != seen {
			return unknownRatio(histories)
		} else if batch > 0 {
			seen = batch
		}
	}
	return nil
}

func unknownRatio(histories []*history) error {
	return histories[0].fault(fmt.Errorf("the logs seem to differ in their batch, but train_batch_size leaves out accumulation and workers, "+
		"and their epochs do not give the ratio; %s", addBatches))
}
