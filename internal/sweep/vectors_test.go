package sweep

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/internal/testkit"
)

// wholeNumbers returns vectors whose sums and products are exact in any order.
func wholeNumbers(count, columns, seed int) (vectors [][]float64) {
	for i := range count {
		v := make([]float64, columns)
		for j := range v {
			v[j] = float64((j*(i+seed)+j*j%7+i/23)%23 - 11)
		}
		vectors = append(vectors, v)
	}
	return vectors
}

var vectorLengths = []int{1, 17, sliceWidth, sliceWidth + 1, 3*minTaskColumns + 5}

// requireDots compares products with those of plain loops, whose rounding whole
// numbers avoid.
func requireDots(t *testing.T, products, a, b [][]float64) {
	t.Helper()
	for i := range a {
		for k := range b {
			if got, want := products[i][k], floats.Dot(a[i], b[k]); got != want {
				t.Fatalf("product %d, %d of %d by %d vectors of %d columns is %v, want %v", i, k, len(a), len(b), len(a[0]), got, want)
			}
		}
	}
}

func TestDots(t *testing.T) {
	check := func(a, b [][]float64) {
		requireDots(t, testkit.Must(Dots(t.Context(), a, b)), a, b)
		requireDots(t, testkit.Must(Dots(t.Context(), a, a)), a, a)
	}
	for _, columns := range vectorLengths {
		check(wholeNumbers(5, columns, 1), wholeNumbers(3, columns, 9))
	}
	for count := 1; count <= 40; count++ {
		check(wholeNumbers(count, 50, 1), wholeNumbers(1+count%7, 50, 9))
	}
	for _, exponents := range [][]int{{0, -50, -100}, {490, 0}, {0, -2000}} {
		a := wholeNumbers(8, 50, 1)
		for i, v := range a {
			floats.Scale(math.Ldexp(1, exponents[i%len(exponents)]), v)
		}
		check(a, a[1:])
	}
}

// Claim: identical bits to plain loops, where each update reads the results of those
// before it. Weights that are powers of two round nothing.
func TestApply(t *testing.T) {
	weights := []float64{1, -2, 0, 4, -1, 2, -4, 1, 2, -1, 1, 4}
	for _, columns := range vectorLengths {
		got, want := wholeNumbers(13, columns, 1), wholeNumbers(13, columns, 1)
		var updates []Update
		for k := range got {
			keep := float64(k%3 - 1)
			updates = append(updates, Update{Vector: got[k], Keep: keep, Weights: weights[:k], Others: got[:k]})
			for j := range columns {
				want[k][j] *= keep
				for i, weight := range weights[:k] {
					want[k][j] += weight * want[i][j]
				}
			}
		}
		if err := Apply(t.Context(), updates...); err != nil || !slices.EqualFunc(got, want, slices.Equal) {
			t.Errorf("updates of %d columns are wrong, with the error %v", columns, err)
		}
	}
}

func TestDotsSeeItsUpdates(t *testing.T) {
	for _, columns := range vectorLengths {
		fused, apart := wholeNumbers(3, columns, 1), wholeNumbers(3, columns, 1)
		update := func(v [][]float64) Update {
			return Update{Vector: v[0], Keep: 2, Weights: []float64{1, -3}, Others: v[1:]}
		}
		if err := Apply(t.Context(), update(apart)); err != nil {
			t.Fatal(err)
		}
		got, want := testkit.Must(Dots(t.Context(), fused[:2], fused[:2], update(fused))), testkit.Must(Dots(t.Context(), apart[:2], apart[:2]))
		if !slices.EqualFunc(got, want, slices.Equal) || !slices.EqualFunc(fused, apart, slices.Equal) {
			t.Errorf("the products of %d columns are %v, want %v, or the vectors differ", columns, got, want)
		}
	}
}

func TestMultiplyAndScale(t *testing.T) {
	for _, columns := range vectorLengths {
		v, want := wholeNumbers(2, columns, 1), make([]float64, columns)
		floats.Scale(3, floats.MulTo(want, v[0], v[1]))
		squares := floats.Dot(want, want)
		if got := Multiply(v[1], 3, v[0], v[1]); got != squares || !slices.Equal(v[1], want) {
			t.Errorf("the product of %d columns is wrong, or its square %v is not %v", columns, got, squares)
		}
		if Scale(v[1], 2); SquaredLength(v[1]) != 4*squares {
			t.Errorf("twice that has the square %v", SquaredLength(v[1]))
		}
	}
}

func TestZeros(t *testing.T) {
	for _, columns := range vectorLengths {
		if want := slices.Repeat([][]float64{make([]float64, columns)}, 5); !slices.EqualFunc(Zeros(5, columns), want, slices.Equal) {
			t.Errorf("five vectors of %d columns are not all there and zero", columns)
		}
	}
}

func TestCopyAndClear(t *testing.T) {
	for _, columns := range vectorLengths {
		v := wholeNumbers(3, columns, 1)
		err := CopyAndClear(t.Context(), v[0], v[1], v[2])
		if err != nil || !slices.Equal(v[0], v[1]) || !slices.Equal(v[2], make([]float64, columns)) {
			t.Errorf("%d columns are wrong, with the error %v", columns, err)
		}
	}
}

// Claim: a pass stops at the slice after that in which its context ends.
func TestPassesStopWithTheirContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var visits int
	err := eachSlice(ctx, wholeNumbers(1, 4*sliceWidth, 1), func(*slicer, int) { visits++; cancel() })
	if visits != 1 || !errors.Is(err, context.Canceled) {
		t.Errorf("%d slices are visited, and the error is %v", visits, err)
	}
}
