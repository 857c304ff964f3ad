package regime_test

import (
	"strings"
	"testing"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime"
)

func bracket(noise estimator.Noise, c regime.Choice) (regime.Bracket, error) {
	return testkit.Must(regime.Diagnose(noise, regime.Run{Batch: 4, Step: 0.25, Smoothness: 2})).Compare(c)
}

// Claim: rounding tolerance, by hand. With V = 8, b = 4, L = 2 and α = 1/4, keeping
// the settings gains G/(4·max P) − (G + 2)/16.
func TestReportCompare(t *testing.T) {
	preconditioned, negative := measured(2, 4, 8), measured(2, 4, inf)
	preconditioned.Moments.MaxPrecondition, negative.Moments.Signal = 2, -0.5
	for _, c := range []struct {
		name              string
		noise             estimator.Noise
		calmest, noisiest float64
		says              string
	}{
		{"narrow", measured(1, 1.5, 2), 1.375, 0.625, "grow per step, keep per example."},
		{"wide", measured(2, 4, 8), 0.625, 0.0625, "grow per step, undecided per example."},
		{"a negative signal", negative, 0.625, -0.125, "undecided per step, undecided per example."},
		{"a heavy tail", heavy(measured(2, 4, 8)), 0.625, -0.125, "undecided per step"},
		{"preconditioned", preconditioned, 0.125, -0.0625, "undecided per step, decay per example."},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := testkit.Must(bracket(c.noise, regime.Choice{Ratio: 2}))
			testkit.Close(t, "calmest", b.Calmest.Outcomes[regime.Keep].PerStep, c.calmest, 2e-15)
			testkit.Close(t, "noisiest", b.Noisiest.Outcomes[regime.Keep].PerStep, c.noisiest, 2e-15)
			if text := b.String(); !strings.Contains(text, c.says) || strings.Contains(text, "time") || strings.Contains(text, "%!") || b.BestPerTime != regime.NoLever {
				t.Errorf("want %q and no timings in\n%s", c.says, text)
			}
		})
	}
	timed := testkit.Must(bracket(measured(1, 1.5, 2), regime.Choice{Ratio: 2, TimePerStep: 1}))
	if !strings.Contains(timed.String(), "grow per unit time.") {
		t.Errorf("with timings:\n%v", timed)
	}
}

func TestReportCompareRefuses(t *testing.T) {
	c := regime.Choice{Ratio: 2}
	testkit.Fails(t, testkit.Err(bracket(measured(0, 4, inf), c)), estimator.ErrTooFewRows, "no limit")
	testkit.Fails(t, testkit.Err(bracket(measured(2, 4, 8, estimator.WarnCorrelatedRows), c)), estimator.ErrInvalidArgument, "not independent")
	testkit.Fails(t, testkit.Err(bracket(measured(2, 4, 8, estimator.WarnFewStepsDominate), c)), estimator.ErrInvalidArgument, "a few large values")
	testkit.Fails(t, testkit.Err(bracket(measured(2, 4, 8), regime.Choice{})), estimator.ErrInvalidArgument, "Ratio is 0")
	testkit.Fails(t, testkit.Err(regime.Report{}.Compare(c)), estimator.ErrInvalidArgument, "Smoothness is 0")
}
