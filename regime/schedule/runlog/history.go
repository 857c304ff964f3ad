package runlog

import (
	"fmt"
	"slices"
)

// The kinds of series.
const (
	rates = iota
	training
	heldOut
	examples // the batch, in examples
	tokens   // the batch, in tokens
	kinds
)

// A history is what the logs say of one run, without the steps that a resumed run took again.
type history struct {
	origin
	headings  []string
	stepName  string // "" if it has no steps
	series    [kinds]*series
	lossNotes [kinds][]string // told only for the loss that is read
	notes     []string
	trainer   trainer
	epochs    epochs

	end          int  // its last step, where every series was moved back from that
	returned     bool // some rows took the place of others
	returnedTo   int
	lossless     bool // its file has no losses
	countsEpochs bool
	byEpoch      bool            // it has one row an epoch
	countsCalls  bool            // its steps may count something else
	ratesApart   bool            // its rates come from a file with no losses
	reset        *reset          // where its steps start again and its loss does not
	abandoned    attempt         // the furthest that it got before it began again
	pending      [kinds]*setback // returns that await their first loss
	resumesAt    int             // if not 0, earlier files are void from this step on

	rates []float64 // of every update, once they are worked out
	batch *series   // in the unit that all the logs share
}

type reset struct{ from, to int }

func (h *history) has(kind int) bool { return h.series[kind] != nil }
func (h *history) hasLoss() bool     { return h.has(training) || h.has(heldOut) }
func (h *history) empty() bool       { return h.series == [kinds]*series{} }

func (h *history) note(format string, values ...any) {
	if note := fmt.Sprintf(format, values...); !slices.Contains(h.notes, note) {
		h.notes = append(h.notes, note)
	}
}

func (h *history) noteLoss(kind int, format string, values ...any) {
	h.lossNotes[kind] = append(h.lossNotes[kind], fmt.Sprintf(format, values...))
}
