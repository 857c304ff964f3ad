package runlog

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gradregime/gradregime/internal/logrow"
)

const addBatches = "put each log in a folder with a table of step and batch_size, in one unit"

func near(a, b, share float64) bool { return math.Abs(a-b) <= share*max(a, b) }

// batchColumn returns a column of the batch in one unit, or nil.
func (l loader) batchColumn(t *table, steps *column, inTokens bool) *column {
	// A batch that the user names is the only one, whatever its unit.
	inUnit := func(c *column) bool { return (c.Tokens && !c.Given) == inTokens }
	size := l.choose(t, func(c *column) bool {
		if c.Role != logrow.Batch || !inUnit(c) {
			return false
		}
		placed, _ := c.compare(steps)
		return c.Given || placed && (l.forSchedule || !strings.EqualFold(c.name, "batch") || !c.counts(steps))
	})
	if size != nil && size.Given && !l.forSchedule && size.counts(steps) {
		return cmp.Or(size.rises(steps), size)
	}
	if size != nil {
		return size
	}
	workers, rowSize := l.choose(t, ofRole(logrow.Workers)), l.choose(t, ofRole(logrow.RowSize))
	if !inTokens && workers != nil && rowSize != nil {
		product := &column{name: workers.name + " × " + rowSize.name, err: cmp.Or(workers.err, rowSize.err)}
		for i, j := range workers.beside(rowSize) {
			product.put(workers.rows.at(i), workers.at(i)*rowSize.at(j))
		}
		return product
	}
	for _, count := range t.best(func(c *column) bool { return c.Role == logrow.Count && inUnit(c) && c.err == nil }) {
		if rises := count.rises(steps); rises != nil {
			return rises
		}
	}
	return nil
}

// counts says whether a column counts batches or what is in them, and is not their size.
func (c *column) counts(steps *column) bool {
	rows, rising := 0, 0
	var before, stepBefore float64
	for i, j := range c.beside(steps) {
		batch, step := c.at(i), steps.at(j)
		if batch == 0 {
			return true
		}
		if rows++; step > stepBefore && batch-before >= step-stepBefore {
			rising++
		}
		before, stepBefore = batch, step
	}
	return rising > 3 && 2*rising > rows
}

// rises returns the batches that a running count shows, or nil if it does not run.
func (c *column) rises(steps *column) *column {
	batches := &column{name: c.name}
	var before, stepBefore, last float64
	rowBefore, stalls := -1, 0
	for i, j := range c.beside(steps) {
		count, step := c.at(i), steps.at(j)
		if step == stepBefore && rowBefore >= 0 {
			continue
		}
		if batch := (count - before) / (step - stepBefore); rowBefore >= 0 && step > stepBefore {
			if !near(batch, last, 1e-3) { // events round a count to seven digits
				last = batch
			}
			if batch > 0 {
				batches.put(rowBefore, last)
			} else {
				stalls++
			}
		}
		before, stepBefore, rowBefore = count, step, c.rows.at(i)
	}
	if batches.good <= 10*stalls {
		return nil
	}
	return batches
}

func constant(name string, batch float64) *series {
	s := &series{name: name}
	s.put(0, batch)
	return s
}

// settleBatches gives a batch to every history or to none, in one unit.
func (o Options) settleBatches(histories []*history) error {
	gives := func(h *history, unit int) bool {
		return h.has(unit) && (h.series[unit].len() > 0 || h.series[unit].err != nil)
	}
	var with, without []*history
	unit := examples
	for _, h := range histories {
		if !gives(h, examples) && !gives(h, tokens) {
			without = append(without, h)
		} else if with = append(with, h); !gives(h, examples) {
			unit = tokens
		}
	}
	if with == nil {
		derived, err := batchesFromEpochs(without)
		takeBatches(without, derived)
		return err
	}
	for _, h := range with {
		if !gives(h, unit) {
			return h.fault(fmt.Errorf("it gives its batch in examples, and another log in tokens; %s, or name columns of one unit with %s", addBatches, o.naming(logrow.Batch)))
		}
		if h.batch = h.series[unit]; h.batch.err != nil {
			return h.fault(h.batch.err)
		}
	}
	without, err := scaleBatches(with, without)
	if err != nil || len(without) == 0 {
		return err
	}
	if derived, err := batchesFromEpochs(without); err != nil || derived != nil && slices.Min(derived) != slices.Max(derived) {
		return unknownRatio(without)
	}
	batch := with[0].usualBatch()
	for _, h := range histories {
		if h.batch != nil && h.usualBatch() != batch {
			return without[0].fault(fmt.Errorf("it gives no batch, and the other logs do not keep to one, as %s shows; %s", h.origin, addBatches))
		}
	}
	for _, h := range without {
		h.batch = constant("", batch)
		h.note("It gives no whole batch, so it is taken to have that of %s, %g.", with[0].origin, batch)
	}
	return nil
}

// usualBatch returns the batch of nearly all the updates, which allows for the short one that ends an epoch, or else NaN.
func (h *history) usualBatch() float64 {
	s, updates := h.batch, h.series[rates].lastStep()
	largest, others := slices.Max(s.values), 0
	for i, batch := range s.values {
		until := max(updates, s.lastStep())
		if i+1 < s.len() {
			until = s.steps.at(i + 1)
		}
		if batch != largest {
			others += until - s.steps.at(i)
		}
	}
	if 20*others > updates {
		return math.NaN()
	}
	return largest
}
