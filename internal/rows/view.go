package rows

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gradregime/gradregime/internal/check"
)

// A View is blocks of columns side by side. A single block is held inline, so
// that making a View of it allocates nothing.
type View struct {
	rows, cols int
	first      Block
	rest       []Block
	err        error
	passes     Passes
}

// Passes are those of a jackknife, whose package lies above this one.
type Passes interface{ SecondPass() }

// WithPasses returns a view that remembers passes over its rows, so that they are not
// made again. It must go straight to the next call, with the same contract.
func WithPasses(v View, p Passes) View {
	v.passes = p
	return v
}

// Passes returns those of [WithPasses], or nil.
func (v View) Passes() Passes { return v.passes }

func single(rows int, b Block) View { return View{rows: rows, cols: b.cols, first: b} }

// Flat views data as consecutive rows of dim values.
func Flat[T ~float32 | ~float64](data []T, dim int) View {
	if err := check.AtLeast("dim", dim, 1); err != nil {
		return View{err: err}
	}
	if len(data)%dim != 0 {
		return View{err: check.Invalidf("data has %d values, which is no whole number of rows of %d", len(data), dim)}
	}
	return single(len(data)/dim, newBlock(table[T]{flat: data, stride: dim}, dim))
}

// Rows views slices of equal length.
func Rows[T ~float32 | ~float64](rows [][]T) View {
	if len(rows) == 0 {
		return View{}
	}
	width := len(rows[0])
	v := single(len(rows), newBlock(table[T]{rows: rows, stride: width}, width))
	if err := v.Err(); err != nil {
		return View{err: err}
	}
	return v
}

// Matrix views the rows of m.
func Matrix(m mat.Matrix) View {
	if err := check.Present("matrix", !check.IsNil(m)); err != nil {
		return View{err: err}
	}
	rows, cols := m.Dims()
	if dense, ok := m.(mat.RawMatrixer); ok {
		raw := dense.RawMatrix()
		return single(rows, newBlock(table[float64]{flat: raw.Data, stride: raw.Stride}, cols))
	}
	return single(rows, Block{matrix: m, cols: cols})
}

// Join views others side by side.
func Join(views []View) View {
	var joined View
	for i, v := range views {
		if v.err != nil {
			return View{err: fmt.Errorf("block %d: %w", i, v.err)}
		}
		if v.rows != views[0].rows {
			return View{err: check.Invalidf("block %d has %d rows, block 0 has %d", i, v.rows, views[0].rows)}
		}
		joined.rows = v.rows
		for k := range v.blocks() {
			joined.append(*v.block(k))
		}
	}
	return joined
}

// Columns views the columns from ≤ j < to.
func (v View) Columns(from, to int) View {
	if v.err != nil {
		return v
	}
	if from < 0 || to <= from || to > v.cols {
		return View{err: check.Invalidf("columns [%d, %d) are empty or outside [0, %d)", from, to, v.cols)}
	}
	part := View{rows: v.rows}
	for k := range v.blocks() {
		b := v.block(k)
		part.append(b.slice(max(from-b.start, 0), min(to-b.start, b.cols)))
	}
	return part
}

// Plus views the rows with offset added to each.
func (v View) Plus(offset []float64) View {
	if err := cmp.Or(v.err, check.Data("offset", offset)); err != nil {
		return View{err: err}
	}
	if len(offset) != v.cols {
		return View{err: check.Invalidf("offset has %d values for %d columns", len(offset), v.cols)}
	}
	v.rest = slices.Clone(v.rest)
	for k := range v.blocks() {
		b := v.block(k)
		sum := slices.Clone(b.Part(offset))
		if b.offset != nil {
			floats.Add(sum, b.offset)
		}
		b.offset = sum
	}
	return v
}

func (v *View) append(b Block) {
	if b.cols <= 0 {
		return
	}
	b.start = v.cols
	if b.start == 0 {
		v.first = b
	} else {
		v.rest = append(v.rest, b)
	}
	v.cols += b.cols
}

// pick views the given rows, which may repeat.
func (v View) pick(rows []int) View {
	sources := make([]int, len(rows))
	for i, row := range rows {
		sources[i] = v.Source(row)
	}
	v.rows, v.rest = len(rows), slices.Clone(v.rest)
	for k := range v.blocks() {
		v.block(k).sources = sources
	}
	return v
}

// Source returns the number by which the caller knows row i.
func (v View) Source(i int) int { return v.first.source(i) }

// Dims returns the numbers of rows and columns, or zeros for a malformed view.
func (v View) Dims() (rows, cols int) { return v.rows, v.cols }

// Err returns why v cannot be read, if it cannot. It looks at the lengths of
// separate rows anew, since their owner may have replaced some.
func (v View) Err() error {
	if v.err != nil {
		return v.err
	}
	if v.rows > 0 && v.cols == 0 {
		return check.Invalidf("the sample has no columns: row 0 is empty")
	}
	for k := range v.blocks() {
		b := v.block(k)
		if err := cmp.Or(b.float32s.ragged(), b.float64s.ragged()); err != nil {
			return err
		}
	}
	return nil
}

// Row copies row i to dst, which must be as long.
func (v View) Row(dst []float64, i int) { v.row(dst, i) }

func (v *View) row(dst []float64, i int) {
	for k := range v.blocks() {
		b := v.block(k)
		b.Copy(dst[b.start:b.start+b.cols], i)
	}
}

// Tiles is a cursor over a View's columns, from left to right. Unlike an
// iterator function, it stays on the stack.
type Tiles struct {
	Tile Block // set by Next

	view               View
	width, block, from int
}

// Tiles returns a cursor over blocks of at most width columns.
func (v View) Tiles(width int) Tiles { return Tiles{view: v, width: width} }

// Next moves to the next tile, and reports whether there is one.
func (t *Tiles) Next() bool {
	for ; t.block < t.view.blocks(); t.block, t.from = t.block+1, 0 {
		if b := t.view.block(t.block); t.from < b.cols {
			t.Tile = b.slice(t.from, min(t.from+t.width, b.cols))
			t.from += t.width
			return true
		}
	}
	return false
}

func (v *View) blocks() int { return 1 + len(v.rest) }

func (v *View) block(i int) *Block {
	if i == 0 {
		return &v.first
	}
	return &v.rest[i-1]
}
