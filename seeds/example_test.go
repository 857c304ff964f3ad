package seeds_test

import (
	"fmt"
	"log"
	"math/rand/v2"

	//lint:ignore SA1019 Generator promises to serve this package too.
	exprand "golang.org/x/exp/rand"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradregime/gradregime/seeds"
)

// The noise that opens the chapter's online run. NumPy gives the same for
// default_rng(1415369439).normal(0, 0.8, 4).
func Example() {
	g := seeds.New(seeds.Derive("c13-online-regime"))
	noise := make([]float64, 4)
	g.FillNormal(noise, 0, 0.8)
	fmt.Printf("%.8f\n", noise)
	// Output: [0.70323262 0.51214086 0.76855915 -1.36960490]
}

// The seeds of the chapter's three experiments.
func ExampleDerive() {
	for _, label := range []string{"c13-online-regime", "c13-batch-scaling", "c13-momentum-noise"} {
		fmt.Println(label, seeds.Derive(label))
	}
	// Output:
	// c13-online-regime 1415369439
	// c13-batch-scaling 2653690186
	// c13-momentum-noise 4152217678
}

// Each kind of draw, from the start of NumPy's default_rng(42).
func ExampleNew() {
	fmt.Println(seeds.New(42).Uint64())
	fmt.Println(seeds.New(42).Float64())
	fmt.Println(seeds.New(42).Normal(3, 0.7))
	// Output:
	// 14276969152011380360
	// 0.7739560485559633
	// 3.213301955828102
}

// The chapter gives each batch size a stream of its own, so that no result
// depends on how much was drawn for another.
func ExampleSequence_Spawn() {
	batches := []int{1, 4, 16, 64}
	children := seeds.NewSequence(seeds.Derive("c13-batch-scaling")).Spawn(len(batches))
	for i, batch := range batches {
		fmt.Printf("b = %2d starts with %+.6f\n", batch, children[i].Generator().Normal(0, 1))
	}
	// Output:
	// b =  1 starts with +0.012173
	// b =  4 starts with -0.706193
	// b = 16 starts with -1.123129
	// b = 64 starts with +0.852584
}

// A copy replays the stream, so two methods can be compared on the same noise.
func ExampleGenerator_copy() {
	g := seeds.New(42)
	replay := *g
	fmt.Printf("%.4f %.4f\n", g.Normal(0, 1), g.Normal(0, 1))
	fmt.Printf("%.4f %.4f\n", replay.Normal(0, 1), replay.Normal(0, 1))
	// Output:
	// 0.3047 -1.0400
	// 0.3047 -1.0400
}

// One generator can feed the standard library, x/exp/rand and gonum in turn.
func ExampleGenerator_source() {
	g := seeds.New(42)
	fmt.Println(rand.New(g).Uint64())
	fmt.Println(exprand.New(g).Uint64())
	fmt.Printf("%.4f\n", distuv.Uniform{Min: 0, Max: 10, Src: g}.Rand())
	// Output:
	// 14276969152011380360
	// 8095878257575067585
	// 4.0854
}

func ExampleGenerator_Advance() {
	g := seeds.New(42)
	g.Advance(1e18)
	fmt.Println(g.Uint64())
	// Output: 6509734747744284843
}

func ExampleGenerator_MarshalBinary() {
	g := seeds.New(42)
	g.FillNormal(make([]float64, 1000), 0, 1)
	saved, err := g.MarshalBinary()
	if err != nil {
		log.Fatal(err)
	}

	var resumed seeds.Generator
	if err := resumed.UnmarshalBinary(saved); err != nil {
		log.Fatal(err)
	}
	fmt.Println(g.Normal(0, 1))
	fmt.Println(resumed.Normal(0, 1))
	fmt.Println(resumed.UnmarshalBinary(saved[:40]))
	// Output:
	// -0.059282646025932216
	// -0.059282646025932216
	// invalid argument: Generator checkpoint is damaged: its checksum does not match
}
