package encode

import (
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

// Number gives three significant digits, or a whole number of up to six.
func Number(x float64) string {
	if size := math.Abs(x); size >= 100 && size < 1e6 {
		return fmt.Sprintf("%.0f", x)
	}
	return fmt.Sprintf("%.3g", x)
}

// Table aligns lines of cells, and ends each with a newline.
func Table(lines [][]string) string {
	var aligned, text strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, cells := range lines {
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	w.Flush() // writing to a Builder cannot fail
	for line := range strings.Lines(aligned.String()) {
		text.WriteString(strings.TrimRight(line, " \n") + "\n") // an empty last cell leaves padding
	}
	return text.String()
}

// An Interval is an estimate with its bounds. An estimator.Interval converts to it.
type Interval struct{ Estimate, Low, High float64 }

// String gives as many of the bounds as say anything.
func (i Interval) String() string {
	noLow, noHigh := math.IsInf(i.Low, -1), math.IsInf(i.High, 1)
	switch {
	case math.IsInf(i.Low, 1):
		return "infinite"
	case i.Low == i.High:
		return Number(i.Estimate)
	case noHigh && (noLow || i.Low == 0):
		return "undetermined"
	case noHigh:
		return "at least " + Number(i.Low)
	case noLow, i.Low == 0 && i.Estimate == 0:
		return "at most " + Number(i.High)
	}
	return fmt.Sprintf("%s (%s to %s)", Number(i.Estimate), Number(i.Low), Number(i.High))
}

// Attrs returns the finite parts of i, under name, name_low and name_high.
func (i Interval) Attrs(name string) []slog.Attr {
	attrs := []slog.Attr{slog.Float64(name, i.Estimate), slog.Float64(name+"_low", i.Low), slog.Float64(name+"_high", i.High)}
	return slices.DeleteFunc(attrs, func(a slog.Attr) bool { return math.IsInf(a.Value.Float64(), 1) })
}

// Text returns a user's text with whatever a terminal would act on or hide, such
// as control codes and line breaks, spelled out as in Go source.
func Text(text string) string {
	var inert strings.Builder
	for _, r := range text {
		if strconv.IsPrint(r) {
			inert.WriteRune(r)
		} else {
			inert.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return inert.String()
}
