package jackknife

import (
	"math"
	"slices"
	"sync"
)

// LargestShares returns the ⌊√n⌋ + 1 greatest aᵢ = wᵢ‖eᵢ‖², greatest first. They
// are the rows' parts of the variance, and all sum to n − 1.
func (j *Jackknife) LargestShares() []float64 {
	j.largest.prune()
	return j.largest.values
}

// largest keeps the k greatest values that it is offered, from any goroutine and
// in any order, in O(k) memory.
type largest struct {
	sync.Mutex
	k      int
	values []float64
	cutoff float64
}

func newLargest(k int) *largest {
	return &largest{k: k, values: make([]float64, 0, 2*k), cutoff: math.Inf(-1)}
}

// offer returns a value that later offers must exceed to be of any use.
func (l *largest) offer(x float64) (cutoff float64) {
	l.Lock()
	defer l.Unlock()
	if x > l.cutoff {
		l.values = append(l.values, x)
		if len(l.values) == 2*l.k {
			l.prune()
		}
	}
	return l.cutoff
}

func (l *largest) prune() {
	slices.Sort(l.values)
	slices.Reverse(l.values)
	l.values, l.cutoff = l.values[:l.k], l.values[l.k-1]
}

// MostlyTied reports whether more than half of the rows are equally far from the
// mean, as mostly zero rows are.
func (j *Jackknife) MostlyTied() bool { return hasMajority(j.distances) }

// hasMajority is Boyer and Moore's vote, taken in pairs: two unequal values
// cancel each other at once.
func hasMajority(values []uint32) bool {
	var candidate uint32
	var lead, count int
	for i := 1; i < len(values); i += 2 {
		switch x := values[i]; {
		case x != values[i-1]:
		case lead == 0 || x == candidate:
			candidate, lead = x, lead+1
		default:
			lead--
		}
	}
	if lead == 0 {
		if len(values)%2 == 0 {
			return false
		}
		candidate = values[len(values)-1]
	}
	for _, x := range values {
		if x == candidate {
			count++
		}
	}
	return 2*count > len(values)
}
