package main

import (
	"bufio"
	"io"
	"strconv"
	"strings"

	"github.com/gradregime/gradregime/examples/internal/cli"
)

const header = "step,lr,forecast,low,high,trend,noise"

// forecastCSV is known by its header, with or without a column of batches.
var forecastCSV = cli.Format{Name: "a forecast that plan wrote", Own: func(r io.Reader) bool {
	first, _ := bufio.NewReader(r).ReadSlice('\n')
	return strings.Replace(string(first), ",batch", "", 1) == header+"\n"
}}

// writeCSV writes a row for every step, which -predict reads back as the same
// schedule. The forecast is empty where the law gives none.
func (p *plan) writeCSV(w io.Writer) error {
	run, curve, err := p.curve(p.chosen.plan)
	if err != nil {
		return err
	}
	line := []byte(header)
	if len(run.Batches) > 0 {
		line = append(line, ",batch"...)
	}
	cell := func(x float64, digits int) { line = strconv.AppendFloat(append(line, ','), x, 'g', digits, 64) }
	for step := range len(run.Rates) + 1 {
		line = strconv.AppendInt(append(line, '\n'), int64(step), 10)
		cell(run.Rates[min(step, len(run.Rates)-1)], -1)
		if loss := curve.At(step); bounded(loss) {
			for _, x := range []float64{loss.Estimate, loss.Low, loss.High, float64(curve.Trend[step]), curve.Noise[step]} {
				cell(x, 7)
			}
		} else {
			line = append(line, ",,,,,"...)
		}
		if n := len(run.Batches); n > 0 {
			line = strconv.AppendFloat(append(line, ','), run.Batches[min(step, n-1)], 'f', -1, 64)
		}
		if _, err := w.Write(line); err != nil {
			return err
		}
		line = line[:0]
	}
	_, err = io.WriteString(w, "\n")
	return err
}
