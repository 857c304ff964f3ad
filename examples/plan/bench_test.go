package main

import (
	"bufio"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
)

func BenchmarkNineLogs(b *testing.B) {
	logs := testkit.Must(filepath.Glob(logged("cool_lr0.00[124]_b[136]?")))
	for b.Loop() {
		testkit.Must(execute(logs...))
	}
}

// The log has a rate and a loss at each of ten million steps.
func BenchmarkTenMillionSteps(b *testing.B) {
	const steps = 10_000_000
	file := testkit.Must(os.Create(filepath.Join(b.TempDir(), "log.csv")))
	w := bufio.NewWriter(file)
	fmt.Fprintln(w, "step,lr,loss")
	for step := 1; step <= steps; step++ {
		x := float64(step) / steps
		rate := min(100*x, 1, 5*(1-x))
		fmt.Fprintf(w, "%d,%.4g,%.5f\n", step, 0.001*rate, 2+0.3/math.Sqrt(x+0.001-2.5*math.Pow(max(x-0.8, 0), 2))+0.1*rate+0.01*math.Sin(float64(step)))
	}
	if err := w.Flush(); err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	b.ReportAllocs()
	for b.Loop() {
		testkit.Must(execute(file.Name()))
	}
}
