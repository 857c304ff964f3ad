package schedule

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"

	"github.com/gradregime/gradregime/internal/check"
)

const (
	// independentMisfits is about how many separate errors the law makes over a set
	// of logs. Its misfit is smooth, so logging more often does not average it away.
	independentMisfits = 10

	// spikeSize is how far above the law, in scales, a loss stops pulling on it.
	spikeSize = 8

	// looseWidening multiplies the standard errors where no run holds its rate. Only
	// the law's exact form then divides the fall of the loss between its two parts.
	looseWidening = 2
)

// A problem is the search for the parameters x that minimise
//
//	Σ weight·(√(1 + (e/scale)²) − 1) + ½ Σ ((x − usual)/leeway)²
//
// where e is an error of the log loss. The first sum is least squares for small
// errors, least absolute values for large ones, and flat for spikes. The
// second is a weak prior, which settles what the logs leave open and puts that
// doubt in the covariance.
type problem struct {
	law           Law // its Peak, Updates and Start
	runs          [][]observation
	count         float64 // of observations
	longest       float64 // clock
	usual, leeway vector
	scale, weight float64
	spike         float64 // +Inf until the law is near the losses, then spikeSize
}

func newProblem(law Law, runs [][]observation) *problem {
	p := &problem{law: law, runs: runs}
	p.law.Start = math.Inf(1)
	lowest, sum := math.Inf(1), 0.0
	for _, run := range runs {
		p.count += float64(len(run))
		p.law.Start = min(p.law.Start, run[0].clock)
		for _, o := range run {
			sum += o.logLoss
			lowest, p.longest = min(lowest, o.logLoss), max(p.longest, o.clock)
		}
	}
	expect := func(at int, usual, leeway float64) { p.usual[at], p.leeway[at] = usual, leeway }
	expect(floorAt, lowest+math.Log(0.8), 2)
	expect(gainAt, lowest+math.Log(0.2), 2)
	expect(powerAt, math.Log(0.5), 0.35)
	expect(offsetAt, 0, 0.02*p.longest/float64(law.Updates))
	expect(noiseAt, sum/p.count+math.Log(0.05), 2)
	expect(lagAt, math.Log(20), 1.5)
	expect(tailAt, math.Log(0.35), 0.7)
	return p
}

// solve fits the law. Where the trend is no power, as on a plateau, a huge noise
// term that is still building up can cancel its excess. That fits well and predicts
// absurdly, so the fit is then made again with the noise held to a quick lag.
func (p *problem) solve() (Law, error) {
	law, err := p.minimise()
	if err != nil || noiseSettles(&law, p.longest) {
		return law, err
	}
	p.usual[lagAt] = min(p.usual[lagAt], math.Log(p.longest/50))
	p.leeway[lagAt], p.leeway[tailAt], p.leeway[noiseAt] = 0.2, 0.2, 1
	return p.minimise()
}

// noiseSettles reports whether, as a run at the peak rate goes from clock to twice
// that, noise takes back under a third of what the trend gains.
func noiseSettles(l *Law, clock float64) bool {
	modes := gammaSpread(l.Lag, l.Tail)
	var s state
	s.relax(clock, 1)
	before := l.at(&s, &modes)
	s.relax(clock, 1)
	after := l.at(&s, &modes)
	return after.noise-before.noise < (before.trend-after.trend)/3
}

// minimise finds the parameters and the scale of their errors in turn, from a loose
// scale down. It takes Gauss-Newton steps.
func (p *problem) minimise() (Law, error) {
	x := p.usual
	p.scale, p.weight, p.spike = 0.01, 1, math.Inf(1)
	var last evaluation
	at := func(x []float64) *evaluation {
		if last.hessian == nil || last.x != vector(x) {
			last = p.evaluate(vector(x))
		}
		return &last
	}
	search := optimize.Problem{
		Func: func(x []float64) float64 { return at(x).cost },
		Grad: func(dst, x []float64) { copy(dst, at(x).gradient[:]) },
		Hess: func(dst *mat.SymDense, x []float64) { dst.CopySym(at(x).hessian) },
	}
	for range 3 {
		settings := optimize.Settings{MajorIterations: 200, Converger: &optimize.FunctionConverge{Absolute: 1e-7, Iterations: 1}}
		result, err := optimize.Minimize(search, x[:], &settings, &optimize.Newton{Linesearcher: &optimize.Backtracking{}})
		// A line search that finds nothing lower has reached the minimum, to rounding.
		if err != nil && !errors.Is(err, optimize.ErrLinesearcherFailure) && !errors.Is(err, optimize.ErrNoProgress) {
			return Law{}, errNoFit(err)
		}
		x = vector(result.X)
		p.rescale(at(x[:]).misses)
		last = evaluation{}
	}
	return p.result(p.evaluate(x))
}

func errNoFit(cause error) error {
	return check.Errorf(ErrUndetermined, "the law does not fit these losses (%v); check that the runs are of one model and log the same loss", cause)
}

// rescale sets the scale to the size of the errors, and the weight to the share
// of them that count as independent: all of the scatter, and a few of the rest.
func (p *problem) rescale(misses [][]float64) {
	var total, fresh float64
	for i, run := range p.runs {
		share := float64(len(run)) / p.count
		total += share * square(deviation(misses[i]))
		fresh += share * square(scatter(run))
	}
	smooth := max(total-fresh, square(leastMisfit), total/10)
	p.scale = math.Sqrt(fresh + smooth)
	p.spike = spikeSize
	p.weight = (fresh + smooth) / (fresh + smooth*max(p.count/independentMisfits, 1))
}

// An evaluation is the objective at x, with its derivatives.
type evaluation struct {
	x        vector
	cost     float64
	gradient vector
	hessian  *mat.SymDense
	misses   [][]float64 // the errors e, for each run
}

func (p *problem) evaluate(x vector) evaluation {
	v := evaluation{x: x}
	var hessian [parameters * parameters]float64
	v.hessian = mat.NewSymDense(parameters, hessian[:])
	for i := range x {
		z := (x[i] - p.usual[i]) / p.leeway[i]
		v.cost += z * z / 2
		v.gradient[i] = z / p.leeway[i]
		hessian[i*parameters+i] = 1 / square(p.leeway[i])
	}
	law := p.lawAt(x)
	modes := gammaSpread(law.Lag, law.Tail)
	for _, run := range p.runs {
		misses := make([]float64, len(run))
		for k := range run {
			point := law.at(&run[k].state, &modes)
			misses[k] = math.Log(point.loss()) - run[k].logLoss
			z := max(misses[k]/p.scale, -p.spike)
			root := math.Sqrt(1 + z*z)
			v.cost += p.weight * (root - 1)
			if z == -p.spike {
				continue
			}
			pull, unit := p.weight/root, 1/(point.loss()*p.scale)
			for i, g := range point.gradient {
				v.gradient[i] += pull * z * g * unit
				for j := i; j < parameters; j++ {
					hessian[i*parameters+j] += pull * (g * unit) * (point.gradient[j] * unit)
				}
			}
		}
		v.misses = append(v.misses, misses)
	}
	return v
}

func (p *problem) lawAt(x vector) Law {
	law := p.law
	law.Floor, law.Gain, law.Power = math.Exp(x[floorAt]), math.Exp(x[gainAt]), math.Exp(x[powerAt])
	law.Offset = x[offsetAt] * float64(law.Updates)
	law.Noise, law.Lag, law.Tail = math.Exp(x[noiseAt]), math.Exp(x[lagAt]), math.Exp(x[tailAt])
	return law
}

// result returns the law at the minimum, with its misfit and covariance.
func (p *problem) result(minimum evaluation) (Law, error) {
	law := p.lawAt(minimum.x)
	for _, misses := range minimum.misses {
		law.Misfit = max(law.Misfit, deviation(misses)*math.Sqrt(p.count/(p.count-parameters)))
	}
	var covariance mat.Dense
	if err := covariance.Inverse(minimum.hessian); err != nil {
		return Law{}, errNoFit(err)
	}
	law.Loose = !slices.ContainsFunc(slices.Concat(p.runs...), func(o observation) bool { return o.held })
	if law.Loose {
		covariance.Scale(square(looseWidening), &covariance)
	}
	for i := range law.Covariance {
		mat.Row(law.Covariance[i][:], i, &covariance)
	}
	return law, nil
}

func square(x float64) float64 { return x * x }
