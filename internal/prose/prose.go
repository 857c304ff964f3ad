// Package prose words numbers for people, so that a report's sentences and
// the tables beside them agree.
package prose

import (
	"fmt"
	"math"

	"github.com/gradregime/gradregime/estimator"
)

// Number gives three significant digits, or a whole number of up to six.
func Number(x float64) string {
	if size := math.Abs(x); size >= 100 && size < 1e6 {
		return fmt.Sprintf("%.0f", x)
	}
	return fmt.Sprintf("%.3g", x)
}

// Interval words an estimate with as many of its bounds as say anything.
func Interval(i estimator.Interval) string {
	switch {
	case math.IsInf(i.Low, 1):
		return "infinite"
	case i.Low == i.High:
		return Number(i.Estimate)
	case !math.IsInf(i.High, 1):
		return fmt.Sprintf("%s (%s to %s)", Number(i.Estimate), Number(i.Low), Number(i.High))
	case i.Low > 0:
		return "at least " + Number(i.Low)
	}
	return "undetermined"
}
