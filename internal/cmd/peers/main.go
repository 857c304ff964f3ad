// Peers times the library beside a plain read of the same bytes, and then beside
// NumPy, PyTorch and gonum, and prints the tables of docs/performance.md. Run it
// from the root of the module, on an idle machine, with a Python that has numpy
// and torch:
//
//	go run ./internal/cmd/peers -python python3
//
// With -reads it stops after the first table, and needs no Python. For a quick look,
// choose rows by their titles and take one turn:
//
//	go run ./internal/cmd/peers -run 'PredictThreshold|Adam' -rounds 1
//
// Contenders take turns, so that a drift in the machine's speed hits all alike.
// All draw the same data from the same stream, and report their result beside
// their time.
package main

import (
	"cmp"
	_ "embed"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/encode"
)

//go:embed peers.py
var pythonSource string

func main() {
	python := flag.String("python", "python3", "the interpreter that has numpy and torch")
	only := flag.String("run", "", "time only the work whose title matches this expression")
	rounds := flag.Int("rounds", 5, "the number of turns that each contender takes")
	readsOnly := flag.Bool("reads", false, "print only the first table, which needs no Python")
	serving := flag.Bool("serve", false, "answer requests on standard input (for the purego build of this program)")
	flag.Parse()
	log.SetFlags(0)
	if *serving {
		if err := serve(os.Stdin, os.Stdout); err != nil {
			log.Fatal(err)
		}
		return
	}
	if err := run(*python, *only, *rounds, *readsOnly); err != nil {
		log.Fatal(err)
	}
}

func run(python, only string, rounds int, readsOnly bool) error {
	filter, err := regexp.Compile(only)
	if err := cmp.Or(err, check.AtLeast("-rounds", rounds, 1)); err != nil {
		return err
	}
	ours := new(local)
	inPython := &process{command: exec.Command(python, "-c", pythonSource)}
	defer inPython.stop()
	twin := &process{command: exec.Command("go", "run", "-tags", "purego", "./internal/cmd/peers", "-serve")}
	defer twin.stop()

	unwanted := func(r race) bool { return !filter.MatchString(r.title) }
	alone := slices.DeleteFunc(slices.Concat(readRaces(ours), forecastRaces(ours)), unwanted)
	withPeers := slices.DeleteFunc(peerRaces(ours, inPython, twin), unwanted)
	if readsOnly {
		withPeers = nil
	}
	if len(alone)+len(withPeers) == 0 {
		return fmt.Errorf("no title matches -run %q", only)
	}
	if err := printTable(alone, rounds, "Ours ÷ theirs | The same, of the best times", multiples); err != nil {
		return err
	}
	return printTable(withPeers, rounds, "Theirs ÷ ours | Results differ by", speedup)
}

// A race is one piece of our work and its rivals.
type race struct {
	title  string
	ours   contender
	rivals []contender

	withMemory bool
}

type contender struct {
	name    string
	runner  runner
	request request
}

// run returns our reply and then the rivals', each with the times of all rounds.
func (r race) run(rounds int) ([]reply, error) {
	contenders := append([]contender{r.ours}, r.rivals...)
	replies := make([]reply, len(contenders))
	for range rounds {
		for i, c := range contenders {
			turn, err := c.runner.time(c.request)
			if err != nil {
				return nil, fmt.Errorf("%s: %s: %w", r.title, c.request.Work, err)
			}
			replies[i].Seconds = append(replies[i].Seconds, turn.Seconds...)
			replies[i].Bytes = turn.Bytes
			if c.request.Shape == r.ours.request.Shape {
				replies[i].Value = turn.Value
			}
		}
	}
	return replies, nil
}

// printTable runs the races, if there are any. The last two columns come from compare.
func printTable(races []race, rounds int, headings string, compare func(ours, theirs reply) (string, string)) error {
	if len(races) == 0 {
		return nil
	}
	printRow := func(cells ...string) { fmt.Println("|", strings.Join(cells, " | "), "|") }
	fmt.Printf("\n| Work | Ours | Against | Theirs | %s |\n|---|---|---|---|---|---|\n", headings)
	for _, r := range races {
		replies, err := r.run(rounds)
		if err != nil {
			return err
		}
		title, ours := r.title, replies[0]
		if len(r.rivals) == 0 {
			printRow(title, duration(median(ours.Seconds)), "", "", "", "")
		}
		for i, theirs := range replies[1:] {
			ratio, remark := compare(ours, theirs)
			printRow(title, duration(median(ours.Seconds)), r.rivals[i].name, duration(median(theirs.Seconds)), ratio, remark)
			if r.withMemory {
				printRow("its memory", megabytes(ours.Bytes), r.rivals[i].name, megabytes(theirs.Bytes), encode.Number(theirs.Bytes/ours.Bytes), "")
			}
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

func megabytes(bytes float64) string { return encode.Number(bytes/1e6) + " MB" }
