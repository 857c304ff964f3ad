package schedule

import (
	"cmp"
	"fmt"
	"math"

	"github.com/gradregime/gradregime/internal/check"
)

// A Shape is a multiplier over the share of a run that has passed. It rises from
// 0 to 1 during the warm-up, holds, and moves to Final over the last Share of the
// run. A move that would overlap the warm-up begins where the warm-up ends.
//
// The zero value is 1 throughout. [Cooldown], [SqrtCooldown], [Cosine] and [Ramp]
// make the others; set Final on a cooldown to stop it short of 0. A cosine, or a Final
// other than 0 or 1, needs a Share.
type Shape struct {
	Form   Form    `json:"form,omitempty"`
	Share  float64 `json:"share,omitempty"`  // of the whole run, from 0 to 1
	Final  float64 `json:"final,omitempty"`  // the multiplier at the end; it may exceed 1
	Warmup float64 `json:"warmup,omitempty"` // a share of the whole run, from 0 to 1
}

// A Form is the path that a [Shape] takes to its final value: "linear", "sqrt"
// or "cosine".
type Form string

const (
	linear Form = "linear"
	sqrt   Form = "sqrt"
	cosine Form = "cosine"
)

// Cooldown is 1, then a straight line to 0 over the last share of the run. In
// PyTorch it is a constant rate followed by LinearLR.
func Cooldown(share float64) Shape { return Shape{Form: linear, Share: share} }

// SqrtCooldown is 1, then 1 − √x as x goes from 0 to 1 over the last share of the run.
func SqrtCooldown(share float64) Shape { return Shape{Form: sqrt, Share: share} }

// Cosine is half a cosine wave from 1 down to floor. In PyTorch it is
// CosineAnnealingLR, with eta_min at floor times the peak.
func Cosine(floor float64) Shape { return Shape{Form: cosine, Share: 1, Final: floor} }

// Ramp is a straight line from 1 to final over the whole run. Ramp(4) serves to
// quadruple a batch. In PyTorch it is LinearLR, which only goes down.
func Ramp(final float64) Shape { return Shape{Form: linear, Share: 1, Final: final} }

// WithWarmup returns s with a straight rise from 0 over the first share of the
// run. The first update then has a rate of 0.
func (s Shape) WithWarmup(share float64) Shape {
	s.Warmup = share
	return s
}

// At returns the multiplier once that share of the run has passed. Outside 0 to 1
// it keeps the value at the nearer end. It is NaN for a Shape that [Shape.Rates] refuses.
func (s Shape) At(share float64) float64 {
	if s.validate() != nil {
		return math.NaN()
	}
	return s.at(min(max(share, 0), 1))
}

func (s Shape) at(share float64) float64 {
	start := max(1-s.Share, s.Warmup)
	if share < s.Warmup {
		return share / s.Warmup
	}
	if share <= start {
		return 1
	}
	x := (share - start) / (1 - start)
	left := 1 - x
	switch s.Form {
	case sqrt:
		left = 1 - math.Sqrt(x)
	case cosine:
		left = (1 + math.Cos(math.Pi*x)) / 2
	}
	return s.Final + (1-s.Final)*left
}

// Rates returns the learning rate of every update of a run. Update k, counting
// from 0, gets peak·At(k/updates), as it does from PyTorch's schedulers; so the
// last update comes one short of Final.
func (s Shape) Rates(peak float64, updates int) ([]float64, error) {
	err := cmp.Or(s.validate(), check.Positive("peak", peak), check.Length("updates", updates, 1),
		check.Finite("the final rate", peak*s.Final))
	if err != nil {
		return nil, err
	}
	rates := make([]float64, updates)
	for k := range rates {
		rates[k] = peak * s.at(float64(k)/float64(updates))
	}
	return rates, nil
}

func (s Shape) validate() error {
	known := s.Form == linear || s.Form == sqrt || s.Form == cosine
	constant := s.Form == "" && s.Share == 0
	switch {
	case !known && !constant:
		return check.Invalidf("the shape's Form is %q, must be %q, %q or %q", s.Form, linear, sqrt, cosine)
	case !(0 <= s.Share && s.Share <= 1):
		return check.Invalidf("the shape's Share is %v, must be from 0 to 1", s.Share)
	case !(0 <= s.Warmup && s.Warmup <= 1):
		return check.Invalidf("the shape's Warmup is %v, must be from 0 to 1", s.Warmup)
	case s.Share == 0 && (s.Form == cosine || s.Final != 0 && s.Final != 1):
		return check.Invalidf("the shape's Share is 0, so it would never move to its Final of %v; a Share of 1 takes the whole run", s.Final)
	}
	return check.NonNegative("the shape's Final", s.Final)
}

// String describes the shape, as in "2% warm-up, linear to 0 over the last 20%".
func (s Shape) String() string {
	if err := s.validate(); err != nil {
		return err.Error()
	}
	text := fmt.Sprintf("%s to %.3g", s.Form, s.Final)
	switch {
	case s.Share == 0:
		text = "constant"
	case s.Share < 1:
		text += fmt.Sprintf(" over the last %.3g%%", 100*s.Share)
	}
	if s.Warmup > 0 {
		return fmt.Sprintf("%.3g%% warm-up, %s", 100*s.Warmup, text)
	}
	return text
}
