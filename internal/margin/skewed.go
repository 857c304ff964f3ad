package margin

import "math"

// Skewed turns the symmetric relative margin x of a mean of squares into two.
// Such a mean is usually too low rather than too high, and 3x² is an empirical
// allowance for that.
func Skewed(x float64) (below, above float64) { return -math.Expm1(-x), math.Expm1(x + 3*x*x) }
