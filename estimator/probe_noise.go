package estimator

import (
	"cmp"
	"math"

	"github.com/gradregime/gradregime/internal/margin"
	"github.com/gradregime/gradregime/internal/rows"
	"github.com/gradregime/gradregime/internal/sweep"
	"github.com/gradregime/gradregime/internal/sweep/jackknife"
)

const (
	// lookLevel is the chance of a miss on each side at one look. It is half of
	// the usual, to pay for stopping at the first interval that pleases.
	lookLevel = 0.0125

	// For independent rows the variance among the groups is within this factor
	// of that among the rows, in all but 1 probe of 2,000.
	maxGroupMismatch = 5
)

// Noise returns the moments of all rows so far, which are those of [Measure],
// and a 95% interval for their ratio. The margins of V come from the spread of
// the rows, and those of G from the 16 groups, as in [Estimate].
//
// It can be called at any time, but the interval pays only for the probe's own
// looks: do not stop on what you see. Its special cases are those of Estimate,
// but its checks are weaker: correlation is judged from the groups, repeats from
// the first 512 rows, and the tail not at all. Fewer than two groups with
// weight are an [ErrTooFewRows].
func (p *Probe) Noise() (Noise, error) {
	d := p.design()
	if err := rows.EnoughRows(d.Rows, 2); err != nil {
		return Noise{}, err
	}
	means, c := p.groupMeans()
	v, grouped, err := designOf(means, c, 2)
	if err != nil {
		return Noise{}, err
	}
	survey, err := sweep.NewSurvey(v, grouped)
	if err != nil {
		return Noise{}, err
	}
	squares, err := p.squares()
	if err != nil {
		return Noise{}, err
	}
	noise, err := pointEstimate(d, rows.Sums{Squares: cmp.Or(squares, survey.Sums.Squares), MeanSquare: survey.Sums.MeanSquare})
	if err != nil {
		return Noise{}, err
	}
	noise.Tail = TailNotChecked
	switch {
	case d.Census(), len(noise.Warnings) > 0:
	case tooFewRows(grouped):
		noise.Warnings = []Warning{WarnTooFewRows}
	default:
		if err := p.bound(&noise, squares, survey, grouped); err != nil {
			return Noise{}, err
		}
	}
	return noise, nil
}

// groupMeans returns the groups that have rows, each as one large row.
func (p *Probe) groupMeans() (Sample, Contract) {
	n := int(min(p.state.Rows, groups))
	c := Contract{RowSizes: make([]int, n), Precondition: p.precondition}
	for i := range n {
		c.RowSizes[i] = int(p.state.Examples[i])
	}
	if p.weights.given() {
		c.Weights = p.weights.Groups[:n]
	}
	return Flat(p.means[:n*p.cols()], p.cols()), c
}

// squares returns the Squares of [rows.Sums], which are taken about ḡ. Under
// Weights the probe's own are taken about another centre c, and
//
//	Σq‖g − ḡ‖² = Σq‖g − c‖² + Σq·‖c − ḡ‖²
func (p *Probe) squares() (float64, error) {
	if !p.weights.given() {
		return p.state.Squares, nil
	}
	means, c := p.groupMeans()
	mean, err := Mean(nil, means, c)
	if err != nil {
		return 0, err
	}
	var gap float64
	for j, centre := range p.centre() {
		if p.precondition != nil {
			centre *= p.precondition[j]
		}
		gap += (centre - mean[j]) * (centre - mean[j])
	}
	meanWeight := p.weights.Sums.W / float64(p.Examples())
	return (p.state.Squares + p.weights.Sums.Q*gap) / meanWeight / meanWeight, nil
}

// bound adds the interval and its warnings.
func (p *Probe) bound(noise *Noise, squares float64, survey *sweep.Survey, grouped rows.Design) error {
	s, d := &p.state, p.design()
	level := lookLevel
	if s.Batch > 0 { // a decision is tested again at every look
		level /= float64(s.Looks + 1)
	}
	t := margin.Student(1-level, grouped.EffectiveRows()-1)

	// c is the squared variation of the rows' parts of V. Where the rows use up the
	// population, all that is left of it is the chance in grouping their examples.
	n, φ := float64(d.Rows), 1-d.Drawn()
	rowsCarryingVariance := (s.Squares / s.SquaresNorm) * (s.Squares / s.SquaresNorm)
	c := max(0, (n-1)/rowsCarryingVariance-1)
	x := t * math.Sqrt((φ*c+(1-φ)*min(c, 2-2/float64(s.LargestRow)))/(n-2))

	r := ratio{variance: noise.Moments.ExampleVariance, signal: noise.Moments.Signal, varianceMargins: skewedMargins(x)}
	var resembling, alternating bool
	if survey.Sums.Squares > 0 {
		j := jackknife.Of(survey, grouped)
		j.SecondPass()
		if err := r.setSignalMargins(j, t, φ); err != nil {
			return err
		}
		noise.NoiseScale = r.interval(noise.NoiseScale.Estimate)
		resembling, alternating = j.NeighboursResemble(), j.NeighboursAlternate()
	}
	noise.warnIf(rowsCarryingVariance < minRowsCarryingVariance, WarnFewRowsDominate)
	if φ > 0 {
		// Neighbouring groups are as correlated as neighbouring rows. Rows that are
		// correlated a round apart make the groups too alike, or too different.
		mismatch := (survey.Sums.Squares / (groups - 1)) / (squares / (n - 1))
		resembling = resembling || !within(mismatch, 1.0/maxGroupMismatch, maxGroupMismatch)
		prints := s.Prints[:min(s.Rows-p.weights.Unread, printedRows)]
		noise.warnOfDependence(resembling, alternating, jackknife.Repeats(prints) || stutters(prints))
	}
	if len(noise.Warnings) == 0 {
		noise.MoreExamples = r.moreExamples(d)
	}
	return nil
}
