package jackknife

import (
	"math"

	"github.com/gradregime/gradregime/internal/rows"
	"github.com/gradregime/gradregime/internal/sweep"
)

// A Jackknife is an [Influence] with all that the checks on the rows need.
type Jackknife struct {
	Influence
	Survey *sweep.Survey

	neighbours neighbourSums
	largest    *largest

	// These are hashes, since on narrow rows fresh memory costs more than arithmetic.
	distances, fingerprints []uint32
}

// hash gives different words the same result about once in 2³².
func hash(word uint64) uint32 { return uint32((word ^ word>>32) * 0x9e3779b97f4a7c15 >> 32) }

// FirstPass surveys the rows, unless the view says that it has been done.
func FirstPass(v rows.View, d rows.Design) (*Jackknife, error) {
	if j, made := v.Passes().(*Jackknife); made {
		return j, nil
	}
	survey, err := sweep.NewSurvey(v, d)
	return Of(survey, d), err
}

// Of returns a jackknife that awaits its second pass.
func Of(survey *sweep.Survey, d rows.Design) *Jackknife {
	return &Jackknife{Influence: NewInfluence(survey.Sums, d, survey.Parts()), Survey: survey}
}

// SecondPass reads the rows again, unless that has been done.
func (j *Jackknife) SecondPass() {
	if j.largest == nil {
		j.SharedSecondPass(nil, 0, func(int, []sweep.Products, [][]float64) {})
	}
}

// SharedSecondPass is the second pass as a [sweep.Combine] in which j comes first. It
// returns the squared lengths of the other combinations, which the visitor sets.
func (j *Jackknife) SharedSecondPass(others []*sweep.Survey, more int, visit sweep.Visitor) []float64 {
	j.distances, j.fingerprints, j.largest = make([]uint32, j.design.Rows), make([]uint32, j.design.Rows), newLargest(int(math.Sqrt(j.n))+1)
	neighbours := make([]neighbourSums, len(j.parts))
	squares := sweep.Combine(append([]*sweep.Survey{j.Survey}, others...), more, func(part int, e []sweep.Products, coefficients [][]float64) {
		j.Visit(part, e[0], coefficients[0])
		neighbours[part].add(j.sumNeighbours(e[0]))
		j.record(e[0])
		visit(part, e, coefficients)
	})
	j.Finish(squares[0])
	for _, part := range neighbours {
		j.neighbours.add(part)
	}
	return squares[1:]
}

// record keeps what the checks need to know of each of some rows.
func (j *Jackknife) record(e sweep.Products) {
	distances, fingerprints := j.distances[e.From:][:len(e.Along)], j.fingerprints[e.From:][:len(e.Along)]
	cutoff := j.largest.offer(math.Inf(-1))
	for k, along := range e.Along {
		square := j.inUnits(e.Square[k])
		distances[k], fingerprints[k] = hash(math.Float64bits(e.Square[k])), fingerprint(square, j.inUnits(along))
		if a := j.w(e.From+k) * square; a > cutoff {
			cutoff = j.largest.offer(a)
		}
	}
}
