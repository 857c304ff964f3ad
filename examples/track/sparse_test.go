package main

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/gradregime/gradregime/seeds"
)

// A statistical tolerance. The log has a line at each step and the norms at a few,
// yet the interval must hold χ over all the steps that the report says it spans.
func TestTheIntervalCoversWhenFewStepsHaveNorms(t *testing.T) {
	const runs, steps, rows, rowSize, columns = 200, 300, 4, 8, 16
	for _, c := range []struct {
		every int
		rise  float64 // of χ, over the run
	}{{5, 1}, {10, 8}} {
		t.Run(fmt.Sprintf("every %d, rising %v times", c.every, c.rise), func(t *testing.T) {
			// A row has unit variance in each column, so χ = 1/(rows × gradient²).
			gradient := func(step int) float64 { return math.Pow(c.rise, -0.5*float64(step)/steps) }
			g, covered, bounded := seeds.New(seeds.Derive(t.Name())), 0, 0
			for range runs {
				var log strings.Builder
				for step := 1; step <= steps; step++ {
					fmt.Fprintf(&log, `{"step": %d, "lr": 0.1, "batch_size": %d, "loss": 2`, step, rows*rowSize)
					if step%c.every == 0 {
						each, mean := normsOfRows(g, rows, columns, gradient(step))
						fmt.Fprintf(&log, `, "workers": %d, "row_size": %d, "mean_squared_norm": %v, "squared_norm_of_mean": %v`, rows, rowSize, each, mean)
					}
					log.WriteString("}\n")
					if step%50 == 0 {
						fmt.Fprintf(&log, `{"step": %d, "eval_loss": 2}`+"\n", step)
					}
				}
				report, meanSquare := lastReading(t, log.String()).report, 0.0
				for back := range report.RecentSteps {
					meanSquare += math.Pow(gradient(steps-back), 2) / float64(report.RecentSteps)
				}
				want, got := 1/(rows*meanSquare), report.NoiseToSignal
				if got.Low <= want && want <= got.High {
					covered++
				}
				if got.High < 10*got.Low {
					bounded++
				}
			}
			t.Logf("of %d intervals, %d cover and %d span less than a factor of 10", runs, covered, bounded)
			if least := 0.95*runs - 3*math.Sqrt(0.95*0.05*runs); float64(min(covered, bounded)) < least {
				t.Errorf("want at least %.0f of each", least)
			}
		})
	}
}

func normsOfRows(g *seeds.Generator, rows, columns int, gradient float64) (meanSquaredNorm, squaredNormOfMean float64) {
	for range columns {
		mean := 0.0
		for range rows {
			value := g.Normal(gradient, 1)
			mean += value / float64(rows)
			meanSquaredNorm += value * value / float64(rows)
		}
		squaredNormOfMean += mean * mean
	}
	return meanSquaredNorm, squaredNormOfMean
}
