package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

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
	if p.Law, err = schedule.Fit(runs...); err != nil { // the cause may lie in how a log was read
		return fmt.Errorf("%w. %s", err, strings.Join(remarks(p.Logs), " "))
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

// judge fails the law if half of its forecasts missed. Those of one kind share their
// errors, so fewer misses may be one accident, unless they are bad ones.
func (p *plan) judge(check bool) error {
	made, misses := p.backtest(kinds...)
	p.Sound = misses == nil || 2*len(misses) < made
	for _, without := range kinds {
		made, misses := p.backtest(without)
		slices.SortFunc(misses, func(a, b miss) int { return cmp.Compare(b.size(), a.size()) })
		if 2*len(misses) <= made || misses[made/2].size() <= badMiss {
			continue
		}
		accident := p.Sound && made == 1 // the only forecast of its kind, among others that held
		if p.Sound = false; !check && !accident {
			worst := misses[0]
			return fmt.Errorf("%w: the law fails its back-test in %d of %d forecasts. %s reached %.4g, and a fit without %s said %s. "+
				"Leave out a run that is unlike the others, add a longer one, or see the forecast all the same with -check",
				schedule.ErrUndetermined, len(misses), made, worst.log.File, worst.log.Test.Reached, without.what, spell(worst.forecast, worst.log.Test.Reached))
		}
	}
	return nil
}

// A kind of back-test is what its fits leave out.
type kind struct {
	what     string
	forecast func(schedule.Test) estimator.Interval
}

var kinds = []kind{
	{"its end", func(t schedule.Test) estimator.Interval { return t.WithoutEnd }},
	{"that log", func(t schedule.Test) estimator.Interval { return t.WithoutLog }},
}

// A miss is a forecast of a log's end that did not hold it.
type miss struct {
	log      source
	forecast estimator.Interval
}

// badMiss is the size past which, in most forecasts of a kind, no plan is given.
const badMiss = 1.5

// size is in half-widths.
func (m miss) size() float64 {
	return math.Abs(math.Log(m.log.Test.Reached/m.forecast.Estimate)) / math.Log(m.forecast.High/m.forecast.Estimate)
}

// backtest counts the forecasts that could be made, and returns those that missed.
func (p *plan) backtest(kinds ...kind) (made int, misses []miss) {
	for _, log := range p.Logs {
		for _, kind := range kinds {
			forecast := kind.forecast(log.Test)
			if bounded(forecast) {
				made++
			}
			if !holds(forecast, log.Test.Reached) {
				misses = append(misses, miss{log, forecast})
			}
		}
	}
	return made, misses
}

func bounded(i estimator.Interval) bool          { return !math.IsInf(i.High, 1) }
func holds(i estimator.Interval, x float64) bool { return i.Low <= x && x <= i.High }
