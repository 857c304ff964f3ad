package forecast

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/regime/schedule"
)

const (
	// maxRestoreError lets a loss in float32 be summed in any order.
	maxRestoreError = 1e-5

	// A Run that obeys shows it within so many updates, with so much of the weights
	// decayed in each, or so short a gradient.
	testUpdates = 4
	testDecay   = 0.05
	testClip    = 1e-12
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
	if err == nil && !(math.Abs(again-start) <= maxRestoreError*math.Abs(start)) {
		return check.Invalidf("Trial.Run gave the checkpoint a loss of %v and then %v, must restore it and measure on fixed examples", start, again)
	}
	return err
}

// checkObeys finds a Run that would pass over a weight decay or a clip in silence.
func (t Trial) checkObeys(ctx context.Context, settings []Setting) error {
	plain := settings[0]
	plain.WeightDecay, plain.Clip, plain.StepBy, plain.BatchBy = 0, 0, schedule.Shape{}, schedule.Shape{}
	decayed, clipped := plain, plain
	decayed.WeightDecay, clipped.Clip = testDecay/plain.Method.Step, testClip
	if slices.ContainsFunc(settings, func(s Setting) bool { return s.WeightDecay > 0 }) {
		if err := t.checkDiffer(ctx, plain, decayed, "WeightDecay"); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(settings, func(s Setting) bool { return s.Clip > 0 }) {
		return t.checkDiffer(ctx, plain, clipped, "Clip")
	}
	return nil
}

func (t Trial) checkDiffer(ctx context.Context, plain, changed Setting, field string) error {
	var losses [2]float64
	for i, s := range []Setting{plain, changed} {
		var err error
		if losses[i], err = t.run(ctx, course{Setting: s, steps: testUpdates}, 0); err != nil {
			return fmt.Errorf("%w, in the check that Trial.Run obeys Setting.%s", err, field)
		}
	}
	if losses[0] == losses[1] && check.IsFinite(losses[0]) {
		return check.Invalidf("Trial.Run ignores Setting.%s: with and without it, %d updates end at the loss %v", field, testUpdates, losses[0])
	}
	return nil
}
