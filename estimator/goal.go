package estimator

import (
	"cmp"
	"math"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/encode"
)

// A Goal says when a [Probe] has seen enough. The first part to be met ends it.
type Goal struct {
	Ratio  float64 // stop once High ≤ Ratio·Low; above 1, or 0 for never
	Batch  int     // or once the interval excludes this batch size; 0 means never
	Budget int     // or after the last round of 16 rows within this many examples; 0 means never
}

func (g Goal) check() error {
	if g.Ratio != 0 && !(g.Ratio > 1 && check.IsFinite(g.Ratio)) {
		return check.Invalidf("Goal.Ratio is %v, must be finite and above 1, or 0", g.Ratio)
	}
	return cmp.Or(check.AtLeast("Goal.Batch", g.Batch, 0), check.AtLeast("Goal.Budget", g.Budget, 0))
}

func (g Goal) metBy(b Interval) Stop {
	switch batch := float64(g.Batch); {
	case g.Batch > 0 && (batch < b.Low || b.High < batch):
		return StopBatch
	case g.Ratio > 0 && !math.IsInf(b.High, 1) && b.High <= g.Ratio*b.Low:
		return StopRatio
	}
	return StopNotYet
}

// A Stop says why a [Probe] is done.
type Stop int

const (
	StopNotYet Stop = iota // it wants more rows
	StopRatio              // the interval is as narrow as Goal.Ratio asks
	StopBatch              // the interval excludes Goal.Batch
	StopData               // the whole Population has been drawn
	StopBudget             // another round would exceed Goal.Budget
	StopFailed             // the result is out of float64's range; Probe.Noise has the error
)

var stopNames = encode.Names[Stop]{
	StopNotYet: "not_yet",
	StopRatio:  "ratio",
	StopBatch:  "batch",
	StopData:   "data",
	StopBudget: "budget",
	StopFailed: "failed",
}

var stopExplanations = encode.Names[Stop]{
	StopNotYet: "more rows are wanted",
	StopRatio:  "the interval is as narrow as asked",
	StopBatch:  "the batch size is decided",
	StopData:   "the data have ended",
	StopBudget: "the budget has ended",
	StopFailed: "the result is out of range",
}

// String explains the stop.
func (s Stop) String() string { return stopExplanations.String(s) }

// MarshalText writes a stable key, such as "budget".
func (s Stop) MarshalText() ([]byte, error) { return stopNames.Marshal(s) }

// UnmarshalText reverses MarshalText.
func (s *Stop) UnmarshalText(text []byte) error { return stopNames.Unmarshal(text, s) }
