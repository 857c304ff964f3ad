package runlog

import (
	"errors"
	"fmt"
	"math"
	"path"
	"strings"

	"github.com/gradregime/gradregime/internal/logrow"
)

const (
	maxRuns       = 1000
	maxTotalSteps = 25 * MaxSteps // in one call
	maxValues     = 20 * MaxSteps // in one file
)

// A gatherer sorts the cells of a file's rows into columns.
type gatherer struct {
	loader
	*table
	meter  *meter
	stem   string // of the file's name, which names a lone Value
	labels labels
	values int
}

func (l loader) given() logrow.Given {
	given := l.Options.given()
	given.Optional = l.forSchedule
	return given
}

func (l loader) gather(name string, m *meter) ([]*table, error) {
	g := gatherer{loader: l, meter: m, table: &table{origin: origin{file: name}}, labels: newLabels()}
	g.stem = strings.TrimSuffix(path.Base(name), path.Ext(name))
	if _, tag, ok := strings.Cut(g.stem, "-tag-"); ok { // as TensorBoard names a download
		g.stem = tag
	}
	headings, err := logrow.Read(m, l.given(), g.add)
	switch {
	case l.inFolder && !m.isLog:
		return nil, nil
	case errors.Is(err, logrow.ErrNoRows):
		return nil, fmt.Errorf("%w; name the columns with %s, %s and %s", err, l.naming(logrow.Step), l.naming(logrow.Rate), l.naming(logrow.Loss))
	case err != nil:
		return nil, err
	case g.rows == 0:
		return nil, errors.New("it has no rows")
	}
	g.headings = headings
	tables, err := g.labels.split(g.table)
	if len(tables) == 1 {
		return g.splitChart(), nil
	}
	return tables, err
}

func (g *gatherer) add(row *logrow.Row) error {
	if row.Ending == logrow.Cut || row.Ending == logrow.Short && !g.forSchedule { // people type short numbers
		g.notes = append(g.notes, "Its last line has no line end and may be cut inside a number, so it is left out.")
		return nil
	}
	t := g.table
	if row.Restart && len(row.Cells) > 0 {
		step, err := row.Cells[0].Count()
		t.restarts = append(t.restarts, restart{t.rows, step})
		return err
	}
	afterTraining, ownBatch := g.labels.follow(row).trainer.follow(row), t.hasOwnBatch(row)
	for i := range row.Cells {
		switch cell := &row.Cells[i]; cell.Role {
		case logrow.Run, logrow.Split, logrow.Fact, logrow.MeanSquaredNorm, logrow.SquaredNormOfMean:
		default:
			if afterTraining && cell.Role == logrow.Loss || ownBatch && cell.Role == logrow.Batch {
				continue
			}
			c := g.columnOf(cell.Name)
			if err := g.addCell(c, cell); err != nil {
				c.good++ // so that it is chosen as a sound one would be, and its fault is told
				if c.err == nil {
					c.err = row.Fault(err)
				}
			}
		}
	}
	if t.rows++; g.values > maxValues {
		return fmt.Errorf("it has over %d values of rates and losses; name the columns to read", maxValues)
	}
	return nil
}

func (g *gatherer) addCell(c *column, cell *logrow.Cell) error {
	value, err := valueOf(c.Role, cell)
	switch {
	case err != nil:
		return err
	case math.IsNaN(value) && (c.Role != logrow.Loss || cell.Empty() && string(cell.Text) != "null"):
		// Some loggers fill their gaps with NaN. JSON has only null for a loss that is one.
	case c.isDense():
		if len(c.dense) == cap(c.dense) {
			c.dense = append(make([]float64, 0, g.meter.expect(len(c.dense))), c.dense...)
		}
		c.put(g.rows, value)
		g.values, g.meter.isLog = g.values+1, true
	case 0 <= value && value <= 1<<53:
		c.put(g.rows, value)
		g.meter.isLog = g.meter.isLog || c.Role == logrow.Batch
	default:
		return fmt.Errorf("%s is %g, must be from 0 to 2⁵³", c.name, value)
	}
	return nil
}

// valueOf returns a cell's number, or NaN if it has none.
func valueOf(role logrow.Role, cell *logrow.Cell) (float64, error) {
	if cell.Empty() {
		return math.NaN(), nil
	}
	if role != logrow.Step && role != logrow.Count {
		return cell.Number()
	}
	count, err := cell.Count()
	if err != nil {
		if x, _ := cell.Number(); math.IsNaN(x) {
			return x, nil
		}
	}
	return float64(count), err
}

// columnOf returns where a cell of the current row goes.
func (g *gatherer) columnOf(name *logrow.Name) *column {
	t := g.table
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
