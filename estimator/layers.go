package estimator

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/encode"
	"github.com/gradregime/gradregime/internal/opaque"
)

// A Layer is a named block of columns.
type Layer struct {
	Name   string
	Sample Sample
}

// A Breakdown sets the noise of each layer beside that of the whole model.
type Breakdown struct {
	Whole  Noise        `json:"whole"`
	Layers []LayerNoise `json:"layers"`
}

// LayerNoise is one layer's part of a [Breakdown].
type LayerNoise struct {
	Name          string  `json:"name"`
	Columns       int     `json:"columns"`
	VarianceShare float64 `json:"variance_share"` // of the whole's; 0 if there is none to share
	Noise         Noise   `json:"noise"`
}

// EstimateLayers returns [Estimate] for each of one or more layers, and for all
// of them joined. c.Precondition has a value for every column of the layers in
// order, and each layer gets its own part.
//
// The variances and signals of the layers add up to those of the whole; their
// intervals do not. An error in a layer's values names the layer, and counts
// columns within it. The rows are read twice as often as by Estimate.
func EstimateLayers(layers []Layer, c Contract) (Breakdown, error) {
	samples := make([]Sample, len(layers))
	for i, layer := range layers {
		if err := layer.checkBeside(layers[0]); err != nil {
			return Breakdown{}, layer.blame(err)
		}
		samples[i] = layer.Sample
	}
	whole := Join(samples...)
	if _, _, err := designOf(whole, c, 2); err != nil {
		return Breakdown{}, err
	}
	var b Breakdown
	from := 0
	for _, layer := range layers {
		_, cols := layer.Sample.Dims()
		own := c
		if len(c.Precondition) > 0 {
			own.Precondition, from = c.Precondition[from:from+cols], from+cols
		}
		noise, err := Estimate(layer.Sample, own)
		if err != nil {
			return Breakdown{}, layer.blame(err)
		}
		b.Layers = append(b.Layers, LayerNoise{Name: layer.Name, Columns: cols, Noise: noise})
	}
	var err error
	if b.Whole, err = Estimate(whole, c); err != nil {
		return Breakdown{}, err
	}
	if total := b.Whole.Moments.ExampleVariance; total > 0 {
		for i := range b.Layers {
			b.Layers[i].VarianceShare = b.Layers[i].Noise.Moments.ExampleVariance / total
		}
	}
	return b, nil
}

func (l Layer) checkBeside(first Layer) error {
	n, _ := l.Sample.Dims()
	want, _ := first.Sample.Dims()
	err := opaque.Open(l.Sample).Err()
	if err == nil && n != want {
		return check.Invalidf("it has %d rows, layer %.80q has %d", n, first.Name, want)
	}
	return err
}

func (l Layer) blame(err error) error { return fmt.Errorf("layer %.80q: %w", l.Name, err) }

// String returns a table with a line for each layer and one for the whole, with
// no final newline. Control characters in a name are spelled out as in Go source.
func (b Breakdown) String() string {
	lines := [][]string{{"layer", "columns", "share of variance", "noise scale", "warnings"}}
	whole := LayerNoise{Name: "(all)", Noise: b.Whole}
	for _, l := range b.Layers {
		lines = append(lines, l.cells())
		whole.Columns, whole.VarianceShare = whole.Columns+l.Columns, whole.VarianceShare+l.VarianceShare
	}
	return strings.TrimSuffix(encode.Table(append(lines, whole.cells())), "\n")
}

func (l LayerNoise) cells() []string {
	var doubts []string
	if l.Noise.Tail == TailHeavy {
		doubts = append(doubts, "heavy tail")
	}
	for _, w := range l.Noise.Warnings {
		doubts = append(doubts, strings.ReplaceAll(warningGlossary.Keys().String(w), "_", " "))
	}
	return []string{encode.Text(l.Name), fmt.Sprint(l.Columns), fmt.Sprintf("%.1f%%", 100*l.VarianceShare), l.Noise.NoiseScale.String(), cmp.Or(strings.Join(doubts, ", "), "none")}
}
