package sweep

import (
	"sync/atomic"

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

// A window holds the products of a batch of a tall sample's rows, which stay in cache.
//
// A visitor sees the square of the row after its batch too. So the products run one
// row ahead, and that row's are carried over to be the first of the next batch.
type window struct{ Products }

// moveTo returns the products of a batch, which follows the last one if there was one.
func (p *window) moveTo(w *worker, s *Survey, batch span) Products {
	n := s.plan.design.Rows
	fresh := span{batch.from + 1, min(batch.to+1, n)}
	if p.Square == nil {
		p.Products, fresh.from = newProducts(s.plan.batchRows()+1), batch.from
	} else {
		for _, values := range p.vectors() {
			values[0] = values[batch.from-p.From]
			clear(values[1:])
		}
	}
	p.From, w.gains = batch.from, s.gains
	for t := range s.plan.tiles {
		tile := &s.plan.tiles[t]
		w.prefetchFrom(tile, fresh.to) // the first half of the next batch
		w.project(tile, fresh, n, tile.Part(s.mean), p.Products)
	}
	p.lever(&s.plan.design, fresh)
	return Products{batch.from, p.Square[:fresh.to-batch.from], p.Along[:batch.len()], p.Neighbour[:batch.len()]}
}

// SquaredNorms returns ‖gᵢ‖² for every preconditioned row, in one pass.
func SquaredNorms(v rows.View, d rows.Design) ([]float64, error) {
	p := newPlan(v, d)
	norms := make([]float64, d.Rows)
	quads := (d.Rows + 3) / 4
	tasks := min(p.tasks, quads)
	var overflowed atomic.Bool
	p.each(tasks, func(w *worker, task int) {
		own := share(quads, task, tasks)
		band, batch := span{4 * own.from, min(4*own.to, d.Rows)}, newProducts(min(p.batchRows(), d.Rows))
		for part := range band.cut(p.batchRows()) {
			batch.From = part.from
			clear(batch.Square) // the other products are not used
			for tile := range w.walk(p.tiles) {
				w.project(tile, part, part.to, centreOf(tile, nil), batch)
			}
			copy(norms[part.from:part.to], batch.Square)
			if check.Data("", batch.Square) != nil {
				overflowed.Store(true)
			}
		}
	})
	if overflowed.Load() {
		return nil, notFinite(v)
	}
	return norms, nil
}
