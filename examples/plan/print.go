package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/encode"
)

func (p *plan) printJSON(w io.Writer) error { return json.NewEncoder(w).Encode(p) }

// print gives the answer first, then the alternatives, and last what they rest on.
func (p *plan) print(w io.Writer, check bool) error {
	parts := []string{p.answer(), p.table("lever", p.Levers), p.table("schedule", p.Schedules), p.batchTable(), p.logTable(check) + p.grounds()}
	_, err := io.WriteString(w, strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n"))
	return err
}

func (p *plan) answer() string {
	var text strings.Builder
	say := func(format string, values ...any) { fmt.Fprintf(&text, format+"\n", values...) }
	if !p.Sound {
		say("The law fails its back-test on these logs, so do not rely on what follows.")
	}
	if p.Target > 0 && p.batched() {
		say("A loss of %g takes %s examples.", p.Target, span(p.Needed))
	} else if p.Target > 0 {
		say("A loss of %g takes %s steps.", p.Target, span(p.Needed))
	}
	c := p.chosen
	switch {
	case c.Name == ownName:
		say("Your schedule ends at a loss of %s.", p.spell(c.Final))
	case c.Name == bestName:
		say("The best plan ends at a loss of %s: %s.", p.spell(c.Final), c.Description)
	default:
		say("The plan %s ends at a loss of %s: %s.", c.Name, p.spell(c.Final), c.Description)
	}
	if p.Done > 0 {
		say("The run stands at step %d of %d, with a rate of %.4g%s.", p.Done, p.Steps, p.Peak, p.batchWords())
		if p.moving && p.Own == nil {
			say("That rate was still moving, and these plans start from it. To judge the run's own schedule, give the rest to -predict.")
		}
		say("%s", p.verdict())
	} else if c.Name == ownName && p.batched() && p.Own.Batch > 0 {
		say("It takes %d steps, with a peak rate of %.4g and a mean batch of %s.", p.Steps, p.Peak, count(p.Batch))
	} else {
		say("It takes %d steps, with a peak rate of %.4g%s.", p.Steps, p.Peak, p.batchWords())
	}
	if logged := math.Round(p.Law.Best.Shape.Warmup * float64(p.Law.Best.Steps)); p.Done == 0 && 2*float64(p.Warmup) < logged {
		say("Its warm-up is under half of the logs' %.0f steps. The law cannot foresee the instability that this may cause.", logged)
	}
	if s := p.Settings; s != nil && p.Done > 0 {
		say("Hold the rate for %d more steps, and decay it over %d.", s.Hold, s.Decay)
	} else if s != nil {
		say("Warm up for %d steps, hold for %d, and decay over %d.", s.Warmup, s.Hold, s.Decay)
	}
	if s := p.Settings; s != nil && s.HuggingFace != nil {
		say("For Hugging Face: %v", s.HuggingFace)
		if c.Ramp.Share > 0 {
			say("Its Trainer keeps one batch, so give -batch for a plan without a ramp.")
		}
	}
	if next := p.Next; next != nil {
		batch := ""
		if p.batched() {
			batch = " and a batch of " + count(next.Batch)
		}
		say("The plan lies at the edge of the logs, at their %s.", next.Edge)
		say("To look past it, run %d steps at a peak of %.3g%s, with a cooldown.", next.Steps, next.Peak, batch)
	}
	return text.String()
}

func (p *plan) batchWords() string {
	switch batch := p.best.Batch; {
	case batch == 0:
		return ""
	case p.best.Ramp.Share > 0:
		return fmt.Sprintf(" and a batch that rises in a line from %s to %s, for %s examples", count(batch), count(batch*p.best.Ramp.Final), count(p.Examples))
	default:
		return fmt.Sprintf(" and a batch of %s, for %s examples", count(batch), count(p.Examples))
	}
}

// verdict answers the chapter's question.
func (p *plan) verdict() string {
	var leader string
	var judged, rivals []string
	for _, c := range p.Levers {
		if c.Refusal != "" {
			continue
		}
		if judged = append(judged, c.Name); c.Behind == (estimator.Interval{}) {
			leader = c.Name
		} else if c.Behind.Low <= 0 {
			rivals = append(rivals, c.Name)
		}
	}
	among := fmt.Sprintf("Of the levers that can be judged (%s), on equal examples, ", strings.Join(judged, ", "))
	if len(rivals) == 0 {
		return among + leader + " is best."
	}
	return among + leader + " leads.\nThe logs cannot tell it from " + strings.Join(rivals, " or ") + "."
}

func (p *plan) table(title string, candidates []candidate) string {
	if len(candidates) == 0 {
		return ""
	}
	lines := [][]string{{title, "", "steps", "final loss", "behind the leader"}}
	var refusals string
	for _, c := range candidates {
		lines = append(lines, []string{c.Name, c.Description, strconv.Itoa(c.Steps), p.spell(c.Final), p.behind(c.Behind)})
		if c.Refusal != "" {
			refusals += fmt.Sprintf("For %s, %s.\n", c.Name, c.Refusal)
		}
	}
	return encode.Table(lines) + refusals
}

func (p *plan) batchTable() string {
	if p.Batches == nil {
		return ""
	}
	lines := [][]string{{"batch", "steps", "peak", "least final loss", "behind the leader"}}
	for _, r := range p.Batches {
		lines = append(lines, []string{count(r.Batch), strconv.Itoa(r.Steps), fmt.Sprintf("%.3g", r.Peak), p.spell(r.Final), p.behind(r.Behind)})
	}
	return encode.Table(lines) + fmt.Sprintf("The critical batch, which needs a fifth more examples than the best, is %s.\n", span(p.Critical))
}

func (p *plan) logTable(check bool) string {
	lines := [][]string{{"log", "steps", "peak", "batch", "final loss", "misfit"}}
	if check {
		lines[0] = append(lines[0], "forecast without the ends", "without this log")
	}
	for _, log := range p.Logs {
		t, batch := log.Test, ""
		if p.batched() {
			batch = count(log.Batch)
		}
		line := []string{encode.Text(log.File), strconv.Itoa(log.Updates), fmt.Sprintf("%.3g", log.Peak), batch,
			fmt.Sprintf("%.*f", decimals(t.Reached), t.Reached), fmt.Sprintf("%.2f%%", 100*t.Misfit)}
		for _, forecast := range []estimator.Interval{t.WithoutEnd, t.WithoutLog} {
			if cell := spell(forecast, t.Reached); check && holds(forecast, t.Reached) {
				line = append(line, cell)
			} else if check {
				line = append(line, cell+" missed")
			}
		}
		lines = append(lines, line)
	}
	return encode.Table(lines)
}

// grounds says how the files were read, and how the law fared.
func (p *plan) grounds() string {
	var text strings.Builder
	files := p.Logs
	if p.Own != nil {
		files = append(slices.Clone(files), *p.Own)
	}
	for _, remark := range remarks(files) {
		fmt.Fprintln(&text, encode.Text(remark))
	}
	fmt.Fprintln(&text, p.Law)
	if made, misses := p.backtest(kinds...); made == 0 {
		text.WriteString("Intervals are 95%. The logs are too few for a back-test.\n")
	} else {
		fmt.Fprintf(&text, "Intervals are 95%%. In the back-test of -check, %d of %d held.\n", made-len(misses), made)
	}
	return text.String()
}

func (p *plan) behind(gap estimator.Interval) string {
	if gap == (estimator.Interval{}) {
		return "leads"
	}
	return p.spell(gap)
}

func (p *plan) spell(i estimator.Interval) string { return spell(i, p.FinalLoss.Estimate) }

// spell gives the decimals that show a loss to four digits. Schedules differ by less
// than the three of [estimator.Interval.String].
func spell(i estimator.Interval, loss float64) string {
	if !bounded(i) {
		return "unknown"
	}
	d := decimals(loss)
	return fmt.Sprintf("%.*f (%.*f to %.*f)", d, i.Estimate, d, i.Low, d, i.High)
}

func decimals(loss float64) int { return max(0, 3-int(math.Floor(math.Log10(loss)))) }

// count gives a batch or a length, without an exponent while it can be read.
func count(x float64) string {
	if x >= 100 && x < 1e15 {
		return fmt.Sprintf("%.0f", x)
	}
	return fmt.Sprintf("%.3g", x)
}

// span gives an interval of a count, with its estimate even where a bound is open.
func span(i estimator.Interval) string {
	switch {
	case math.IsInf(i.Estimate, 1):
		return "at least " + count(i.Low)
	case !bounded(i):
		return fmt.Sprintf("%s (at least %s)", count(i.Estimate), count(i.Low))
	}
	return fmt.Sprintf("%s (%s to %s)", count(i.Estimate), count(i.Low), count(i.High))
}
