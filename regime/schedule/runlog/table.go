package runlog

import (
	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/logrow"
)

// A table holds the columns of one run in one file. Which of them are read is
// known only at its end, since JSON has no header.
type table struct {
	origin
	headings []string
	columns  []*column
	byName   []*column // by the Index of their names
	rows     int
	restarts []restart
	trainer  trainer
	notes    []string

	trained, evaluated bool // it has had a row of each kind
}

// hasOwnBatch says whether a row's batch would be that of an evaluation. In a
// file of evaluations alone it is taken as the run's.
func (t *table) hasOwnBatch(row *logrow.Row) bool {
	trains, evaluates := row.Phase()
	if trains && !t.trained && t.evaluated {
		for _, c := range t.columns {
			if c.Role == logrow.Batch {
				*c = column{name: c.name, Meaning: c.Meaning}
			}
		}
	}
	t.trained, t.evaluated = t.trained || trains, t.evaluated || evaluates
	return evaluates && t.trained
}

// A restart voids what came before a row, from a step on.
type restart struct{ row, step int }

type column struct {
	name string
	logrow.Meaning
	rows    ramp[int]     // those with a value, counted from 0
	dense   []float64     // the values of a rate or a loss
	regular ramp[float64] // those of anything else
	good    int           // how many are finite
	err     error         // the first bad cell, which matters only if the column is read
	twin    *column       // where a header repeats the name
}

func (c *column) isDense() bool { return c.Role == logrow.Rate || c.Role == logrow.Loss }

func (c *column) at(i int) float64 {
	if c.isDense() {
		return c.dense[i]
	}
	return c.regular.at(i)
}

func (c *column) put(row int, value float64) {
	if c.rows.add(row); c.isDense() {
		c.dense = append(c.dense, value)
	} else {
		c.regular.add(value)
	}
	if check.IsFinite(value) {
		c.good++
	}
}
