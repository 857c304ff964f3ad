package main

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// A probe is a short run past an edge of the logs.
type probe struct {
	Edge  string  `json:"edge"` // such as "highest peak"
	Peak  float64 `json:"peak"`
	Batch float64 `json:"batch,omitzero"`
	Steps int     `json:"steps"`

	hope float64 // the most that the best plan could gain that way, as far as the law can tell
}

// probe returns the run that would settle most, if the best plan lies at an edge of the
// logs that the flags leave open. It is no longer than the shortest log, or than a quarter
// of the plan, unless it needs more steps to get past its start.
func (p *plan) probe(o options) *probe {
	var peaks, lengths []float64
	for _, log := range p.Logs {
		peaks, lengths = append(peaks, log.Peak), append(lengths, log.length())
	}
	batches := p.Law.Reach[1:3] // the least and the largest, which one log with a ramp may hold
	const near = 1.1
	freeBatch := p.batched() && o.batch == 0 && o.steps == 0
	var probes []probe
	for _, e := range []struct {
		name        string
		logged      []float64
		reached     bool
		peak, batch float64 // factors
	}{
		{"highest peak", peaks, o.peak == 0 && near*p.Peak >= slices.Max(peaks), 2, 1},
		{"lowest peak", peaks, o.peak == 0 && p.Peak <= near*slices.Min(peaks), 0.5, 1},
		{"largest batch", batches, freeBatch && near*p.Batch >= slices.Max(batches), 1, 2},
		{"least batch", batches, freeBatch && p.Batch <= near*slices.Min(batches) && p.whole(p.Batch/2) < p.Batch && o.maxSteps == 0, 1, 0.5},
	} {
		if !e.reached {
			continue
		}
		next := probe{Edge: e.name, Peak: e.peak * p.Peak, Batch: p.whole(e.batch * p.Batch)}
		if slices.Max(e.logged) <= near*slices.Min(e.logged) {
			_, kind, _ := strings.Cut(e.name, " ")
			next.Edge = "only " + kind
		}
		next.Steps = max(int(min(slices.Min(lengths), p.length()/4)/cmp.Or(next.Batch, 1)), 5*p.Warmup, min(p.Steps, 1000))
		halfway := p.best
		halfway.Peak, halfway.Batch = halfway.Peak*math.Sqrt(e.peak), halfway.Batch*math.Sqrt(e.batch)
		halfway.Steps = int(float64(halfway.Steps) / math.Sqrt(e.batch))
		if outcomes, err := p.Law.ComparePlans(p.then(p.best), p.then(halfway)); err == nil {
			next.hope = outcomes[0].Behind.High - outcomes[1].Behind.Low
		}
		probes = append(probes, next)
	}
	if len(probes) == 0 {
		return nil
	}
	next := slices.MaxFunc(probes, func(a, b probe) int { return cmp.Compare(a.hope, b.hope) })
	return &next
}
