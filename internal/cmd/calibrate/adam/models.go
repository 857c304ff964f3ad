package main

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/examples/digits"
	"github.com/gradregime/gradregime/seeds"
)

// A model is a loss over a fixed set of examples.
type model struct {
	name     string
	start    []float64
	rate     float64
	examples int
	gradient func(weights []float64, example int) gradient
}

// A gradient is one example's. It is 0 outside its pieces, which may overlap.
type gradient struct {
	weight float64 // in the mean loss of a batch
	pieces []piece
}

type piece struct {
	from   int
	values []float64
}

func dense(values []float64) gradient { return gradient{1, []piece{{0, values}}} }

// mean sets dst to the gradient of a batch's mean loss, and returns the batch's weight.
func mean(dst []float64, batch []int, of func(example int) gradient) (weight float64) {
	clear(dst)
	for _, example := range batch {
		g := of(example)
		for _, p := range g.pieces {
			floats.AddScaled(dst[p.from:][:len(p.values)], g.weight, p.values)
		}
		weight += g.weight
	}
	floats.Scale(1/weight, dst) // an empty batch gives NaN, as it does in a framework
	return weight
}

func generator(label string) *seeds.Generator { return seeds.New(seeds.Derive(label)) }

func normals(g *seeds.Generator, n int, sd float64) []float64 {
	values := make([]float64, n)
	g.FillNormal(values, 0, sd)
	return values
}

func scaled(factor float64, values []float64) []float64 {
	return floats.ScaleTo(make([]float64, len(values)), factor, values)
}

func models() []model {
	return []model{
		network("dense", digits.Tanh, 0),
		network("dead units", digits.ReLU, 4),
		rescaled(oneLargeFeature, 1),
		rescaled("five large features", 5),
		embedding("embedding", 1.05, func(*rand.Rand) int { return 1 }),
		embedding("steep embedding", 1.5, func(*rand.Rand) int { return 1 }),
		embedding("weighted sequences", 1.05, func(r *rand.Rand) int { return []int{1, 1, 1, 1, 10}[r.IntN(5)] }),
	}
}

// network classifies the digits with 10 hidden units. The given number of them
// start with a bias that leaves them on for few examples, or for none.
func network(name string, activation digits.Activation, dead int) model {
	const inputs = 65 // with the bias
	n := digits.Network{Hidden: 10, Activation: activation}
	start := n.Start(generator(name))
	for unit := range dead {
		start[unit*inputs+inputs-1] = -0.5 * float64(unit+1)
	}
	return model{name, start, 0.003, digits.Examples, func(weights []float64, example int) gradient {
		return dense(n.Gradient(nil, weights, []int{example}))
	}}
}

// oneLargeFeature names the model on which clipping should be refused.
const oneLargeFeature = "one large feature"

// rescaled is least squares in which some of 20 features are in units of 10⁴.
func rescaled(name string, large int) model {
	const features, examples, unit = 20, 4000, 1e4
	g := generator("rescaled")
	truth, x, y := normals(g, features, 1), normals(g, examples*features, 1), normals(g, examples, 1)
	floats.Scale(1/unit, truth[:large])
	for i := range y {
		floats.Scale(unit, x[i*features:][:large])
		y[i] += floats.Dot(truth, x[i*features:][:features])
	}
	return model{name, make([]float64, features), 0.001, examples, func(weights []float64, i int) gradient {
		row := x[i*features:][:features]
		return dense(scaled(floats.Dot(weights, row)-y[i], row))
	}}
}

// embedding fits a number to each token of a sequence, through a table of Zipf
// tokens and a linear readout. A sequence's tokens share part of their noise,
// and its weight is its length.
func embedding(name string, exponent float64, length func(*rand.Rand) int) model {
	const vocabulary, width, examples = 1500, 2, 20_000
	type token struct {
		id     int
		target float64
	}
	g := generator(name)
	random := rand.New(g)
	zipf, effects := rand.NewZipf(random, exponent, 1, vocabulary-1), normals(g, vocabulary, 1)
	sequences := make([][]token, examples)
	for i := range sequences {
		shared := random.NormFloat64()
		for range length(random) {
			id := int(zipf.Uint64())
			sequences[i] = append(sequences[i], token{id, effects[id] + (shared+random.NormFloat64())/2})
		}
	}
	start := slices.Concat([]float64{1, -0.5}, normals(g, vocabulary*width, 0.3))
	return model{name, start, 0.003, examples, func(weights []float64, i int) gradient {
		sum, readout := gradient{weight: float64(len(sequences[i]))}, weights[:width]
		for _, t := range sequences[i] {
			from := (1 + t.id) * width
			vector := weights[from:][:width]
			residual := (floats.Dot(readout, vector) - t.target) / sum.weight
			sum.pieces = append(sum.pieces, piece{0, scaled(residual, vector)}, piece{from, scaled(residual, readout)})
		}
		return sum
	}}
}

// recommender predicts whether a user likes an item from the product of their
// vectors, by logistic loss. Nothing in the rule or its checks was tuned on it.
func recommender() model {
	const users, items, width, examples = 300, 200, 4, 20_000
	type rating struct {
		user, item int // where their vectors start
		liked      float64
	}
	g := generator("recommender")
	random := rand.New(g)
	user, item := rand.NewZipf(random, 1.1, 5, users-1), rand.NewZipf(random, 1.3, 1, items-1)
	chance := func(weights []float64, r rating) float64 {
		return 1 / (1 + math.Exp(-floats.Dot(weights[r.user:][:width], weights[r.item:][:width])))
	}
	truth, ratings := normals(g, (users+items)*width, 1), make([]rating, examples)
	for i := range ratings {
		ratings[i] = rating{user: int(user.Uint64()) * width, item: (users + int(item.Uint64())) * width}
		if random.Float64() < chance(truth, ratings[i]) {
			ratings[i].liked = 1
		}
	}
	return model{"recommender", normals(g, len(truth), 0.1), 0.01, examples, func(weights []float64, i int) gradient {
		r := ratings[i]
		residual := chance(weights, r) - r.liked
		return gradient{1, []piece{{r.user, scaled(residual, weights[r.item:][:width])}, {r.item, scaled(residual, weights[r.user:][:width])}}}
	}}
}
