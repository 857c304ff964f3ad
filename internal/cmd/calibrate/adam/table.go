package main

import (
	"fmt"
	"io"
	"slices"
)

// The bars.
const (
	leastRatio, mostRatio = 0.7, 1.3 // of V to the truth, in every setting
	leastCoverage         = 0.93     // overall
	mostFalseRefusals     = 0.001
	leastTrueRefusals     = 0.9
)

// A group is a row of a table.
type group struct {
	name     string
	measured bool // against real updates; otherwise only refusals are counted
	barred   bool // V must be within its bars, or the refusals
	healthy  bool // nothing should be refused
}

var (
	unclipped        = &group{name: "No clipping", measured: true, barred: true}
	alwaysClipped    = &group{name: "Clipped to a twentieth of the norm", measured: true, barred: true}
	amsgrad          = &group{name: "AMSGrad", measured: true, barred: true}
	untuned          = &group{name: "Those three on the recommender", measured: true, barred: true}
	sometimesClipped = &group{name: "Clipped at the usual norm", measured: true}
	lopsided         = &group{name: "Either clipping, with one large feature", measured: true}
	firstSteps       = &group{name: "After 2 steps", measured: true}
	newBatch         = &group{name: "Just after an eightfold change of batch", measured: true}
	smallSamples     = &group{name: "32 or 64 examples in all", measured: true}
	underOneBatch    = &group{name: "64 or 256 examples, at batch 512", measured: true}
	tooLarge         = &group{name: "16 rows of 8 or 32 batches", measured: true}

	earlySteps     = &group{name: "Healthy, steps 1 to 20", healthy: true, barred: true}
	laterSteps     = &group{name: "Healthy, later steps", healthy: true, barred: true}
	changedBatch   = &group{name: "Healthy, just after an eightfold change of batch", healthy: true, barred: true}
	untoldClipping = &group{name: "Clipped to a twentieth and not told, 64 or 256 examples", barred: true}
	untoldToFew    = &group{name: "The same, 16 or 32 examples"}
	untoldScale    = &group{name: "A loss scale of 1,024, not told, from step 3", barred: true}

	measuredGroups = []*group{unclipped, alwaysClipped, amsgrad, untuned, sometimesClipped, lopsided, firstSteps, newBatch, smallSamples, underOneBatch, tooLarge}
	checkedGroups  = []*group{earlySteps, laterSteps, changedBatch, untoldClipping, untoldToFew, untoldScale}
)

// A reading sums the trials of one setting, or of several.
type reading struct {
	group                    *group
	setting                  string
	trials, refused, covered int
	ratios                   float64 // of V to the truth
}

func (r reading) ratio() float64    { return r.ratios / float64(r.trials-r.refused) }
func (r reading) coverage() float64 { return float64(r.covered) / float64(r.trials-r.refused) }
func (r reading) refusals() float64 { return float64(r.refused) / float64(r.trials) }

func (r *reading) add(other reading) {
	r.trials, r.refused, r.covered = r.trials+other.trials, r.refused+other.refused, r.covered+other.covered
}

// gather returns a group's total, and the figures of each setting that was mostly answered.
func gather(readings []reading, g *group) (total reading, ratios, coverages []float64) {
	for _, r := range readings {
		if r.group == g {
			total.add(r)
			if r.refusals() < 0.5 {
				ratios, coverages = append(ratios, r.ratio()), append(coverages, r.coverage())
			}
		}
	}
	slices.Sort(ratios)
	return total, ratios, coverages
}

// printTables reports whether every bar is met.
func printTables(w io.Writer, readings []reading) (met bool) {
	met = true
	mark := func(ok bool) string {
		if ok {
			return ""
		}
		met = false
		return " MISSED"
	}
	var overall reading
	fmt.Fprintln(w, "| Case | Settings | Lowest V | Median V | Highest V | Covered | At worst | Refused |\n|---|---|---|---|---|---|---|---|")
	for _, g := range measuredGroups {
		total, ratios, coverages := gather(readings, g)
		overall.add(total)
		if len(ratios) == 0 {
			fmt.Fprintf(w, "| %s | 0 | | | | | | %.3f |\n", g.name, total.refusals())
			continue
		}
		low, high := ratios[0], ratios[len(ratios)-1]
		fmt.Fprintf(w, "| %s | %d | %.2f%s | %.2f | %.2f%s | %.3f | %.2f | %.3f |\n", g.name, len(ratios),
			low, mark(!g.barred || low >= leastRatio), ratios[len(ratios)/2], high, mark(!g.barred || high <= mostRatio), total.coverage(), slices.Min(coverages), total.refusals())
	}
	fmt.Fprintf(w, "\nOverall the interval covered %.3f%s.\n\n", overall.coverage(), mark(overall.coverage() >= leastCoverage))

	fmt.Fprintln(w, "| Run | Samples | Refused |\n|---|---|---|")
	for _, g := range checkedGroups {
		total, _, _ := gather(readings, g)
		ok := total.refusals() >= leastTrueRefusals
		if g.healthy {
			ok = total.refusals() <= mostFalseRefusals
		}
		if total.trials > 0 {
			fmt.Fprintf(w, "| %s | %d | %d%s |\n", g.name, total.trials, total.refused, mark(ok || !g.barred))
		}
	}
	return met
}
