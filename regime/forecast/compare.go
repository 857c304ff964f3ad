package forecast

import (
	"cmp"
	"runtime"
	"slices"
	"sync"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/encode"
	"github.com/gradregime/gradregime/momentum"
)

// A Comparison sets settings side by side under one budget. It comes from
// [Spectrum.Compare] or [Trial.Compare], and prints as a report. For the bound on
// a single step, see regime.Comparison.
type Comparison struct {
	Budget  Budget   `json:"budget"`
	Runs    int      `json:"runs,omitzero"` // of each setting; 0 for a forecast
	Results []Result `json:"results"`       // in the order of the settings

	// Leader indexes the result of least Change among those with no warning, or
	// among all if there are none such. It is the best only if Verdict says so.
	Leader  int     `json:"leader"`
	Verdict Verdict `json:"verdict"`

	// ByBatch gives the best step for each batch size that has a setting with no
	// warning, by rising size. It means most when the settings form a grid.
	ByBatch []BestStep `json:"by_batch,omitzero"`

	// CriticalBatch is the batch beyond which more examples stop paying. Of the
	// batches whose best step gains at least 90% of what the leader does, it is
	// the smallest, or under a budget of examples the largest. The bounds are
	// batches that were tried, or 0 and +Inf where those set no limit.
	CriticalBatch estimator.Interval `json:"critical_batch"`
}

// A Result is what one setting does with the budget. JSON writes +Inf as null.
type Result struct {
	Setting Setting `json:"setting"`
	Steps   int     `json:"steps"`

	// Change is that of the expected loss. Behind is Change less the leader's,
	// with a paired interval, which is often far narrower than that of either.
	Change estimator.Interval `json:"change"`
	Behind estimator.Interval `json:"behind"`

	// Drift and Noise are those of an [Outlook]. A trial leaves them out.
	Drift float64 `json:"drift,omitzero"`
	Noise float64 `json:"noise,omitzero"`

	// RuledOut is true if Behind lies above 0 and no warning touches that, or if
	// every run diverged. The other settings are the ones to take to a [Trial].
	RuledOut bool      `json:"ruled_out"`
	Warnings []Warning `json:"warnings,omitzero"`
}

// A Verdict says whether a [Comparison] found the best setting, or why not.
type Verdict int

const (
	// InDoubt means undecided: the leader or a rival has a warning.
	InDoubt Verdict = iota

	// TooClose means undecided: a rival is within sampling error of the leader.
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

// Best returns the leader's result, if the comparison is [Decided].
func (c Comparison) Best() (best Result, decided bool) {
	if c.Verdict != Decided {
		return Result{}, false
	}
	return c.Results[c.Leader], true
}

// Compare forecasts each of one or more settings over a budget, on up to
// GOMAXPROCS workers.
//
// It names a best only if the paired 95% interval of every difference from it
// excludes 0, and no forecast has a warning: a setting that is forecast to
// diverge may in truth be the best. A wide grid therefore stays undecided, and
// its answers are [Comparison.ByBatch] and [Comparison.CriticalBatch].
func (s Spectrum) Compare(b Budget, settings []Setting) (Comparison, error) {
	c, err := plan(b, settings)
	if err := cmp.Or(s.check(), err); err != nil {
		return Comparison{}, err
	}
	changes := make([]sampled, len(settings))
	var running sync.WaitGroup
	workers := min(len(settings), runtime.GOMAXPROCS(0))
	for first := range workers {
		running.Go(func() {
			for i := first; i < len(settings); i += workers {
				r := &c.Results[i]
				var o Outlook
				o, changes[i] = s.follow(momentum.Stage{Method: r.Setting.Method, Batch: r.Setting.Batch, Steps: r.Steps})
				r.Change, r.Drift, r.Noise, r.Warnings = o.Change, o.Drift, o.Noise, o.Warnings
			}
		})
	}
	running.Wait()
	c.judge(changes, s.sample.Loss)
	return c, nil
}

func (r Result) trusted() bool { return len(r.Warnings) == 0 }

// leaderAmong returns the index of the leader among the given results.
func (c *Comparison) leaderAmong(indices []int) int {
	return slices.MinFunc(indices, func(i, j int) int {
		a, b := &c.Results[i], &c.Results[j]
		return cmp.Or(cmp.Compare(min(len(a.Warnings), 1), min(len(b.Warnings), 1)), cmp.Compare(a.Change.Estimate, b.Change.Estimate))
	})
}

// judge fills in all that follows from the changes and their warnings. The
// loss is that of a forecast, and 0 for a trial.
func (c *Comparison) judge(changes []sampled, loss float64) {
	all := make([]int, len(c.Results))
	for i := range all {
		all[i] = i
	}
	c.Leader = c.leaderAmong(all)
	var doubt, tie bool
	for i := range c.Results {
		r := &c.Results[i]
		if i == c.Leader {
			r.RuledOut = false
		} else {
			r.Behind = changes[i].minus(1, changes[c.Leader])
			r.RuledOut = r.RuledOut || r.trusted() && r.Behind.Low > 0
			tie = tie || !r.RuledOut
		}
		doubt = doubt || !r.RuledOut && !r.trusted()
	}
	switch {
	case doubt:
		c.Verdict = InDoubt
	case tie:
		c.Verdict = TooClose
	default:
		c.Verdict = Decided
	}
	c.judgeGrid(changes, loss)
}
