package momentum

import (
	"math"
	"slices"
)

// A swarm is every replicate of one mode under one method.
type swarm struct {
	rate, kick, beta float64 // αλ, ασ and β
	nesterov         bool
	w, move          []float64 // move is αv, which saves a product at each update
}

func newSwarm(m Method, mode Mode, replicates int) swarm {
	s := swarm{beta: m.Beta, nesterov: m.Nesterov, w: slices.Repeat([]float64{mode.Start}, replicates)}
	if m.Beta != 0 {
		s.move = make([]float64, replicates)
	}
	if mode.Start != 0 || mode.EstimatorVariance != 0 { // or else it stays at 0, even if αλ overflows
		s.rate, s.kick = m.Step*mode.Curvature, m.Step*math.Sqrt(mode.EstimatorVariance)
	}
	return s
}

// advance updates the replicates from first on, one for each stride-th standard
// normal. The conversions forbid fusing, so every processor rounds alike.
func (s *swarm) advance(first int, normals []float64, stride uint) {
	rate, kick, beta := s.rate, s.kick, s.beta
	w, end := s.w[first:], uint(len(normals))
	if beta == 0 {
		for i, at := 0, uint(0); at < end; i, at = i+1, at+stride {
			w[i] -= float64(rate*w[i]) + float64(kick*normals[at])
		}
		return
	}
	move := s.move[first:][:len(w)]
	if s.nesterov {
		for i, at := 0, uint(0); at < end; i, at = i+1, at+stride {
			x := w[i]
			push := float64(rate*x) + float64(kick*normals[at])
			next := float64(beta*move[i]) + push
			w[i], move[i] = x-(push+float64(beta*next)), next
		}
		return
	}
	for i, at := 0, uint(0); at < end; i, at = i+1, at+stride {
		x := w[i]
		next := float64(beta*move[i]) + (float64(rate*x) + float64(kick*normals[at]))
		w[i], move[i] = x-next, next
	}
}
