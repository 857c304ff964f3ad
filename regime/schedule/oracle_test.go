package schedule_test

import (
	"math"
	"slices"
	"strings"

	"github.com/gradregime/gradregime/examples/curves"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime/schedule"
)

// truth makes the synthetic logs. Its parameters are away from Fit's priors. Its units
// are a rate of 0.005, a batch of 32 and a length of 2,000.
var truth = schedule.Law{
	Floor: 2, Gain: 0.4, Power: 0.45, Noise: 0.2, Lag: 10, Tail: 0.45,
	Dynamics: [8]float64{0.9, 1.0 / 400, 1.0 / 1500, 0.1, 0.6, 0.45, 0.1, 0.01},
	Peak:     0.01, Updates: 4000, Start: 1, Reach: [7]float64{0.0025, 16, 64, 64_000, 1},
	Best: schedule.Recipe{Steps: 2000, Peak: 0.005, Batch: 32, Shape: schedule.Cooldown(0.2).WithWarmup(0.02)},
}

// stretched is truth with another length, and its weights growing in step.
func stretched(updates int) schedule.Law {
	law, longer := truth, float64(updates)/2000
	law.Reach[3], law.Dynamics[1], law.Dynamics[2] = law.Reach[3]*longer, law.Dynamics[1]/longer, law.Dynamics[2]/longer
	return law
}

// written is the law as its doc comment writes it. It returns the two parts of the
// loss after each of the steps. Line 1 is solved by the midpoint rule, in tenths of an update.
func written(l schedule.Law, plan schedule.Plan, steps ...int) (trends, noises []float64) {
	p, growth, decay, h, kappa, delta, c, epsilon := l.Dynamics[0], l.Dynamics[1], l.Dynamics[2], l.Dynamics[3], l.Dynamics[4], l.Dynamics[5], 1/l.Dynamics[6], l.Dynamics[7]
	rateUnit, batchUnit := math.Sqrt(l.Reach[0]*l.Peak), math.Sqrt(l.Reach[1]*l.Reach[2])
	length := l.Reach[3] / batchUnit
	grow := func(n, r float64) float64 {
		for range 10 {
			n += 0.1 * (r*r*growth - r*decay*(n+0.05*(r*r*growth-r*decay*n)))
		}
		return n
	}
	usual := growth/decay + (1-growth/decay)*math.Exp(-decay*length)
	n, levels, clocks := 1.0, []float64{0}, []float64{0}
	for k, rate := range plan.Rates {
		r, b := rate/rateUnit, plan.Batches[min(k, len(plan.Batches)-1)]/batchUnit
		rho := math.Pow(r*math.Sqrt(usual/((n+grow(n, r))/2)), p)
		n = grow(n, r)
		levels = append(levels, rho*math.Pow(b, -delta)+epsilon/b)
		clocks = append(clocks, clocks[k]+rho*math.Pow(b*(1+c)/(b+c), kappa)*math.Exp(-h*rho*math.Pow(b, -delta)))
	}
	for _, t := range steps {
		var noise float64
		for k := 1; k <= t; k++ {
			noise += l.Noise * (levels[k] - levels[k-1]) * (1 - math.Pow(1+(clocks[t]-clocks[k-1])/l.Lag, -l.Tail))
		}
		trends, noises = append(trends, l.Floor+l.Gain*math.Pow((clocks[t]+l.Offset)/length, -l.Power)), append(noises, noise)
	}
	return trends, noises
}

func finalLoss(plan schedule.Plan) float64 {
	trends, noises := written(truth, plan, len(plan.Rates))
	return trends[0] + noises[0]
}

// planOf is at truth's usual peak and batch, times those given.
func planOf(shape schedule.Shape, updates int, peak, batch float64) schedule.Plan {
	return schedule.Plan{Rates: testkit.Must(shape.Rates(0.005*peak, updates)), Batches: []float64{32 * batch}}
}

// stair holds the usual peak and batch, and multiplies them halfway.
func stair(updates int, rate, batch float64) schedule.Plan {
	twice := func(first, by float64) []float64 {
		return slices.Concat(slices.Repeat([]float64{first}, updates/2), slices.Repeat([]float64{first * by}, updates/2))
	}
	return schedule.Plan{Rates: twice(0.005, rate), Batches: twice(32, batch)}
}

// logOf returns that many evenly spaced losses of truth.
func logOf(plan schedule.Plan, losses int) schedule.Run { return logBy(truth, plan, losses) }

func logBy(law schedule.Law, plan schedule.Plan, losses int) schedule.Run {
	run := schedule.Run{Rates: plan.Rates, Batches: plan.Batches}
	for i := range losses {
		run.Steps = append(run.Steps, (i+1)*len(plan.Rates)/losses)
	}
	trends, noises := written(law, plan, run.Steps...)
	for i := range trends {
		run.Losses = append(run.Losses, trends[i]+noises[i])
	}
	return run
}

func cooldownLog() schedule.Run { return logOf(planOf(schedule.Cooldown(0.2), 1000, 1, 1), 100) }

// sweep is four runs of truth, of equal examples, at the corners of its reach.
func sweep() (runs []schedule.Run) {
	for _, s := range [][2]float64{{0.5, 0.5}, {0.5, 2}, {2, 0.5}, {2, 2}} {
		updates := int(2000 / s[1])
		runs = append(runs, logOf(planOf(schedule.Cooldown(0.2).WithWarmup(40/float64(updates)), updates, s[0], s[1]), 30))
	}
	return runs
}

// trained returns real runs of a transformer.
func trained(names string) []schedule.Run {
	return testkit.Must(curves.Load("bytes_3m", strings.Fields(names)...))
}

// cross is five of them, at three peaks and three batches.
func cross() []schedule.Run {
	return trained("cool_lr0.0005_b32 cool_lr0.002_b8 cool_lr0.002_b32 cool_lr0.002_b128 cool_lr0.004_b32")
}

func outcomeOf(law schedule.Law, plan schedule.Plan) schedule.Outcome {
	return testkit.Must(law.ComparePlans(plan))[0]
}

func last(run schedule.Run) float64 { return run.Losses[len(run.Losses)-1] }

func scale(values []float64, by float64) {
	for i := range values {
		values[i] *= by
	}
}
