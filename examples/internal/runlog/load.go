package runlog

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
)

const maxColumns = 2000 // a rate for each layer of a large model is fewer

// A Log holds the columns of a file that could be its steps, rates or losses.
// Which of them are is known only at its end, since JSON has no header.
type Log struct {
	path     string
	names    Names
	headings []string // of all columns, for messages
	columns  []*column
}

type column struct {
	name        string
	rows        []int // those with a value, counted from 0
	values      []float64
	nans        int   // how many were left out as NaN
	err         error // the first bad cell, which matters only if the column is chosen
	counts      bool  // it could be the step, so its values must be whole
	fromTrainer bool
}

func (c *column) empty() bool { return len(c.rows) == 0 }
func (c *column) ample() bool { return len(c.rows) >= enoughValues }

// summary says whether this is the mean loss of the whole run, with which Hugging Face ends a log.
func (c *column) summary() bool { return c.fromTrainer && c.name == "train_loss" }

// averaged says whether each value is the mean since the one before it.
func (c *column) averaged() bool {
	return c.fromTrainer && c.name == "loss" || epochMean.MatchString(canonical(c.name))
}

func (c *column) equal(other *column) bool {
	return slices.Equal(c.rows, other.rows) && slices.Equal(c.values, other.values)
}

// Load reads a file of at most 1 GiB.
func Load(path string, names Names) (*Log, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > maxFileBytes {
		return nil, fmt.Errorf("%s: %w", path, errLargeFile)
	}
	return Parse(path, file, names)
}

// Parse is [Load] for a log that is open. The path is for messages.
func Parse(path string, text io.Reader, names Names) (*Log, error) {
	g := gatherer{log: &Log{path: path, names: names}, byName: map[string][]*column{}}
	err := Read(&limited{text, maxFileBytes}, g.known, g.add)
	switch {
	case errors.Is(err, ErrNoHeader):
		return nil, g.log.fault(fmt.Errorf("%w; name the columns with -step-column, -lr-column and -loss-column", err))
	case err != nil:
		return nil, g.log.fault(err)
	case g.rows == 0:
		return nil, g.log.fault(errors.New("it has no rows"))
	}
	return g.log, nil
}

func (l *Log) fault(err error) error { return fmt.Errorf("%s: %w", l.path, err) }

// A gatherer sorts the cells of rows into the columns of a log.
type gatherer struct {
	log    *Log
	byName map[string][]*column // nil for a name of no use; several where a header repeats it
	rows   int
}

func (g *gatherer) known(name string) bool {
	if columns, seen := g.byName[name]; seen {
		return columns != nil
	}
	return g.log.names.known(name)
}

func (g *gatherer) add(row Row) error {
	for _, cell := range row.Cells {
		c, err := g.column(cell.Name, row)
		if err != nil {
			return err
		}
		if c == nil || cell.Empty() {
			continue
		}
		value, err := cell.Number()
		if math.IsNaN(value) { // some loggers fill their gaps with it
			c.nans++
			continue
		}
		if c.counts {
			var count int
			count, err = cell.Count()
			value = float64(count)
		}
		if err != nil && c.err == nil {
			c.err = row.fault(err)
		}
		c.rows, c.values = append(c.rows, g.rows), append(c.values, value)
	}
	g.rows++
	return nil
}

// column returns where a cell of the current row goes, or nil if it is of no use.
func (g *gatherer) column(name string, row Row) (*column, error) {
	columns, seen := g.byName[name]
	if !seen {
		g.log.headings = append(g.log.headings, name)
		g.byName[name] = nil
	}
	if seen && columns == nil || !seen && !g.log.names.known(name) {
		return nil, nil
	}
	for _, c := range columns {
		if len(c.rows) == 0 || c.rows[len(c.rows)-1] < g.rows {
			return c, nil
		}
	}
	if len(g.log.columns) == maxColumns {
		return nil, fmt.Errorf("over %d columns could be the step, the rate or the loss; name them with -step-column, -lr-column and -loss-column", maxColumns)
	}
	c := &column{name: name, counts: g.log.names.step().fits(name), fromTrainer: row.fromTrainer}
	g.byName[name], g.log.columns = append(columns, c), append(g.log.columns, c)
	return c, nil
}
