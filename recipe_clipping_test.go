package gradregime_test

import (
	"context"
	"fmt"

	"github.com/gradregime/gradregime/clipping"
	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/digits"
	"github.com/gradregime/gradregime/seeds"
)

// One threshold clips some of the steps, and every single example.
func Example_clipping() {
	ctx, g, weights := context.Background(), seeds.New(1), make([]float64, digits.Dim)
	digits.SGD(weights, digits.Early, digits.Step, digits.Batch, g)
	sample := estimator.Flat(digits.Rows(nil, weights, digits.Draw(256, g)), digits.Dim)

	const threshold = 1
	steps, err := clipping.EstimateBatch(ctx, sample, estimator.Contract{}, threshold, clipping.BatchOptions{Size: 32}, g)
	if err != nil {
		panic(err)
	}
	fmt.Println(steps)

	examples, err := clipping.Estimate(sample, estimator.Contract{}, threshold)
	if err != nil {
		panic(err)
	}
	fmt.Println("Share of single examples clipped:", examples.ShareClipped)
	// Output:
	// The share of gradients that are clipped is 0.111 (0.03 to 0.49).
	// The share of the variance that is kept is 0.97 (0.872 to 0.992).
	// The variance after clipping is 0.338 (0.304 to 0.353).
	// The mean's norm is 0.595 (0.481 to 0.812) before clipping, and 0.589 (0.479 to 0.769) after.
	// The bias, the distance between the two means, is 0.00652 (0.00144 to 0.0431).
	// The angle between them is 0.122 (0 to 0.359) degrees.
	// Share of single examples clipped: 1 (0.986 to 1)
}
