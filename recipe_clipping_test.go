package gradregime_test

import (
	"context"
	"fmt"

	"github.com/gradregime/gradregime/clipping"
	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/seeds"
)

// One threshold clips many examples, and no batch.
func Example_clipping() {
	ctx, sample := context.Background(), newModel().rows(256, 1)
	each, err := clipping.Estimate(sample, estimator.Contract{}, 1)
	check(err)
	batch, err := clipping.EstimateBatch(ctx, sample, estimator.Contract{}, 1, clipping.BatchOptions{Size: 32}, seeds.New(1))
	check(err)
	fmt.Printf("%.0f%% of examples, %.0f%% of steps\n", 100*each.ShareClipped, 100*batch.ShareClipped.Estimate)
	// Output:
	// 25% of examples, 0% of steps
}
