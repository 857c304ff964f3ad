// Peers times the library beside a plain read of the same bytes, and then beside
// NumPy, PyTorch and gonum, and prints the tables of docs/performance.md. Run it
// from the root of the module, on an idle machine, with a Python that has numpy
// and torch:
//
//	go run ./internal/cmd/peers -python python3
//
// With -reads it stops after the first table, and needs no Python.
//
// Contenders take turns, so that a drift in the machine's speed hits all alike.
// All draw the same data from the same stream, and report their result beside
// their time.
package main

import (
	_ "embed"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"regexp"
	"slices"

	"github.com/gradregime/gradregime/internal/encode"
)

//go:embed peers.py
var pythonSource string

const rounds = 5

func main() {
	python := flag.String("python", "python3", "the interpreter that has numpy and torch")
	only := flag.String("run", "", "time only the work whose title matches this expression")
	readsOnly := flag.Bool("reads", false, "time only against the plain read, which needs no Python")
	serving := flag.Bool("serve", false, "answer requests on standard input (for the purego build of this program)")
	flag.Parse()
	log.SetFlags(0)
	if *serving {
		if err := serve(os.Stdin, os.Stdout); err != nil {
			log.Fatal(err)
		}
		return
	}
	if err := run(*python, *only, *readsOnly); err != nil {
		log.Fatal(err)
	}
}

func run(python, only string, readsOnly bool) error {
	filter, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	ours := new(local)
	if err := printTable(readRaces(ours), filter, "Ours ÷ theirs | The same, of the best times", multiples); err != nil || readsOnly {
		return err
	}

	inPython, err := startProcess(python, "-c", pythonSource)
	if err != nil {
		return err
	}
	defer inPython.stop()
	twin, err := startProcess("go", "run", "-tags", "purego", "./internal/cmd/peers", "-serve")
	if err != nil {
		return err
	}
	defer twin.stop()
	fmt.Println()
	return printTable(peerRaces(ours, inPython, twin), filter, "Theirs ÷ ours | Results differ by", speedup)
}

// A race is one piece of our work and its rivals.
type race struct {
	title  string
	ours   contender
	rivals []contender
}

type contender struct {
	name    string
	runner  runner
	request request
}

// run returns our reply and then the rivals', each with the times of all rounds.
func (r race) run() ([]reply, error) {
	contenders := append([]contender{r.ours}, r.rivals...)
	replies := make([]reply, len(contenders))
	for range rounds {
		for i, c := range contenders {
			turn, err := c.runner.time(c.request)
			if err != nil {
				return nil, fmt.Errorf("%s: %s: %w", r.title, c.request.Work, err)
			}
			replies[i].Seconds = append(replies[i].Seconds, turn.Seconds...)
			if c.request.Shape == r.ours.request.Shape {
				replies[i].Value = turn.Value
			}
		}
	}
	return replies, nil
}

// printTable runs the races that match filter. The last two columns come from compare.
func printTable(races []race, filter *regexp.Regexp, headings string, compare func(ours, theirs reply) (string, string)) error {
	fmt.Printf("| Work | Ours | Against | Theirs | %s |\n|---|---|---|---|---|---|\n", headings)
	for _, r := range races {
		if !filter.MatchString(r.title) {
			continue
		}
		replies, err := r.run()
		if err != nil {
			return err
		}
		title, ours := r.title, replies[0]
		for i, theirs := range replies[1:] {
			ratio, remark := compare(ours, theirs)
			fmt.Printf("| %s | %s | %s | %s | %s | %s |\n",
				title, duration(median(ours.Seconds)), r.rivals[i].name, duration(median(theirs.Seconds)), ratio, remark)
			title = ""
		}
	}
	return nil
}

// multiples gives our time in units of theirs. The best times suffer least from a busy machine.
func multiples(ours, theirs reply) (typical, best string) {
	return encode.Number(median(ours.Seconds) / median(theirs.Seconds)), encode.Number(slices.Min(ours.Seconds) / slices.Min(theirs.Seconds))
}

func speedup(ours, theirs reply) (ratio, difference string) {
	if theirs.Value != 0 {
		difference = fmt.Sprintf("%.0e", math.Abs(theirs.Value/ours.Value-1))
	}
	return encode.Number(median(theirs.Seconds) / median(ours.Seconds)), difference
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

func duration(seconds float64) string {
	if seconds < 1e-3 {
		return encode.Number(seconds*1e6) + " µs"
	}
	return encode.Number(seconds*1e3) + " ms"
}
