package seeds_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	//lint:ignore SA1019 Generator promises to serve this package too.
	exprand "golang.org/x/exp/rand"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
	"pgregory.net/rapid"

	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/seeds"
)

// uses holds a call of each method that moves a generator.
var uses = map[string]func(g *seeds.Generator){
	"Uint64":           func(g *seeds.Generator) { g.Uint64() },
	"Float64":          func(g *seeds.Generator) { g.Float64() },
	"Normal":           func(g *seeds.Generator) { g.Normal(0, 1) },
	"Advance":          func(g *seeds.Generator) { g.Advance(1e18) },
	"Seed":             func(g *seeds.Generator) { g.Seed(math.MaxUint64) },
	"short FillNormal": func(g *seeds.Generator) { g.FillNormal(make([]float64, 3), 0, 1) },
	"long FillNormal":  func(g *seeds.Generator) { g.FillNormal(make([]float64, 2000), 0, 1) },
}

// Claim: identical states, whichever method is the first to meet the zero value.
func TestZeroGeneratorIsNewZero(t *testing.T) {
	for name, use := range uses {
		got, want := new(seeds.Generator), seeds.New(0)
		use(got)
		use(want)
		if *got != *want {
			t.Errorf("%s: the zero Generator is not New(0)", name)
		}
	}
}

// Claim: using a copy leaves the original as it was, and free to do the same.
func TestCopyIsIndependent(t *testing.T) {
	for name, use := range uses {
		original, untouched := seeds.New(1), seeds.New(1)
		use(original)
		use(untouched)
		copied := *original
		use(&copied)
		if original.Uint64() != untouched.Uint64() {
			t.Errorf("%s on a copy moved the original", name)
		}
		use(original)
		use(untouched)
		if *original != *untouched {
			t.Errorf("%s on a copy changed what the original does next", name)
		}
	}
}

// Claim: no method that moves a generator allocates.
func TestDrawsAllocateNothing(t *testing.T) {
	g := seeds.New(1)
	for name, use := range uses {
		if n := testing.AllocsPerRun(10, func() { use(g) }); n != 0 {
			t.Errorf("%s allocates %v times", name, n)
		}
	}
}

// Claim: identical bits and state, however the draws are split into calls.
func TestFillNormalEqualsSingleDraws(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		bulk := seeds.New(rapid.Uint64().Draw(t, "seed"))
		single := *bulk
		mean, sd := rapid.Float64Range(-1e3, 1e3).Draw(t, "mean"), rapid.Float64Range(-10, 10).Draw(t, "sd")
		for _, n := range rapid.SliceOfN(rapid.IntRange(0, 5000), 1, 5).Draw(t, "lengths") {
			got, want := make([]float64, n), make([]float64, n)
			bulk.FillNormal(got, mean, sd)
			fills["Normal"](&single, want, mean, sd)
			if !slices.Equal(got, want) || *bulk != single {
				t.Fatalf("a fill of %d differs from single draws", n)
			}
		}
	})
}

// Claim: any mean and sd give the bits of the formula, and take the same words.
func TestNormalHardArguments(t *testing.T) {
	after := seeds.New(seeds.Derive("hard arguments"))
	start, standard, got := *after, make([]float64, 100), make([]float64, 100)
	after.FillNormal(standard, 0, 1)
	for arguments := range testkit.HardFloats(2) {
		mean, sd := arguments[0], arguments[1]
		for name, fill := range fills {
			g := start
			fill(&g, got, mean, sd)
			matches := slices.EqualFunc(got, standard, func(got, x float64) bool {
				want := mean + float64(sd*x)
				return math.Float64bits(got) == math.Float64bits(want) || math.IsNaN(got) && math.IsNaN(want)
			})
			if !matches || g != *after {
				t.Errorf("%s(%v, %v): values match: %t, state matches: %t", name, mean, sd, matches, g == *after)
			}
		}
	}
}

// Claim: identical states from Advance and from drawing, and from one jump and two.
func TestAdvanceEqualsDrawing(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		jumped := seeds.New(rapid.Uint64().Draw(t, "seed"))
		walked := *jumped
		near := rapid.Uint64Range(0, 1000).Draw(t, "near")
		far := rapid.Uint64Range(0, math.MaxUint64-near).Draw(t, "far")
		jumped.Advance(near + far)
		for range near {
			walked.Uint64()
		}
		walked.Advance(far)
		if *jumped != walked {
			t.Fatal("the states differ")
		}
	})
}

// Claim: statistical. The share of draws below each point, far into both tails,
// is within four standard errors of the normal law's.
func TestNormalsFollowTheLaw(t *testing.T) {
	draws := make([]float64, 2_000_000)
	seeds.New(seeds.Derive("normal law")).FillNormal(draws, 0, 1)
	n := float64(len(draws))
	for _, point := range []float64{-4, -3.5, -2, -1, -0.1, 0, 0.1, 1, 2, 3.5, 4} {
		below := 0
		for _, x := range draws {
			if x < point {
				below++
			}
		}
		p := distuv.UnitNormal.CDF(point)
		if z := (float64(below) - n*p) / math.Sqrt(n*p*(1-p)); math.Abs(z) > 4 {
			t.Errorf("the share below %v is %.1f standard errors off", point, z)
		}
	}
}

// Claim: both rand packages see the generator's own words, bit for bit.
func TestSourceForRand(t *testing.T) {
	g, want := seeds.New(1), seeds.New(1)
	if rand.New(g).Uint64() != want.Uint64() {
		t.Error("math/rand/v2 saw another word")
	}
	legacy := exprand.New(g)
	if legacy.Uint64() != want.Uint64() {
		t.Error("x/exp/rand saw another word")
	}
	if legacy.Seed(42); *g != *seeds.New(42) {
		t.Error("seeding through x/exp/rand is not New")
	}
}

// Claim: statistical. Exponentials drawn through each package have mean 1 to
// within four standard errors.
func TestSourceForDistributions(t *testing.T) {
	g := seeds.New(seeds.Derive("source"))
	for name, draw := range map[string]func() float64{
		"math/rand/v2": rand.New(g).ExpFloat64,
		"x/exp/rand":   exprand.New(g).ExpFloat64,
		"distuv":       distuv.Exponential{Rate: 1, Src: g}.Rand,
	} {
		t.Run(name, func(t *testing.T) {
			g.Seed(seeds.Derive(name))
			start, draws := *g, make([]float64, 40_000)
			for i := range draws {
				draws[i] = draw()
			}
			if *g == start {
				t.Errorf("%s did not draw from the generator", name)
			}
			if z := (stat.Mean(draws, nil) - 1) * math.Sqrt(float64(len(draws))); math.Abs(z) > 4 {
				t.Errorf("%s: the mean is %.1f standard errors off", name, z)
			}
		})
	}
}
