package schedule_test

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/gradregime/gradregime/examples/curves"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime/schedule"
	"github.com/gradregime/gradregime/seeds"
)

var printedInterval = regexp.MustCompile(`\((\S+) to (\S+)\)`)

// A coverage counts how often the intervals that a fit prints hold another law's parameters.
type coverage struct {
	fits int
	held [3]int // the floor, power and noise
}

func (c *coverage) fit(want schedule.Law, runs ...schedule.Run) {
	law, err := schedule.Fit(runs...)
	if errors.Is(err, schedule.ErrUndetermined) {
		return
	}
	c.fits++
	intervals := printedInterval.FindAllStringSubmatch(testkit.Must(law, err).String(), -1)
	for i, x := range []float64{want.Floor, want.Power, want.Noise} {
		bound := func(end int) float64 { return testkit.Must(strconv.ParseFloat(intervals[i][end], 64)) }
		if bound(1) <= x && x <= bound(2) {
			c.held[i]++
		}
	}
}

// require is statistical, to three standard errors of a coverage of 95%.
func (c coverage) require(t *testing.T) {
	t.Logf("%v of %d intervals held", c.held, c.fits)
	for i, held := range c.held {
		if n := float64(c.fits); c.fits < 15 || float64(held) < 0.95*n-3*math.Sqrt(0.95*0.05*n) {
			t.Errorf("interval %d held too seldom", i)
		}
	}
}

// Short logs leave the parameters far from the truth, and the law must print how far.
func TestPrintedParametersHoldTheTruth(t *testing.T) {
	g, rates := seeds.New(seeds.Derive(t.Name())), ratesOf(schedule.Cooldown(0.2), 300)
	between := func(low, high float64) float64 { return low * math.Pow(high/low, g.Float64()) }
	var c coverage
	for range 100 {
		l, run := truth, logOf(rates, 50)
		l.Gain, l.Power, l.Noise, l.Lag, l.Tail = between(0.2, 1), between(0.25, 0.8), between(0.05, 0.5), between(2, 200), between(0.2, 1.5)
		g.FillNormal(run.Losses, 1, 0.003)
		for i, step := range run.Steps {
			run.Losses[i] *= finalLoss(l, rates[:step])
		}
		c.fit(l, run)
	}
	c.require(t)
}

// Real runs have no true law, so the fit to all of a model's runs stands for it.
func TestPrintedParametersHoldThoseOfMoreLogs(t *testing.T) {
	var single, triple coverage
	for _, model := range []string{"luo_25m", "luo_100m", "luo_400m", "schaipp_124m_0.001"} {
		runs := testkit.Must(curves.Load(model, testkit.Must(curves.Names(model))...))
		all, n := testkit.Must(schedule.Fit(runs...)), len(runs)
		for i, run := range runs {
			single.fit(all, run)
			triple.fit(all, run, runs[(i+2)%n], runs[(i+5)%n])
		}
		if strings.HasPrefix(model, "luo") {
			triple.fit(all, threeRuns(model)...)
		}
	}
	single.require(t)
	triple.require(t)
}
