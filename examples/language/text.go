// Package language is a small model of English text, one character at a time. It
// stands for your own language model in the examples: it has an embedding, its loss
// is a cross-entropy, and it never fits its data.
//
// The text is from Newton's Opticks; see NOTICE.
package language

import (
	_ "embed"
	"math/rand/v2"
	"strings"

	"github.com/gradregime/gradregime/seeds"
)

const (
	// Examples is the number of characters to predict.
	Examples = 1 << 14

	alphabet   = " ,.abcdefghijklmnopqrstuvwxyz"
	symbols    = len(alphabet)
	maxContext = 8
)

//go:embed opticks.txt
var text string

// symbol returns the character that comes so many places before an example's own.
func symbol(example, before int) int {
	return strings.IndexByte(alphabet, text[maxContext+example-before])
}

// All returns the batch that holds every example once, in order.
func All() []int {
	batch := make([]int, Examples)
	for i := range batch {
		batch[i] = i
	}
	return batch
}

// Draw returns a batch of examples, drawn with replacement.
func Draw(size int, g *seeds.Generator) []int {
	batch, uniform := make([]int, size), rand.New(g)
	for i := range batch {
		batch[i] = uniform.IntN(Examples)
	}
	return batch
}
