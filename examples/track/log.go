package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/gradregime/gradregime/examples/internal/runlog"
)

const maxBatch = 1e15 // so that counts of examples are exact in float64

var keys = [...]string{"step", "workers", "row_size", "mean_squared_norm", "squared_norm_of_mean"}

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
	known := func(name string) bool {
		return slices.ContainsFunc(keys[:], func(key string) bool { return runlog.Same(name, key) })
	}
	err := runlog.Read(log, known, func(row runlog.Row) error {
		e, ok, err := parseRow(row)
		if !ok {
			return err
		}
		return use(e)
	})
	if errors.Is(err, runlog.ErrNoHeader) {
		return fmt.Errorf("%w; the columns are %q", err, keys)
	}
	return err
}

// parseRow returns a row's entry. It has none if the row logs something else,
// such as an evaluation.
func parseRow(row runlog.Row) (e entry, ok bool, err error) {
	var cells [len(keys)]runlog.Cell
	for i, key := range keys {
		if cells[i], err = row.Find(key); err != nil {
			return entry{}, false, err
		}
	}
	step, workers, rowSize, own, mean := cells[0], cells[1], cells[2], cells[3], cells[4]
	if own.Name == "" && mean.Name == "" || unset(own) && unset(mean) && unset(rowSize) {
		return entry{}, false, nil
	}
	if i := slices.Index(cells[:], runlog.Cell{}); i >= 0 {
		return entry{}, false, fmt.Errorf("%q is missing", keys[i])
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
	if rate, err := row.Find("lr"); err == nil && !unset(rate) {
		e.rate, _ = rate.Number() // the measurement does not need it, so it may be anything
	}
	return e, true, nil
}

// unset says whether a cell is empty, NaN or infinite.
func unset(c runlog.Cell) bool {
	if c.Empty() {
		return true
	}
	x, _ := c.Number()
	return math.IsNaN(x) || math.IsInf(x, 1)
}

func (e *entry) parseNorm(dst *float64, c runlog.Cell) error {
	if unset(c) {
		e.overflowed = true
		return nil
	}
	return parse(dst, c, c.Number, 0)
}

func parse[T int | float64](dst *T, c runlog.Cell, value func() (T, error), least T) (err error) {
	if *dst, err = value(); err == nil && !(*dst >= least) {
		return fmt.Errorf("%s is %#.40q, must be at least %v", c.Name, c.Text, least)
	}
	return err
}
