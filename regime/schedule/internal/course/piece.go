package course

import (
	"cmp"
	"math"

	"github.com/gradregime/gradregime/internal/check"
)

// A Piece is a stretch of a run over which the rate and the batch are nearly
// steady. The law takes it in one stride, so a run is read only once.
type Piece struct {
	Updates     float64
	Rate, Batch float64 // the means
	Tilt        float64 // the rise of the rate over the piece, as a share of its mean
}

// A Resolution says how closely a run is followed.
type Resolution struct {
	tolerance float64 // the relative change of the rate or the batch that ends a piece
	slack     float64 // the share of the peak that is added to a rate for that purpose
	budget    int     // of pieces, past which a schedule counts as ragged and is averaged
}

var (
	// Fine serves answers, and is within 1e-5 of taking every update by itself.
	Fine = Resolution{tolerance: 0.0097, slack: 0.001, budget: math.MaxInt}

	// Coarse serves searches. Neither tolerance is a ratio of small numbers, on which
	// a warm-up could land, so a change of units does not move a cut.
	Coarse = Resolution{tolerance: 0.1703, slack: 0.0401, budget: 600}
)

// A Plan is a schedule.Plan.
type Plan struct{ Rates, Batches []float64 }

// Peak checks the plan, and returns its highest rate.
func (p Plan) Peak() (float64, error) {
	if n := len(p.Batches); n > 1 && n != len(p.Rates) {
		return 0, check.Invalidf("there are %d rates and %d batches; give a batch for every update, or one for all", len(p.Rates), n)
	}
	var peak float64
	for _, rate := range p.Rates {
		if 0 <= rate && rate <= peak {
			continue
		}
		if peak = rate; !(0 < rate && rate <= math.MaxFloat64) {
			return 0, cmp.Or(check.Data("rates", p.Rates), check.NoneNegative("rates", p.Rates))
		}
	}
	for k, batch := range p.Batches {
		if !(0 < batch && batch <= math.MaxFloat64) {
			return 0, cmp.Or(check.Data("batches", p.Batches), check.Invalidf("batches[%d] is %v, must be positive", k, batch))
		}
	}
	return peak, check.AtLeast("the number of rates", len(p.Rates), 1)
}

// Cut appends the pieces of the updates from one step to another. The plan must have batches.
func (at Resolution) Cut(pieces []Piece, p Plan, peak float64, from, to int) []Piece {
	stride := min(len(p.Batches)-1, 1)
	for from < to {
		// The weights grow fastest at the start, and quick modes show only the end, so pieces are shortest there.
		latest := min(to, from+1+(len(p.Rates)-from)/2, from+1+int(2*at.tolerance*(float64(from)+at.slack*float64(len(p.Rates)))))
		rate, batch := p.Rates[from], p.Batches[from*stride]
		rateLeeway, batchLeeway := at.tolerance*(rate+at.slack*peak), at.tolerance*batch
		ragged := len(pieces) > at.budget
		if ragged {
			latest, rateLeeway, batchLeeway = min(latest, from+1+len(p.Rates)/200), math.Inf(1), math.Inf(1)
		}
		var rates, batches float64 // the sums of the departures, which are exact where there are none
		end := from + 1
		for ; end < latest; end++ {
			r, b := p.Rates[end]-rate, p.Batches[end*stride]-batch
			if math.Abs(r) > rateLeeway || math.Abs(b) > batchLeeway {
				break
			}
			rates, batches = rates+r, batches+b
		}
		n := float64(end - from)
		next := Piece{Updates: n, Rate: rate + rates/n, Batch: batch + batches/n}
		if n > 1 && next.Rate > 0 && !ragged {
			next.Tilt = (p.Rates[end-1] - rate) / next.Rate * n / (n - 1)
		}
		pieces, from = append(pieces, next), end
	}
	return pieces
}

// BatchRange returns the least and the largest batch of a run. Each is the mean of
// at least a hundredth of its updates, so that a stray short batch does not count.
func BatchRange(pieces []Piece) (least, most float64) {
	var total, updates, examples float64
	for _, p := range pieces {
		total += p.Updates
	}
	least = math.Inf(1)
	for _, p := range pieces {
		if updates, examples = updates+p.Updates, examples+p.Updates*p.Batch; 100*updates >= total {
			least, most = min(least, examples/updates), max(most, examples/updates)
			updates, examples = 0, 0
		}
	}
	return least, most
}
