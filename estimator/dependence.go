package estimator

import (
	"math"
	"slices"
)

const (
	maxCorrelationScore = 2.326 // the normal law's 0.99 quantile
	minCorrelationScore = -2.8  // its 0.0026 quantile

	// repeatOdds is one over the chance that independent rows are said to repeat.
	repeatOdds = 1000

	// searchedRows bounds the rows in which a repeated block is looked for.
	searchedRows = 2048
)

// neighbours sums xᵢ, the inner product of neighbouring deviations, corrected
// to mean zero for independent rows.
type neighbours struct {
	sum, squares float64

	// leastSquares is what squares could be expected to be, had chance put
	// two similar rows side by side.
	leastSquares float64
}

func (j *jackknife) neighbours() (x neighbours) {
	for i := range j.design.Rows - 1 {
		product := j.survey.Neighbour[i]/j.unit + (j.a(i)+j.a(i+1)-1)/(j.n-2)
		product *= math.Sqrt(j.w(i) * j.w(i+1))
		x.sum, x.squares = x.sum+product, x.squares+product*product
	}
	if x.squares <= negligible*j.n {
		return neighbours{}
	}
	// E x² is the trace of the squared covariance, at most V times its top
	// eigenvalue. Λ stands for that, but can miss it beside a strong signal.
	x.leastSquares = j.n * min(1, max(j.Λ, j.M))
	return x
}

// score returns Σx/√(Σx²).
func (x neighbours) score() float64 {
	if x.squares == 0 {
		return 0
	}
	return x.sum / math.Sqrt(x.squares)
}

func (x neighbours) resemble() bool { return x.score() > maxCorrelationScore }

// alternate cannot rest on the score. Where rows take few values, a sample in
// which no two rare ones happen to meet has a score far below zero.
func (x neighbours) alternate() bool {
	return x.sum < minCorrelationScore*math.Sqrt(max(x.squares, x.leastSquares))
}

// A fingerprint is the same for equal rows, and nearly always for rows that
// differ as two runs of float32 arithmetic do. Rows that share one by chance
// cost only power.
type fingerprint uint64

// fingerprint keeps about four digits of ‖eᵢ‖² and of ⟨eᵢ, ḡ⟩.
func (j *jackknife) fingerprint(i int) fingerprint {
	digits := func(x float64) fingerprint { return fingerprint(math.Float64bits(x/j.unit) >> 40) }
	return digits(j.survey.Square[i])<<32 | digits(j.survey.Along[i])
}

// repeatsABlock looks for a run of rows that repeats an earlier run.
//
// Equal rows are no sign by themselves, as draws from a small set have many. But
// independent rows match a given run with the chance Πfᵢ, where fᵢ is the share
// of rows that equal its row i, and there are n²/2 pairs of places to try.
func (j *jackknife) repeatsABlock() bool {
	prints := j.searchedPrints()
	n := float64(len(prints))
	type class struct{ count, last int }
	classes := make(map[fingerprint]class, len(prints))
	previous := make([]int, len(prints)) // the last equal row, counting from 1
	for i, p := range prints {
		c := classes[p]
		previous[i], classes[p] = c.last, class{c.count + 1, i + 1}
	}
	lag, odds := 0, 1.0
	for i, p := range prints {
		if lag == 0 || prints[i-lag] != p {
			if lag, odds = 0, 1; previous[i] == 0 {
				continue
			}
			lag = i + 1 - previous[i]
		}
		if odds *= n / float64(classes[p].count); odds > repeatOdds*n*n/2 {
			return true
		}
	}
	return false
}

// searchedPrints returns the fingerprints of all rows. Of a tall sample it takes
// the first rows, and as many from where the very first come again, if they do.
func (j *jackknife) searchedPrints() []fingerprint {
	prints := func(from, count int) []fingerprint {
		list := make([]fingerprint, min(count, j.design.Rows-from))
		for i := range list {
			list[i] = j.fingerprint(from + i)
		}
		return list
	}
	if j.design.Rows <= searchedRows {
		return prints(0, searchedRows)
	}
	const half, opening = searchedRows / 2, 16
	head, first := prints(0, half), j.survey.Square[0]
	for i := half; i+opening <= j.design.Rows; i++ {
		if math.Abs(j.survey.Square[i]-first) > 1e-4*first {
			continue
		}
		matched := 0
		for matched < opening && j.fingerprint(i+matched) == head[matched] {
			matched++
		}
		if matched == opening {
			return slices.Concat(head, prints(i, half))
		}
	}
	return head
}
