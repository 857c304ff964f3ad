package runlog

import (
	"math"
	"slices"

	"github.com/gradregime/gradregime/internal/margin"
)

// steadyBatch takes out of a log's batches what belongs to single updates. A row's
// batch holds until the next, so in a sparse log the short one that ends an epoch,
// or a count of tokens that scatters, would pass for a change of batch.
func (h *history) steadyBatch(updates int) {
	s := h.batch
	if s.len() < 3 {
		return
	}
	var turns []int // the values that lie above or below both neighbours, briefly
	for i := 1; i+1 < s.len(); i++ {
		if (s.values[i]-s.values[i-1])*(s.values[i+1]-s.values[i]) < 0 && 20*(s.steps.at(i+1)-s.steps.at(i)) < updates {
			turns = append(turns, i)
		}
	}
	if half := s.len() / 2; 3*len(turns) > s.len() && !endsEpochs(s.values) {
		early, late := margin.Mean(s.values[:half]), margin.Mean(s.values[half:])
		if mean, deviation := margin.MeanSD(s.values); math.Abs(late-early) < 6*deviation/math.Sqrt(float64(s.len())) {
			h.batch = constant(s.name, mean)
			h.note("Its batch scatters from row to row, and is taken as its mean of %.6g.", mean)
			return
		}
	}
	for _, i := range turns {
		if s.values[i-1] == s.values[i+1] && s.values[i] < s.values[i-1] && s.steps.at(i+1) > s.steps.at(i)+1 {
			s.values[i] = s.values[i-1]
			h.note("A brief dip of its batch is taken for the short one that ends an epoch, and is passed over.")
		}
	}
}

// endsEpochs says whether every other value is the largest, as when each epoch ends in a short batch.
func endsEpochs(batches []float64) bool {
	full := slices.Max(batches)
	return 2*len(slices.DeleteFunc(slices.Clone(batches), func(batch float64) bool { return batch == full })) <= len(batches)
}
