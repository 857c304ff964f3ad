package runlog

import (
	"iter"
	"sort"
)

// A ramp is a sequence of numbers, stored as stretches of equal differences.
// Steps, rows and batches then take next to no room.
type ramp[T int | float64] struct {
	stretches []stretch[T]
	len       int
	near      int // the stretch of the last look-up
}

type stretch[T int | float64] struct {
	from, to      int
	first, stride T
}

// The conversion keeps the product from being fused, so that every call rounds alike.
func (s *stretch[T]) at(i int) T { return s.first + T(s.stride*T(i-s.from)) }

func (r *ramp[T]) add(x T) {
	r.len++
	if n := len(r.stretches); n > 0 {
		s := &r.stretches[n-1]
		if s.to-s.from == 1 {
			s.stride = x - s.first
		}
		if s.at(s.to) == x {
			s.to++
			return
		}
	}
	r.stretches = append(r.stretches, stretch[T]{from: r.len - 1, to: r.len, first: x})
}

func (r *ramp[T]) at(i int) T {
	if s := &r.stretches[r.near]; s.from <= i && i < s.to {
		return s.at(i)
	}
	if r.near+1 < len(r.stretches) && r.stretches[r.near+1].from == i {
		r.near++
	} else {
		r.near = sort.Search(len(r.stretches), func(k int) bool { return r.stretches[k].to > i })
	}
	return r.stretches[r.near].at(i)
}

func (r *ramp[T]) last() T { return r.stretches[len(r.stretches)-1].at(r.len - 1) }

// keep drops all but the first n.
func (r *ramp[T]) keep(n int) {
	for last := len(r.stretches) - 1; last >= 0; last-- {
		if s := &r.stretches[last]; s.from < n {
			s.to = n
			break
		}
		r.stretches = r.stretches[:last]
	}
	r.len, r.near = n, 0
}

// below counts the numbers under x, in a ramp that rises.
func (r *ramp[T]) below(x T) int { return sort.Search(r.len, func(i int) bool { return r.at(i) >= x }) }

func (r *ramp[T]) shift(by T) {
	for i := range r.stretches {
		r.stretches[i].first += by
	}
}

func (r *ramp[T]) all() []T {
	all := make([]T, r.len)
	for _, s := range r.stretches {
		for i := s.from; i < s.to; i++ {
			all[i] = s.at(i)
		}
	}
	return all
}

// matches yields the indexes at which two rising ramps hold the same number.
func matches(a, b *ramp[int]) iter.Seq2[int, int] {
	return func(yield func(i, j int) bool) {
		for i, j := 0, 0; i < a.len && j < b.len; {
			switch x, y := a.at(i), b.at(j); {
			case x < y:
				i++
			case x > y:
				j++
			case !yield(i, j):
				return
			default:
				i, j = i+1, j+1
			}
		}
	}
}
