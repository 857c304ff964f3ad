package encode

import (
	"encoding/json"
	"math"
	"reflect"
	"unsafe"
)

// MarshalJSON encodes a struct as encoding/json would, except that its float64
// and []float64 fields write +Inf as null. The struct's own MarshalJSON is not
// called, so that method can be one call to this function. Every field must be
// exported and none embedded.
func MarshalJSON[T any](result T) ([]byte, error) {
	return json.Marshal(shadow(&result))
}

// UnmarshalJSON reverses [MarshalJSON]. It replaces *result, or on error leaves it alone.
func UnmarshalJSON[T any](data []byte, result *T) error {
	var decoded T
	if err := json.Unmarshal(data, shadow(&decoded)); err != nil {
		return err
	}
	*result = decoded
	return nil
}

// shadow views *result as a struct of the same layout with number for float64.
func shadow[T any](result *T) any {
	var fields []reflect.StructField
	for field := range reflect.TypeFor[T]().Fields() {
		switch field.Type {
		case reflect.TypeFor[float64]():
			field.Type = reflect.TypeFor[number]()
		case reflect.TypeFor[[]float64]():
			field.Type = reflect.TypeFor[[]number]()
		}
		fields = append(fields, field)
	}
	return reflect.NewAt(reflect.StructOf(fields), unsafe.Pointer(result)).Interface()
}

type number float64

func (n number) MarshalJSON() ([]byte, error) {
	if math.IsInf(float64(n), 1) {
		return []byte("null"), nil
	}
	return json.Marshal(float64(n))
}

func (n *number) UnmarshalJSON(data []byte) error {
	*n = number(math.Inf(1)) // decoding null leaves it so
	return json.Unmarshal(data, (*float64)(n))
}
