package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/gradregime/gradregime/internal/logrow"
)

const maxBatch = 1e15 // so that counts of examples are exact in float64

// The columns that a step needs, with their usual names.
var (
	roles = [...]logrow.Role{logrow.Step, logrow.Workers, logrow.RowSize, logrow.MeanSquaredNorm, logrow.SquaredNormOfMean}
	keys  = [len(roles)]string{"step", "workers", "row_size", "mean_squared_norm", "squared_norm_of_mean"}
)

// An entry is one step of the log.
type entry struct {
	step, workers                      int
	rowSize                            float64
	overflowed                         bool
	meanSquaredNorm, squaredNormOfMean float64
	rate                               float64 // 0 if the log does not give it
}

func (e entry) batch() float64 { return float64(e.workers) * e.rowSize }

// readLog calls use with each entry as soon as its line is complete.
func readLog(log io.Reader, use func(entry) error) error {
	_, err := logrow.Read(log, logrow.Given{}, func(row *logrow.Row) error {
		e, ok, err := parseRow(row)
		if !ok {
			return err
		}
		return use(e)
	})
	if errors.Is(err, logrow.ErrNoRows) {
		return fmt.Errorf("%w; the columns are %q", err, keys)
	}
	return err
}

// parseRow returns a row's entry. It has none if the row logs something else,
// such as an evaluation, or may have been cut short.
func parseRow(row *logrow.Row) (e entry, ok bool, err error) {
	if row.Ending != logrow.Whole || !row.Has(logrow.MeanSquaredNorm) && !row.Has(logrow.SquaredNormOfMean) {
		return entry{}, false, nil
	}
	var cells [len(keys)]logrow.Cell
	for i, key := range keys {
		if cells[i], err = row.Find(roles[i], key); err != nil {
			return entry{}, false, err
		}
	}
	step, workers, rowSize, own, mean := cells[0], cells[1], cells[2], cells[3], cells[4]
	if unset(own) && unset(mean) && unset(rowSize) {
		return entry{}, false, nil
	}
	for i, c := range cells {
		if c.Name == nil {
			return entry{}, false, fmt.Errorf("%q is missing", keys[i])
		}
	}
	if err := cmp.Or(
		parse(&e.step, step, step.Count, 0),
		parse(&e.workers, workers, workers.Count, 2),
		parse(&e.rowSize, rowSize, rowSize.Number, 1),
		e.parseNorm(&e.meanSquaredNorm, own),
		e.parseNorm(&e.squaredNormOfMean, mean),
	); err != nil {
		return entry{}, false, err
	}
	if e.batch() > maxBatch {
		return entry{}, false, fmt.Errorf("workers × row_size is %g, must be at most %g", e.batch(), maxBatch)
	}
	if rate, err := row.Find(logrow.Rate, "lr"); err == nil && !unset(rate) {
		e.rate, _ = rate.Number() // the measurement does not need it, so it may be anything
	}
	return e, true, nil
}

// unset says whether a cell is empty, NaN or infinite.
func unset(c logrow.Cell) bool {
	if c.Empty() {
		return true
	}
	x, _ := c.Number()
	return math.IsNaN(x) || math.IsInf(x, 1)
}

func (e *entry) parseNorm(dst *float64, c logrow.Cell) error {
	if unset(c) {
		e.overflowed = true
		return nil
	}
	return parse(dst, c, c.Number, 0)
}

func parse[T int | float64](dst *T, c logrow.Cell, value func() (T, error), least T) (err error) {
	if *dst, err = value(); err == nil && !(*dst >= least) {
		return fmt.Errorf("%s is %#.40q, must be at least %v", c.Name.Text, c.Text, least)
	}
	return err
}
