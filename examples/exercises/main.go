// Exercises computes the six exercises and the self-check of chapter 13 of Heman
// Shakeri, Deep Learning: Making It Trainable (2026).
//
//	exercises [-out DIR] [1|2|3|4|5|6|self-check]...
//
// It prints the named answers, or all of them. With -out it also draws
// exercise-N.png for those that have a plot.
//
// The derivations for the first two are in the documentation of
// package momentum, under Method.StationaryVariance and Method.MaxCurvature.
package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/gradregime/gradregime/examples/internal/figure"
)

const usage = `usage: exercises [-out DIR] [1|2|3|4|5|6|self-check]...

Prints the named answers, or all of them. With -out, draws their plots in DIR.
`

type exercise struct {
	name, title string
	solve       func() answer
}

func (e exercise) picture() string { return "exercise-" + e.name + ".png" }

var exercises = []exercise{
	{"1", "Exercise 1. Where noisy descent settles", stationary},
	{"2", "Exercise 2. The stable range of heavy ball", stability},
	{"3", "Exercise 3. Mean, median and clipped mean under heavy tails", tails},
	{"4", "Exercise 4. The online run at other batch sizes", crossing},
	{"5", "Exercise 5. An audit of clipped SGD", audit},
	{"6", "Exercise 6. Reading a warmup-stable-decay schedule", schedule},
	{"self-check", "Self-check. L = 1, ‖∇f‖ = 2, σ² = 12", selfCheck},
}

func main() { figure.Main("exercises", usage, run) }

func run(w io.Writer, out figure.Output, names []string) error {
	for _, name := range names {
		if !slices.ContainsFunc(exercises, func(e exercise) bool { return e.name == name }) {
			return fmt.Errorf("there is no exercise %q; choose from 1 to 6 and self-check", name)
		}
	}
	chosen := slices.DeleteFunc(slices.Clone(exercises), func(e exercise) bool { return len(names) > 0 && !slices.Contains(names, e.name) })
	for _, e := range chosen {
		if err := out.Check(e.picture()); err != nil {
			return err
		}
	}
	for _, e := range chosen {
		a := e.solve()
		fmt.Fprintf(w, "== %s\n\n", e.title)
		for _, part := range a.parts {
			part.print(w)
		}
		if len(a.panels) > 0 {
			if err := out.Save(e.picture(), a.panels...); err != nil {
				return err
			}
		}
	}
	return nil
}

// must is for calls whose arguments are constants of this program, where an
// error can only be a mistake in it.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
