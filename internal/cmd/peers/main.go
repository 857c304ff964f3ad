// Peers times the library beside NumPy, PyTorch and gonum, and prints the table
// of docs/performance.md. Run it from the root of the module, on an idle
// machine, with a Python that has numpy and torch:
//
//	go run ./internal/cmd/peers -python python3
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
	"time"

	"github.com/gradregime/gradregime/internal/encode"
)

//go:embed peers.py
var pythonSource string

const (
	rounds = 5

	// rest lets a contender's idle threads stop spinning before the next one's turn.
	rest = 250 * time.Millisecond
)

func main() {
	python := flag.String("python", "python3", "the interpreter that has numpy and torch")
	only := flag.String("run", "", "time only the work whose title matches this expression")
	serving := flag.Bool("serve", false, "answer requests on standard input (for the purego build of this program)")
	flag.Parse()
	log.SetFlags(0)
	if *serving {
		if err := serve(os.Stdin, os.Stdout); err != nil {
			log.Fatal(err)
		}
		return
	}
	if err := run(*python, *only); err != nil {
		log.Fatal(err)
	}
}

func run(python, only string) error {
	filter, err := regexp.Compile(only)
	if err != nil {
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

	fmt.Println("| Work | Ours | Against | Theirs | Theirs ÷ ours | Results differ by |\n|---|---|---|---|---|---|")
	for _, r := range races(new(local), inPython, twin) {
		if filter.MatchString(r.title) {
			if err := r.print(); err != nil {
				return fmt.Errorf("%s: %w", r.title, err)
			}
		}
	}
	return nil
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

func (r race) print() error {
	contenders := append([]contender{r.ours}, r.rivals...)
	replies := make([]reply, len(contenders))
	for range rounds {
		for i, c := range contenders {
			time.Sleep(rest)
			turn, err := c.runner.time(c.request)
			if err != nil {
				return fmt.Errorf("%s: %w", c.request.Work, err)
			}
			replies[i] = reply{append(replies[i].Seconds, turn.Seconds...), turn.Value}
		}
	}
	title, ours := r.title, median(replies[0].Seconds)
	for i, rival := range r.rivals {
		theirs, difference := median(replies[i+1].Seconds), ""
		if value := replies[i+1].Value; value != 0 && rival.request.Shape == r.ours.request.Shape {
			difference = fmt.Sprintf("%.0e", math.Abs(value/replies[0].Value-1))
		}
		fmt.Printf("| %s | %s | %s | %s | %s | %s |\n", title, duration(ours), rival.name, duration(theirs), encode.Number(theirs/ours), difference)
		title = ""
	}
	return nil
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
