package sweep

import (
	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/rows"
)

// Products holds inner products of the preconditioned deviations
// eᵢ = kᵢ(gᵢ − ḡ) of adjacent rows.
type Products struct {
	From      int       // the first of the rows
	Square    []float64 // ‖eᵢ‖², also for the row after these, if there is one
	Along     []float64 // ⟨eᵢ, ḡ⟩
	Neighbour []float64 // ⟨eᵢ, eᵢ₊₁⟩; meaningless for the last row of the sample
}

func newProducts(rows int) Products {
	return Products{0, make([]float64, rows), make([]float64, rows), make([]float64, rows)}
}

func (p *Products) vectors() [3][]float64 { return [3][]float64{p.Square, p.Along, p.Neighbour} }

func (p *Products) add(other Products) {
	for k, values := range p.vectors() {
		floats.Add(values, other.vectors()[k])
	}
}

// lever applies the leverages kᵢ to the given rows, whose products are those of gᵢ − ḡ.
func (p *Products) lever(d *rows.Design, rows span) {
	if d.Weights == nil {
		return
	}
	for i := rows.from; i < rows.to; i++ {
		k, next := d.Leverage(i), d.Leverage(min(i+1, d.Rows-1))
		p.Square[i-p.From] *= k * k
		p.Along[i-p.From] *= k
		p.Neighbour[i-p.From] *= k * next
	}
}

// SquaredNorms returns ‖gᵢ‖² for every preconditioned row, in one pass.
func SquaredNorms(v rows.View, d rows.Design) ([]float64, error) {
	p := newPlan(v, d)
	norms := make([]float64, d.Rows)
	quads := (d.Rows + 3) / 4
	tasks := min(p.tasks, quads)
	p.each(tasks, func(w *worker, task int) {
		own := share(quads, task, tasks)
		band, batch := span{4 * own.from, min(4*own.to, d.Rows)}, newProducts(min(p.batchRows(), d.Rows))
		for part := range band.cut(p.batchRows()) {
			batch.From = part.from
			clear(batch.Square) // the other products are not used
			for tile := range w.walk(p.tiles) {
				w.project(tile, part, part.to, origin[:tile.Width()], batch)
			}
			copy(norms[part.from:part.to], batch.Square)
		}
	})
	if check.Data("", norms) != nil {
		return nil, notFinite(v)
	}
	return norms, nil
}
