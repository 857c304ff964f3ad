// Schedule fits the law of package schedule to some runs, holds its predictions
// against others, and prints the tables of docs/schedule-law.md. It exits with status
// 1 if a figure misses its bar.
//
//	go run ./internal/cmd/calibrate/schedule [-tables FOLDER] [-fits]
//
// Without -tables it uses the runs of examples/curves, and small models that it
// trains. FOLDER has a folder for each public model, such as luo_25m,
// schaipp_124m_0.001 or steplaw_215m, with a table of step, lr, batch and loss for each
// run. With -fits it also prints a row for every fit. All randomness is seeded, so
// the tables are the same each time.
package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
)

func main() {
	everyFit := flag.Bool("fits", false, "print a row for every fit")
	folder := flag.String("tables", "", "also use the public runs in `FOLDER`")
	flag.Parse()
	across, along := slices.Concat(ownStudies(), trainedStudies()), digitsStudies()
	if *folder != "" {
		public := tables{os.DirFS(*folder)}
		across, along = slices.Concat(public.stepLawStudies(), across), slices.Concat(public.onePeakStudies(), public.damagedStudies(), along)
	}
	passed := finalLosses.print(os.Stdout, across, *everyFit)
	fmt.Println()
	if !wholeCurves.print(os.Stdout, along, *everyFit) || !passed {
		fmt.Fprintln(os.Stderr, "schedule: a figure misses its bar")
		os.Exit(1)
	}
}

// must is for calls that can fail only if this program or its tables are wrong.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
