// Schedule times schedule.Fit beside a law of the same kind in SciPy and Numba, from the
// same tables of step, lr, batch and loss. Run it on an idle machine, with a Python that
// has both:
//
//	go run ./internal/cmd/peers/schedule -python python3 TABLE…
//
// The two take turns, and the best time of each counts. Both report the final loss
// that their law gives the first run, which shows that they did the same work.
package main

import (
	_ "embed"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"time"

	"github.com/gradregime/gradregime/regime/schedule"
	"github.com/gradregime/gradregime/regime/schedule/runlog"
)

//go:embed fit.py
var pythonSource string

const rounds = 20

func main() {
	python := flag.String("python", "python3", "the interpreter that has SciPy and Numba")
	flag.Parse()
	log.SetFlags(0)
	if err := race(*python, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

// A result is the seconds of reading and of fitting, and the first run's final loss.
type result struct{ read, fit, loss float64 }

func (r *result) keepFaster(other result) {
	*r = result{min(r.read, other.read), min(r.fit, other.fit), other.loss}
}

func race(python string, tables []string) error {
	peer := exec.Command(python, append([]string{"-c", pythonSource}, tables...)...)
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
	ours := result{read: math.Inf(1), fit: math.Inf(1)}
	theirs := ours
	for range rounds {
		r, err := fit(tables)
		if err != nil {
			return err
		}
		ours.keepFaster(r)
		fmt.Fprintln(requests)
		if _, err := fmt.Fscanln(answers, &r.read, &r.fit, &r.loss); err != nil {
			return fmt.Errorf("reading Python's answer: %w", err)
		}
		theirs.keepFaster(r)
	}
	fmt.Println("| | Go | Python | Ratio |\n|---|---|---|---|")
	row := func(name string, ours, theirs float64) {
		fmt.Printf("| %s | %.1f ms | %.1f ms | %.1f |\n", name, 1000*ours, 1000*theirs, theirs/ours)
	}
	row("Fit", ours.fit, theirs.fit)
	row("Read and fit", ours.read+ours.fit, theirs.read+theirs.fit)
	fmt.Printf("| Final loss | %.4f | %.4f | |\n", ours.loss, theirs.loss)
	return nil
}

func fit(tables []string) (result, error) {
	start := time.Now()
	logs, err := runlog.Load(runlog.Options{}, tables...)
	if err != nil {
		return result{}, err
	}
	loaded := time.Now()
	law, err := schedule.Fit(runlog.Runs(logs)...)
	r := result{read: loaded.Sub(start).Seconds(), fit: time.Since(loaded).Seconds()}
	if err != nil {
		return result{}, err
	}
	outcomes, err := law.ComparePlans(schedule.Plan{Rates: logs[0].Rates, Batches: logs[0].Batches})
	if err != nil {
		return result{}, err
	}
	r.loss = outcomes[0].Final.Estimate
	return r, nil
}
