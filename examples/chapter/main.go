// Chapter recomputes the numbers of chapter 13 of Heman Shakeri, Deep Learning:
// Making It Trainable (2026), and prints each beside what the chapter claims.
//
//	chapter [-out DIR]
//
// A claim has up to two references. The printed one is in the book, and must
// match to its last digit. The full one is exact, or comes from running the
// book's experiment in NumPy 2.5, and must match to 1e-12 relative. The random
// experiments are really run, on the seeds that their labels stand for.
//
// With -out it draws Figures 13.1 and 13.2 as one-step.png and controls.png.
// A mismatch or any other error is one line on standard error, with exit
// status 1.
package main

import (
	"context"
	"io"

	"github.com/gradregime/gradregime/examples/internal/figure"
)

const usage = `usage: chapter [-out DIR]

Prints each claim of the chapter beside its computed value, and fails if any
differs. With -out, draws one-step.png and controls.png in DIR.
`

func main() { figure.Main("chapter", usage, figure.NoArguments(run)) }

func run(w io.Writer, out figure.Output) error {
	if err := out.Check("one-step.png", "controls.png"); err != nil {
		return err
	}
	results, err := runExperiments(context.Background())
	if err != nil {
		return err
	}
	if err := drawFigures(out, results); err != nil {
		return err
	}
	return verify(w, claims(results))
}
