package tensorfile

import (
	"archive/zip"
	"os"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
)

// requireSound requires a clean refusal, or arrays that keep the promises of Read.
func requireSound(t *testing.T, file []byte) (accepted bool) {
	const limit = 1 << 16
	arrays, err := readBytes(file, limit)
	if err != nil {
		requireRefusal(t, err, "; ")
		return false
	}
	memory := 0
	for _, a := range arrays {
		count := 1
		for _, n := range a.Shape {
			count *= n
		}
		if count < 1 || count != a.Len() || a.Shape[0] != arrays[0].Shape[0] {
			t.Errorf("shape %v with %d values, after shape %v", a.Shape, a.Len(), arrays[0].Shape)
		}
		memory += 4*len(a.Float32) + 8*len(a.Float64)
	}
	if memory == 0 || memory > limit {
		t.Errorf("values take %d bytes", memory)
	}
	return true
}

func FuzzFile(f *testing.F) {
	for _, path := range append(fixtures("good/*"), fixtures("bad/*")...) {
		f.Add(testkit.Must(os.ReadFile(path)))
	}
	f.Fuzz(func(t *testing.T, file []byte) { requireSound(t, file) })
}

// FuzzSafetensors keeps the header's length right, so that changes reach the parser.
func FuzzSafetensors(f *testing.F) {
	f.Add("{"+entry("a", "BF16", "[2,3,2]", "[0,24]")+"}", uint8(24))
	f.Add(` {"__metadata__":{"k":"v"},`+entry("a", "F64", "[2]", "[8,24]")+","+entry("b", "F32", "[2,1]", "[0,8]")+"}  ", uint8(24))
	f.Fuzz(func(t *testing.T, header string, size uint8) {
		file := buildSafetensors(header, make([]byte, size))
		if requireSound(t, file) && requireSound(t, file[:len(file)-1]) {
			t.Error("a cut file is accepted")
		}
	})
}

// FuzzHeader keeps lengths and checksums right, so that changes reach the parser.
func FuzzHeader(f *testing.F) {
	f.Add(dictionary("<f2", "True", "(2, 3, 2)"), uint8(24))
	f.Add(dictionary(">f8", "False", "(3L,)"), uint8(24))
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		array := buildArray(text, make([]byte, size))
		if requireSound(t, array) != requireSound(t, buildArchive(zip.Store, nil, array, array)) {
			t.Error("an array fares differently inside an archive")
		}
	})
}
