package main

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/internal/cli"
	"github.com/gradregime/gradregime/internal/encode"
)

func (p *plan) printJSON(w io.Writer) error { return json.NewEncoder(w).Encode(p) }

func (p *plan) print(w io.Writer) error {
	var text strings.Builder
	for _, log := range p.Logs {
		fmt.Fprintf(&text, "%s: %d losses over %d steps, from the columns %q, %q and %q.\n",
			encode.Text(log.File), log.Losses, log.Updates, log.Columns.Step, log.Columns.Rate, log.Columns.Loss)
		log.printNotes(&text)
	}
	if own := p.Own; own != nil {
		fmt.Fprintf(&text, "%s: your schedule, in straight lines between the rows of %q and %q.\n", encode.Text(own.File), own.Columns.Step, own.Columns.Rate)
		own.printNotes(&text)
	}
	fmt.Fprintf(&text, "\n%v\n\n", p.Law)

	if p.Done > 0 {
		fmt.Fprintf(&text, "A run of %d steps, which stands at step %d with a rate of %.4g:\n", p.Steps, p.Done, p.Peak)
	} else {
		fmt.Fprintf(&text, "A run of %d steps, with %d of warm-up to a rate of %.4g:\n", p.Steps, p.Warmup, p.Peak)
	}
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "name\tschedule\tfinal loss\tbehind the leader")
	for _, c := range p.Schedules {
		behind := "leads"
		if c.Behind != (estimator.Interval{}) {
			behind = p.spell(c.Behind)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", c.Name, c.Description, p.spell(c.Final), behind)
	}
	table.Flush()

	for _, c := range p.Schedules {
		switch {
		case c.Name == ownName:
			fmt.Fprintf(&text, "Your schedule ends at a loss of %s.\n", p.spell(c.Final))
		case c.Name == bestName && c.Shape.Share == 0:
			text.WriteString("No cooldown lowers the final loss.\n")
		case c.Name == bestName:
			fmt.Fprintf(&text, "The best linear or sqrt cooldown starts at step %d, and ends at a loss of %s.\n", c.CoolsFrom, p.spell(c.Final))
		}
	}
	text.WriteString("Intervals are 95%, and take in the law's own error.\n")
	_, err := io.WriteString(w, text.String())
	return err
}

func (s source) printNotes(text *strings.Builder) {
	for _, note := range s.Notes {
		fmt.Fprintf(text, "  %s\n", note)
	}
}

// spell gives the decimals that show the final loss to five digits. Schedules
// differ by less than the three of [estimator.Interval.String].
func (p *plan) spell(i estimator.Interval) string {
	decimals := max(0, 4-int(math.Floor(math.Log10(p.FinalLoss.Estimate))))
	return fmt.Sprintf("%.*f (%.*f to %.*f)", decimals, i.Estimate, decimals, i.Low, decimals, i.High)
}

// forecastCSV is known by its header, with or without a column of batches.
var forecastCSV = cli.Format{Name: "a forecast that plan wrote", Own: func(r io.Reader) bool {
	header, _ := bufio.NewReader(r).ReadSlice('\n')
	return strings.Replace(string(header), ",batch", "", 1) == "step,lr,forecast,low,high,trend,noise\n"
}}

// writeCSV writes a row for every step, which -predict reads back as the same
// schedule. The forecast is empty where the law gives none.
func (p *plan) writeCSV(w io.Writer) error {
	curve, err := p.Law.Predict(p.rates)
	if err != nil {
		return err
	}
	table := csv.NewWriter(w)
	table.Write([]string{"step", "lr", "forecast", "low", "high", "trend", "noise"})
	for step := range p.Steps + 1 {
		row := []string{strconv.Itoa(step), strconv.FormatFloat(p.rates[min(step, p.Steps-1)], 'g', -1, 64), "", "", "", "", ""}
		if loss := curve.At(step); bounded(loss) {
			for i, x := range []float64{loss.Estimate, loss.Low, loss.High, float64(curve.Trend[step]), curve.Noise[step]} {
				row[2+i] = strconv.FormatFloat(x, 'g', 7, 64)
			}
		}
		table.Write(row)
	}
	table.Flush()
	return table.Error() // the first of any write
}

func bounded(i estimator.Interval) bool { return !math.IsInf(i.High, 1) }
