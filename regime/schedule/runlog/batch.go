package runlog

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gradregime/gradregime/internal/logrow"
)

const addBatches = "put each log in a folder with a table of step and batch_size, in one unit"

func near(a, b, share float64) bool { return math.Abs(a-b) <= share*max(a, b) }

// batchColumn returns a column of the batch in one unit, or nil.
func (l loader) batchColumn(t *table, steps *column, inTokens bool) *column {
	// A batch that the user names is the only one, whatever its unit.
	inUnit := func(c *column) bool { return (c.Tokens && !c.Given) == inTokens }
	placed := func(c *column) bool { shared, _ := c.compare(steps); return shared || c.err != nil }
	size := l.choose(t, func(c *column) bool {
		return c.Role == logrow.Batch && inUnit(c) && placed(c) && (c.Given || l.forSchedule || c.name != "batch" && c.name != "Batch" || !c.countsBatches(steps))
	})
	if size != nil && size.Given && l.given().Meaning(size.name).Given && (logrow.Given{}).Meaning(size.name).Role == logrow.Count {
		return size.rises(steps)
	}
	if size != nil {
		for i := range size.rows.len {
			if size.at(i) == 0 && size.err == nil {
				size.err = fmt.Errorf("%s is 0 in some row, must be positive; name the batch with %s", size.name, l.naming(logrow.Batch))
			}
		}
		return size
	}
	workers, rowSize := l.choose(t, ofRole(logrow.Workers)), l.choose(t, ofRole(logrow.RowSize))
	if !inTokens && workers != nil && rowSize != nil {
		product := &column{name: workers.name + " × " + rowSize.name, err: cmp.Or(workers.err, rowSize.err)}
		for i, j := range workers.beside(rowSize) {
			if batch := workers.at(i) * rowSize.at(j); batch > 0 {
				product.put(workers.rows.at(i), batch)
			}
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

// countsBatches says whether a column numbers the batches, and is not their size.
func (c *column) countsBatches(steps *column) bool {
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
	return c.err != nil || rising > 3 && 2*rising > rows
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
	var with [kinds][]*history
	var without []*history
	for _, h := range histories {
		for _, unit := range []int{examples, tokens} {
			if s := h.series[unit]; s != nil && (s.len() > 0 || s.err != nil) {
				with[unit] = append(with[unit], h)
			}
		}
		if !slices.Contains(with[examples], h) && !slices.Contains(with[tokens], h) {
			without = append(without, h)
		}
	}
	if len(without) == len(histories) {
		return settleUnknown(histories)
	}
	unit := examples
	if len(with[tokens]) > len(with[examples]) {
		unit = tokens
	}
	first := with[unit][0]
	for _, h := range histories {
		if !slices.Contains(with[unit], h) && !slices.Contains(without, h) {
			return h.fault(fmt.Errorf("of it and %s, one gives its batch in tokens and the other in examples; %s, or name columns of one unit with %s",
				first.origin, addBatches, o.naming(logrow.Batch)))
		}
	}
	for _, h := range with[unit] {
		if h.batch = h.series[unit]; h.batch.err != nil {
			return h.fault(h.batch.err)
		}
		if len(without) > 0 && !near(h.batch.usual(h.series[rates].lastStep()), first.batch.usual(first.series[rates].lastStep()), 0) {
			return without[0].fault(fmt.Errorf("it gives no batch, and the batch of %s is not the same throughout the logs; %s", h.origin, addBatches))
		}
	}
	if len(without) > 0 {
		if err := checkSameBatch(without); err != nil {
			return err
		}
	}
	for _, h := range without {
		h.batch = constant("", first.batch.usual(first.series[rates].lastStep()))
		h.note("It gives no batch, so it is taken to have that of %s, %g.", first.origin, h.batch.values[0])
	}
	return nil
}

// usual returns the batch of nearly all the updates, which allows for the short one that ends an epoch, or else NaN.
func (s *series) usual(updates int) float64 {
	largest, held := slices.Max(s.values), 0
	for i, batch := range s.values {
		from, to := s.steps.at(i), max(updates, s.lastStep()+1)
		if i+1 < s.len() {
			to = s.steps.at(i + 1)
		}
		if batch != largest {
			held += to - from
		}
	}
	if 20*held > updates {
		return math.NaN()
	}
	return largest
}

func settleUnknown(histories []*history) error {
	if len(histories) == 0 {
		return nil
	}
	_, err := batchesFromEpochs(histories)
	return err
}

// checkSameBatch refuses logs with no batch whose epochs show that they differ in it.
func checkSameBatch(histories []*history) error {
	trial := make([]*history, len(histories))
	for i, h := range histories {
		trial[i] = &history{origin: h.origin, series: h.series, trainer: h.trainer, epochs: h.epochs}
	}
	derived, err := batchesFromEpochs(trial)
	if derived && slices.ContainsFunc(trial, func(h *history) bool { return h.batch.values[0] != trial[0].batch.values[0] }) {
		return unknownRatio(histories)
	}
	return err
}
