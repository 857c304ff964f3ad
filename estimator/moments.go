package estimator

// Moments are the two numbers that decide the regime at one set of weights.
type Moments struct {
	Rows            int     `json:"rows"`
	ExampleVariance float64 `json:"example_variance"` // V: unbiased for the trace of one example's covariance
	Signal          float64 `json:"signal"`           // G: unbiased for ‖∇f‖², so it can be negative
}
