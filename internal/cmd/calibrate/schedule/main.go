// Schedule fits the law of package schedule to some runs, holds its predictions
// against others, and prints the tables of docs/schedules.md. It exits with status
// 1 if a figure misses its bar.
//
//	go run ./internal/cmd/calibrate/schedule
//
// With -fits it also prints a row for every fit. All randomness is seeded, so the
// tables are the same each time.
package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
)

func main() {
	everyFit := flag.Bool("fits", false, "print a row for every fit")
	flag.Parse()
	if !printTable(os.Stdout, slices.Concat(publicStudies(), damagedStudies(), digitsStudies()), *everyFit) {
		fmt.Fprintln(os.Stderr, "schedule: a figure misses its bar")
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
