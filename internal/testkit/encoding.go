package testkit

import (
	"bytes"
	"cmp"
	"encoding"
	"encoding/gob"
	"encoding/json"
	"os"
	"reflect"
	"slices"

	"github.com/gradregime/gradregime/internal/check"
)

// JSON requires value to encode as want and to decode back to itself.
func JSON[V any](t T, value V, want string) {
	t.Helper()
	data, err := json.Marshal(value)
	if err != nil || string(data) != want {
		t.Errorf("JSON = %s, %v; want %s", data, err, want)
	}
	RoundTrips(t, value)
}

// Checkpointer is a value that can be saved and restored.
type Checkpointer interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// RejectsDamage requires every truncation and single flipped bit of a value's
// checkpoint, and one more byte after it, to be refused and to change nothing.
func RejectsDamage(t T, value Checkpointer) {
	t.Helper()
	whole := Must(value.MarshalBinary())
	Fails(t, value.UnmarshalBinary(append(slices.Clone(whole), 0)), check.ErrInvalidArgument)
	for i := range whole {
		Fails(t, value.UnmarshalBinary(whole[:i]), check.ErrInvalidArgument)
		for bit := range 8 {
			flipped := slices.Clone(whole)
			flipped[i] ^= 1 << bit
			Fails(t, value.UnmarshalBinary(flipped), check.ErrInvalidArgument)
		}
	}
	if !slices.Equal(Must(value.MarshalBinary()), whole) {
		t.Errorf("a refused checkpoint changed the value")
	}
}

// Opens requires the stored results in name.json and name.gob to decode as want.
func Opens[V any](t T, name string, want V) {
	t.Helper()
	var fromJSON, fromGob V
	if err := json.Unmarshal(Must(os.ReadFile(name+".json")), &fromJSON); err != nil || !reflect.DeepEqual(fromJSON, want) {
		t.Errorf("%s.json opens as %#v, %v; want %#v", name, fromJSON, err, want)
	}
	if err := gob.NewDecoder(bytes.NewReader(Must(os.ReadFile(name + ".gob")))).Decode(&fromGob); err != nil || !reflect.DeepEqual(fromGob, want) {
		t.Errorf("%s.gob opens as %#v, %v; want %#v", name, fromGob, err, want)
	}
}

// RoundTrips requires value to come back whole from JSON.
func RoundTrips[V any](t T, value V) {
	t.Helper()
	data, err := json.Marshal(value)
	var decoded V
	if err := cmp.Or(err, json.Unmarshal(data, &decoded)); err != nil || !reflect.DeepEqual(decoded, value) {
		t.Errorf("%#v came back from %s as %#v, %v", value, data, decoded, err)
	}
}
