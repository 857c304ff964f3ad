package testkit

import (
	"encoding"
	"encoding/json"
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
	var decoded V
	if err := json.Unmarshal(data, &decoded); err != nil || !reflect.DeepEqual(decoded, value) {
		t.Errorf("decoded JSON = %+v, %v; want %+v", decoded, err, value)
	}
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
