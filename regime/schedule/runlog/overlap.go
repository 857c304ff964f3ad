package runlog

import (
	"cmp"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/gradregime/gradregime/internal/check"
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
		if gap := math.Log(a.values[i] / b.values[j]); check.IsFinite(gap) {
			gaps = append(gaps, gap)
		}
	}
	mean, deviation := stat.MeanStdDev(gaps, nil)
	return apart(mean, deviation, len(gaps))
}

// apart says whether so many gaps between log losses are more than rounding and scatter.
func apart(mean, deviation float64, gaps int) bool {
	return math.Abs(mean) > 0.002+4*deviation/math.Sqrt(float64(gaps))
}

// checkTables refuses a table of rates that contradicts those logged beside the
// losses. It may fill them in or sharpen them, but it may also be a mere plan.
func (o Options) checkTables(parts []*history) error {
	for _, table := range parts {
		if !table.lossless || table.series[rates].isSetting() {
			continue
		}
		for _, log := range parts {
			if log.lossless || log.series[rates].isSetting() || log.series[rates].err != nil {
				continue
			}
			if at, found := contradiction(table.series[rates], log.series[rates]); found {
				return fmt.Errorf("the rates in %s differ from those logged in %s, such as %g at step %d; if they are not this run's, move that file out of the folder; "+
					"if they are the true ones, give their column a name of its own, and choose it with %s", table.file, log.file, at.value, at.step, o.naming(logrow.Rate))
			}
		}
	}
	return nil
}

// contradiction returns a logged rate that lies off a table's lines, if over a fiftieth do.
// It allows for rounding, for rates that are logged late or as 0, and for a stray one.
func contradiction(table, logged *series) (at corner, found bool) {
	slack, off := max(0.05*floats.Max(logged.values), 0.51*coarseUnit(logged)), 0
	for i, rate := range logged.values {
		here, previous := logged.corner(i), 0
		if i > 0 {
			previous = logged.steps.at(i - 1)
		}
		if rate == 0 || here.step < table.steps.at(0) {
			continue
		}
		before, now, after := table.on(previous), table.on(here.step), table.on(here.step+1)
		if rate < min(before, now, after)-slack || rate > max(before, now, after)+slack {
			at, off = cmp.Or(at, here), off+1
		}
	}
	return at, 50*off > logged.len()
}
