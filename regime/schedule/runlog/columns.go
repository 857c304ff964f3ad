package runlog

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/gradregime/gradregime/internal/logrow"
)

// A column with fewer values than this gives way to one with more: it is a
// summary of the run, or a handful of evaluations.
const enoughValues = 20

// ampleness is 0 for a summary, 1 for a handful of values, and 2 for more.
func ampleness(values int) int { return min(1, values/2) + min(1, values/enoughValues) }

func ofRole(role logrow.Role) func(*column) bool {
	return func(c *column) bool { return c.Role == role }
}

func (t *table) where(fits func(*column) bool) []*column {
	return slices.DeleteFunc(slices.Clone(t.columns), func(c *column) bool { return c.good == 0 || !fits(c) })
}

// best returns the columns that fit best, the fullest first.
func (t *table) best(fits func(*column) bool) []*column {
	all := t.where(fits)
	byFit := func(a, b *column) int { return cmp.Or(ampleness(b.good)-ampleness(a.good), a.Rank-b.Rank) }
	slices.SortStableFunc(all, func(a, b *column) int { return cmp.Or(byFit(a, b), b.good-a.good) })
	for i, c := range all {
		if byFit(all[0], c) != 0 {
			return all[:i]
		}
	}
	return all
}

// choose returns the column for a role, or nil. Columns that agree, as the rates of
// parameter groups often do, are no choice; among others the column has an error.
func (l loader) choose(t *table, fits func(*column) bool) *column {
	found := t.best(fits)
	if len(found) == 0 {
		return nil
	}
	c := found[0]
	if slices.ContainsFunc(found[1:], func(other *column) bool { shared, same := c.compare(other); return !shared || !same }) {
		c.err = l.rivals(found)
	}
	return c
}

var nouns = map[logrow.Role]string{logrow.Step: "step", logrow.Rate: "learning rate", logrow.Loss: "loss", logrow.Batch: "batch"}

func (o Options) rivals(columns []*column) error {
	var names []string
	for _, c := range columns {
		names = append(names, c.name)
	}
	role := columns[0].Role
	if nouns[role] == "" {
		role = logrow.Batch
	}
	return fmt.Errorf("its %s could be any of %s; choose with %s", nouns[role], list(names), o.naming(role))
}

// compare says whether two columns have values in the same rows, and whether all those agree.
func (c *column) compare(other *column) (shared, same bool) {
	if c == other {
		return true, true
	}
	for i, j := range c.beside(other) {
		if a, b := c.at(i), other.at(j); math.Abs(a-b) > 1e-6*math.Abs(a) || !c.isDense() && a != b {
			return true, false
		}
		shared = true
	}
	return shared, true
}

// beside yields the indexes at which two columns have values in the same row.
func (c *column) beside(other *column) iter.Seq2[int, int] { return matches(&c.rows, &other.rows) }

// checkComplete lists all that a run lacks.
func (o Options) checkComplete(h *history, needsLoss bool) error {
	var lacks []string
	lack := func(role logrow.Role, remedy string) {
		if given := o.given().For(role); len(given) > 0 && needsLoss {
			lacks = append(lacks, "no values under "+list(given))
		} else {
			lacks = append(lacks, fmt.Sprintf("no %s (%sname its column with %s)", nouns[role], remedy, o.naming(role)))
		}
	}
	if h.stepName == "" && h.countsEpochs {
		lack(logrow.Step, h.whereStepsAre()+"give the steps in an epoch with "+o.called(epochOption)+", or ")
	} else if h.stepName == "" {
		lack(logrow.Step, "")
	}
	if !h.has(rates) {
		lack(logrow.Rate, "log it, which in Lightning takes a LearningRateMonitor; or put a table of step and lr in a folder with this log; or ")
	}
	if needsLoss && !h.hasLoss() {
		lack(logrow.Loss, "")
	}
	if needsLoss && len(o.BatchColumns) > 0 && !h.has(examples) && !h.has(tokens) {
		lack(logrow.Batch, "")
	}
	if lacks != nil {
		return fmt.Errorf("it has %s; its columns are %s", strings.Join(lacks, ", and "), list(h.headings))
	}
	switch rate := h.series[rates]; {
	case rate.err != nil:
		return rate.err
	case rate.len() == 0:
		return errors.New("no row has both a step and a learning rate")
	}
	return nil
}

const mostListed = 30

// list quotes the first few names.
func list(names []string) string {
	var quoted []string
	for _, name := range names[:min(len(names), mostListed)] {
		quoted = append(quoted, fmt.Sprintf("%.80q", name))
	}
	if len(names) > mostListed {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-mostListed))
	}
	return strings.Join(quoted, ", ")
}
