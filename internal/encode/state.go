package encode

import (
	"encoding"
	"encoding/json"

	"github.com/gradregime/gradregime/internal/check"
)

// MarshalState returns the JSON of a value with state: its checkpoint, as a
// base64 string. Call it from a method with a value receiver, since
// encoding/json passes over pointer methods where it has no address.
func MarshalState(value encoding.BinaryMarshaler) ([]byte, error) {
	checkpoint, err := value.MarshalBinary()
	if err != nil {
		return nil, err
	}
	return json.Marshal(checkpoint)
}

// UnmarshalState reverses [MarshalState]. As for any struct, null and {} hold
// nothing, and so change nothing.
func UnmarshalState(data []byte, value encoding.BinaryUnmarshaler) error {
	var object map[string]json.RawMessage
	if json.Unmarshal(data, &object) == nil && len(object) == 0 {
		return nil
	}
	var checkpoint []byte
	if err := json.Unmarshal(data, &checkpoint); err != nil {
		return check.Invalidf("the JSON of a %T must be its checkpoint as a base64 string: %v", value, err)
	}
	return value.UnmarshalBinary(checkpoint)
}
