package sweep

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gradregime/gradregime/internal/rows"
)

// Scatter returns S = Σ rᵢ·eᵢeᵢᵀ in one pass, for the rows' sizes rᵢ and their
// deviations eᵢ = kᵢ(P∘gᵢ − centre). It is for narrow samples, since every task
// holds a matrix of its own.
//
// A run of rows is turned into columns, whose inner products are its share of S.
func Scatter(v rows.View, d rows.Design, centre []float64) *mat.SymDense {
	p := newPlan(v, d)
	sums := make([][][]float64, p.tasks)
	p.each(p.tasks, func(w *worker, task int) {
		sums[task] = Zeros(p.cols, p.cols)
		columns, products := Zeros(p.cols, maxRunRows), new(slicer)
		for run := range share(d.Rows, task, p.tasks).cut(maxRunRows) {
			w.deviations(columns, p.tiles, run, centre)
			products.columns = span{0, run.len()}
			products.addDots(sums[task], columns, columns)
		}
	})
	s := mat.NewSymDense(p.cols, slices.Concat(mirrored(totalOf(sums))...))
	if d.Uniform() {
		s.ScaleSym(float64(d.RowSize), s)
	}
	return s
}

// deviations sets the start of each column to its values of √rᵢ·eᵢ for some rows,
// or of eᵢ if the design is uniform.
func (w *worker) deviations(columns [][]float64, tiles []rows.Block, rows span, centre []float64) {
	d, j := &w.design, 0
	for t := range tiles {
		run := w.run(&tiles[t], rows)
		for k := range tiles[t].Width() {
			scale := 1.0
			if d.Precondition != nil {
				scale = d.Precondition[j]
			}
			run.Column(columns[j][:rows.len()], k, scale, centre[j])
			j++
		}
	}
	if d.Uniform() {
		return
	}
	roots := resize(&w.runWeights, rows.len())
	for k := range roots {
		roots[k] = math.Sqrt(d.Size(rows.from+k)) * d.Leverage(rows.from+k)
	}
	for _, column := range columns {
		floats.Mul(column[:rows.len()], roots)
	}
}
