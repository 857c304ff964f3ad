package estimator

import (
	"cmp"
	"math"
	"slices"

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

func (g Goal) metBy(n Noise) StopReason {
	b, batch := n.NoiseScale, float64(g.Batch)
	decided := g.Batch > 0 && (batch < b.Low || b.High < batch)
	narrow := g.Ratio > 0 && !math.IsInf(b.High, 1) && b.High <= g.Ratio*b.Low
	switch {
	case !decided && !narrow:
		return StopNotYet
	case slices.Contains(n.Warnings, WarnCorrelatedRows):
		return StopCorrelated
	case decided:
		return StopBatch
	}
	return StopRatio
}

// A StopReason says why a [Probe] is done.
type StopReason int

const (
	StopNotYet     StopReason = iota // it wants more rows
	StopRatio                        // the interval is as narrow as Goal.Ratio asks
	StopBatch                        // the interval excludes Goal.Batch
	StopData                         // the whole Population has been drawn
	StopBudget                       // another round would exceed Goal.Budget
	StopCorrelated                   // the goal seems met, but the rows are not independent
	StopOutOfRange                   // the result is out of float64's range; Probe.Noise has the error
)

var stopGlossary = encode.Glossary[StopReason]{
	StopNotYet:     {Key: "not_yet", Text: "more rows are wanted"},
	StopRatio:      {Key: "ratio", Text: "the interval is as narrow as asked"},
	StopBatch:      {Key: "batch", Text: "the batch size is decided"},
	StopData:       {Key: "data", Text: "the data have ended"},
	StopBudget:     {Key: "budget", Text: "the budget has ended"},
	StopCorrelated: {Key: "correlated", Text: "the rows are correlated, so their interval decides nothing"},
	StopOutOfRange: {Key: "out_of_range", Text: "the result is out of range"},
}

// String explains the stop.
func (s StopReason) String() string { return stopGlossary.String(s) }

// MarshalText writes a stable key, such as "budget".
func (s StopReason) MarshalText() ([]byte, error) { return stopGlossary.Keys().Marshal(s) }

// UnmarshalText reverses MarshalText.
func (s *StopReason) UnmarshalText(text []byte) error { return stopGlossary.Keys().Unmarshal(text, s) }
