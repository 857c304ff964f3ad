// Forecast holds package forecast against paired trials on small networks, and
// prints the forecast tables of docs/calibration.md. It exits with status 1 if a
// figure misses its bar.
//
//	go run ./internal/cmd/calibrate/forecast
//
// Every run is seeded from its name, so the tables are the same each time.
package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
)

func main() {
	runs := trainingRuns()
	contests := make([][]contest, len(runs))
	slots := make(chan struct{}, runtime.GOMAXPROCS(0))
	var running sync.WaitGroup
	for i, r := range runs {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			contests[i] = r.contests([]int{earliest, 200, 1000, 3000}, []int{shortest, 100, 400})
			fmt.Fprintln(os.Stderr, "finished", r.name)
		})
	}
	running.Wait()
	if !printTables(os.Stdout, slices.Concat(contests...)) {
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
