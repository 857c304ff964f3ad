package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/regime/schedule"
)

// fit fits the law and back-tests it. Unless the user asked to see the test, a law
// that fails it badly gives no forecast.
func (p *plan) fit(check bool) (err error) {
	var runs []schedule.Run
	for _, log := range p.Logs {
		runs = append(runs, log.run)
	}
	if p.Law, err = schedule.Fit(runs...); err != nil {
		return err
	}
	tests, err := p.Law.Backtest(runs...)
	if err != nil {
		return err
	}
	for i, test := range tests {
		p.Logs[i].Test = test
	}
	return p.judge(check)
}

func (p *plan) judge(check bool) error {
	// Of intervals that should hold 95%, a miss in more than one of four is no accident.
	made, misses := p.backtest()
	if p.Sound = 4*len(misses) <= made; p.Sound || check {
		return nil
	}
	worst := slices.MaxFunc(misses, func(a, b miss) int { return cmp.Compare(a.size(), b.size()) })
	if worst.size() <= badMiss {
		return nil
	}
	return fmt.Errorf("%w: the law fails its back-test in %d of %d forecasts. %s reached %.4g, and a fit without %s said %s. "+
		"Add a longer run, or see the forecast all the same with -check",
		schedule.ErrUndetermined, len(misses), made, worst.log.File, worst.log.Test.Reached, worst.without, spell(worst.forecast, worst.log.Test.Reached))
}

// A miss is a forecast of a log's end that did not hold it.
type miss struct {
	log      source
	without  string
	forecast estimator.Interval
}

// badMiss is the size past which no forecast is given.
const badMiss = 1.5

// size is in half-widths.
func (m miss) size() float64 {
	return math.Abs(math.Log(m.log.Test.Reached/m.forecast.Estimate)) / math.Log(m.forecast.High/m.forecast.Estimate)
}

// backtest counts the forecasts that could be made, and returns those that missed.
func (p *plan) backtest() (made int, misses []miss) {
	for _, log := range p.Logs {
		for _, m := range []miss{{log, "its end", log.Test.WithoutEnd}, {log, "that log", log.Test.WithoutLog}} {
			if bounded(m.forecast) {
				made++
			}
			if !holds(m.forecast, log.Test.Reached) {
				misses = append(misses, m)
			}
		}
	}
	return made, misses
}

func bounded(i estimator.Interval) bool          { return !math.IsInf(i.High, 1) }
func holds(i estimator.Interval, x float64) bool { return i.Low <= x && x <= i.High }
