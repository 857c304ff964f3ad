package pcg

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/internal/testkit/reference"
)

// Claim: identical bits with the table measured from NumPy.
func TestLayersMatchNumPy(t *testing.T) {
	rows := strings.Split(strings.TrimSpace(string(reference.File("ziggurat.tsv"))), "\n")[1:]
	if len(rows) != len(layerWidth) {
		t.Fatalf("%d reference layers, want %d", len(rows), len(layerWidth))
	}
	for _, row := range rows {
		var (
			layer int
			width float64
			bound uint64
		)
		testkit.Must(fmt.Sscan(row, &layer, &width, &bound))
		if layerWidth[layer] != width || layerBound[layer] != bound {
			t.Errorf("layer %d = %v, %d; want %v, %d", layer, layerWidth[layer], layerBound[layer], width, bound)
		}
	}
}

// Claim: a rounding tolerance against Marsaglia and Tsang's recurrence, which
// stacks layers of equal area from the tail's start upwards. Rounding builds up
// over its 255 steps, and grows where the curve flattens.
func TestAccuracyLayers(t *testing.T) {
	curve := func(x float64) float64 { return math.Exp(-x * x / 2) }
	area := tailStart*curve(tailStart) + math.Sqrt(math.Pi/2)*math.Erfc(tailStart/math.Sqrt2)

	var worst testkit.Worst
	worst.Compare(layerWidth[0]*0x1p52, area/curve(tailStart), "width 0")
	worst.Compare(float64(layerBound[0])*0x1p-52, tailStart*curve(tailStart)/area, "bound 0")
	edge := tailStart
	for layer := 255; layer > 1; layer-- {
		inner := math.Sqrt(-2 * math.Log(curve(edge)+area/edge))
		worst.Compare(layerWidth[layer]*0x1p52, edge, "width %d", layer)
		worst.Compare(float64(layerBound[layer])*0x1p-52, inner/edge, "bound %d", layer)
		edge = inner
	}
	worst.Compare(layerWidth[1]*0x1p52, edge, "width 1")
	worst.Compare(curve(edge)+area/edge, 1, "the peak")
	worst.Compare(inverseTailStart, 1/tailStart, "1/tailStart")
	worst.Require(t, "ziggurat table against its recurrence, all 256 layers", 1e-12)
}
