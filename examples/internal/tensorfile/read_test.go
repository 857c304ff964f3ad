package tensorfile

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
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

// Identical bits with what NumPy and safetensors were given.
func TestReadsWhatTheWritersWrite(t *testing.T) {
	const layers = "out.weight[3 2 1 4] 0+24, hidden/bias[3 2] 6+0, échelle[3] 3+0"
	want := map[string]string{ // name, shape, and the numbers of float32 and float64 values
		"version2.npy": "[3 2] 6+0", "version3.npy": "[3 2] 6+0", "vector.npy": "[7] 7+0", "tensor.npy": "[3 5] 15+0",
		"layers.npz": layers, "zip64.npz": layers, "layers_compressed.npz": layers, "unnamed.npz": "arr_0[2 3] 6+0, arr_1[2] 2+0",
		"widened.npy": "[3 2] 6+0", "numpy.safetensors": "rows[3 5] 15+0",
		"layers.safetensors": `out.weight[3 2 1 4] 0+24, échelle "1"[3] 3+0, hidden.weight[3 2 4] 24+0, hidden/bias[3 2] 6+0`,
	}
	for _, layout := range []string{"little_C", "little_F", "big_C", "big_F"} {
		want["float16_"+layout+".npy"] = "[3 2 4] 24+0"
		want["float32_"+layout+".npy"] = "[3 2 4] 24+0"
		want["float64_"+layout+".npy"] = "[3 2 4] 0+24"
	}
	for name, want := range want {
		var got []string
		for _, a := range testkit.Must(readPath("testdata/good/"+name, byRow)) {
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
	if got := testkit.Must(readPath("testdata/bad/scalar.npy", Options{Limit: roomy})); !slices.Equal(got[0].Float32, []float32{1}) {
		t.Errorf("scalar = %v", got)
	}
	if got := testkit.Must(readPath("testdata/bad/ragged.npz", Options{Limit: roomy})); got[0].Len() != 6 || got[1].Len() != 2 {
		t.Errorf("layers of unequal rows = %v", got)
	}
}

// Identical bits, both with the definition of binary16 and with NumPy's conversion.
func TestAccuracyFloat16(t *testing.T) {
	got := everyWord("F16")
	var worst testkit.Worst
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
	}
	worst.Require(t, "float16 to float32, every value but NaN", 0)
	requireDigest(t, got, "testdata/float16.sha256")
}

// Identical bits with PyTorch's conversion.
func TestBFloat16(t *testing.T) { requireDigest(t, everyWord("BF16"), "testdata/bfloat16.sha256") }

// everyWord returns all values of a 16-bit type, in order of their bits.
func everyWord(dtype string) []float32 {
	var values []byte
	for word := range 1 << 16 {
		values = binary.LittleEndian.AppendUint16(values, uint16(word))
	}
	return testkit.Must(readBytes(buildSafetensors("{"+entry("a", dtype, "[65536]", "[0,131072]")+"}", values), roomy))[0].Float32
}

// requireDigest compares the hash of all values but NaN with that in a file.
func requireDigest(t *testing.T, values []float32, path string) {
	t.Helper()
	values = slices.DeleteFunc(values, func(x float32) bool { return math.IsNaN(float64(x)) })
	want := strings.TrimSpace(string(testkit.Must(os.ReadFile(path))))
	if digest := fmt.Sprintf("%x", sha256.Sum256(testkit.Must(binary.Append(nil, binary.LittleEndian, values)))); digest != want {
		t.Errorf("digest = %s, want %s", digest, want)
	}
}

// Identical bits with the nearest float64.
func TestIntegersOnRequest(t *testing.T) {
	want := map[string][]float64{
		"int8": {math.MinInt8, 1, math.MaxInt8}, "uint8": {0, 1, math.MaxUint8},
		"int16": {math.MinInt16, 1, math.MaxInt16}, "uint16": {0, 1, math.MaxUint16},
		"int32": {math.MinInt32, 1, math.MaxInt32}, "uint32": {0, 1, math.MaxUint32},
		"int64": {math.MinInt64, 1, math.MaxInt64}, "uint64": {0, 1, math.MaxUint64},
		"bool": {0, 1, 1},
	}
	for _, path := range []string{"testdata/integers.npz", "testdata/integers.safetensors"} {
		const need = 9 * 3 * 8
		got := map[string][]float64{}
		for _, a := range testkit.Must(readPath(path, Options{Limit: need, Integers: true})) {
			got[a.Name] = a.Float64
		}
		if !maps.EqualFunc(got, want, slices.Equal) {
			t.Errorf("%s holds %v", path, got)
		}
		testkit.Fails(t, testkit.Err(readPath(path, Options{Limit: need - 1, Integers: true})), ErrTooLarge)
	}
}

// Identical bits: the bytes are −1.5 as NumPy takes each spelling.
func TestDTypeSpellings(t *testing.T) {
	for value, spellings := range map[string]string{
		"\x00\x00\x00\x00\x00\x00\xf8\xbf": "<f8 =f8 |f8 f8 <d d float64 double float",
		"\xbf\xf8\x00\x00\x00\x00\x00\x00": ">f8 >d",
		"\x00\x00\xc0\xbf":                 "=f4 f4 <f f float32 single",
		"\x00\xbe":                         "=f2 f2 <e e float16 half",
		"\xbe\x00":                         ">e",
		"\xc0\xbf":                         "bfloat16",
	} {
		for spelling := range strings.FieldsSeq(spellings) {
			t.Run(spelling, func(t *testing.T) {
				got, err := readBytes(buildArray(dictionary(spelling, "False", "(1,)"), []byte(value)), roomy)
				if err != nil || got[0].at(0) != -1.5 {
					t.Errorf("got %v, %v", got, err)
				}
			})
		}
	}
}

func TestReadsOnlyWhatIsNamed(t *testing.T) {
	for _, name := range []string{"labels.npz", "ragged.npz", "labels.safetensors", "scalar.safetensors", "empty.safetensors"} {
		t.Run(name, func(t *testing.T) {
			path, justEnough := "testdata/bad/"+name, Options{Limit: 6 * 4, ByRow: true}
			if _, unfit := errors.AsType[UnfitError](testkit.Err(readPath(path, byRow))); !unfit {
				t.Error("the whole file gives no UnfitError")
			}
			got, err := readPath(path, justEnough, "weight")
			if err != nil || len(got) != 1 || !slices.Equal(got[0].Float32, []float32{-1.25, -1, -0.75, -0.5, -0.25, 0}) {
				t.Errorf("got %v, %v", got, err)
			}
			requireRefusal(t, testkit.Err(readPath(path, byRow, "absent")), `no layer "absent"`)
		})
	}
}

type countingReader struct {
	io.ReaderAt
	count int
}

func (r *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.ReaderAt.ReadAt(p, offset)
	r.count += n
	return n, err
}

// Headers are read apart from the values, at the cost of one window of the inflater.
func TestOnePassInLittleMemoryWithProgress(t *testing.T) {
	eachLayout(256, func(name string, file []byte, memory int) {
		t.Run(name, func(t *testing.T) {
			source := &countingReader{ReaderAt: bytes.NewReader(file)}
			var reports, last, goal int64
			progress := func(done, total int64) {
				if done < last || done > total {
					t.Errorf("progress is %d of %d, after %d", done, total, last)
				}
				reports, last, goal = reports+1, done, total
			}
			used := allocated(func() { testkit.Must(readAll(source, len(file), Options{Limit: roomy, Progress: progress})) })
			if source.count > len(file)+64<<10 {
				t.Errorf("read %d bytes of a file of %d", source.count, len(file))
			}
			if used > uint64(memory+memory/2) {
				t.Errorf("allocated %d bytes for %d", used, memory)
			}
			if reports < 10 || last != goal {
				t.Errorf("%d reports end at %d of %d", reports, last, goal)
			}
		})
	})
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
		memory := rows * 1024 * max(width, 4)
		for _, dtype := range map[int][]string{2: {"BF16", "F16"}, 4: {"F32"}, 8: {"F64"}}[width] {
			header := "{" + entry("a", dtype, fmt.Sprintf("[%d,1024]", rows), fmt.Sprintf("[0,%d]", len(values))) + "}"
			use(dtype+"/safetensors", buildSafetensors(header, values), memory)
		}
		for _, fortran := range []string{"False", "True"} {
			array := buildArray(dictionary(fmt.Sprint("<f", width), fortran, fmt.Sprintf("(%d, 1024)", rows)), values)
			name := fmt.Sprintf("float%d/fortran=%s/", 8*width, fortran)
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
