package sweep

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
)

// wholeNumbers returns vectors whose sums and products are exact in any order.
func wholeNumbers(count, columns, seed int) (vectors [][]float64) {
	for i := range count {
		v := make([]float64, columns)
		for j := range v {
			v[j] = float64((j*(i+seed)+j*j%7)%23 - 11)
		}
		vectors = append(vectors, v)
	}
	return vectors
}

var vectorLengths = []int{1, 17, sliceWidth, sliceWidth + 1, 3*minTaskColumns + 5}

// Claim: identical bits to plain loops, for odd and even numbers of vectors.
func TestDotsAndGram(t *testing.T) {
	requireDot := func(got float64, a, b []float64) {
		t.Helper()
		var want float64
		for j := range a {
			want += a[j] * b[j]
		}
		if got != want {
			t.Errorf("a product of %d columns is %v, want %v", len(a), got, want)
		}
	}
	for _, columns := range vectorLengths {
		for _, counts := range [][2]int{{1, 1}, {3, 4}, {4, 5}} {
			a, b := wholeNumbers(counts[0], columns, 1), wholeNumbers(counts[1], columns, 9)
			dots, gram := testkit.Must(Dots(t.Context(), a, b)), testkit.Must(Gram(t.Context(), b))
			for k := range b {
				for i := range a {
					requireDot(dots[i][k], a[i], b[k])
				}
				for i := range k + 1 {
					requireDot(gram[i][k], b[i], b[k])
				}
			}
		}
	}
}

// Claim: identical bits to plain loops, where each update reads the results of those before it.
func TestApply(t *testing.T) {
	weights := []float64{1, -2, 3, -4, 5, -6}
	for _, columns := range vectorLengths {
		got, want := wholeNumbers(7, columns, 1), wholeNumbers(7, columns, 1)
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

func TestGramSeesItsUpdates(t *testing.T) {
	for _, columns := range vectorLengths {
		fused, apart := wholeNumbers(3, columns, 1), wholeNumbers(3, columns, 1)
		update := func(v [][]float64) Update {
			return Update{Vector: v[0], Keep: 2, Weights: []float64{1, -3}, Others: v[1:]}
		}
		if err := Apply(t.Context(), update(apart)); err != nil {
			t.Fatal(err)
		}
		got, want := testkit.Must(Gram(t.Context(), fused[:2], update(fused))), testkit.Must(Gram(t.Context(), apart[:2]))
		if !slices.EqualFunc(got, want, slices.Equal) || !slices.EqualFunc(fused, apart, slices.Equal) {
			t.Errorf("the products of %d columns are %v, want %v, or the vectors differ", columns, got, want)
		}
	}
}

func TestSubtract(t *testing.T) {
	for _, columns := range vectorLengths {
		v, want := wholeNumbers(2, columns, 1), make([]float64, columns)
		for j := range want {
			want[j] = 3 * (v[1][j] - v[0][j])
		}
		if err := Subtract(t.Context(), v[0], v[1], 3); err != nil || !slices.Equal(v[0], want) {
			t.Errorf("%d columns are wrong, with the error %v", columns, err)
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
