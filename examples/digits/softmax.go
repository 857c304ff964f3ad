package digits

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
)

// Loss returns the mean cross-entropy of a batch, in nats.
func Loss(weights []float64, batch []int) float64 {
	requireProblem(weights, batch)
	data, sum := examples(), 0.0
	for _, i := range batch {
		logits := data[i].logits(weights)
		sum += floats.LogSumExp(logits[:]) - logits[data[i].label]
	}
	return sum / float64(len(batch))
}

// Gradient writes the gradient of [Loss] to dst and returns it. A nil dst is
// allocated.
func Gradient(dst, weights []float64, batch []int) []float64 {
	requireProblem(weights, batch)
	dst = zeroed(dst, Dim)
	data := examples()
	for _, i := range batch {
		data[i].addOuter(dst, data[i].residual(weights))
	}
	floats.Scale(1/float64(len(batch)), dst)
	return dst
}

// Rows writes the gradient of each example of a batch to dst, as len(batch)
// rows of [Dim] values, and returns it. A nil dst is allocated.
func Rows(dst, weights []float64, batch []int) []float64 {
	requireProblem(weights, batch)
	dst = zeroed(dst, len(batch)*Dim)
	data := examples()
	for row, i := range batch {
		data[i].addOuter(dst[row*Dim:][:Dim], data[i].residual(weights))
	}
	return dst
}

// ExactMoments returns the true variance and signal, from every example's gradient.
func ExactMoments(weights []float64) (estimator.Moments, error) {
	return estimator.Measure(estimator.Flat(Rows(nil, weights, All()), Dim), estimator.Contract{Population: Examples})
}

type perClass = [classes]float64

func (e *example) logits(weights []float64) (logits perClass) {
	for c := range logits {
		logits[c] = floats.Dot(weights[c*features:][:features], e.x[:])
	}
	return logits
}

func (e *example) probabilities(weights []float64) perClass {
	p := e.logits(weights)
	top, sum := slices.Max(p[:]), 0.0
	for c := range p {
		p[c] = math.Exp(p[c] - top)
		sum += p[c]
	}
	for c := range p {
		p[c] /= sum
	}
	return p
}

// residual returns the gradient of the example's loss in its logits.
func (e *example) residual(weights []float64) perClass {
	p := e.probabilities(weights)
	p[e.label]--
	return p
}

// addOuter adds coefficients ⊗ x to dst.
func (e *example) addOuter(dst []float64, coefficients perClass) {
	for c, coefficient := range coefficients {
		floats.AddScaled(dst[c*features:][:features], coefficient, e.x[:])
	}
}

func zeroed(dst []float64, length int) []float64 {
	if dst == nil {
		return make([]float64, length)
	}
	requireLength("dst", dst, length)
	clear(dst)
	return dst
}

func requireProblem(weights []float64, batch []int) {
	requireLength("weights", weights, Dim)
	requireBatch(batch)
}

func requireBatch(batch []int) {
	if len(batch) == 0 {
		panic("digits: the batch is empty")
	}
}

func requireLength[T any](name string, values []T, want int) {
	if len(values) != want {
		panic(fmt.Sprintf("digits: %s has length %d, must have %d", name, len(values), want))
	}
}
