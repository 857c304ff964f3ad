package sweep

import (
	"math"

	"github.com/gradregime/gradregime/internal/kernel"
	"github.com/gradregime/gradregime/internal/rows"
)

// A Spread summarises weighted rows. Their mean is kept in two parts,
// Centre + Sum/Weight, so that a large offset does not round it.
type Spread struct {
	Centre, Sum []float64
	Weight      float64 // examples in all
	Squares     float64 // Σ weightᵢ·‖scale∘(gᵢ − mean)‖²
}

func newSpread(cols int) Spread {
	return Spread{Centre: make([]float64, cols), Sum: make([]float64, cols)}
}

// Set makes s a copy of other, in the memory that s has if it is enough.
func (s *Spread) Set(other *Spread) {
	*s = Spread{append(s.Centre[:0], other.Centre...), append(s.Sum[:0], other.Sum...), other.Weight, other.Squares}
}

// part returns a spread that shares a tile's columns with s.
func (s *Spread) part(tile *rows.Block) Spread {
	return Spread{Centre: tile.Part(s.Centre), Sum: tile.Part(s.Sum)}
}

// Mean sets dst, which may be s.Centre, to the mean.
func (s *Spread) Mean(dst []float64) {
	sum, dst, inverse := s.Sum[:len(s.Centre)], dst[:len(s.Centre)], 1/s.Weight
	for j, c := range s.Centre {
		dst[j] = c + inverse*sum[j]
	}
}

// Sums returns the sums of squares, under the scale that Squares was taken with.
func (s *Spread) Sums(scale []float64) rows.Sums {
	var meanSquare compensated
	for from := 0; from < len(s.Centre); from += tileWidth {
		var part []float64
		if scale != nil {
			part = scale[from:]
		}
		_, square := kernel.Finish(s.Centre[from:min(from+tileWidth, len(s.Centre))], part, s.Sum[from:], s.Weight)
		meanSquare.add(square)
	}
	sums := rows.Sums{Squares: s.Squares, MeanSquare: meanSquare.total}
	if sums == (rows.Sums{}) {
		sums.MeanSquare = underflowed(largest(s.Centre, scale))
	}
	return sums
}

// Merge adds the rows of other, multiplied by gain, with the update of Chan,
// Golub and LeVeque. It reports false, and changes nothing, if that overflows.
func (s *Spread) Merge(other *Spread, gain float64, scale []float64) bool {
	n := len(s.Centre)
	centre, sum, otherCentre, otherSum := s.Centre, s.Sum[:n], other.Centre[:n], other.Sum[:n]
	inverse, otherInverse := 1/s.Weight, gain/other.Weight
	gap := func(j int) float64 { // between the two means
		return (gain*otherCentre[j] - centre[j]) + (otherInverse*otherSum[j] - inverse*sum[j])
	}
	var distance compensated
	differs := other.Squares > 0
	for from := 0; from < n; from += tileWidth {
		var squares float64
		for j := from; j < min(from+tileWidth, n); j++ {
			g := gap(j)
			if scale != nil {
				g *= scale[j]
			}
			squares += g * g
			differs = differs || g != 0
		}
		distance.add(squares)
	}
	weight := s.Weight + other.Weight
	otherShare := other.Weight / weight
	squares := s.Squares + gain*(gain*other.Squares) + distance.total*(s.Weight*otherShare)
	if !(squares <= math.MaxFloat64) {
		return false
	}
	if differs {
		squares = max(squares, math.SmallestNonzeroFloat64) // see [rows.Sums]
	}
	for j, c := range centre {
		// The centre follows the mean, so that an outlying first row leaves no
		// large sum behind; the sum keeps what that move loses to rounding.
		move := inverse*sum[j] + otherShare*gap(j)
		centre[j] = c + move
		sum[j] = weight * (move - (centre[j] - c))
	}
	s.Weight, s.Squares = weight, squares
	return true
}

// Recentre moves the centre to the mean, as Merge does.
func (s *Spread) Recentre() {
	sum, weight, inverse := s.Sum[:len(s.Centre)], s.Weight, 1/s.Weight
	for j, c := range s.Centre {
		move := inverse * sum[j]
		s.Centre[j] = c + move
		sum[j] = weight * (move - ((c + move) - c))
	}
}
