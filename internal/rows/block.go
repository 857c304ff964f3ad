package rows

import (
	"bytes"
	"unsafe"

	"gonum.org/v1/gonum/mat"

	"github.com/gradregime/gradregime/internal/check"
)

// A table is rows in memory: either flat, or each in its own slice.
type table[T ~float32 | ~float64] struct {
	flat   []T
	rows   [][]T
	stride int // from one flat row to the next, or the length of a separate row
}

func (t *table[T]) row(i, from, cols int) []T {
	if t.rows != nil {
		return t.rows[i][from : from+cols]
	}
	return t.flat[i*t.stride+from:][:cols]
}

func (t *table[T]) point(dst []unsafe.Pointer, b *Block, i, last int) {
	for r := range dst {
		dst[r] = unsafe.Pointer(unsafe.SliceData(t.row(b.source(min(i+r, last)), b.from, b.cols)))
	}
}

func (t *table[T]) bytes(i int, b *Block) []byte {
	row := t.row(i, b.from, b.cols)
	return unsafe.Slice((*byte)(unsafe.Pointer(&row[0])), len(row)*int(unsafe.Sizeof(row[0])))
}

func (t *table[T]) fold(cols, first, k int) bool {
	if t.flat == nil || t.stride != cols {
		return false
	}
	t.flat, t.stride = t.flat[first*cols:], k*cols
	return true
}

func (t *table[T]) ragged() error {
	for i, row := range t.rows {
		if len(row) != t.stride {
			return check.Invalidf("row %d has %d values, where %d are expected", i, len(row), t.stride)
		}
	}
	return nil
}

// A Block is adjacent columns of one of the caller's arrays.
type Block struct {
	// One of these three holds the array.
	float32s table[float32]
	float64s table[float64]
	matrix   mat.Matrix

	from, cols int // the columns within that array
	start      int // the first of them within the View

	sources []int // the array's row for each of the View's; nil if they are the same

	offset []float64 // added to every row, with a value for each of cols; or nil
}

func (b *Block) source(i int) int {
	if b.sources != nil {
		return b.sources[i]
	}
	return i
}

// newBlock drops the name of T, which changes nothing in memory.
func newBlock[T ~float32 | ~float64](t table[T], cols int) Block {
	if unsafe.Sizeof(T(0)) == unsafe.Sizeof(float32(0)) {
		return Block{float32s: *(*table[float32])(unsafe.Pointer(&t)), cols: cols}
	}
	return Block{float64s: *(*table[float64])(unsafe.Pointer(&t)), cols: cols}
}

func (b Block) slice(from, to int) Block {
	b.from, b.start, b.cols = b.from+from, b.start+from, to-from
	if b.offset != nil && from < to {
		b.offset = b.offset[from:to]
	}
	return b
}

// Width returns the number of columns.
func (b *Block) Width() int { return b.cols }

// Start returns the first of the block's columns within the View.
func (b *Block) Start() int { return b.start }

// Part returns the block's share of a vector with a value for each column of
// the View. The share of nil is nil.
func (b *Block) Part(vector []float64) []float64 {
	if vector == nil {
		return nil
	}
	return vector[b.start : b.start+b.cols]
}

// Float32 reports whether [Block.Point] points at float32 values, not float64.
func (b *Block) Float32() bool { return b.float32s.stride > 0 && !b.Staged() }

// Staged reports whether the rows are not in memory as such, so that they must
// be copied out before they can be pointed at.
func (b *Block) Staged() bool { return b.matrix != nil || b.offset != nil }

// Point points dst at the block's columns of the rows from i on, repeating row
// last where they run out. The block must not be Staged.
func (b *Block) Point(dst []unsafe.Pointer, i, last int) {
	if b.Float32() {
		b.float32s.point(dst, b, i, last)
	} else {
		b.float64s.point(dst, b, i, last)
	}
}

// Fold views the rows from first on as longer ones, each made of k. It reports
// false unless they follow each other in memory without gaps.
func (b Block) Fold(first, k int) (Block, bool) {
	ok := b.sources == nil && !b.Staged() && (b.float32s.fold(b.cols, first, k) || b.float64s.fold(b.cols, first, k))
	b.cols *= k
	return b, ok
}

// Stride returns the number of values from one row to the next, or 0 unless all
// are that far apart in memory.
func (b *Block) Stride() int {
	switch {
	case b.sources != nil, b.Staged():
	case b.float32s.flat != nil:
		return b.float32s.stride
	case b.float64s.flat != nil:
		return b.float64s.stride
	}
	return 0
}

// SameBits reports whether rows i and k are known to hold the same bits.
func (b *Block) SameBits(i, k int) bool {
	i, k = b.source(i), b.source(k)
	if b.Float32() {
		return bytes.Equal(b.float32s.bytes(i, b), b.float32s.bytes(k, b))
	}
	return !b.Staged() && bytes.Equal(b.float64s.bytes(i, b), b.float64s.bytes(k, b))
}

// Copy sets dst to the block's columns of row i.
func (b *Block) Copy(dst []float64, i int) {
	i = b.source(i)
	switch {
	case b.float32s.stride > 0:
		for j, x := range b.float32s.row(i, b.from, b.cols) {
			dst[j] = float64(x)
		}
	case b.matrix != nil:
		for j := range dst {
			dst[j] = b.matrix.At(i, b.from+j)
		}
	default:
		copy(dst, b.float64s.row(i, b.from, b.cols))
	}
	for j, x := range b.offset {
		dst[j] += x
	}
}
