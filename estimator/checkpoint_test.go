package estimator_test

import (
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
	future := encode.Format{Tag: "GRtr", Version: 2}.Seal(nil)
	testkit.Fails(t, tracker.UnmarshalBinary(future), estimator.ErrInvalidArgument, "version 2")
}

// fuzzPayloads gives the decoder valid frames, since no fuzzer would get past
// the checksum. What it accepts must save as it was read, and stay sound in use.
func fuzzPayloads[C testkit.Checkpointer](f *testing.F, file string, fresh func() C, use func(*testing.T, C)) {
	whole := stored(file)
	format := encode.Format{Tag: string(whole[:4]), Version: whole[4]}
	f.Add(testkit.Must(format.Open(whole)))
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
	fuzzPayloads(f, "tracker-v1.bin", func() *estimator.Tracker { return new(estimator.Tracker) }, func(t *testing.T, tracker *estimator.Tracker) {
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
