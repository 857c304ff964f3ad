package estimator

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/rows"
	"github.com/gradregime/gradregime/internal/sweep"
)

const (
	groups = 16 // a round gives each of them one row

	maxWeightGrowth  = 1e60 // over the first weights, so that cubes stay in range; as far below them is 0
	maxProbeSquares  = 1e305
	maxProbeExamples = float64(math.MaxInt / 1024)
)

// A Probe takes fresh rows at one set of weights until its [Goal] is met. It is
// the way to a two-sided interval late in training, which takes 10 to 60 times
// the noise scale in examples.
//
// It deals the rows in turn to 16 groups, and keeps only their means and an
// overall one: memory for 17 float64 gradients, and one more for a
// preconditioner. It looks at the interval after rounds 1, 2, 3, 4, 5, 7, 9 and
// so on, each a quarter later than the last, and the interval allows for that.
//
// Prefer micro-batches of 32 examples or more. With single examples a probe can
// stop before it has met the rare ones that carry the variance.
//
// A Probe must not be copied once used, nor used from two goroutines at once.
type Probe struct {
	state        probeState
	weights      probeWeights
	means        []float64 // of each group and then the centre, with Factor removed
	precondition []float64
	reader       sweep.Reader
}

// probeState is also the head of a checkpoint.
type probeState struct {
	Ratio         float64
	Batch, Budget int64

	Population, Rows, LargestRow int64
	Examples                     [groups]int64

	// A row of size r and weight w has q = w²/r, which without Weights is r. It
	// adds the part a = qQ/(Q + q)·‖g − c‖², where the rows before it have Q = Σq
	// and the centre c = Σqg/Q. Then Σa is Σq‖g − c‖² for all the rows.
	Squares, SquaresNorm float64 // Σa and √Σa²

	Looks      int64
	NextLook   int64 // a round
	RoundStart int64 // the examples before this round
	StopReason int64

	Prints [printedRows]uint32
}

// probeWeights follows probeState in a checkpoint. Without Contract.Weights, a
// row's weight is its size.
type probeWeights struct {
	Unit   float64 // of the weights here: the first mean of Contract.Weights above 0, or 0
	Groups [groups]float64
	Sums   rows.WeightSums
	Unread int64 // rows of weight 0
}

// given reports whether the rows so far came with Contract.Weights.
func (w *probeWeights) given() bool { return w.Unit > 0 || w.Unread > 0 }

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
// not. Give Weights at every call or at none, all in one unit, such as tokens.
//
// An error leaves the probe as it was. Between looks, and without Weights, Add
// allocates nothing.
func (p *Probe) Add(s Sample, c Contract) (done bool, err error) {
	v, d, err := designOf(s, c, 0)
	if err != nil {
		return false, err
	}
	if p.done() || d.Rows == 0 {
		return p.done(), nil
	}
	_, cols := v.Dims()
	if err := p.checkSequel(d, cols, len(c.Weights) > 0); err != nil {
		return false, err
	}
	means, precondition := p.means, p.precondition
	if p.state.Rows == 0 {
		means, precondition = make([]float64, (groups+1)*cols), slices.Clone(d.Precondition)
	}
	// This bounds all that the rows can add to Squares, so nothing after it fails.
	var distance float64
	gain, heaviest := p.weights.convert(d)
	if heaviest > 0 {
		room := (maxProbeSquares - p.state.Squares) / max(1, heaviest*heaviest)
		if distance, err = p.reader.Distance(v, d, 0, d.Rows, means[groups*cols:], room); err != nil {
			return false, err
		}
	}
	p.means, p.precondition, p.state.Population = means, precondition, int64(d.Population)
	p.weights.Unit = cmp.Or(p.weights.Unit, d.WeightUnit)
	for i := 0; i < d.Rows && !p.done(); i++ {
		size := int64(d.Size(i))
		if p.state.overspends(size) {
			p.state.StopReason = int64(StopBudget)
			break
		}
		if d.Rows > 1 && heaviest > 0 {
			distance, _ = p.reader.Distance(v, d, i, i+1, p.centre(), math.Inf(1))
		}
		p.deal(v, d, i, gain*d.Weight(i), distance)
		p.state.StopReason = int64(p.consider(size))
	}
	return p.done(), nil
}

func (p *Probe) done() bool { return p.StopReason() != StopNotYet }

// checkSequel requires that rows of the design d can follow those so far.
func (p *Probe) checkSequel(d rows.Design, cols int, weighted bool) error {
	if examples := p.design().Examples + d.Examples; examples > maxProbeExamples {
		return check.Errorf(ErrOutOfRange, "a Probe counts up to %g examples, and these rows make %g", maxProbeExamples, examples)
	}
	switch {
	case p.state.Rows == 0:
		return nil
	case weighted != p.weights.given():
		return check.Invalidf("Contract.Weights is set for some rows and not for others")
	case p.weights.Unit > 0 && d.WeightUnit/p.weights.Unit > maxWeightGrowth:
		return check.Errorf(ErrOutOfRange, "Contract.Weights of about %.3g, after a start of about %.3g", d.WeightUnit, p.weights.Unit)
	}
	return continues(p.design(), p.cols(), d, cols)
}

// convert returns the factor from the weights of d to those of the probe, and the
// largest weight of an example after it.
func (w *probeWeights) convert(d rows.Design) (gain, heaviest float64) {
	gain = 1
	if w.Unit > 0 {
		gain = d.WeightUnit / w.Unit
	}
	for i := range d.Rows {
		heaviest = max(heaviest, gain*d.Leverage(i))
	}
	return gain, heaviest
}

func (p *Probe) centre() []float64 { return p.means[groups*p.cols():] }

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
	d := rows.Design{
		Rows: int(p.state.Rows), Examples: float64(p.state.examples()),
		Contract: rows.Contract{Population: int(p.state.Population), Factor: 1, Precondition: p.precondition},
	}
	if p.weights.given() {
		d.WeightSums = p.weights.Sums
	}
	return d
}

// deal gives row i, for which r‖g − c‖² is distance, to the next group.
func (p *Probe) deal(v rows.View, d rows.Design, i int, weight, distance float64) {
	s, w, r := &p.state, &p.weights, d.Size(i)
	group, read := int(s.Rows%groups), s.Rows-w.Unread
	s.Rows, s.LargestRow = s.Rows+1, max(s.LargestRow, int64(r))
	s.Examples[group] += int64(r)
	if weight < 1/maxWeightGrowth {
		w.Unread++
		return
	}
	if read < printedRows {
		s.Prints[read] = fingerprint(v, i, d.Factor)
	}
	before := w.Sums.Q
	q := w.Sums.Add(weight, r)
	part := before / w.Sums.Q * (q / r) * distance
	s.Squares, s.SquaresNorm = s.Squares+part, math.Hypot(s.SquaresNorm, part)
	w.Groups[group] += weight
	p.reader.Blend(v, d, i,
		[2][]float64{p.means[group*p.cols():][:p.cols()], p.centre()},
		[2]float64{weight / w.Groups[group], q / w.Sums.Q})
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
	}
	if err != nil { // too few rows, or too few with weight
		return end
	}
	stop := cmp.Or(s.goal().metBy(noise), end)
	if stop == StopNotYet {
		round := s.Rows / groups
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
