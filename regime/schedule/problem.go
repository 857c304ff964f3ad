package schedule

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/encode"
	"github.com/gradregime/gradregime/internal/margin"
	"github.com/gradregime/gradregime/regime/schedule/internal/course"
	"github.com/gradregime/gradregime/regime/schedule/internal/modes"
	"github.com/gradregime/gradregime/regime/schedule/internal/robust"
)

const (
	response = 0.9 // p

	// Runs at other peaks or batches lie high or low for reasons that the law lacks, and
	// a few such logs could bend it far. Each is allowed this share of its loss, and
	// less where there are over four, since many show their own spread in the misfit.
	luck = 0.003

	// Even a log that ends far above the others counts: its end is at most this early.
	earliestEnd = 3

	// unknownNoise is the standard error of log C at which the logs add little to the prior's 2.
	unknownNoise = 1.5
)

// A problem is the search for a law. An error is that of a log loss, over its earliness.
type problem struct {
	robust.Problem
	law           Law // its outline
	courses       []course.Course
	earliness     [][]float64
	usual, leeway vector // the prior
}

func newProblem(courses []course.Course) *problem {
	p := &problem{law: outline(courses)}
	p.Evaluate, p.Iterations = p.evaluate, 300
	if r := p.law.reach(); r.varied() {
		p.Luck = luck * min(1, 2/math.Sqrt(r.logs))
	}
	for _, c := range courses {
		c = c.FromStart()
		var earliness []float64
		excess := max(1, p.law.earliness(math.Exp(c.Last().LogLoss))/earliestEnd)
		for _, o := range c.Observed {
			earliness = append(earliness, p.law.earliness(math.Exp(o.LogLoss))/excess)
		}
		p.courses, p.earliness, p.Lengths = append(p.courses, c), append(p.earliness, earliness), append(p.Lengths, len(earliness))
		p.Scatter += c.Scatter() / float64(len(courses))
	}
	_, _, length := p.law.reach().units()
	lowest, log := p.law.Best.Final.Estimate, math.Log
	expect := func(at int, usual, leeway float64) { p.usual[at], p.leeway[at] = usual, leeway }
	expect(floorAt, log(0.8*lowest), 2)
	expect(gainAt, log(0.15*lowest), 2)
	expect(powerAt, log(0.49), 0.15)
	expect(offsetAt, 0, 0.01)
	expect(noiseAt, log(0.1*lowest), 2)
	expect(lagAt, log(20), 1.5)
	expect(tailAt, log(0.3), 0.4)
	expect(outer+growthAt, log(3.5), 1)
	expect(outer+decayAt, log(2/length), 1)
	expect(outer+stallAt, -2, 1)
	expect(outer+sumAt, 1.05, 0.25)
	expect(outer+quietingAt, 0.6, 0.25)
	expect(outer+crowdingAt, -3, 1)
	expect(outer+residueAt, log(0.01), 1)
	return p
}

// lawAt returns the law whose parameters are z leeways from the usual.
func (p *problem) lawAt(z vector) Law {
	var x vector
	for i := range x {
		x[i] = p.usual[i] + z[i]*p.leeway[i]
	}
	law, y, exp := p.law, x[outer:], math.Exp
	_, _, length := law.reach().units()
	law.Floor, law.Gain, law.Power, law.Offset = exp(x[floorAt]), exp(x[gainAt]), exp(x[powerAt]), x[offsetAt]*length
	law.Noise, law.Lag, law.Tail = exp(x[noiseAt]), exp(x[lagAt]), exp(x[tailAt])
	law.Dynamics = [...]float64{response, exp(y[growthAt] + y[decayAt]), exp(y[decayAt]), exp(y[stallAt]),
		y[sumAt] - y[quietingAt], y[quietingAt], exp(y[crowdingAt]), exp(y[residueAt])}
	return law
}

func (p *problem) evaluate(v *robust.Evaluation) {
	law := p.lawAt(v.Z)
	m := law.model(modes.Coarse)
	for i, c := range p.courses {
		m.retrace(c, func(k int, at *point) {
			v.Errors[i][k] = (math.Log(at.loss()) - c.Observed[k].LogLoss) / p.earliness[i][k]
			unit := 1 / (at.loss() * p.earliness[i][k])
			for j, g := range &at.gradient {
				v.Gradients[i][k][j] = g * p.leeway[j] * unit
			}
		})
	}
}

// solve fits the law with its floor left free, and then under the prior that suits.
//
// The floor of a language model is near its losses, though young logs seldom show
// that. A loss that heads for 0 is of another kind, and gets more leeway throughout.
// And where the trend is no power, as on a plateau, a huge noise that is still building
// up can cancel its excess. That fits well and predicts absurdly, so the noise is then
// held to a quick lag, unless varied logs bear it out.
func (p *problem) solve() (Law, error) {
	free, _ := p.Solve(nil)
	if free == nil {
		return Law{}, errUnsettled
	}
	if p.lawAt(free.Z).Floor > 0.25*p.law.Best.Final.Estimate {
		const near = 0.1
		free.Z[floorAt], p.leeway[floorAt] = free.Z[floorAt]*p.leeway[floorAt]/near, near
	} else {
		for _, at := range []int{powerAt, offsetAt, tailAt, outer + growthAt} {
			p.leeway[at] *= 3
		}
		free = nil
	}
	law, err := p.minimise(free)
	if err != nil {
		return Law{}, err
	}
	if m := law.model(modes.Coarse); !m.varied() && !m.noiseSettles() {
		p.usual[lagAt] = min(p.usual[lagAt], math.Log(m.length/50))
		p.leeway[lagAt], p.leeway[tailAt], p.leeway[noiseAt] = 0.2, 0.2, 1
		return p.minimise(nil)
	}
	return law, nil
}

var errUnsettled = check.Errorf(check.ErrUndetermined, "the search for a law did not settle; check that the runs are of one model and log the same loss")

// noiseSettles reports whether, as a steady run goes from the logs' length to twice
// that, noise takes back under a third of what the trend gains.
func (m *model) noiseSettles() bool {
	steady := slices.Repeat([]course.Piece{{Updates: m.length / 16, Rate: m.rate, Batch: m.batch}}, 16)
	before := m.finish(state{valuesOnly: true}, steady)
	after := m.finish(before.state, steady)
	return after.noise-before.noise < (before.trend-after.trend)/3
}

// minimise returns the law at the minimum, with its start, misfit and covariance.
func (p *problem) minimise(from *robust.Evaluation) (Law, error) {
	minimum, covariance := p.Solve(from)
	if minimum == nil {
		return Law{}, errUnsettled
	}
	law := p.lawAt(minimum.Z)
	law.Start = math.Inf(1)
	m := law.model(modes.Coarse)
	var along, ends float64 // the ends are what plans are judged by, so the misfit is no less than theirs
	for i, c := range p.courses {
		misses := minimum.Errors[i]
		along, ends = along+square(course.Deviation(misses)), ends+square(margin.Median(misses[max(len(misses)-3, 0):]))
		law.Start = min(law.Start, m.finish(state{valuesOnly: true}, c.Pieces[:c.Observed[0].Pieces]).clock)
		floats.Mul(misses, p.earliness[i])
	}
	law.Misfit = math.Sqrt(max(along, ends) / float64(len(p.courses)))
	if err := course.CheckAgreement(p.courses, minimum.Errors); err != nil {
		return Law{}, err
	}
	if covariance.At(noiseAt, noiseAt)*square(p.leeway[noiseAt]) > square(unknownNoise) {
		return Law{}, check.Errorf(ErrUndetermined, "the losses stray %s%% from the law, which hides what noise adds; "+
			"log the loss of one fixed set of examples or cool down for longer, and check that the runs are of one model", encode.Number(100*law.Misfit))
	}
	for a := range parameters {
		var row vector
		for b := range row {
			row[b] = square(law.widening()) * covariance.At(a, b) * p.leeway[a] * p.leeway[b]
		}
		if a < outer {
			copy(law.Covariance[a][:], row[:])
		} else {
			law.Coupling[a-outer] = row
		}
	}
	return law, nil
}
