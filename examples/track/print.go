package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/gradregime/gradregime/internal/encode"
	"github.com/gradregime/gradregime/regime"
)

// A printer writes each reading at once, as a row of a table or a line of JSON.
type printer struct {
	w       io.Writer
	json    bool
	started bool
	last    reading
}

func (p *printer) print(r reading) error {
	if p.json {
		return json.NewEncoder(p.w).Encode(struct {
			TrainingStep int `json:"training_step"`
			counts
			regime.Report
		}{r.step, r.counts, r.report})
	}

	// The widths are fixed, since later rows are not known yet.
	const row = "%8v  %5v  %-28v  %9v  %7v  %v\n"
	var text strings.Builder
	if !p.started {
		fmt.Fprintf(&text, row, "step", "batch", "χ (95% band)", "over last", "skipped", "regime")
	}
	if r.counts.Restarts > p.last.counts.Restarts {
		text.WriteString(r.restartCause + ", so the measurement starts afresh.\n")
	}
	verdict := r.report.Regime.String()
	if r.report.Changed {
		verdict += ", changing"
	}
	fmt.Fprintf(&text, row, r.step, r.report.Batch, encode.Interval(r.report.NoiseToSignal),
		r.report.RecentSteps, r.counts.skipped(), verdict)
	p.started, p.last = true, r
	_, err := io.WriteString(p.w, text.String())
	return err
}

// conclude spells out the last reading.
func (p *printer) conclude() error {
	if p.json {
		return nil
	}
	_, err := fmt.Fprintf(p.w, "\nThe report at step %d:\n%v\nSteps skipped: %v.\n", p.last.step, p.last.report, p.last.counts)
	return err
}
