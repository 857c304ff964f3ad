package main

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradregime/gradregime/seeds"
)

// A rowLaw multiplies a whole Gaussian row by a random size of mean square 1.
type rowLaw struct {
	name string
	size func(g *seeds.Generator) float64
}

var (
	gaussian  = rowLaw{"Gaussian", func(*seeds.Generator) float64 { return 1 }}
	student5  = student(5)
	lognormal = rowLaw{"lognormal", func(g *seeds.Generator) float64 { return math.Exp(g.Normal(-0.25, 0.5)) }}
	rareLarge = rowLaw{"1% of rows 10× larger", func(g *seeds.Generator) float64 {
		if g.Float64() < 0.01 {
			return 10 / math.Sqrt(1.99)
		}
		return 1 / math.Sqrt(1.99)
	}}
)

func student(nu float64) rowLaw {
	return rowLaw{fmt.Sprint("t", nu), func(g *seeds.Generator) float64 {
		return math.Sqrt((nu - 2) / distuv.ChiSquared{K: nu, Src: g}.Rand())
	}}
}

// A spectrum gives each column's standard deviation, with a trace of 1, and the
// column along which the gradient points, or allColumns.
type spectrum struct {
	name   string
	sd     []float64
	signal int
}

const allColumns = -1

func newSpectrum(name string, dim, signal int, variance func(k float64) float64) spectrum {
	sd := make([]float64, dim)
	for j := range sd {
		sd[j] = math.Sqrt(variance(float64(j + 1)))
	}
	floats.Scale(1/floats.Norm(sd, 2), sd)
	return spectrum{fmt.Sprintf("d = %d %s", dim, name), sd, signal}
}

func flat(dim int) spectrum { return newSpectrum("flat", dim, 0, func(float64) float64 { return 1 }) }

// spectra returns every shape of spectrum in each dimension. A spike holds 90% of the trace.
func spectra(dims ...int) (all []spectrum) {
	for _, dim := range dims {
		all = append(all, flat(dim))
		if dim == 1 {
			continue
		}
		spike := func(k float64) float64 {
			if k == 1 {
				return 9 * float64(dim-1)
			}
			return 1
		}
		all = append(all,
			newSpectrum("1/k", dim, 0, func(k float64) float64 { return 1 / k }),
			newSpectrum("along a spike", dim, 0, spike),
			newSpectrum("across a spike", dim, 1, spike))
	}
	return all
}

// fill draws rows of mean 0 and variance 1.
func (s spectrum) fill(values []float64, law rowLaw, g *seeds.Generator) {
	g.FillNormal(values, 0, 1)
	for row := range slices.Chunk(values, len(s.sd)) {
		floats.Mul(row, s.sd)
		floats.Scale(law.size(g), row)
	}
}

// shift adds to the gradient of every row.
func (s spectrum) shift(values []float64, by float64) {
	if s.signal == allColumns {
		floats.AddConst(by/math.Sqrt(float64(len(s.sd))), values)
		return
	}
	for i := s.signal; i < len(values); i += len(s.sd) {
		values[i] += by
	}
}

// correlate makes independent rows an AR(1) series of the same variance.
func correlate(values []float64, dim int, rho float64) {
	for i := dim; i < len(values); i++ {
		values[i] = rho*values[i-dim] + math.Sqrt(1-rho*rho)*values[i]
	}
}
