package encode

import (
	"encoding/json"
	"math"
	"reflect"
	"unsafe"
)

// A Float is a float64 whose JSON for +Inf is null.
type Float float64

// MarshalJSON writes +Inf as null.
func (f Float) MarshalJSON() ([]byte, error) {
	if math.IsInf(float64(f), 1) {
		return []byte("null"), nil
	}
	return json.Marshal(float64(f))
}

// UnmarshalJSON reads null as +Inf.
func (f *Float) UnmarshalJSON(data []byte) error {
	x := math.Inf(1) // decoding null leaves it so
	if err := json.Unmarshal(data, &x); err != nil {
		return err
	}
	*f = Float(x)
	return nil
}

// Floats views a slice as one of [Float].
func Floats[S ~[]float64](values *S) *[]Float { return (*[]Float)(unsafe.Pointer(values)) }

// MarshalJSON encodes a struct as if its float64 fields were of type [Float]. The
// struct's own MarshalJSON is not called, so that method can be one call to this
// function. Every field must be exported and none embedded.
func MarshalJSON[T any](value T) ([]byte, error) {
	twin := newTwin[T]()
	convertFields(twin.Elem(), reflect.ValueOf(value))
	return json.Marshal(twin.Interface())
}

// UnmarshalJSON reverses [MarshalJSON]. It replaces *value, or on error leaves it alone.
func UnmarshalJSON[T any](data []byte, value *T) error {
	twin := newTwin[T]()
	if err := json.Unmarshal(data, twin.Interface()); err != nil {
		return err
	}
	convertFields(reflect.ValueOf(value).Elem(), twin.Elem())
	return nil
}

// newTwin returns a pointer to a struct like T, with Float in place of float64.
func newTwin[T any]() reflect.Value {
	var fields []reflect.StructField
	for field := range reflect.TypeFor[T]().Fields() {
		if field.Type == reflect.TypeFor[float64]() {
			field.Type = reflect.TypeFor[Float]()
		}
		fields = append(fields, field)
	}
	return reflect.New(reflect.StructOf(fields))
}

func convertFields(dst, src reflect.Value) {
	for i := range dst.NumField() {
		dst.Field(i).Set(src.Field(i).Convert(dst.Field(i).Type()))
	}
}
