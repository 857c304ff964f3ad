// Schedule times schedule.Fit on three public runs beside the same fit in SciPy,
// and prints the table of docs/schedules.md. Run it on an idle machine, with a
// Python that has SciPy:
//
//	go run ./internal/cmd/peers/schedule -python python3
//
// The two take turns, and the best time of each counts. Both report the final loss
// that their law gives the first run, which shows that they did the same work.
package main

import (
	_ "embed"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"time"

	"github.com/gradregime/gradregime/examples/curves"
	"github.com/gradregime/gradregime/regime/schedule"
)

//go:embed fit.py
var pythonSource string

const rounds = 10

func main() {
	python := flag.String("python", "python3", "the interpreter that has SciPy")
	flag.Parse()
	log.SetFlags(0)
	fmt.Println("| Model | Go | SciPy | Ratio | Go's final loss | SciPy's |\n|---|---|---|---|---|---|")
	for _, model := range []string{"luo_25m", "luo_100m", "luo_400m"} {
		if err := race(*python, model); err != nil {
			log.Fatal(err)
		}
	}
}

// A result is the time of a fit, and the final loss that it gives the first run.
type result struct{ seconds, loss float64 }

func (r *result) keepFaster(other result) {
	if other.seconds < r.seconds {
		*r = other
	}
}

func race(python, model string) error {
	runs, err := curves.Load(model, "cosine_24000", "constant_24000", "wsdcon_9")
	if err != nil {
		return err
	}
	peer := exec.Command(python, "-c", pythonSource)
	peer.Stderr = os.Stderr
	requests, err := peer.StdinPipe()
	if err != nil {
		return err
	}
	answers, err := peer.StdoutPipe()
	if err != nil {
		return err
	}
	if err := peer.Start(); err != nil {
		return err
	}
	defer peer.Wait()
	defer requests.Close()
	if err := json.NewEncoder(requests).Encode(runs); err != nil {
		return err
	}
	ours, theirs := result{seconds: math.Inf(1)}, result{seconds: math.Inf(1)}
	for range rounds {
		r, err := fit(runs)
		if err != nil {
			return err
		}
		ours.keepFaster(r)
		fmt.Fprintln(requests)
		if _, err := fmt.Fscanln(answers, &r.seconds, &r.loss); err != nil {
			return fmt.Errorf("reading SciPy's answer: %w", err)
		}
		theirs.keepFaster(r)
	}
	fmt.Printf("| %s | %.1f ms | %.1f ms | %.1f | %.5f | %.5f |\n",
		model, 1000*ours.seconds, 1000*theirs.seconds, theirs.seconds/ours.seconds, ours.loss, theirs.loss)
	return nil
}

func fit(runs []schedule.Run) (result, error) {
	start := time.Now()
	law, err := schedule.Fit(runs...)
	elapsed := time.Since(start)
	if err != nil {
		return result{}, err
	}
	outcomes, err := law.Compare(runs[0].Rates)
	if err != nil {
		return result{}, err
	}
	return result{elapsed.Seconds(), outcomes[0].Final.Estimate}, nil
}
