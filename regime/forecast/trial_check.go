package forecast

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/momentum"
)

const (
	// maxRestoreError lets a loss in float32 be summed in any order.
	maxRestoreError = 1e-5

	// A Run that obeys shows it within so many updates, with so much of the weights
	// decayed in each, so short a gradient, or so small a share of the step.
	testUpdates = 4
	testDecay   = 0.05
	testClip    = 1e-12
	testStep    = 1e-9
)

func (t Trial) checkpointLoss(ctx context.Context, s Setting) (float64, error) {
	loss, err := t.run(ctx, course{Setting: s}, 0)
	if err != nil {
		return 0, fmt.Errorf("%w, at the checkpoint", err)
	}
	if !check.IsFinite(loss) {
		return 0, check.Errorf(check.ErrNonFinite, "the loss at the checkpoint is %v", loss)
	}
	return loss, nil
}

func (t Trial) checkRestores(ctx context.Context, s Setting, start float64) error {
	again, err := t.run(ctx, course{Setting: s}, 0)
	if err == nil && moved(again, start) {
		return check.Invalidf("Trial.Run gave the checkpoint a loss of %v and then %v, must restore it and measure on fixed examples", start, again)
	}
	return err
}

func moved(loss, start float64) bool {
	return !(math.Abs(loss-start) <= maxRestoreError*math.Abs(start))
}

// checkObeys finds a Run that would pass over a field of the settings in silence.
func (t Trial) checkObeys(ctx context.Context, settings []Setting, start float64) error {
	some := func(has func(Setting) bool) bool { return slices.ContainsFunc(settings, has) }
	first := settings[0].Method
	plain := Setting{Name: settings[0].Name, Method: first, Batch: settings[0].Batch}
	for _, s := range settings {
		plain.Method.Step = max(plain.Method.Step, s.Method.Step)
	}
	with := func(change func(*Setting)) Setting {
		s := plain
		change(&s)
		return s
	}
	underMomentum := func(beta float64, nesterov bool) Setting {
		return with(func(s *Setting) { s.Method = momentum.Method{Step: s.Method.Step, Beta: beta, Nesterov: nesterov} })
	}
	still := with(func(s *Setting) {
		s.Method.Step, s.current = testStep*s.Method.Step, &update{rate: testStep * s.Method.Step}
	})

	for _, c := range []struct {
		field    string
		matters  bool
		one, two Setting
	}{
		{"Method.Step", some(func(s Setting) bool { return s.Method.Step != first.Step }), plain, still},
		{"Method.Beta", some(func(s Setting) bool { return s.Method.Beta != first.Beta }), underMomentum(0.1, false), underMomentum(0.9, false)},
		{"Method.Nesterov", some(func(s Setting) bool { return s.Method.Nesterov != first.Nesterov }), underMomentum(0.5, false), underMomentum(0.5, true)},
		{"WeightDecay", some(func(s Setting) bool { return s.WeightDecay > 0 }), plain, with(func(s *Setting) { s.WeightDecay = testDecay / s.Method.Step })},
		{"Clip", some(func(s Setting) bool { return s.Clip > 0 }), plain, with(func(s *Setting) { s.Clip = testClip })},
	} {
		if !c.matters {
			continue
		}
		ignored, err := t.ignores(ctx, c.one, c.two, start)
		if err != nil {
			return fmt.Errorf("%w, in the check that Trial.Run obeys Setting.%s", err, c.field)
		}
		if ignored {
			return check.Invalidf("Trial.Run ignores Setting.%s: %d updates go the same way at far different values of it", c.field, testUpdates)
		}
	}
	return nil
}

// ignores reports whether two settings move the loss to the very same value. No two runs
// agree under randomness of their own. But one whose step vanishes, and whose reading
// of Setting.Rate is counted, must then ask for its rate or stay where it started.
func (t Trial) ignores(ctx context.Context, one, two Setting, start float64) (bool, error) {
	var err error
	loss := func(s Setting) (loss float64) {
		if err == nil {
			loss, err = t.run(ctx, course{Setting: s, steps: testUpdates}, 0)
		}
		return loss
	}
	a, b := loss(one), loss(two)
	identical := a == b && a != start
	heedless := two.current != nil && two.current.read == 0 && moved(b, start) && loss(one) != a
	return check.IsFinite(a) && (identical || heedless), err
}
