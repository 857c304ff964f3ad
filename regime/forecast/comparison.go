package forecast

import (
	"encoding/json"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/encode"
)

// A Comparison sets settings side by side under one budget. It comes from
// [Spectrum.Compare] or [Trial.Compare], and prints as a report.
type Comparison struct {
	Budget  Budget   `json:"budget"`
	Runs    int      `json:"runs,omitzero"`     // of each setting; 0 for a forecast
	StepSum float64  `json:"step_sum,omitzero"` // a forecast's [Options.StepSum]
	SGD     bool     `json:"sgd,omitzero"`      // a forecast that had no [Options.Adam]
	Results []Result `json:"results"`           // in the order of the settings

	// Leader indexes the result of least Change among those with no warning, or
	// among all if there are none such. It is the best only if Verdict says so.
	Leader  int     `json:"leader"`
	Verdict Verdict `json:"verdict"`

	// ByBatch gives the best step for each Setting.Batch that has a setting with no
	// warning, by rising size. It means most when the settings form a grid.
	ByBatch []BestStep `json:"by_batch,omitzero"`

	// CriticalBatch is the batch beyond which more examples stop paying. Of the
	// batches whose best step gains at least 90% of what the leader does, it is
	// the smallest, or under a budget of examples the largest. The bounds are
	// batches that were tried, or 0 and +Inf where those set no limit.
	CriticalBatch estimator.Interval `json:"critical_batch"`
}

// Best returns the leader's result, if the comparison is [Decided].
func (c Comparison) Best() (best Result, decided bool) {
	if c.Verdict != Decided {
		return Result{}, false
	}
	return c.Results[c.Leader], true
}

// A Result is what one setting does with the budget.
type Result struct {
	Setting Setting `json:"setting"`
	Steps   int     `json:"steps"`

	// Change is that of the expected loss. Behind is Change less the leader's,
	// with a paired interval, which is often far narrower than that of either.
	// A forecast's bounds take in the error of the model.
	Change estimator.Interval `json:"change"`
	Behind estimator.Interval `json:"behind"`

	// Sampling and BehindSampling are the parts of their margins that more rows,
	// or more runs of a trial, would shrink.
	Sampling       float64 `json:"sampling,omitzero"`
	BehindSampling float64 `json:"behind_sampling,omitzero"`

	// Drift and Noise are those of an [Outlook]. A trial leaves them out.
	Drift float64 `json:"drift,omitzero"`
	Noise float64 `json:"noise,omitzero"`

	// Losses are those at which a trial's runs ended, in the order of its rounds.
	Losses Losses `json:"losses,omitzero"`

	// RuledOut is true if Behind lies above 0 and no warning touches that, or if
	// every run diverged. The other settings are the ones to take to a [Trial].
	RuledOut bool      `json:"ruled_out"`
	Warnings []Warning `json:"warnings,omitzero"`
}

// Losses has +Inf for a run that diverged, which JSON writes as null.
type Losses []float64

// MarshalJSON writes +Inf as null.
func (l Losses) MarshalJSON() ([]byte, error) { return json.Marshal(encode.Floats(&l)) }

// UnmarshalJSON reads null as +Inf.
func (l *Losses) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, encode.Floats(l)) }

// A Verdict says whether a [Comparison] found the best setting, or why not.
type Verdict int

const (
	// InDoubt means undecided: the leader or a rival has a warning.
	InDoubt Verdict = iota

	// TooClose means undecided: a rival is within the margin of the leader.
	TooClose

	// Decided means that the leader has no warning, and every rival is ruled out.
	Decided
)

var verdictNames = encode.Names[Verdict]{InDoubt: "in_doubt", TooClose: "too_close", Decided: "decided"}

// String returns "in_doubt", "too_close" or "decided".
func (v Verdict) String() string { return verdictNames.String(v) }

// MarshalText writes the same word as String.
func (v Verdict) MarshalText() ([]byte, error) { return verdictNames.Marshal(v) }

// UnmarshalText reverses MarshalText.
func (v *Verdict) UnmarshalText(text []byte) error { return verdictNames.Unmarshal(text, v) }
