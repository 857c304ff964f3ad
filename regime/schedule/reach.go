package schedule

import (
	"cmp"
	"math"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/encode"
	"github.com/gradregime/gradregime/regime/schedule/internal/course"
)

// How far past its logs a law may be taken, as factors.
const (
	higherPeak, lowerPeak = 1.5, 10 // nothing foresees divergence
	otherBatch            = 4       // if the logged batches differ by variedBatch or more
	variedBatch           = 1.5
	longerRun             = 10
	longerThanYoung       = 1.25

	samePeak, sameBatch, rounding = course.SamePeak, course.SameBatch, course.Rounding
)

// telling is the number of logs past which more narrow no allowance.
const telling = 9

// A reach is what the logs covered. Where they gave no batch, it is 1.
type reach struct {
	lowestPeak, highestPeak float64
	leastBatch, mostBatch   float64
	examples, logs          float64
	shortfall, stretch      float64
	batched                 bool
}

func (l *Law) reach() reach {
	r := l.Reach
	return reach{cmp.Or(r[0], l.Peak), l.Peak, cmp.Or(r[1], 1), cmp.Or(r[2], 1), cmp.Or(r[3], float64(l.Updates)), min(max(r[4], 1), telling), r[5], cmp.Or(r[6], longerRun), r[1] > 0}
}

func (r reach) array() [7]float64 {
	if !r.batched {
		r.leastBatch, r.mostBatch = 0, 0
	}
	return [...]float64{r.lowestPeak, r.leastBatch, r.mostBatch, r.examples, r.logs, r.shortfall, r.stretch}
}

// units returns those of r and b in the law, and N.
func (r reach) units() (rate, batch, length float64) {
	rate, batch = r.lowestPeak*math.Sqrt(r.highestPeak/r.lowestPeak), r.leastBatch*math.Sqrt(r.mostBatch/r.leastBatch)
	return rate, batch, r.examples / batch
}

func (r reach) severalPeaks() bool   { return r.highestPeak > samePeak*r.lowestPeak }
func (r reach) severalBatches() bool { return r.mostBatch*rounding >= variedBatch*r.leastBatch }

// varied logs tell the noise from the trend as well as a held rate and a cooldown do.
func (r reach) varied() bool { return r.severalPeaks() || r.severalBatches() }

// batchLimits returns the least and the largest batch that the logs can judge.
func (r reach) batchLimits() (least, most float64) {
	if r.severalBatches() {
		return r.leastBatch / otherBatch, r.mostBatch * otherBatch
	}
	return r.leastBatch / sameBatch, r.mostBatch * sameBatch
}

// peakLimits returns the lowest and the highest peak that the logs can judge.
func (m *model) peakLimits() (lowest, highest float64) {
	if m.growth == 0 { // the law takes a rate at face value, and would overrate a higher one
		return 0, m.highestPeak * samePeak
	}
	return m.lowestPeak / lowerPeak, m.highestPeak * higherPeak
}

// mostExamples returns the length of the longest run that the logs can judge.
func (r reach) mostExamples() float64 { return r.stretch * r.examples }

// young logs end before their loss has settled on its trend.
func (r reach) young() bool { return r.stretch < longerRun }

// unit names what the length of a run is counted in.
func (r reach) unit() string {
	if r.batched {
		return "examples"
	}
	return "updates"
}

// orOwn returns the batches, or if there are none, that of the logs.
func (m *model) orOwn(batches ...float64) ([]float64, error) {
	switch {
	case len(batches) > 0 && !m.batched:
		return nil, errNoBatches
	case len(batches) > 0:
		return batches, nil
	case m.mostBatch > sameBatch*m.leastBatch:
		return nil, check.Invalidf("no batch is given, and those of the logs run from %s to %s", encode.Number(m.leastBatch), encode.Number(m.mostBatch))
	}
	return []float64{m.batch}, nil
}

var errNoBatches = check.Errorf(check.ErrUndetermined, "the logs gave no batches; fit runs that do, or leave the batch out")

// checkReach refuses a run that is too unlike the logs.
func (m *model) checkReach(pieces []course.Piece, peak float64) error {
	var examples float64
	for _, p := range pieces {
		examples += p.Updates * p.Batch
	}
	lowest, highest := m.peakLimits()
	least, most := m.batchLimits()
	small, large := course.BatchRange(pieces)
	n := encode.Number
	switch {
	case peak > highest*rounding:
		return check.Errorf(ErrUndetermined, "the rate %.3g is above the fitted peak of %.3g, and may diverge; add a run that reaches it", peak, m.highestPeak)
	case peak*rounding < lowest:
		return check.Errorf(ErrUndetermined, "the peak %.3g is far below the lowest in the logs, %.3g; add a short run at that peak", peak, m.lowestPeak)
	case small*rounding < least, large > most*rounding:
		if large <= most*rounding {
			large = small
		}
		return check.Errorf(ErrUndetermined, "the logs can judge batches from %s to %s; add a short run at %s", n(least), n(most), n(large))
	case examples <= m.mostExamples()*rounding:
		return nil
	case m.young():
		return check.Errorf(ErrUndetermined, "%s, so they cannot speak for %s %s; add a run at least twice as long",
			tooYoung, n(examples), m.unit())
	}
	return check.Errorf(ErrUndetermined, "%s %s are over %d times the longest log, of %s; add a run a tenth as long as this one",
		n(examples), m.unit(), longerRun, n(m.examples))
}

const tooYoung = "the fall of the loss was still gathering pace late in the logs, which have not reached their trend"

// checkStarted refuses a run that ends before the law holds.
func (m *model) checkStarted(end *state) error {
	if end.clock >= m.Start {
		return nil
	}
	return check.Errorf(ErrUndetermined, "the run gets only %.0f%% of the way to the first loss that the law was fitted to; fit runs as short as this one",
		math.Floor(100*end.clock/m.Start))
}
