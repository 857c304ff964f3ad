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

// SecondPass reads the rows again.
func SecondPass(survey *sweep.Survey, d rows.Design) *Jackknife {
	j := &Jackknife{Influence: newInfluence(survey.Sums, d), square: make([]float64, d.Rows), alongDigits: make([]uint32, d.Rows)}
	influence, neighbours := make([]influenceSums, survey.Parts()), make([]neighbourSums, survey.Parts())
	powerStep := survey.Combine(func(part int, e sweep.Products, coefficients []float64) { // ‖Σpᵢeᵢ‖²
		influence[part].add(j.sumInfluence(e, coefficients))
		neighbours[part].add(j.sumNeighbours(e))
		copy(j.square[e.From:], e.Square[:len(e.Along)])
		alongDigits := j.alongDigits[e.From:][:len(e.Along)]
		for k, along := range e.Along {
			alongDigits[k] = j.digits(along)
		}
	})
	for part := range influence {
		j.add(influence[part])
		j.neighbours.add(neighbours[part])
	}
	if j.P > negligible*j.n {
		j.Λ = powerStep / ((j.n - 1) * j.unweightedP) // one power step
	}
	return j
}
