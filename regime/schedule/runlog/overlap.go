package runlog

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/gradregime/gradregime/internal/logrow"
)

// covers says whether two series both begin near the start of the earlier one's run.
func covers(later, earlier *series) bool {
	return earlier.len() > 1 && later.len() > 1 && later.steps.at(0) <= max(earlier.steps.at(0), earlier.lastStep()/10)
}

// checkOneRun refuses a later series that covers an earlier one and differs from
// it, unless the earlier stopped short, as an attempt that failed does.
func checkOneRun(earlier, later *series, file string) error {
	share, differ := 0.9, lossesDiffer
	if later != nil && later.Role == logrow.Rate {
		share, differ = 0.2, ratesDiffer
	}
	if !covers(later, earlier) || float64(earlier.lastStep()) < share*float64(later.lastStep()) || !differ(earlier, later) {
		return nil
	}
	return fmt.Errorf("%q in %s differs from %q of another log over the same steps, and a folder is read as one run; name each run's file or folder, or the column to read",
		later.name, file, earlier.name)
}

// ratesDiffer allows for rounding, and for a logger that is one step late.
func ratesDiffer(a, b *series) bool {
	peak := floats.Max(a.values)
	for i, j := range matches(&a.steps, &b.steps) {
		change := 0.0 // in one step
		for k := max(1, i); k < min(a.len(), i+2); k++ {
			change = max(change, math.Abs(a.values[k]-a.values[k-1])/float64(a.steps.at(k)-a.steps.at(k-1)))
		}
		if math.Abs(a.values[i]-b.values[j]) > 0.02*peak+change {
			return true
		}
	}
	return false
}

// lossesDiffer allows for rounding, and for one being a mean of the other.
func lossesDiffer(a, b *series) bool {
	var gaps []float64
	for i, j := range matches(&a.steps, &b.steps) {
		if gap := math.Log(a.values[i] / b.values[j]); math.Abs(gap) < math.Inf(1) {
			gaps = append(gaps, gap)
		}
	}
	mean, deviation := stat.MeanStdDev(gaps, nil)
	return math.Abs(mean) > 0.002+4*deviation/math.Sqrt(float64(len(gaps)))
}
