package jackknife

import (
	"math"
	"slices"
)

// LargestShares returns the k greatest aᵢ = wᵢ‖eᵢ‖², greatest first, in O(k)
// memory. They are the rows' parts of the variance, and all sum to n − 1.
func (j *Jackknife) LargestShares(k int) []float64 {
	top, cutoff := make([]float64, 0, 2*k), math.Inf(-1)
	for i, square := range j.square {
		if a := j.w(i) * j.inUnits(square); a > cutoff {
			if top = append(top, a); len(top) == cap(top) {
				top = greatest(top, k)
				cutoff = top[k-1]
			}
		}
	}
	return greatest(top, k)
}

func greatest(values []float64, k int) []float64 {
	slices.Sort(values)
	slices.Reverse(values)
	return values[:k]
}

// MostlyTied reports whether more than half of the rows are equally far from the
// mean, as mostly zero rows are.
func (j *Jackknife) MostlyTied() bool { return hasMajority(j.square) }

// hasMajority is Boyer and Moore's vote, taken in pairs: two unequal values
// cancel each other at once.
func hasMajority(values []float64) bool {
	var candidate float64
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
