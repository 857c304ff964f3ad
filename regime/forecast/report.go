package forecast

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gradregime/gradregime/internal/encode"
	"github.com/gradregime/gradregime/regime/schedule"
)

const (
	maxListed = 12 // more settings than this are reported by batch size
	maxNamed  = 2  // more rivals than this are counted
)

// String gives the forecast as a sentence, and then its warnings.
func (o Outlook) String() string {
	if math.IsInf(o.Change.Estimate, 1) {
		return fmt.Sprintf("Over %d steps the loss is forecast to overflow.", o.Steps) + explain(o.Warnings)
	}
	return fmt.Sprintf("Over %d steps the loss is forecast to change by %v: drift %+.3g, noise %+.3g.\n", o.Steps, o.Change, o.Drift, o.Noise) +
		footnote("the change", o.Sampling) + explain(o.Warnings)
}

// String gives a table, the verdict and its reason, and the warnings. With more
// than 12 settings, all constant, the table holds the best step for each batch size.
func (c Comparison) String() string {
	if c.Leader < 0 || c.Leader >= len(c.Results) {
		return "No settings were compared."
	}
	how := withNo(func(f feature) bool { return !c.uses(f) })
	if c.SGD {
		how = " of SGD" + how
	}
	heading := fmt.Sprintf("Forecast change of the loss over %s%s:\n", c.Budget.describe(), how)
	sampling := c.Results[c.Leader].Sampling
	if c.Runs > 0 {
		heading = fmt.Sprintf("Measured change of the loss over %s, in %d paired runs%s:\n", c.Budget.describe(), c.Runs, how)
		sampling = 0 // there is no other error to tell it from
	}
	table := c.settingTable
	if len(c.Results) > maxListed && !slices.ContainsFunc(c.Results, func(r Result) bool { return !r.Setting.isConstant() }) {
		table = c.batchTable
	}
	var all warnings
	for _, r := range c.Results {
		all.add(r.Warnings...)
	}
	return heading + table() + c.verdict() + "\n" + footnote("the leader's change", sampling) + explain(all)
}

// A feature is something that a setting turns off by leaving it at 0.
type feature struct {
	name string
	of   func(Setting) float64
}

var features = []feature{
	{"momentum", func(s Setting) float64 { return s.Method.Beta }},
	{"weight decay", func(s Setting) float64 { return s.WeightDecay }},
	{"clipping", func(s Setting) float64 { return s.Clip }},
}

func (c Comparison) uses(f feature) bool {
	return slices.ContainsFunc(c.Results, func(r Result) bool { return f.of(r.Setting) > 0 })
}

// withNo names the features that are off, since they may have been forgotten.
func withNo(isOff func(feature) bool) string {
	var names []string
	for _, f := range features {
		if isOff(f) {
			names = append(names, f.name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return ", with no " + strings.Replace(strings.Join(names, " or "), " or ", ", ", max(0, len(names)-2))
}

func footnote(subject string, sampling float64) string {
	if sampling == 0 {
		return "Intervals are 95%."
	}
	return fmt.Sprintf("Intervals are 95%%. In %s, ±%.2g is from sampling and the rest from the model.", subject, sampling)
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
	lines := [][]string{{"setting", "step", "momentum", "batch", "weight decay", "clip", "steps", "change", "behind the leader", "drift", "noise", "warnings"}}
	for i, r := range c.Results {
		var behind, drift, noise string
		if i != c.Leader {
			behind = r.Behind.String()
		}
		if c.Runs == 0 && !math.IsInf(r.Change.Estimate, 1) {
			drift, noise = fmt.Sprintf("%+.3g", r.Drift), fmt.Sprintf("%+.3g", r.Noise)
		}
		var keys []string
		for _, w := range r.Warnings {
			keys = append(keys, glossary.Keys().String(w))
		}
		s := r.Setting
		lines = append(lines, []string{encode.Text(s.Name), s.step(), s.momentum(), s.batch(), unlessZero(s.WeightDecay), unlessZero(s.Clip),
			strconv.Itoa(r.Steps), r.Change.String(), behind, drift, noise, strings.Join(keys, ", ")})
	}
	return table(lines)
}

func (c Comparison) batchTable() string {
	if len(c.ByBatch) == 0 {
		return ""
	}
	lines := [][]string{{"setting", "batch", "steps", "step with no warning", "the best step may be", "momentum", "change"}}
	for _, b := range c.ByBatch {
		r, s := c.Results[b.Leader], c.Results[b.Leader].Setting
		lines = append(lines, []string{encode.Text(s.Name), s.batch(), strconv.Itoa(r.Steps), s.step(), b.Step.String(), s.momentum(), r.Change.String()})
	}
	return table(lines) + fmt.Sprintf("The batch beyond which more examples stop paying is %v.\n", c.CriticalBatch)
}

func (c Comparison) verdict() string {
	first := c.Results[c.Leader]
	best := first.Setting.label() + withNo(func(f feature) bool { return c.uses(f) && f.of(first.Setting) == 0 })
	switch {
	case c.Verdict == Decided && first.Change.Low > 0:
		return fmt.Sprintf("The best is %s, though the loss rises even so.", best)
	case c.Verdict == Decided:
		return fmt.Sprintf("The best is %s.", best)
	case len(first.Warnings) > 0:
		return "Undecided: every setting has a warning."
	}
	var tied, doubted []Result
	for i, r := range c.Results {
		switch {
		case i == c.Leader || r.RuledOut:
		case len(r.Warnings) == 0:
			tied = append(tied, r)
		default:
			doubted = append(doubted, r)
		}
	}
	var reasons []string
	if len(tied) > 0 {
		reasons = append(reasons, "the margins cannot tell it from "+list(tied))
	}
	if len(doubted) > 0 {
		reasons = append(reasons, "warnings leave the place of "+list(doubted)+" in doubt")
	}
	return fmt.Sprintf("Undecided: %s leads, but %s.", first.Setting.label(), strings.Join(reasons, ", and ")) + c.remedy(tied)
}

func (c Comparison) remedy(tied []Result) string {
	beyondSampling := func(r Result) bool { return r.Behind.Low+r.BehindSampling <= 0 }
	switch {
	case c.Runs > 0:
		return ""
	case c.Verdict == TooClose && !slices.ContainsFunc(tied, beyondSampling):
		return " More rows or a paired trial can settle it."
	case c.Verdict == TooClose && c.StepSum == 0:
		return " A paired trial can settle it, and Options.StepSum may."
	}
	return " A paired trial can settle it."
}

func list(results []Result) string {
	if len(results) > maxNamed {
		return fmt.Sprintf("%d others", len(results))
	}
	var labels []string
	for _, r := range results {
		labels = append(labels, r.Setting.label())
	}
	return strings.Join(labels, " and ")
}

func (s Setting) label() string {
	if s.Name != "" {
		return encode.Text(s.Name)
	}
	label := "step " + s.step()
	if s.Method.Beta != 0 {
		label += " with momentum " + s.momentum()
	}
	if s.WeightDecay != 0 {
		label += " with weight decay " + encode.Number(s.WeightDecay)
	}
	if s.Clip != 0 {
		label += " clipped to " + encode.Number(s.Clip)
	}
	return label + " at batch " + s.batch()
}

func (s Setting) step() string  { return shaped(encode.Number(s.Method.Step), s.StepBy) }
func (s Setting) batch() string { return shaped(strconv.Itoa(s.Batch), s.BatchBy) }

func shaped(value string, by schedule.Shape) string {
	if by == (schedule.Shape{}) {
		return value
	}
	return fmt.Sprintf("%s × (%v)", value, by)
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

func unlessZero(x float64) string {
	if x == 0 {
		return ""
	}
	return encode.Number(x)
}

func explain(set []Warning) (text string) {
	for _, w := range set {
		text += fmt.Sprintf("\nWarning (%s): %v.", glossary.Keys().String(w), w)
	}
	return text
}

// table aligns lines of cells, and leaves out columns that hold only their heading.
func table(lines [][]string) string {
	for column := len(lines[0]) - 1; column >= 0; column-- {
		if !slices.ContainsFunc(lines[1:], func(line []string) bool { return line[column] != "" }) {
			for i := range lines {
				lines[i] = slices.Delete(lines[i], column, column+1)
			}
		}
	}
	return encode.Table(lines)
}
