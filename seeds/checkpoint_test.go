package seeds_test

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"testing"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/encode"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/seeds"
)

var (
	version1         = encode.Format{Tag: "GRGN", Version: 1}
	sequenceVersion1 = encode.Format{Tag: "GRSQ", Version: 1}
)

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
		t.Run(cause, func(t *testing.T) { testkit.Fails(t, g.UnmarshalBinary(data), check.ErrInvalidArgument, cause) })
	}
	if *g != *seeds.New(1) {
		t.Error("a refused checkpoint changed the generator")
	}

	var missing *seeds.Generator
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

// Claim: identical bits. The file was written in Python, by the documented
// layout, from the second child of SeedSequence(42) after it had spawned three.
// The words are NumPy's. It must load in every release, and must never be regenerated.
func TestSequenceVersion1AlwaysLoads(t *testing.T) {
	saved := testkit.Must(os.ReadFile("testdata/sequence.v1"))
	var s seeds.Sequence
	if err := s.UnmarshalBinary(saved); err != nil {
		t.Fatal(err)
	}
	if own, child := s.Generator().Uint64(), s.Spawn(1)[0].Generator().Uint64(); own != 8623682774590505111 || child != 15919780570304747156 {
		t.Errorf("its stream starts with %d, and its next child's with %d", own, child)
	}

	again := seeds.NewSequence(42).Spawn(2)[1]
	again.Spawn(3)
	if got := testkit.Must(again.MarshalBinary()); !bytes.Equal(got, saved) {
		t.Errorf("checkpoint = %x, want %x", got, saved)
	}
}

// Claim: the zero Sequence saves as NewSequence(0), with the children that it has had.
func TestCheckpointOfZeroSequence(t *testing.T) {
	zero, seeded := new(seeds.Sequence), seeds.NewSequence(0)
	zero.Spawn(2)
	seeded.Spawn(2)
	if !bytes.Equal(testkit.Must(zero.MarshalBinary()), testkit.Must(seeded.MarshalBinary())) {
		t.Error("the checkpoint is not that of NewSequence(0)")
	}
}

// Claim: bad bytes are an error that gives the cause and changes nothing.
func TestSequenceCheckpointRefusals(t *testing.T) {
	s := seeds.NewSequence(1)
	testkit.RejectsDamage(t, s)

	odd := bytes.Repeat([]byte{1}, 29)
	for cause, data := range map[string][]byte{
		"constant is even": sequenceVersion1.Seal(make([]byte, 28)),
		"27 bytes":         sequenceVersion1.Seal(odd[:27]),
		"29 bytes":         sequenceVersion1.Seal(odd),
		"no Sequence":      testkit.Must(seeds.New(1).MarshalBinary()),
	} {
		t.Run(cause, func(t *testing.T) { testkit.Fails(t, s.UnmarshalBinary(data), check.ErrInvalidArgument, cause) })
	}
	if *s != *seeds.NewSequence(1) {
		t.Error("a refused checkpoint changed the sequence")
	}
	var missing *seeds.Sequence
	testkit.Fails(t, missing.UnmarshalBinary(sequenceVersion1.Seal(odd[:28])), check.ErrInvalidArgument, "nil")
}

// Claim: any bytes are refused cleanly, or give a sequence that saves as the
// same bytes and whose children save too.
func FuzzSequenceCheckpoint(f *testing.F) {
	f.Add(testkit.Must(seeds.NewSequence(1).MarshalBinary()))
	f.Add(make([]byte, 28))
	f.Add(bytes.Repeat([]byte{0xFF}, 28))
	f.Fuzz(func(t *testing.T, input []byte) {
		for _, data := range [][]byte{input, sequenceVersion1.Seal(input)} {
			s := seeds.NewSequence(1)
			if err := s.UnmarshalBinary(data); err != nil {
				testkit.Fails(t, err, check.ErrInvalidArgument)
				if *s != *seeds.NewSequence(1) {
					t.Errorf("refusing %x changed the sequence", data)
				}
				continue
			}
			if again := testkit.Must(s.MarshalBinary()); !bytes.Equal(again, data) {
				t.Errorf("loaded %x, saved %x", data, again)
			}
			child := s.Spawn(1)[0]
			if err := s.UnmarshalBinary(testkit.Must(child.MarshalBinary())); err != nil || *s != *child {
				t.Errorf("from %x, a child does not resume: %v", data, err)
			}
		}
	})
}

// A run holds state in both ways that a user's checkpoint might.
type run struct {
	Generator        seeds.Generator
	Sequence         seeds.Sequence
	GeneratorPointer *seeds.Generator
	SequencePointer  *seeds.Sequence
}

func midRun() run {
	g, s := seeds.New(1), seeds.NewSequence(2, 3, 4, 5, 6)
	g.Normal(0, 1)
	child := s.Spawn(3)[1]
	return run{Generator: *g, Sequence: *s, GeneratorPointer: child.Generator(), SequencePointer: child}
}

// Claim: identical states.
func TestStateSurvivesJSONAndGob(t *testing.T) {
	saved := midRun()
	for name, restore := range map[string]func(*run) error{
		"JSON by value":   func(r *run) error { return json.Unmarshal(testkit.Must(json.Marshal(saved)), r) },
		"JSON by pointer": func(r *run) error { return json.Unmarshal(testkit.Must(json.Marshal(&saved)), r) },
		"gob": func(r *run) error {
			var file bytes.Buffer
			return errors.Join(gob.NewEncoder(&file).Encode(saved), gob.NewDecoder(&file).Decode(r))
		},
	} {
		t.Run(name, func(t *testing.T) {
			var restored run
			if err := restore(&restored); err != nil || !reflect.DeepEqual(restored, midRun()) {
				t.Errorf("restored %+v, %v; want %+v", restored, err, midRun())
			}
		})
	}
}

// Claim: {} opens as the zero value, null changes nothing, and neither does
// anything else that is no checkpoint.
func TestJSONWithoutACheckpoint(t *testing.T) {
	for _, c := range []struct {
		json    string
		refused bool
	}{
		{`{}`, false},
		{`null`, false},
		{`42`, true},
		{`"AAAA"`, true},
		{`{"state":1}`, true},
	} {
		t.Run(c.json, func(t *testing.T) {
			r := midRun()
			for _, state := range []json.Unmarshaler{&r.Generator, &r.Sequence} {
				if err := json.Unmarshal([]byte(c.json), state); c.refused {
					testkit.Fails(t, err, check.ErrInvalidArgument)
				} else if err != nil {
					t.Errorf("%T: %v", state, err)
				}
			}
			if want := midRun(); r.Generator != want.Generator || r.Sequence != want.Sequence {
				t.Errorf("got %+v, want %+v", r, want)
			}
		})
	}
}
