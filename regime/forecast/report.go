package forecast

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/encode"
)

const (
	samplingOnly = "Margins are 95%, for the sampling of the rows; they leave out the model's own error."

	maxListed = 12 // more settings than this are reported by batch size
	maxNamed  = 2  // more rivals than this are counted
)

// String gives the forecast as a sentence, and then its warnings.
func (o Outlook) String() string {
	return fmt.Sprintf("Over %d steps the loss is forecast to change by %s: drift %+.3g, noise %+.3g.\n%s",
		o.Steps, withMargin(o.Change), o.Drift, o.Noise, samplingOnly) + explain(o.Warnings)
}

// String gives a table, the verdict and its reason, and the warnings. With more
// than 12 settings, the table holds the best step for each batch size.
func (c Comparison) String() string {
	if c.Leader < 0 || c.Leader >= len(c.Results) {
		return "No settings were compared."
	}
	var text strings.Builder
	if c.Runs == 0 {
		fmt.Fprintf(&text, "Forecast change of the loss over %s:\n", c.Budget.describe())
	} else {
		fmt.Fprintf(&text, "Measured change of the loss over %s, in %d paired runs:\n", c.Budget.describe(), c.Runs)
	}
	if len(c.Results) <= maxListed {
		text.WriteString(c.settingTable())
	} else {
		text.WriteString(c.batchTable())
	}
	text.WriteString(c.verdict())
	if c.Runs == 0 {
		text.WriteString("\n" + samplingOnly)
	} else {
		text.WriteString("\nMargins are 95%.")
	}
	var all warnings
	for _, r := range c.Results {
		for _, w := range r.Warnings {
			all.addIf(true, w)
		}
	}
	return text.String() + explain(all)
}

func (b Budget) describe() string {
	switch {
	case b.Steps > 0:
		return fmt.Sprintf("%d steps", b.Steps)
	case b.Examples > 0:
		return fmt.Sprintf("%d examples", b.Examples)
	}
	return "a time of " + encode.Number(b.Time)
}

func (c Comparison) settingTable() string {
	lines := [][]string{{"setting", "step", "momentum", "batch", "steps", "change", "behind the leader", "drift", "noise", "warnings"}}
	for i, r := range c.Results {
		behind, drift, noise := "", "", ""
		if i != c.Leader {
			behind = withMargin(r.Behind)
		}
		if c.Runs == 0 {
			drift, noise = fmt.Sprintf("%+.3g", r.Drift), fmt.Sprintf("%+.3g", r.Noise)
		}
		var keys []string
		for _, w := range r.Warnings {
			keys = append(keys, warningNames.String(w))
		}
		s := r.Setting
		lines = append(lines, []string{s.printableName(), encode.Number(s.Method.Step), s.momentum(), strconv.Itoa(s.Batch),
			strconv.Itoa(r.Steps), withMargin(r.Change), behind, drift, noise, strings.Join(keys, ", ")})
	}
	return table(lines)
}

func (c Comparison) batchTable() string {
	if len(c.ByBatch) == 0 {
		return ""
	}
	lines := [][]string{{"batch", "steps", "best step with no warning", "the best may be", "momentum", "change"}}
	for _, b := range c.ByBatch {
		r := c.Results[b.Leader]
		lines = append(lines, []string{strconv.Itoa(b.Batch), strconv.Itoa(r.Steps), encode.Number(b.Step.Estimate), span(b.Step), r.Setting.momentum(), withMargin(r.Change)})
	}
	if critical := c.CriticalBatch; critical.Low > 0 || !math.IsInf(critical.High, 1) {
		return table(lines) + fmt.Sprintf("The batch beyond which more examples stop paying is %s.\n", span(critical))
	}
	return table(lines) + "These settings do not show at which batch more examples stop paying.\n"
}

func (c Comparison) verdict() string {
	leader := c.Results[c.Leader]
	var tied, doubted []string
	for i, r := range c.Results {
		switch {
		case i == c.Leader || r.RuledOut:
		case r.trusted():
			tied = append(tied, r.Setting.label())
		default:
			doubted = append(doubted, r.Setting.label())
		}
	}
	switch {
	case c.Verdict == Decided && leader.Change.Low > 0:
		return fmt.Sprintf("The best is %s, though the loss rises even so.", leader.Setting.label())
	case c.Verdict == Decided && c.Runs == 0 && slices.ContainsFunc(c.Results, leader.barelyLeads):
		return fmt.Sprintf("The best is %s. It leads by under a tenth of its change, which is about the model's own error.", leader.Setting.label())
	case c.Verdict == Decided:
		return fmt.Sprintf("The best is %s.", leader.Setting.label())
	case !leader.trusted():
		return "Undecided: every setting has a warning."
	}
	var reasons []string
	if len(tied) > 0 {
		reasons = append(reasons, "sampling error cannot tell it from "+list(tied))
	}
	if len(doubted) > 0 {
		reasons = append(reasons, "warnings leave the place of "+list(doubted)+" in doubt")
	}
	verdict := fmt.Sprintf("Undecided: %s leads, but %s.", leader.Setting.label(), strings.Join(reasons, ", and "))
	if c.Runs == 0 {
		verdict += " A paired trial can settle it."
	}
	return verdict
}

func (r Result) barelyLeads(rival Result) bool {
	return rival.RuledOut && rival.Behind.Estimate < math.Abs(r.Change.Estimate)/10
}

func list(labels []string) string {
	if len(labels) > maxNamed {
		return fmt.Sprintf("%d others", len(labels))
	}
	return strings.Join(labels, " and ")
}

func (s Setting) label() string {
	switch {
	case s.Name != "":
		return s.printableName()
	case s.Method.Beta == 0:
		return fmt.Sprintf("step %s at batch %d", encode.Number(s.Method.Step), s.Batch)
	}
	return fmt.Sprintf("step %s with momentum %s at batch %d", encode.Number(s.Method.Step), s.momentum(), s.Batch)
}

// printableName keeps control characters as text.
func (s Setting) printableName() string {
	quoted := strconv.Quote(s.Name)
	return quoted[1 : len(quoted)-1]
}

func (s Setting) momentum() string {
	switch {
	case s.Method.Beta == 0:
		return ""
	case s.Method.Nesterov:
		return fmt.Sprintf("%v (Nesterov)", s.Method.Beta)
	}
	return fmt.Sprint(s.Method.Beta)
}

func withMargin(i estimator.Interval) string {
	if math.IsInf(i.Estimate, 1) {
		return "+Inf"
	}
	if i.Low > 0 && i.High > 2*i.Estimate { // a margin would seem to take in 0
		return fmt.Sprintf("%+.3g to %+.3g", i.Low, i.High)
	}
	return fmt.Sprintf("%+.3g ± %.2g", i.Estimate, i.High-i.Estimate)
}

// span gives the bounds of a positive quantity.
func span(i estimator.Interval) string {
	switch low, high := encode.Number(i.Low), encode.Number(i.High); {
	case i.Low == 0 && math.IsInf(i.High, 1):
		return "any"
	case i.Low == 0:
		return "at most " + high
	case math.IsInf(i.High, 1):
		return "at least " + low
	case i.Low == i.High:
		return low
	default:
		return low + " to " + high
	}
}

func explain(set []Warning) (text string) {
	for _, w := range set {
		text += fmt.Sprintf("\nWarning (%s): %v.", warningNames.String(w), w)
	}
	return text
}

// table aligns lines of cells, and leaves out columns that hold only their heading.
func table(lines [][]string) string {
	var aligned, text strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, line := range lines {
		for column, cell := range line {
			if slices.ContainsFunc(lines[1:], func(other []string) bool { return other[column] != "" }) {
				fmt.Fprint(w, cell, "\t")
			}
		}
		fmt.Fprintln(w)
	}
	w.Flush()
	for line := range strings.Lines(aligned.String()) {
		text.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return text.String()
}
