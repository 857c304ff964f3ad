package estimator_test

import (
	"fmt"
	"log"

	"github.com/gradregime/gradregime/estimator"
)

// The first weight has a large gradient in every example. The second belongs to
// a rare token that Adam has never seen: 1/(√v̂ + ε) would multiply its gradient
// by 10⁸, where Adam's own step is tame.
func ExampleAdam() {
	rows := estimator.Rows([][]float64{{90, 0}, {110, 0}, {-100, 0}, {100, 4}, {80, 0}, {-120, 0}, {100, 0}, {100, 0}})
	adam := estimator.Adam{SecondMoments: []float64{1e4, 0}, Beta2: 0.97, Epsilon: 1e-8, Steps: 1000, Batch: 1}
	precondition, err := adam.Precondition(nil, rows, estimator.Contract{})
	if err != nil {
		log.Fatal(err)
	}
	m, err := estimator.Measure(rows, estimator.Contract{Precondition: precondition})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("P = %.2f, V = %.1f\n", precondition, m.ExampleVariance)
	// Output: P = [0.01 1.67], V = 6.5
}
