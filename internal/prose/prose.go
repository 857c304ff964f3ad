// Package prose rounds numbers for people, so that a report's sentences and
// the tables beside them agree.
package prose

import (
	"fmt"
	"math"
)

// Number gives three significant digits, or a whole number of up to six.
func Number(x float64) string {
	if size := math.Abs(x); size >= 100 && size < 1e6 {
		return fmt.Sprintf("%.0f", x)
	}
	return fmt.Sprintf("%.3g", x)
}
