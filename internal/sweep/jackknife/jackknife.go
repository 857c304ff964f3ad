package jackknife

import (
	"github.com/gradregime/gradregime/internal/rows"
	"github.com/gradregime/gradregime/internal/sweep"
)

// A Jackknife is an [Influence] with all that the checks on the rows need.
type Jackknife struct {
	Influence

	square      []float64 // ‖eᵢ‖², as the sweep gave it
	alongDigits []uint32  // of ⟨eᵢ, ḡ⟩, for the fingerprints

	neighbours neighbourSums
}

// SecondPass reads the rows again. If only the upper bound is wanted, it takes
// the power step only where the check for alternating rows may turn on Λ.
func SecondPass(survey *sweep.Survey, d rows.Design) *Jackknife {
	j := &Jackknife{Influence: newInfluence(survey.Sums, d), square: make([]float64, d.Rows), alongDigits: make([]uint32, d.Rows)}
	if d.UpperBoundOnly {
		if j.gather(survey.Parts(), survey.Visit); j.CorrelationScore() >= minCorrelationScore {
			return j
		}
	}
	var powerStep float64 // ‖Σpᵢeᵢ‖²
	j.gather(survey.Parts(), func(visit sweep.Visitor) { powerStep = survey.Combine(visit) })
	if j.P > negligible*j.n {
		j.Λ = powerStep / ((j.n - 1) * j.unweightedP)
	}
	return j
}

// gather sets all but Λ from the products that pass shows.
func (j *Jackknife) gather(parts int, pass func(sweep.Visitor)) {
	influence, neighbours := make([]influenceSums, parts), make([]neighbourSums, parts)
	pass(func(part int, e sweep.Products, coefficients []float64) {
		influence[part].add(j.sumInfluence(e, coefficients))
		neighbours[part].add(j.sumNeighbours(e))
		copy(j.square[e.From:], e.Square[:len(e.Along)])
		alongDigits := j.alongDigits[e.From:][:len(e.Along)]
		for k, along := range e.Along {
			alongDigits[k] = j.digits(along)
		}
	})
	j.influenceSums, j.neighbours = influenceSums{}, neighbourSums{}
	for part := range parts {
		j.add(influence[part])
		j.neighbours.add(neighbours[part])
	}
}
