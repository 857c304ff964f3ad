package momentum_test

import (
	"context"
	"fmt"
	"math"
	"sync"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/seeds"
)

var (
	plain = momentum.Method{Step: 0.5}
	heavy = momentum.Method{Step: 0.5, Beta: 0.9}

	quietModes = []momentum.Mode{{Curvature: 0.01, Start: 1}, {Curvature: 1, Start: 1}}
	noisyModes = []momentum.Mode{
		{Curvature: 0.01, Start: 1, EstimatorVariance: 0.04},
		{Curvature: 1, Start: 1, EstimatorVariance: 0.04},
	}

	chapterOutcomes = sync.OnceValue(runChapterEnsemble)
)

func runChapterEnsemble() []momentum.Outcome {
	e := momentum.Ensemble{Methods: []momentum.Method{plain, heavy}, Modes: noisyModes, Replicates: 20_000, Steps: 500}
	return testkit.Must(e.Simulate(context.Background(), seeds.New(seeds.Derive("c13-momentum-noise"))))
}

// Claim: the digits that the chapter prints, and NumPy's values to 1e-12.
func TestChapterNumbers(t *testing.T) {
	traced := func(m momentum.Method, updates int) float64 {
		return testkit.Must(momentum.Trace(quietModes, []momentum.Stage{{Method: m, Steps: 80}}))[updates].Loss
	}
	for _, c := range []struct {
		name            string
		got             float64
		format, printed string
		full            float64
	}{
		{"80 noiseless updates, plain", testkit.Must(plain.ExpectedLoss(quietModes, 80)), "%.2e", "2.24e-03", 0.0022421410173048876},
		{"80 noiseless updates, heavy", testkit.Must(heavy.ExpectedLoss(quietModes, 80)), "%.2e", "1.20e-04", 0.00012047158115303945},
		{"trace at 80, plain", traced(plain, 80), "%.2e", "2.24e-03", 0.0022421410173048876},
		{"trace at 80, heavy", traced(heavy, 80), "%.2e", "1.20e-04", 0.00012047158115303945},
		{"end of the plotted trace, plain", traced(plain, 79), "", "", 0.0022647317161737205},
		{"end of the plotted trace, heavy", traced(heavy, 79), "", "", 5.9560551156704246e-05},
		{"radius, plain, flat mode", testkit.Must(plain.Radius(0.01)), "", "", 0.995},
		{"radius, plain, steep mode", testkit.Must(plain.Radius(1)), "", "", 0.5},
		{"radius, heavy, flat mode", testkit.Must(heavy.Radius(0.01)), "", "", math.Sqrt(0.9)},
		{"radius, heavy, steep mode", testkit.Must(heavy.Radius(1)), "", "", math.Sqrt(0.9)},
		{"αλ at the edge, heavy", heavy.Step * testkit.Must(heavy.MaxCurvature()), "", "", 3.8},
		{"500 noisy updates, plain", chapterOutcomes()[0].Loss, "%.4f", "0.0117", 0.011734341774209093},
		{"500 noisy updates, heavy", chapterOutcomes()[1].Loss, "%.4f", "0.1077", 0.10771676368479793},
		{"500 noisy updates, heavy, in short", chapterOutcomes()[1].Loss, "%.3f", "0.108", 0.10771676368479793},
		{"their expectation, plain", testkit.Must(plain.ExpectedLoss(noisyModes, 500)), "", "", 0.01167911461192257},
		{"their expectation, heavy", testkit.Must(heavy.ExpectedLoss(noisyModes, 500)), "", "", 0.10764163372859027},
	} {
		testkit.Close(t, c.name, c.got, c.full, 1e-12)
		if c.format != "" && fmt.Sprintf(c.format, c.got) != c.printed {
			t.Errorf("%s = %v, which does not print as %s", c.name, c.got, c.printed)
		}
	}
}

// Claim: statistical. The chapter's ensemble is within one standard error of the exact loss.
func TestChapterEnsembleAgreesWithExpectedLoss(t *testing.T) {
	for i, m := range []momentum.Method{plain, heavy} {
		got, want := chapterOutcomes()[i], testkit.Must(m.ExpectedLoss(noisyModes, 500))
		if math.Abs(got.Loss-want) > got.StandardError {
			t.Errorf("%+v: ensemble gives %+v, exact loss is %v", m, got, want)
		}
	}
}

func BenchmarkEnsemble(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		runChapterEnsemble()
	}
}

func BenchmarkExpectedLoss(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		testkit.Must(plain.ExpectedLoss(noisyModes, 500))
		testkit.Must(heavy.ExpectedLoss(noisyModes, 500))
	}
}

func BenchmarkTrace(b *testing.B) {
	for b.Loop() {
		testkit.Must(momentum.Trace(noisyModes, []momentum.Stage{{Method: heavy, Steps: 500}}))
	}
}
