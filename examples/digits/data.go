package digits

import (
	"bytes"
	"compress/gzip"
	_ "embed"
	"encoding/csv"
	"strconv"
	"sync"
)

const (
	// Examples is the number of images.
	Examples = 1797
	// Dim is the number of weights.
	Dim = classes * features

	classes  = 10
	pixels   = 64
	features = pixels + 1 // the last is always 1, and carries the bias
	darkest  = 16
)

type example struct {
	x     [features]float64
	label int
}

//go:embed digits.csv.gz
var compressed []byte

var examples = sync.OnceValue(func() []example {
	records := must(csv.NewReader(must(gzip.NewReader(bytes.NewReader(compressed)))).ReadAll())
	all := make([]example, len(records))
	for i, record := range records {
		for j, pixel := range record[:pixels] {
			all[i].x[j] = float64(must(strconv.Atoi(pixel))) / darkest
		}
		all[i].x[pixels] = 1
		all[i].label = must(strconv.Atoi(record[pixels]))
	}
	return all
})

// must is for the embedded file, which only a broken build can spoil.
func must[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}

// All returns the batch that holds every example once, in order.
func All() []int {
	batch := make([]int, Examples)
	for i := range batch {
		batch[i] = i
	}
	return batch
}
