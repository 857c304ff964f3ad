package seeds_test

import (
	"strconv"
	"testing"

	"github.com/gradregime/gradregime/seeds"
)

func BenchmarkFillNormal(b *testing.B) {
	for _, n := range []int{1, 8, 32, 100, 4000, 40_000, 1_000_000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			g, dst := seeds.New(seeds.Derive("benchmark")), make([]float64, n)
			b.ReportAllocs()
			for b.Loop() {
				g.FillNormal(dst, 0, 1)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(n), "ns/value")
		})
	}
}

func BenchmarkNormal(b *testing.B) {
	g := seeds.New(seeds.Derive("benchmark"))
	for b.Loop() {
		g.Normal(0, 1)
	}
}

func BenchmarkUint64(b *testing.B) {
	g := seeds.New(seeds.Derive("benchmark"))
	for b.Loop() {
		g.Uint64()
	}
}
