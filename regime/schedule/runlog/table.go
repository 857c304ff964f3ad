package runlog

import (
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/logrow"
)

const (
	maxRuns   = 1000
	maxValues = 20 * MaxSteps // in one file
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

// put adds to a column that is not dense.
func (c *column) put(row int, value float64) {
	c.rows.add(row)
	c.regular.add(value)
	c.good++
}

// A gatherer sorts the cells of a file's rows into tables.
type gatherer struct {
	loader
	meter   *meter
	stem    string // of the file's name, which names a lone Value
	tables  []*table
	current *table
	values  int
}

func (l loader) given() logrow.Given {
	given := l.Options.given()
	given.Optional = l.forSchedule
	return given
}

func (l loader) gather(name string, m *meter) ([]*table, error) {
	g := gatherer{loader: l, meter: m, current: &table{origin: origin{file: name}}}
	g.tables, g.stem = []*table{g.current}, strings.TrimSuffix(path.Base(name), path.Ext(name))
	if _, tag, ok := strings.Cut(g.stem, "-tag-"); ok { // as TensorBoard names a download
		g.stem = tag
	}
	headings, err := logrow.Read(m, l.given(), g.add)
	switch {
	case m.patience > 0 && (err != nil || g.values == 0): // it showed no rate and no loss
		return nil, logrow.ErrNoRows
	case errors.Is(err, logrow.ErrNoRows):
		return nil, fmt.Errorf("%w; name the columns with %s, %s and %s", err, l.naming(logrow.Step), l.naming(logrow.Rate), l.naming(logrow.Loss))
	case err != nil:
		return nil, err
	case g.current.rows == 0:
		return nil, errNoRows
	}
	for _, t := range g.tables {
		t.headings = headings
	}
	if len(g.tables) == 1 {
		g.current.run = ""
		return g.current.splitChart(), nil
	}
	return g.tables, nil
}

var errNoRows = emptyError{}

// An emptyError is that of a file with no rows, which in a folder is no log.
type emptyError struct{}

func (emptyError) Error() string { return "it has no rows" }
func (emptyError) Unwrap() error { return logrow.ErrNoRows }

func (g *gatherer) add(row *logrow.Row) error {
	if row.Ending == logrow.Cut || row.Ending == logrow.Short && !g.forSchedule { // people type short numbers
		g.current.notes = append(g.current.notes, "Its last line has no line end and may be cut inside a number, so it is left out.")
		return nil
	}
	for i := range row.Cells {
		if cell := &row.Cells[i]; cell.Role == logrow.Run && !cell.Empty() {
			if err := g.turnTo(cell.Text); err != nil {
				return err
			}
			break
		}
	}
	t := g.current
	if row.Restart && len(row.Cells) > 0 {
		step, err := row.Cells[0].Count()
		t.restarts = append(t.restarts, restart{t.rows, step})
		return err
	}
	for i := range row.Cells {
		cell := &row.Cells[i]
		if t.trainer.passOver(cell) || cell.Role == logrow.Run || cell.Role == logrow.Split || cell.Role > logrow.RowSize {
			continue
		}
		if err := g.addCell(cell); err != nil {
			if c := t.byName[cell.Index]; c.err == nil {
				c.err = row.Fault(err)
			}
		}
	}
	if t.rows++; g.values > maxValues {
		return fmt.Errorf("it has over %d values of rates and losses; name the columns to read", maxValues)
	}
	return nil
}

// turnTo makes a run the current one. Rows before any name belong to the first.
func (g *gatherer) turnTo(run []byte) error {
	if g.current.run == "" {
		g.current.run = string(run)
	}
	if g.current.run == string(run) {
		return nil
	}
	i := slices.IndexFunc(g.tables, func(t *table) bool { return t.run == string(run) })
	if i < 0 {
		if i = len(g.tables); i == maxRuns {
			return fmt.Errorf("it names over %d runs; keep those that you need, or rename the column if it names something else", maxRuns)
		}
		g.tables = append(g.tables, &table{origin: origin{g.current.file, string(run)}})
	}
	g.current = g.tables[i]
	return nil
}

func (g *gatherer) addCell(cell *logrow.Cell) (err error) {
	t, c := g.current, g.columnOf(cell.Name)
	value := math.NaN()
	switch empty := cell.Empty(); {
	case empty && (c.Role != logrow.Loss || string(cell.Text) != "null"): // JSON has no other word for NaN
		return nil
	case empty:
	case c.Role == logrow.Step || c.Role == logrow.Count:
		var count int
		if count, err = cell.Count(); err == nil {
			value = float64(count)
		} else if x, _ := cell.Number(); math.IsNaN(x) {
			return nil
		}
	default:
		value, err = cell.Number()
	}
	switch {
	case err != nil:
		c.good++ // so that it is chosen as a sound one would be, and its fault is told
	case math.IsNaN(value) && c.Role != logrow.Loss: // some loggers fill their gaps with it
	case !c.isDense() && !(0 <= value && value <= 1<<53):
		c.good++
		return fmt.Errorf("%s is %g, must be from 0 to 2⁵³", c.name, value)
	case !c.isDense():
		c.put(t.rows, value)
	default:
		if len(c.dense) == cap(c.dense) {
			c.dense = append(make([]float64, 0, g.meter.expect(len(c.dense))), c.dense...)
		}
		c.rows.add(t.rows)
		c.dense, g.values, g.meter.patience = append(c.dense, value), g.values+1, 0
		if check.IsFinite(value) {
			c.good++
		}
	}
	if c.Role == logrow.Batch {
		g.meter.patience, g.values = 0, max(1, g.values)
	}
	return err
}

// columnOf returns where a cell of the current row goes.
func (g *gatherer) columnOf(name *logrow.Name) *column {
	t := g.current
	for len(t.byName) <= name.Index {
		t.byName = append(t.byName, nil)
	}
	place := &t.byName[name.Index]
	for *place != nil && (*place).rows.len > 0 && (*place).rows.last() == t.rows {
		if (*place).twin != nil && (*place).twin.twin != nil { // three are enough to show that they differ
			return &column{}
		}
		place = &(*place).twin
	}
	if *place == nil {
		*place = &column{name: name.Text, Meaning: name.Meaning}
		if name.Role == logrow.Value {
			(*place).name, (*place).Meaning = g.stem, g.given().Meaning(g.stem)
		}
		t.columns = append(t.columns, *place)
	}
	return *place
}

// splitChart parts a table whose columns are named after several runs, as in "run-a - loss".
func (t *table) splitChart() []*table {
	var runs []string
	for _, c := range t.columns {
		if run, _ := logrow.SplitRun(c.name); run != "" && c.Role == logrow.Loss && !slices.Contains(runs, run) {
			runs = append(runs, run)
		}
	}
	if len(runs) < 2 {
		return []*table{t}
	}
	tables := make([]*table, len(runs))
	for i, run := range runs {
		part := *t
		part.run, part.columns = run, nil
		for _, c := range t.columns {
			if of, _ := logrow.SplitRun(c.name); of == run || of == "" {
				own := *c
				own.dense = slices.Clone(c.dense) // a replay uses them up
				part.columns = append(part.columns, &own)
			}
		}
		tables[i] = &part
	}
	return tables
}
