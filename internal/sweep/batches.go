package sweep

// batches is a cursor over one part of a tall sample, in batches of rows that stay
// in cache. It holds all the bookkeeping of a [Survey]'s second pass.
//
// A visitor sees the square of the row after its batch too. So the products run one
// row ahead, and that row's are carried over to be the first of the next batch.
type batches struct {
	rows         span      // the present batch
	coefficients []float64 // room for one for each of its rows

	survey *Survey
	worker *worker
	end    int      // of the part
	ahead  span     // the rows that were projected last
	window Products // of the batch and the row after it
}

// batches returns a cursor that stands before the first batch. The kernels will
// read each batch so many times, and spread the prefetching of the next over those.
func (s *Survey) batches(w *worker, part, reads int) *batches {
	band, size := share(s.plan.design.Rows, part, s.Parts()), s.plan.batchRows()
	w.gains, w.visits = s.gains, reads
	b := &batches{rows: span{band.from, band.from}, coefficients: make([]float64, size), survey: s, worker: w, end: band.to, window: newProducts(size + 1)}
	b.window.From = band.from
	b.project(span{band.from, band.from + 1})
	return b
}

// next moves to the next batch, and reports whether there is one.
func (b *batches) next() bool {
	if b.rows.to == b.end {
		return false
	}
	p := b.survey.plan
	b.carryOver()
	b.rows = span{b.rows.to, min(b.rows.to+p.batchRows(), b.end)}
	b.coefficients = b.coefficients[:b.rows.len()]
	b.project(span{b.rows.from + 1, min(b.rows.to+1, p.design.Rows)})
	return true
}

// carryOver moves the window on, to start at the row after the batch.
func (b *batches) carryOver() {
	b.window.From = b.rows.to
	for _, values := range b.window.vectors() {
		values[0] = values[b.rows.len()]
		clear(values[1:])
	}
}

// project sets the window's products for the given rows.
func (b *batches) project(rows span) {
	p := b.survey.plan
	b.ahead = rows
	for t := range p.tiles {
		tile := &p.tiles[t]
		b.worker.prefetchFrom(tile, rows.to) // the first half of the next batch
		b.worker.project(tile, rows, p.design.Rows, tile.Part(b.survey.mean), b.window)
	}
	b.window.lever(&p.design, rows)
}

// products returns what a visitor is shown of the batch.
func (b *batches) products() Products {
	count := b.rows.len()
	return Products{b.rows.from, b.window.Square[:1+b.ahead.len()], b.window.Along[:count], b.window.Neighbour[:count]}
}

// accumulate adds Σ coefficientᵢ·(gᵢ − ḡ) over the batch to sum.
func (b *batches) accumulate(sum []float64) {
	p := b.survey.plan
	for t := range p.tiles {
		tile := &p.tiles[t]
		b.worker.prefetchFrom(tile, b.ahead.to+b.rows.len()/2) // the second half
		b.worker.accumulate(tile, b.rows, listed(b.coefficients, b.rows.from), tile.Part(b.survey.mean), nil, tile.Part(sum))
	}
}
