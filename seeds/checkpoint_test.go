package seeds_test

import (
	"bytes"
	"os"
	"testing"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/encode"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/seeds"
)

var version1 = encode.Format{Tag: "GRGN", Version: 1}

// Claim: identical bits. The file was written in Python, by the documented
// layout, from the state of default_rng(42) after 1,000 normals. It must load in
// every release, and must never be regenerated.
func TestVersion1AlwaysLoads(t *testing.T) {
	saved := testkit.Must(os.ReadFile("testdata/generator.v1"))
	var g seeds.Generator
	if err := g.UnmarshalBinary(saved); err != nil {
		t.Fatal(err)
	}
	next := []float64{-0.059282646025932216, -0.7292869363736615, -0.4144730658358585}
	requireDraws(t, "Normal", &g, next, func(g *seeds.Generator) float64 { return g.Normal(0, 1) })

	g.Seed(42)
	g.FillNormal(make([]float64, 1000), 0, 1)
	if got := testkit.Must(g.MarshalBinary()); !bytes.Equal(got, saved) {
		t.Errorf("checkpoint = %x, want %x", got, saved)
	}
}

// Claim: identical states after saving and restoring over another generator.
func TestCheckpointResumes(t *testing.T) {
	for name, use := range uses {
		g, restored := seeds.New(1), seeds.New(2)
		use(g)
		if err := restored.UnmarshalBinary(testkit.Must(g.MarshalBinary())); err != nil || *restored != *g {
			t.Errorf("after %s: restored another state, error %v", name, err)
		}
	}
}

// Claim: the zero Generator saves as New(0), and is not written to.
func TestCheckpointOfZeroGenerator(t *testing.T) {
	var zero seeds.Generator
	if !bytes.Equal(testkit.Must(zero.MarshalBinary()), testkit.Must(seeds.New(0).MarshalBinary())) {
		t.Error("the checkpoint is not that of New(0)")
	}
	if zero != (seeds.Generator{}) {
		t.Error("saving changed the generator")
	}
}

// Claim: bad bytes are an error that gives the cause and changes nothing.
func TestCheckpointRefusals(t *testing.T) {
	g := seeds.New(1)
	testkit.RejectsDamage(t, g)

	odd := bytes.Repeat([]byte{1}, 33)
	for cause, data := range map[string][]byte{
		"increment is even": version1.Seal(bytes.Repeat([]byte{2}, 32)),
		"31 bytes":          version1.Seal(odd[:31]),
		"33 bytes":          version1.Seal(odd),
		"version 2":         encode.Format{Tag: "GRGN", Version: 2}.Seal(odd[:32]),
		"no Generator":      encode.Format{Tag: "ELSE", Version: 1}.Seal(odd[:32]),
	} {
		testkit.Fails(t, g.UnmarshalBinary(data), check.ErrInvalidArgument, cause)
	}
	if *g != *seeds.New(1) {
		t.Error("a refused checkpoint changed the generator")
	}

	var missing *seeds.Generator
	testkit.Fails(t, testkit.Err(missing.MarshalBinary()), check.ErrInvalidArgument, "nil")
	testkit.Fails(t, missing.UnmarshalBinary(version1.Seal(odd[:32])), check.ErrInvalidArgument, "nil")
}

// Claim: any bytes are refused cleanly, or give a generator that works and saves
// as the same bytes. Each input is also sealed as a payload, to get past the checksum.
func FuzzUnmarshalBinary(f *testing.F) {
	f.Add(testkit.Must(seeds.New(1).MarshalBinary()))
	f.Add([]byte{})
	f.Add(make([]byte, 32))
	f.Add(bytes.Repeat([]byte{0xFF}, 32))
	f.Add(append(append(make([]byte, 16), 1), make([]byte, 15)...))
	f.Fuzz(func(t *testing.T, input []byte) {
		for _, data := range [][]byte{input, version1.Seal(input)} {
			g := seeds.New(1)
			if err := g.UnmarshalBinary(data); err != nil {
				testkit.Fails(t, err, check.ErrInvalidArgument)
				if *g != *seeds.New(1) {
					t.Errorf("refusing %x changed the generator", data)
				}
				continue
			}
			if again := testkit.Must(g.MarshalBinary()); !bytes.Equal(again, data) {
				t.Errorf("loaded %x, saved %x", data, again)
			}
			single, got, want := *g, make([]float64, 100), make([]float64, 100)
			g.FillNormal(got, 0, 1)
			fills["Normal"](&single, want, 0, 1)
			if digest(got) != digest(want) || *g != single {
				t.Errorf("from %x, a fill differs from single draws", data)
			}
		}
	})
}
