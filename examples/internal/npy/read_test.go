package npy

import (
	"archive/zip"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/seeds"
)

func fixtures(pattern string) []string { return testkit.Must(filepath.Glob("testdata/" + pattern)) }

func (a Array) at(i int) float64 {
	if a.Float64 != nil {
		return a.Float64[i]
	}
	return float64(a.Float32[i])
}

// Identical bits with what NumPy was given.
func TestReadsWhatNumPyWrites(t *testing.T) {
	const layers = "out.weight[3 2 1 4] 0+24, hidden/bias[3 2] 6+0, échelle[3] 3+0"
	want := map[string]string{ // name, shape, and the numbers of float32 and float64 values
		"version2.npy": "[3 2] 6+0", "version3.npy": "[3 2] 6+0", "vector.npy": "[7] 7+0", "tensor.npy": "[3 5] 15+0",
		"layers.npz": layers, "zip64.npz": layers, "layers_compressed.npz": layers, "unnamed.npz": "arr_0[2 3] 6+0, arr_1[2] 2+0",
	}
	for _, layout := range []string{"little_C", "little_F", "big_C", "big_F"} {
		want["float16_"+layout+".npy"] = "[3 2 4] 24+0"
		want["float32_"+layout+".npy"] = "[3 2 4] 24+0"
		want["float64_"+layout+".npy"] = "[3 2 4] 0+24"
	}
	for name, want := range want {
		var got []string
		for _, a := range testkit.Must(ReadRows("testdata/good/"+name, roomy)) {
			got = append(got, fmt.Sprintf("%s%v %d+%d", a.Name, a.Shape, len(a.Float32), len(a.Float64)))
			for i := range a.Len() {
				if a.at(i) != float64(i-5)/4 {
					t.Errorf("%s: %s[%d] = %v, want %v", name, a.Name, i, a.at(i), float64(i-5)/4)
				}
			}
		}
		if got := strings.Join(got, ", "); got != want {
			t.Errorf("%s holds %s, want %s", name, got, want)
		}
	}
}

func TestReadNeedsNoAxisOfExamples(t *testing.T) {
	if got := testkit.Must(Read("testdata/bad/scalar.npy", roomy)); !slices.Equal(got[0].Float32, []float32{1}) {
		t.Errorf("scalar = %v", got)
	}
	if got := testkit.Must(Read("testdata/bad/ragged.npz", roomy)); got[0].Len() != 6 || got[1].Len() != 2 {
		t.Errorf("layers of unequal rows = %v", got)
	}
}

// Identical bits, both with the definition of binary16 and with NumPy's conversion.
func TestAccuracyFloat16(t *testing.T) {
	var values []byte
	for word := range 1 << 16 {
		values = binary.LittleEndian.AppendUint16(values, uint16(word))
	}
	got := testkit.Must(readBytes(buildArray(dictionary("<f2", "False", "(65536,)"), values), roomy))[0].Float32
	var worst testkit.Worst
	var numbers []byte
	for word, x := range got {
		sign, exponent, fraction := float64(1-word/32768*2), word/1024%32, float64(word%1024)/1024
		want := sign * math.Ldexp(1+fraction, exponent-15)
		switch {
		case exponent == 31 && fraction > 0:
			if !math.IsNaN(float64(x)) {
				t.Errorf("%#04x = %v, want NaN", word, x)
			}
			continue
		case exponent == 31:
			want = math.Inf(int(sign))
		case exponent == 0:
			want = sign * math.Ldexp(fraction, -14)
		}
		worst.Compare(float64(x), want, "%#04x", word)
		numbers = binary.LittleEndian.AppendUint32(numbers, math.Float32bits(x))
	}
	worst.Require(t, "float16 to float32, every value but NaN", 0)
	want := strings.TrimSpace(string(testkit.Must(os.ReadFile("testdata/float16.sha256"))))
	if digest := fmt.Sprintf("%x", sha256.Sum256(numbers)); digest != want {
		t.Errorf("digest = %s, NumPy's is %s", digest, want)
	}
}

// Identical bits, on shapes that also span several chunks.
func TestEitherOrderGivesCOrder(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		shape := rapid.SliceOfN(rapid.SampledFrom([]int{13, 11, 7, 2, 1}), 1, 4).Draw(t, "shape")
		fortran := rapid.SampledFrom([]string{"True", "False"}).Draw(t, "fortran")
		count, tuple := 1, ""
		for _, n := range shape {
			count, tuple = count*n, fmt.Sprintf("%s%d,", tuple, n)
		}
		var values []byte // each is its own place in C order
		for stored := range count {
			place := stored
			if fortran == "True" {
				place = 0
				for _, n := range shape {
					place, stored = place*n+stored%n, stored/n
				}
			}
			values = binary.BigEndian.AppendUint64(values, math.Float64bits(float64(place)))
		}
		for i, x := range testkit.Must(readBytes(buildArray(dictionary(">f8", fortran, "("+tuple+")"), values), roomy))[0].Float64 {
			if x != float64(i) {
				t.Fatalf("place %d holds the value of place %v", i, x)
			}
		}
	})
}

func TestHeadersOfOtherWriters(t *testing.T) {
	for _, text := range []string{
		`{"shape":(2,3),"fortran_order":False,"descr":"<f4"}`,
		"{'descr': '<f4', 'fortran_order': False, 'shape': (2L, 3L), }   \n",
		"{ 'descr' : '<f4' , 'fortran_order' : False , 'shape' : ( 2 , 3 , ) }\n",
	} {
		if got, err := readBytes(buildArray(text, make([]byte, 24)), roomy); err != nil || !slices.Equal(got[0].Shape, []int{2, 3}) {
			t.Errorf("%q gives %v, %v", text, got, err)
		}
	}
}

// eachLayout passes on files of rows × 1024 values, with the bytes that those take once read.
func eachLayout(rows int, use func(name string, file []byte, memory int)) {
	g := seeds.New(seeds.Derive("npy layouts"))
	for _, width := range []int{2, 4, 8} {
		values := make([]byte, rows*1024*width)
		for i := range values {
			values[i] = byte(g.Uint64() & 0x3f) // compressible, and finite at any width
		}
		for _, fortran := range []string{"False", "True"} {
			array := buildArray(dictionary(fmt.Sprint("<f", width), fortran, fmt.Sprintf("(%d, 1024)", rows)), values)
			name, memory := fmt.Sprintf("float%d/fortran=%s/", 8*width, fortran), rows*1024*max(width, 4)
			use(name+"npy", array, memory)
			use(name+"npz", buildArchive(zip.Store, nil, array), memory)
			use(name+"compressed", buildArchive(zip.Deflate, nil, array), memory)
		}
	}
}

// BenchmarkRead reports as memory/data all that reading allocates, over the
// size of the values that it returns.
func BenchmarkRead(b *testing.B) {
	eachLayout(2048, func(name string, file []byte, memory int) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(memory))
			total := allocated(func() {
				for b.Loop() {
					testkit.Must(readBytes(file, int64(memory)))
				}
			})
			b.ReportMetric(float64(total)/float64(b.N)/float64(memory), "memory/data")
		})
	})
}
