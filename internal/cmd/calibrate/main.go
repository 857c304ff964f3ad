// Calibrate measures how often the library's intervals and checks are right, on
// synthetic and on real gradients, and prints the table of docs/calibration.md.
// It exits with status 1 if a figure misses its bar.
//
//	go run ./internal/cmd/calibrate [-run REGEXP]
//
// Every experiment is seeded from its name, so the table is the same on every run.
package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"

	"github.com/gradregime/gradregime/internal/sweep"
	"github.com/gradregime/gradregime/seeds"
)

// An experiment is one setting, repeated over many trials.
type experiment struct {
	name  string
	quick bool // it also runs under go test
	run   func(g *seeds.Generator) []reading
}

func experiments() []experiment {
	return slices.Concat(intervalExperiments(), contractExperiments(), weightExperiments(), poolingExperiments(),
		monitorExperiments(), probeExperiments(), weightedProbeExperiments(),
		tailExperiments(), warningExperiments(), dependenceExperiments(), clippingExperiments(), limitExperiments())
}

func main() {
	only := regexp.MustCompile("")
	flag.TextVar(only, "run", only, "run only the experiments whose name matches this `regexp`")
	flag.Parse()
	if !calibrate(os.Stdout, slices.DeleteFunc(experiments(), func(e experiment) bool { return !only.MatchString(e.name) })) {
		fmt.Fprintln(os.Stderr, "calibrate: a figure misses its bar")
		os.Exit(1)
	}
}

// calibrate runs the experiments, prints their table, and reports whether all bars are met.
func calibrate(w io.Writer, experiments []experiment) bool {
	readings := make([][]reading, len(experiments))
	sweep.Each(len(experiments), func(i int) {
		e := experiments[i]
		readings[i] = e.run(seeds.New(seeds.Derive("calibration: " + e.name)))
		for r := range readings[i] {
			readings[i][r].setting = e.name + readings[i][r].setting
		}
	})
	return printTable(w, slices.Concat(readings...))
}

// succeed is must for a call with no other result.
func succeed(err error) { must(0, err) }

// must is for calls whose arguments this program made itself.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
