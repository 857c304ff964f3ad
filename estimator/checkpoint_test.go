package estimator_test

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/encode"
	"github.com/gradregime/gradregime/internal/testkit"
)

// Identical bits, wherever the run is interrupted.
func TestCheckpointsResume(t *testing.T) {
	const steps, dim = 12, 37
	values := normals(generator(t.Name()), steps*2*dim, 1, 1)
	for _, c := range []estimator.Contract{{}, {RowSize: 3, Population: 500, Factor: 0.1, Precondition: values[:dim]}} {
		run := func(interruption int) []byte {
			tracker, accumulator := testkit.Must(estimator.NewTracker(0.9)), new(estimator.Accumulator)
			for i, step := range slices.Collect(slices.Chunk(values, 2*dim)) {
				if i == interruption {
					saved := [][]byte{testkit.Must(tracker.MarshalBinary()), testkit.Must(accumulator.MarshalBinary())}
					tracker, accumulator = new(estimator.Tracker), new(estimator.Accumulator)
					succeed(t, accumulator.Add(estimator.Flat(fourRows, 2), estimator.Contract{})) // to be replaced
					succeed(t, tracker.UnmarshalBinary(saved[0]))
					succeed(t, accumulator.UnmarshalBinary(saved[1]))
				}
				succeed(t, tracker.Add(measure(step, dim, c)))
				succeed(t, accumulator.Add(estimator.Flat(step, dim), c))
			}
			return append(testkit.Must(tracker.MarshalBinary()), testkit.Must(accumulator.MarshalBinary())...)
		}
		for interruption := range steps {
			if !slices.Equal(run(interruption), run(-1)) {
				t.Errorf("a checkpoint before step %d changes the result", interruption)
			}
		}
	}
}

// stored returns a checkpoint that every release must load.
func stored(name string) []byte { return testkit.Must(os.ReadFile("testdata/" + name)) }

// The tracker holds the first 30 steps of TestTrackerCheckValue. The accumulator
// holds the first two of fourRows, times 4, with a Factor of 4.
func TestStoredCheckpointsLoad(t *testing.T) {
	var tracker estimator.Tracker
	succeed(t, tracker.UnmarshalBinary(stored("tracker-v1.bin")))
	testkit.RejectsDamage(t, &tracker)
	for step := range slices.Chunk(diabetes(440)[240*diabetesColumns:], 8*diabetesColumns) {
		succeed(t, tracker.Add(measure(step, diabetesColumns, estimator.Contract{})))
	}
	got := testkit.Must(tracker.Noise()).NoiseScale
	testkit.Close(t, "Low", got.Low, 7.297493755272155, 1e-12)
	testkit.Close(t, "High", got.High, 17.835550439614273, 1e-12)

	var accumulator estimator.Accumulator
	succeed(t, accumulator.UnmarshalBinary(stored("accumulator-v1.bin")))
	testkit.RejectsDamage(t, &accumulator)
	succeed(t, accumulator.Add(estimator.Flat(fourRows[4:], 2), estimator.Contract{Population: 4, Precondition: []float64{3, 0.5}}))
	closeMoments(t, testkit.Must(accumulator.Moments()), 4, 32, 82, 1e-15)

	testkit.Fails(t, tracker.UnmarshalBinary(stored("accumulator-v1.bin")), estimator.ErrInvalidArgument, "no Tracker checkpoint")
	future := encode.Format{Tag: "GRtr", Version: 3}.Seal(nil)
	testkit.Fails(t, tracker.UnmarshalBinary(future), estimator.ErrInvalidArgument, "version 3")
}

// The tracker holds three steps of V = 8 and G = 2, with multipliers up to 4 and
// the biases 1 and 0.5, at a decay of 0.5. The monitor holds the first 350 steps of
// TestMonitorCheckValue, and the probe the first 100 rows of TestProbeCheckValue.
func TestLaterStoredCheckpointsLoad(t *testing.T) {
	var tracker estimator.Tracker
	succeed(t, tracker.UnmarshalBinary(stored("tracker-v2.bin")))
	testkit.RejectsDamage(t, &tracker)
	want := estimator.Moments{Rows: 6, ExampleVariance: 8, Signal: 2, MaxPrecondition: 4, VarianceShortfall: 1, SignalExcess: 0.5}
	if got := testkit.Must(tracker.Noise()).Moments; got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}

	var monitor estimator.Monitor
	succeed(t, monitor.UnmarshalBinary(stored("monitor-v1.bin")))
	testkit.RejectsDamage(t, &monitor)
	for k := 350; k < 400; k++ {
		succeed(t, monitor.Add(checkStep(k, 1)))
	}
	requireMonitorCheckValue(t, &monitor)

	var probe estimator.Probe
	succeed(t, probe.UnmarshalBinary(stored("probe-v1.bin")))
	testkit.RejectsDamage(t, &probe)
	requireProbeCheckValue(t, feed(&probe, pairs()[100*diabetesColumns:], diabetesColumns, 1, pairsContract))
}

// Rounding tolerance. The probe holds the first 100 rows of this run.
func TestStoredWeightedProbeLoads(t *testing.T) {
	var probe estimator.Probe
	succeed(t, probe.UnmarshalBinary(stored("probe-v2.bin")))
	testkit.RejectsDamage(t, &probe)
	values, weights := diabetes(320), append([]float64{0}, lengths(319)...)
	got := testkit.Must(feedWeighted(&probe, values[100*diabetesColumns:], weights[100:], 1).Noise())
	want := testkit.Must(feedWeighted(newProbe(estimator.Goal{}), values, weights, 1).Noise())
	closeInterval(t, got.NoiseScale, want.NoiseScale, 1e-12)
}

// A payload can be wrong behind a right checksum, if its writer was. Every field but
// a fingerprint is a count or a finite number, so none may be all ones: −1, or NaN.
func TestDamagedPayloadsAreRefused(t *testing.T) {
	for file, value := range map[string]testkit.Checkpointer{
		"tracker-v1.bin": new(estimator.Tracker), "tracker-v2.bin": new(estimator.Tracker),
		"accumulator-v1.bin": new(estimator.Accumulator), "monitor-v1.bin": new(estimator.Monitor),
		"probe-v1.bin": new(estimator.Probe), "probe-v2.bin": new(estimator.Probe),
	} {
		t.Run(file, func(t *testing.T) {
			format, payload := opened(file)
			for at := 0; at < len(payload); at += 8 {
				if format.Tag == "GRpr" && 28*8 <= at && at < 28*8+512*4 {
					continue
				}
				damaged := slices.Concat(payload[:at], slices.Repeat([]byte{0xff}, 8), payload[at+8:])
				testkit.Fails(t, value.UnmarshalBinary(format.Seal(damaged)), estimator.ErrInvalidArgument, "damaged")
			}
			for _, resized := range [][]byte{payload[:len(payload)-1], payload[:len(payload)-8], slices.Concat(payload, payload[:8])} {
				testkit.Fails(t, value.UnmarshalBinary(format.Seal(resized)), estimator.ErrInvalidArgument, "wrong length")
			}
		})
	}
}

func opened(file string) (encode.Format, []byte) {
	whole := stored(file)
	format := encode.Format{Tag: string(whole[:4]), Version: whole[4]}
	payload, _, err := format.Open(whole)
	return format, testkit.Must(payload, err)
}

// A state holds everything that has state, as a trainer's checkpoint would.
type state struct {
	Tracker     estimator.Tracker
	Accumulator estimator.Accumulator
	Monitor     estimator.Monitor
	Probe       *estimator.Probe
}

// Identical bits, through each encoding, by value and by pointer.
func TestStateSurvivesJSONAndGob(t *testing.T) {
	const steps, dim = 40, 5
	values := normals(generator(t.Name()), steps*2*dim, 1, 1)
	c := estimator.Contract{RowSize: 3, Population: 500, Factor: 0.1, Precondition: []float64{1, 2, 3, 4, 5}}
	run := func(interrupt func(from state, to *state) error) []byte {
		s := state{Tracker: *testkit.Must(estimator.NewTracker(0.9)), Probe: newProbe(estimator.Goal{Batch: 3, Ratio: 1.1})}
		for step := range slices.Chunk(values, 2*dim) {
			var resumed state
			succeed(t, interrupt(s, &resumed))
			s = resumed
			rows, moments := estimator.Flat(step, dim), measure(step, dim, c)
			succeed(t, errors.Join(s.Tracker.Add(moments), s.Monitor.Add(moments), s.Accumulator.Add(rows, c), testkit.Err(s.Probe.Add(rows, c))))
		}
		return slices.Concat(testkit.Must(s.Tracker.MarshalBinary()), testkit.Must(s.Accumulator.MarshalBinary()),
			testkit.Must(s.Monitor.MarshalBinary()), testkit.Must(s.Probe.MarshalBinary()))
	}
	want := run(func(from state, to *state) error { *to = from; return nil })
	for name, interrupt := range map[string]func(state, *state) error{
		"JSON by value":   func(from state, to *state) error { return json.Unmarshal(testkit.Must(json.Marshal(from)), to) },
		"JSON by pointer": func(from state, to *state) error { return json.Unmarshal(testkit.Must(json.Marshal(&from)), to) },
		"gob": func(from state, to *state) error {
			var saved bytes.Buffer
			return errors.Join(gob.NewEncoder(&saved).Encode(from), gob.NewDecoder(&saved).Decode(to))
		},
	} {
		t.Run(name, func(t *testing.T) {
			if !slices.Equal(run(interrupt), want) {
				t.Error("the interrupted run ends elsewhere")
			}
		})
	}
}

// Identical bits.
func TestEmptyJSONChangesNothing(t *testing.T) {
	s := state{Tracker: *track(t, 0.99, fourRows, 2, 2), Probe: newProbe(estimator.Goal{Ratio: 3})}
	succeed(t, errors.Join(s.Accumulator.Add(estimator.Flat(fourRows, 2), estimator.Contract{}), s.Monitor.Add(measure(fourRows, 2, estimator.Contract{}))))
	before := testkit.Must(json.Marshal(s))
	succeed(t, json.Unmarshal([]byte(`{"Tracker":null}`), &s))
	succeed(t, json.Unmarshal([]byte(`{"Tracker":{ },"Accumulator":{},"Monitor":{},"Probe":{}}`), &s))
	testkit.Fails(t, json.Unmarshal([]byte(`{"Tracker":{"decay":1}}`), &s), estimator.ErrInvalidArgument, "Tracker", "base64")
	if !slices.Equal(testkit.Must(json.Marshal(s)), before) {
		t.Error("null, {} or a refused value changed the state")
	}
}

// fuzzPayloads gives the decoder valid frames, since no fuzzer would get past
// the checksum. What it accepts must save as it was read, and stay sound in use.
func fuzzPayloads[C testkit.Checkpointer](f *testing.F, file string, fresh func() C, use func(*testing.T, C)) {
	format, whole := opened(file)
	f.Add(whole)
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, payload []byte) {
		testkit.Sound(t, 0, fresh().UnmarshalBinary(payload))
		value, data := fresh(), format.Seal(payload)
		if err := value.UnmarshalBinary(data); err != nil {
			testkit.Fails(t, err, estimator.ErrInvalidArgument, "damaged")
			return
		}
		if !slices.Equal(testkit.Must(value.MarshalBinary()), data) {
			t.Error("the checkpoint changed in a round trip")
		}
		use(t, value)
	})
}

func FuzzTrackerCheckpoint(f *testing.F) {
	fuzzPayloads(f, "tracker-v2.bin", func() *estimator.Tracker { return new(estimator.Tracker) }, func(t *testing.T, tracker *estimator.Tracker) {
		for range 2 {
			noise, err := tracker.Noise()
			testkit.Sound(t, noise, err)
			testkit.Sound(t, 0, tracker.Add(estimator.Moments{Rows: 2, ExampleVariance: 1, Signal: 1}))
		}
	})
}

func FuzzAccumulatorCheckpoint(f *testing.F) {
	fuzzPayloads(f, "accumulator-v1.bin", func() *estimator.Accumulator { return new(estimator.Accumulator) }, func(t *testing.T, a *estimator.Accumulator) {
		for range 2 {
			moments, err := a.Moments()
			testkit.Sound(t, moments, err)
			mean, err := a.Mean(nil)
			testkit.Sound(t, mean, err)
			testkit.Sound(t, 0, a.Merge(a))
		}
	})
}

func FuzzMonitorCheckpoint(f *testing.F) {
	fuzzPayloads(f, "monitor-v1.bin", func() *estimator.Monitor { return new(estimator.Monitor) }, func(t *testing.T, m *estimator.Monitor) {
		for range 5 {
			noise, err := m.Noise()
			soundNoise(t, noise, err, nil)
			testkit.Sound(t, 0, m.Add(estimator.Moments{Rows: 2, ExampleVariance: 1, Signal: 1}))
		}
	})
}

func FuzzProbeCheckpoint(f *testing.F) {
	fuzzPayloads(f, "probe-v2.bin", func() *estimator.Probe { return new(estimator.Probe) }, func(t *testing.T, p *estimator.Probe) {
		for range 2 {
			noise, err := p.Noise()
			soundNoise(t, noise, err, nil)
			testkit.Sound(t, 0, testkit.Err(p.Add(estimator.Flat(diabetes(16), diabetesColumns), pairsContract)))
		}
	})
}
