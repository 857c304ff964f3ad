package estimator

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/margin"
	"github.com/gradregime/gradregime/internal/rows"
	"github.com/gradregime/gradregime/internal/sweep"
	"github.com/gradregime/gradregime/internal/sweep/jackknife"
)

const (
	groups = 16 // a round gives each of them one row

	// lookLevel is the chance of a miss on each side at one look. It is half of
	// the usual, to pay for stopping at the first interval that pleases.
	lookLevel = 0.0125

	// For independent rows the variance among the groups is within this factor
	// of that among the rows, in all but 1 probe of 2,000.
	maxGroupMismatch = 5

	maxProbeSquares  = 1e305
	maxProbeExamples = float64(math.MaxInt / 1024)
)

// A Probe takes fresh rows at one set of weights until its [Goal] is met. It is
// the way to a two-sided interval late in training, which takes 10 to 60 times
// the noise scale in examples.
//
// It deals the rows in turn to 16 groups, and keeps only their means and the
// overall mean: memory for 17 float64 gradients, and one more for a
// preconditioner. It looks at the interval after rounds 1, 2, 3, 4, 5, 7, 9 and
// so on, each a quarter later than the last, and the interval allows for that.
//
// Prefer micro-batches of 32 examples or more. With single examples a probe can
// stop before it has met the rare ones that carry the variance.
//
// A Probe must not be copied once used, nor used from two goroutines at once.
type Probe struct {
	state        probeState
	means        []float64 // of each group and then of all rows, with Factor removed
	precondition []float64
	reader       sweep.Reader
}

// probeState is also the head of a checkpoint.
type probeState struct {
	Ratio         float64
	Batch, Budget int64

	Population, Rows, LargestRow int64
	Examples                     [groups]int64

	// Each row adds w = rm/(m + r)·‖g − ḡ‖², for m examples and their mean before
	// it. Every w but the first is unbiased for V.
	SumW, NormW float64 // Σw and √Σw²

	Looks      int64
	NextLook   int64 // a round
	RoundStart int64 // the examples before this round
	StopReason int64

	Prints [printedRows]uint32
}

// NewProbe returns an empty probe. If all fields of g are 0, only the end of
// a Population stops it. Give a Budget wherever the gradient or its noise may be zero.
func NewProbe(g Goal) (*Probe, error) {
	if err := g.check(); err != nil {
		return nil, err
	}
	return &Probe{state: probeState{Ratio: g.Ratio, Batch: int64(g.Batch), Budget: int64(g.Budget)}}, nil
}

// Add takes the rows of s, one or many, and reports whether the probe is done;
// [Probe.StopReason] then says why. Rows past that point are not used.
//
// RowSize, RowSizes and Factor may change from call to call, though rows of
// like size work best. The number of columns, Population and Precondition may
// not, and Weights are refused. An error leaves the probe as it was. Between
// looks, Add allocates nothing.
func (p *Probe) Add(s Sample, c Contract) (done bool, err error) {
	v, d, err := designOf(s, c, 0)
	if err := cmp.Or(rows.Contract(c).Unweighted("a Probe", "use Estimate on all the rows"), err); err != nil {
		return false, err
	}
	if p.StopReason() != StopNotYet || d.Rows == 0 {
		return p.StopReason() != StopNotYet, nil
	}
	_, cols := v.Dims()
	means, precondition := p.means, p.precondition
	if p.state.Rows == 0 {
		means, precondition = make([]float64, (groups+1)*cols), slices.Clone(d.Precondition)
	} else if err := continues(p.design(), p.cols(), d, cols); err != nil {
		return false, err
	}
	if examples := p.design().Examples + d.Examples; examples > maxProbeExamples {
		return false, check.Errorf(ErrOutOfRange, "a Probe counts up to %g examples, and these rows make %g", maxProbeExamples, examples)
	}
	// This bounds all that the rows can add to Σw, so nothing after it fails.
	mean := means[groups*cols:]
	distance, err := p.reader.Distance(v, d, 0, d.Rows, mean, maxProbeSquares-p.state.SumW)
	if err != nil {
		return false, err
	}
	p.means, p.precondition, p.state.Population = means, precondition, int64(d.Population)
	for i := 0; i < d.Rows && p.StopReason() == StopNotYet; i++ {
		if p.state.overspends(int64(d.Size(i))) {
			p.state.StopReason = int64(StopBudget)
			break
		}
		if d.Rows > 1 {
			distance, _ = p.reader.Distance(v, d, i, i+1, mean, math.Inf(1))
		}
		p.deal(v, d, i, distance)
		p.state.StopReason = int64(p.consider(int64(d.Size(i))))
	}
	return p.StopReason() != StopNotYet, nil
}

func (p *Probe) cols() int { return len(p.means) / (groups + 1) }

func (s *probeState) examples() (total int64) {
	for _, count := range s.Examples {
		total += count
	}
	return total
}

// overspends reports whether a row after the first would exceed the budget, as
// one can that is larger than those before it.
func (s *probeState) overspends(size int64) bool {
	return s.Rows > 0 && s.Budget > 0 && s.examples()+size > s.Budget
}

// design describes all rows so far.
func (p *Probe) design() rows.Design {
	return rows.Design{
		Rows: int(p.state.Rows), Examples: float64(p.state.examples()),
		Contract: rows.Contract{Population: int(p.state.Population), Factor: 1, Precondition: p.precondition},
	}
}

// deal gives row i, for which r‖g − ḡ‖² is distance, to the next group.
func (p *Probe) deal(v rows.View, d rows.Design, i int, distance float64) {
	s, cols, group := &p.state, p.cols(), int(p.state.Rows%groups)
	r, m := d.Size(i), float64(s.examples())
	w := m / (m + r) * distance
	s.SumW, s.NormW = s.SumW+w, math.Hypot(s.NormW, w)
	if s.Rows < printedRows {
		s.Prints[s.Rows] = fingerprint(v, i, d.Factor)
	}
	s.Rows, s.LargestRow = s.Rows+1, max(s.LargestRow, int64(r))
	s.Examples[group] += int64(r)
	p.reader.Blend(v, d, i,
		[2][]float64{p.means[group*cols:][:cols], p.means[groups*cols:]},
		[2]float64{r / float64(s.Examples[group]), r / (m + r)})
}

// consider decides whether to stop after a row of the given size.
func (p *Probe) consider(size int64) StopReason {
	s := &p.state
	m, endOfRound := s.examples(), s.Rows%groups == 0
	next := size // the examples to the next place where it could stop
	if endOfRound {
		next, s.RoundStart = m-s.RoundStart, m
	}
	if s.Population > 0 {
		next = min(next, s.Population-m)
	}
	end := StopNotYet
	switch {
	case m == s.Population:
		end = StopData
	case s.Budget > 0 && m+next > s.Budget:
		end = StopBudget
	case !endOfRound || s.Rows/groups < s.NextLook:
		return StopNotYet
	}
	noise, err := p.Noise()
	if errors.Is(err, ErrOutOfRange) {
		return StopOutOfRange
	} else if err != nil { // one row has used up the data or the budget
		return end
	}
	stop := cmp.Or(s.goal().metBy(noise), end)
	if round := s.Rows / groups; stop == StopNotYet {
		s.Looks, s.NextLook = s.Looks+1, round+(round+3)/4
	}
	return stop
}

func (s *probeState) goal() Goal {
	return Goal{Ratio: s.Ratio, Batch: int(s.Batch), Budget: int(s.Budget)}
}

// StopReason returns why the probe is done, or [StopNotYet].
func (p *Probe) StopReason() StopReason { return StopReason(p.state.StopReason) }

// Examples returns the number of examples that the probe has used.
func (p *Probe) Examples() int { return int(p.state.examples()) }

// Noise returns the moments of all rows so far, which are those of [Measure],
// and a 95% interval for their ratio. The margins of V come from the spread of
// the rows, and those of G from the 16 groups, as in [Estimate].
//
// It can be called at any time, but the interval pays only for the probe's own
// looks: do not stop on what you see. Its special cases are those of Estimate,
// but its checks are weaker: correlation is judged from the groups, repeats from
// the first 512 rows, and the tail not at all. Fewer than two rows are an
// [ErrTooFewRows].
func (p *Probe) Noise() (Noise, error) {
	s, d := &p.state, p.design()
	if err := rows.EnoughRows(d.Rows, 2); err != nil {
		return Noise{}, err
	}
	survey, grouped, err := p.surveyGroups()
	if err != nil {
		return Noise{}, err
	}
	sums := rows.Sums{Squares: cmp.Or(s.SumW, survey.Sums.Squares), MeanSquare: survey.Sums.MeanSquare}
	noise, err := pointEstimate(d, sums)
	if err != nil {
		return Noise{}, err
	}
	noise.Tail = TailNotChecked
	switch {
	case d.Census(), len(noise.Warnings) > 0:
	case tooFewRows(grouped):
		noise.Warnings = []Warning{WarnTooFewRows}
	default:
		if err := p.bound(&noise, survey, grouped); err != nil {
			return Noise{}, err
		}
	}
	return noise, nil
}

// surveyGroups makes the first pass over the groups that have rows.
func (p *Probe) surveyGroups() (*sweep.Survey, rows.Design, error) {
	sizes := make([]int, min(p.state.Rows, groups))
	for i := range sizes {
		sizes[i] = int(p.state.Examples[i])
	}
	v, d, err := designOf(Flat(p.means[:len(sizes)*p.cols()], p.cols()), Contract{RowSizes: sizes, Precondition: p.precondition}, 2)
	if err != nil {
		return nil, d, err
	}
	survey, err := sweep.NewSurvey(v, d)
	return survey, d, err
}

// bound adds the interval and its warnings.
func (p *Probe) bound(noise *Noise, survey *sweep.Survey, grouped rows.Design) error {
	s, d := &p.state, p.design()
	level := lookLevel
	if s.Batch > 0 { // a decision is tested again at every look
		level /= float64(s.Looks + 1)
	}
	t := margin.Student(1-level, grouped.EffectiveRows()-1)

	// c is the squared variation of w. Of rows that use up the population, only
	// what chance in grouping their examples adds is left.
	n, φ := float64(d.Rows), 1-d.Drawn()
	rowsCarryingVariance := (s.SumW / s.NormW) * (s.SumW / s.NormW)
	c := max(0, (n-1)/rowsCarryingVariance-1)
	x := t * math.Sqrt((φ*c+(1-φ)*min(c, 2-2/float64(s.LargestRow)))/(n-2))

	r := ratio{variance: noise.Moments.ExampleVariance, signal: noise.Moments.Signal, varianceMargins: skewedMargins(x)}
	var resembling, alternating bool
	if survey.Sums.Squares > 0 {
		j := jackknife.SecondPass(survey, grouped)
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
		mismatch := (survey.Sums.Squares / (groups - 1)) / (s.SumW / (n - 1))
		resembling = resembling || !within(mismatch, 1.0/maxGroupMismatch, maxGroupMismatch)
		prints := s.Prints[:min(s.Rows, printedRows)]
		noise.warnOfDependence(resembling, alternating, jackknife.Repeats(prints) || stutters(prints))
	}
	if len(noise.Warnings) == 0 {
		noise.MoreExamples = r.moreExamples(d)
	}
	return nil
}
