package momentum

import (
	"math"
	"slices"
)

// A swarm is every replicate of one mode under one method.
type swarm struct {
	rate, kick, beta float64 // αλ, ασ and β
	nesterov         bool
	states           []state
}

// A state holds αv in place of v, which saves a product at each update.
type state struct{ w, move float64 }

func newSwarm(m Method, mode Mode, replicates int) swarm {
	s := swarm{
		beta:     m.Beta,
		nesterov: m.Nesterov,
		states:   slices.Repeat([]state{{w: mode.Start}}, replicates),
	}
	if mode.Start != 0 || mode.EstimatorVariance != 0 { // else it stays at 0, even if αλ overflows
		s.rate, s.kick = m.Step*mode.Curvature, m.Step*math.Sqrt(mode.EstimatorVariance)
	}
	return s
}

// advance updates the replicates from first on, one for each stride-th standard
// normal. The conversions forbid fusing, so every processor gives the same bits.
func (s *swarm) advance(first int, normals []float64, stride int) {
	rate, kick, beta := s.rate, s.kick, s.beta
	states := s.states[first:][:(len(normals)+stride-1)/stride]
	at := 0
	switch {
	case beta == 0:
		for i := range states {
			x := &states[i]
			x.w -= float64(rate*x.w) + float64(kick*normals[at])
			at += stride
		}
	case s.nesterov:
		for i := range states {
			x := &states[i]
			push := float64(rate*x.w) + float64(kick*normals[at])
			x.move = float64(beta*x.move) + push
			x.w -= push + float64(beta*x.move)
			at += stride
		}
	default:
		for i := range states {
			x := &states[i]
			x.move = float64(beta*x.move) + (float64(rate*x.w) + float64(kick*normals[at]))
			x.w -= x.move
			at += stride
		}
	}
}
