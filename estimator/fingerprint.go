package estimator

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradregime/gradregime/internal/rows"
)

// A Probe looks for repeats among this many first rows, by this many of their columns.
const printedRows, printedColumns = 512, 32

// fingerprint keeps about four digits of a sum over evenly spaced columns, whose
// irrational weights keep them from cancelling.
func fingerprint(v rows.View, i int, factor float64) uint32 {
	_, cols := v.Dims()
	var sum float64
	var value [1]float64
	for k := range min(cols, printedColumns) {
		j := cols - 1 - k*max(1, cols/printedColumns)
		for column := v.Columns(j, j+1).Tiles(1); column.Next(); {
			column.Tile.Copy(value[:], i)
		}
		sum += math.Sqrt(math.Pi+float64(k)) * (value[0] / factor)
	}
	return uint32(math.Float64bits(sum) >> 40)
}

// stutters reports whether a row equals the one before it more often than it
// would in all but 1 of 1,000 shuffles. Workers that share a seed and take turns
// do that, and 16 groups are too few to show it.
func stutters(prints []uint32) bool {
	counts := make(map[uint32]float64, len(prints))
	var adjacent, pairs float64
	for i, p := range prints {
		if i > 0 && p == prints[i-1] {
			adjacent++
		}
		pairs += counts[p]
		counts[p]++
	}
	expected := 2 * pairs / float64(len(prints))
	return adjacent > 0 && distuv.Poisson{Lambda: expected}.Survival(adjacent-1) < 0.001
}
