package jackknife

import (
	"math"
	"slices"

	"github.com/gradregime/gradregime/internal/sweep"
)

const (
	maxCorrelationScore = 2.326 // the normal law's 0.99 quantile
	minCorrelationScore = -2.8  // its 0.0026 quantile

	minUnequalSum = 1.5

	// repeatOdds is one over the chance that independent rows are said to repeat.
	repeatOdds = 1000

	// searchedRows bounds the rows in which a repeated block is looked for.
	searchedRows = 2048
)

// neighbourSums are Σx and Σx², where xᵢ is the inner product of neighbouring
// deviations, corrected to mean zero for independent rows.
type neighbourSums struct{ sum, squares float64 }

func (s *neighbourSums) add(part neighbourSums) {
	*s = neighbourSums{s.sum + part.sum, s.squares + part.squares}
}

// sumNeighbours sums over some rows:
//
//	xᵢ = √(wᵢwᵢ₊₁)·(⟨eᵢ, eᵢ₊₁⟩ + (aᵢ + aᵢ₊₁ − 1)/(n − 2))
func (j *Influence) sumNeighbours(e sweep.Products) (s neighbourSums) {
	perRow := 1 / (j.n - 2)
	w := j.w(e.From)
	a := w * j.inUnits(e.Square[0])
	for k, neighbour := range e.Neighbour[:len(e.Square)-1] {
		nextW := j.w(e.From + k + 1)
		nextA := nextW * j.inUnits(e.Square[k+1])
		x := j.inUnits(neighbour) + (a+nextA-1)*perRow
		if j.design.RowSizes != nil {
			x *= math.Sqrt(w * nextW)
		}
		s = neighbourSums{s.sum + x, s.squares + x*x}
		w, a = nextW, nextA
	}
	return s
}

// CorrelationScore returns Σx/√(Σx²).
func (j *Jackknife) CorrelationScore() float64 {
	if j.neighbours.squares <= negligible*j.n {
		return 0
	}
	return j.neighbours.sum / math.Sqrt(j.neighbours.squares)
}

// NeighboursResemble reports whether adjacent rows are more alike than chance
// allows. Unequal rows are not interchangeable, so the correction to mean zero
// can be off by up to its own size, V, and Σx must clear that too.
func (j *Jackknife) NeighboursResemble() bool {
	return j.CorrelationScore() > maxCorrelationScore && (j.design.Uniform() || j.neighbours.sum > minUnequalSum)
}

// NeighboursAlternate reports whether they are less alike. It cannot rest on the
// score. Where rows take few values, a sample in which no two rare ones happen
// to meet has a score far below zero.
func (j *Jackknife) NeighboursAlternate() bool {
	// This is what Σx² could be, had chance put two similar rows side by side.
	// E x² is the trace of the squared covariance, at most V times its top
	// eigenvalue. Λ stands for that, but can miss it beside a strong signal.
	possible := j.n * min(1, max(j.Λ, j.M))
	return j.CorrelationScore() < 0 && j.neighbours.sum < minCorrelationScore*math.Sqrt(max(j.neighbours.squares, possible))
}

// fingerprint hashes about four digits of ‖eᵢ‖² and of ⟨eᵢ, ḡ⟩. It is the same
// for equal rows, and nearly always for rows that differ as two runs of float32
// arithmetic do. Rows that share one by chance cost only power.
func fingerprint(square, along float64) uint32 {
	return hash(math.Float64bits(square)>>40<<32 | math.Float64bits(along+0)>>40) // adding 0 makes −0 the same as 0
}

// RepeatsABlock is [Repeats] for the rows of the sample. It passes over those of
// weight 0, which lie at the mean: padding makes runs of them that repeat nothing.
func (j *Jackknife) RepeatsABlock() bool {
	return Repeats(slices.DeleteFunc(slices.Clone(j.searchedPrints()), func(p uint32) bool { return p == fingerprint(0, 0) }))
}

// Repeats looks for a run of rows that repeats an earlier run, given a print of
// each that is the same for equal rows.
//
// Equal rows are no sign by themselves, as draws from a small set have many. But
// independent rows match a given run with the chance Πfᵢ, where fᵢ is the share
// of rows that equal its row i, and there are n²/2 pairs of places to try.
func Repeats(prints []uint32) bool {
	n := float64(len(prints))
	type class struct{ count, last int }
	classes := make(map[uint32]class, len(prints))
	previous := make([]int, len(prints)) // the last equal row, counting from 1
	for i, p := range prints {
		c := classes[p]
		previous[i], classes[p] = c.last, class{c.count + 1, i + 1}
	}
	lag, odds := 0, 1.0
	for i, p := range prints {
		if lag == 0 || prints[i-lag] != p {
			lag, odds = 0, 1
			if previous[i] == 0 {
				continue
			}
			lag = i + 1 - previous[i]
		}
		odds *= n / float64(classes[p].count)
		if odds > repeatOdds*n*n/2 {
			return true
		}
	}
	return false
}

// searchedPrints returns the fingerprints of all rows. Of a tall sample it takes
// the first rows, and as many from where the very first come again, if they do.
func (j *Jackknife) searchedPrints() []uint32 {
	if len(j.fingerprints) <= searchedRows {
		return j.fingerprints
	}
	const half, opening = searchedRows / 2, 16
	head, rest := j.fingerprints[:half], j.fingerprints[half:]
	for {
		i := slices.Index(rest, head[0])
		if i < 0 || len(rest)-i < opening {
			return head
		}
		if slices.Equal(rest[i:][:opening], head[:opening]) {
			return slices.Concat(head, rest[i:min(i+half, len(rest))])
		}
		rest = rest[i+1:]
	}
}
