package main

import (
	"bytes"
	"encoding/gob"
)

func (t *training) save() ([]byte, error) {
	var checkpoint bytes.Buffer
	err := gob.NewEncoder(&checkpoint).Encode(t)
	return checkpoint.Bytes(), err
}

func restore(checkpoint []byte) (t *training, err error) {
	err = gob.NewDecoder(bytes.NewReader(checkpoint)).Decode(&t)
	return t, err
}
