package main

import (
	"fmt"
	"io"

	"github.com/gradregime/gradregime/examples/digits"
	"github.com/gradregime/gradregime/internal/encode"
	"github.com/gradregime/gradregime/regime"
)

const reportInterval = 10

// A record sets the monitor's report beside what only a small problem can know.
type record struct {
	step   int
	report regime.Report
	loss   float64

	// exactChi is what the report's interval claims to hold: ΣV/ΣG over its
	// Recent steps, from every example, and divided by the batch size.
	exactChi float64
}

// follow trains for that many steps, and makes a record of every tenth.
func follow(t *training, steps int) (history []record, err error) {
	// Entry k sums the exact moments of the first k steps.
	variances, signals := make([]float64, steps+1), make([]float64, steps+1)
	for k := 1; k <= steps; k++ {
		variance, signal := digits.Network{}.ExactMoments(t.Weights, nil)
		variances[k], signals[k] = variances[k-1]+variance, signals[k-1]+signal
		if err := t.step(); err != nil {
			return nil, err
		}
		if k%reportInterval != 0 {
			continue
		}
		report, err := t.diagnose(regime.Run{Batch: digits.Batch})
		if err != nil {
			return nil, err
		}
		from := k - report.RecentSteps
		exactChi := (variances[k] - variances[from]) / (signals[k] - signals[from]) / digits.Batch
		history = append(history, record{k, report, digits.Loss(t.Weights, digits.All()), exactChi})
	}
	return history, nil
}

func (t *training) diagnose(r regime.Run) (regime.Report, error) {
	noise, err := t.Monitor.Noise()
	if err != nil {
		return regime.Report{}, err
	}
	return regime.Diagnose(noise, r)
}

func printHistory(w io.Writer, history []record) {
	lines := [][]string{{"step", "loss", "χ, from the monitor", "over the last", "exact χ", "regime"}}
	var held int
	for i, r := range history {
		chi := r.report.NoiseToSignal
		if chi.Low <= r.exactChi && r.exactChi <= chi.High {
			held++
		}
		if i&(i+1) == 0 || i == len(history)-1 { // at doubling intervals
			lines = append(lines, []string{fmt.Sprint(r.step), fmt.Sprintf("%.3f", r.loss), chi.String(), fmt.Sprint(r.report.RecentSteps, " steps"), fmt.Sprintf("%.3g", r.exactChi), r.report.Regime.String()})
		}
	}
	fmt.Fprintf(w, "%sThe interval held the exact χ in %d of %d reports.\n", encode.Table(lines), held, len(history))
}
