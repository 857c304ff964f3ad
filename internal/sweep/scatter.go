package sweep

import (
	"math"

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
	parts := make([]*mat.SymDense, p.tasks)
	p.each(p.tasks, func(w *worker, task int) {
		parts[task] = mat.NewSymDense(p.cols, nil)
		columns := mat.NewDense(p.cols, maxRunRows, nil)
		for run := range share(d.Rows, task, p.tasks).cut(maxRunRows) {
			if run.len() < maxRunRows {
				columns = mat.NewDense(p.cols, run.len(), nil)
			}
			w.deviations(columns, p.tiles, run, centre)
			parts[task].SymRankK(parts[task], 1, columns)
		}
	})
	s := parts[0]
	for _, part := range parts[1:] {
		s.AddSym(s, part)
	}
	if d.Uniform() {
		s.ScaleSym(float64(d.RowSize), s)
	}
	return s
}

// deviations sets the columns of dst to √rᵢ·eᵢ for some rows, or to eᵢ if the
// design is uniform.
func (w *worker) deviations(dst *mat.Dense, tiles []rows.Block, rows span, centre []float64) {
	d, j := &w.design, 0
	for t := range tiles {
		run := w.run(&tiles[t], rows)
		for k := range tiles[t].Width() {
			scale := 1.0
			if d.Precondition != nil {
				scale = d.Precondition[j]
			}
			run.Column(dst.RawRowView(j), k, scale, centre[j])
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
	for j := range centre {
		floats.Mul(dst.RawRowView(j), roots)
	}
}
