package jackknife

import (
	"math"

	"github.com/gradregime/gradregime/internal/rows"
	"github.com/gradregime/gradregime/internal/sweep"
)

// A Jackknife is an [Influence] with all that the checks on the rows need.
type Jackknife struct {
	Influence

	neighbours neighbourSums
	largest    *largest

	// These are hashes, since on narrow rows fresh memory costs more than arithmetic.
	distances, fingerprints []uint32
}

// hash gives different words the same result about once in 2³².
func hash(word uint64) uint32 { return uint32((word ^ word>>32) * 0x9e3779b97f4a7c15 >> 32) }

// SecondPass reads the rows again.
func SecondPass(survey *sweep.Survey, d rows.Design) *Jackknife {
	j := &Jackknife{Influence: newInfluence(survey.Sums, d), distances: make([]uint32, d.Rows), fingerprints: make([]uint32, d.Rows)}
	j.largest = newLargest(int(math.Sqrt(j.n)) + 1)
	neighbours := make([]neighbourSums, survey.Parts())
	j.read(survey, func(part int, e sweep.Products) {
		neighbours[part].add(j.sumNeighbours(e))
		j.record(e)
	})
	for _, part := range neighbours {
		j.neighbours.add(part)
	}
	return j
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
