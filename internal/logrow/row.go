package logrow

import (
	"bytes"
	"fmt"
)

// A Row is a line of text, a JSON object, or the events of one step. It has
// only the cells whose names have a role.
type Row struct {
	Cells   []Cell
	Ending  Ending
	Restart bool // what came before no longer holds from this row's step on
	heldOut bool // it says that it is of an evaluation

	unit   string // line, entry or record
	number int
}

// Fault adds the row's place to an error.
func (r *Row) Fault(err error) error { return fmt.Errorf("%s %d: %w", r.unit, r.number, err) }

// Find returns the cell that fits a role best, and of those one with the usual
// name. It returns the zero Cell if there is none, and an error if several
// differ in what they hold.
func (r *Row) Find(role Role, usual string) (Cell, error) {
	var found, rival Cell
	for _, c := range r.Cells {
		switch {
		case c.Role != role:
		case found.Name == nil, c.Rank < found.Rank, c.Rank == found.Rank && c.Name.Text == usual && found.Name.Text != usual:
			found, rival = c, Cell{}
		case c.Rank == found.Rank && (c.Name.Text == usual) == (found.Name.Text == usual) && !bytes.Equal(c.Text, found.Text):
			rival = c
		}
	}
	if rival.Name != nil {
		return Cell{}, fmt.Errorf("both %q and %q could be %s", found.Name.Text, rival.Name.Text, usual)
	}
	return found, nil
}

func (r *Row) begin(unit string, number int) {
	*r = Row{Cells: r.Cells[:0], unit: unit, number: number}
}

func (r *Row) add(name *Name, text []byte) {
	if name.Role != Other {
		r.Cells = append(r.Cells, Cell{}) // setting the fields in place is faster than copying them there
		c := &r.Cells[len(r.Cells)-1]
		c.Name, c.Text, c.decimal = name, text, '.'
	}
}

// Has says whether the row has a cell of a role.
func (r *Row) Has(role Role) bool {
	for i := range r.Cells {
		if r.Cells[i].Role == role {
			return true
		}
	}
	return false
}

// measures says whether the row gives what a log is kept for.
func (r *Row) measures() bool { return r.Has(Loss) || r.Has(Rate) || r.Has(MeanSquaredNorm) }

// Phase says whether the row is of training, or else of an evaluation. It may be neither.
func (r *Row) Phase() (trains, evaluates bool) {
	for i := range r.Cells {
		switch c := &r.Cells[i]; {
		case c.Role != Rate && c.Role != Loss || c.Empty():
		case r.heldOut:
			return false, true
		case c.Role == Rate || !c.HeldOut:
			return true, false
		default:
			evaluates = true
		}
	}
	return false, evaluates
}
