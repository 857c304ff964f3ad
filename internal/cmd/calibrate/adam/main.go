// Adam holds estimator.Adam against that optimiser's real updates, and prints the
// tables of docs/adam.md. It exits with status 1 if a figure misses its bar.
//
//	go run ./internal/cmd/calibrate/adam
//
// With -v it also prints every setting. Every run is seeded from its name, so the
// tables are the same each time.
package main

import (
	"flag"
	"fmt"
	"os"

	"github.com/gradregime/gradregime/internal/sweep"
)

func main() {
	verbose := flag.Bool("v", false, "print every setting")
	flag.Parse()

	all := append(models(), recommender())
	studies := make([]study, len(all))
	sweep.Each(len(all), func(i int) {
		studies[i] = study{trials: 30, heldOut: i == len(all)-1}
		studies[i].train(all[i], 0.95)
		studies[i].train(all[i], 0.999)
		fmt.Fprintln(os.Stderr, "finished", all[i].name)
	})

	var readings []reading
	for _, s := range studies {
		readings = append(readings, s.readings...)
	}
	if *verbose {
		for _, r := range readings {
			if r.group.measured {
				fmt.Printf("%s: V %.2f, covered %d, refused %d of %d\n", r.setting, r.ratio(), r.covered, r.refused, r.trials)
			} else {
				fmt.Printf("%s: %s: refused %d of %d\n", r.group.name, r.setting, r.refused, r.trials)
			}
		}
	}
	if !printTables(os.Stdout, readings) {
		fmt.Fprintln(os.Stderr, "adam: a figure misses its bar")
		os.Exit(1)
	}
}
