// Forecast holds package forecast against paired trials on small networks and on
// language models, and prints the tables of docs/forecast-method.md. It exits with
// status 1 if a figure misses its bar.
//
//	go run ./internal/cmd/calibrate/forecast [-keep DIR]
//
// Every run is seeded from its name, so the tables are the same each time. With
// -keep, the surveys and trials are stored in that folder, and read from there next
// time. Delete those that a change has made stale.
package main

import (
	"flag"
	"fmt"
	"os"
	"slices"

	"github.com/gradregime/gradregime/internal/sweep"
)

func main() {
	keep := flag.String("keep", "", "a folder that keeps the surveys and trials")
	flag.Parse()

	runs := trainingRuns()
	byRun := make([][]contest, len(runs))
	sweep.Each(len(runs), func(i int) {
		byRun[i] = runs[i].contests(folder(*keep))
		fmt.Fprintln(os.Stderr, "finished", runs[i].name)
	})

	met := true
	for _, f := range []*family{small, languages} {
		fmt.Printf("%s:\n\n", f.name)
		contests := slices.DeleteFunc(slices.Concat(byRun...), func(c contest) bool { return c.run.family != f })
		met = printTable(os.Stdout, contests) && met
		fmt.Println()
	}
	printByRun(os.Stdout, byRun)
	fmt.Println()
	printMisses(os.Stdout, slices.Concat(byRun...))
	if !met {
		fmt.Fprintln(os.Stderr, "forecast: a figure misses its bar")
		os.Exit(1)
	}
}

// must is for calls whose arguments this program made itself.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
