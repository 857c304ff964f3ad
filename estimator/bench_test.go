package estimator_test

import (
	"fmt"
	"testing"
	"unsafe"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
)

func benchmarkShapes[T float32 | float64](b *testing.B, shapes [][2]int, use func(estimator.Sample)) {
	for _, shape := range shapes {
		b.Run(fmt.Sprintf("%T/%dx%d", T(0), shape[0], shape[1]), func(b *testing.B) {
			values := convert[T](normals(generator("benchmark"), shape[0]*shape[1], 0.1, 1))
			b.SetBytes(int64(len(values)) * int64(unsafe.Sizeof(T(0))))
			b.ReportAllocs()
			for b.Loop() {
				use(estimator.Flat(values, shape[1]))
			}
		})
	}
}

var shapes = [][2]int{{64, 1 << 20}, {4096, 4096}, {8, 1 << 22}, {256, 1024}, {32, 650}, {1 << 22, 4}, {10_000_000, 1}}

func BenchmarkMeasure(b *testing.B) {
	use := func(s estimator.Sample) { testkit.Must(estimator.Measure(s, estimator.Contract{})) }
	benchmarkShapes[float32](b, shapes, use)
	benchmarkShapes[float64](b, shapes[:2], use)
}

func BenchmarkEstimate(b *testing.B) {
	benchmarkShapes[float32](b, shapes, func(s estimator.Sample) { testkit.Must(estimator.Estimate(s, estimator.Contract{})) })
}

func BenchmarkAccumulatorAdd(b *testing.B) {
	var a estimator.Accumulator
	benchmarkShapes[float32](b, [][2]int{{1, 650}, {1, 1 << 20}, {32, 650}}, func(s estimator.Sample) {
		a.Reset()
		for range 2 { // the first rows are copied, later ones merged
			if err := a.Add(s, estimator.Contract{}); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkTrackerAdd(b *testing.B) {
	tracker := testkit.Must(estimator.NewTracker(0.99))
	b.ReportAllocs()
	for i := 0.0; b.Loop(); i++ {
		if err := tracker.Add(estimator.Moments{Rows: 8, ExampleVariance: 1 + i, Signal: 2 - i}); err != nil {
			b.Fatal(err)
		}
	}
}
