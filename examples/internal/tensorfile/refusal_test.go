package tensorfile

import (
	"archive/zip"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
)

func TestRefusalsNameCauseAndRemedy(t *testing.T) {
	want := map[string][]string{
		"integers.npy":            {"integers", `"<i8"`, "astype"},
		"unsigned.npy":            {"integers", `"|u1"`, "astype"},
		"booleans.npy":            {"Booleans", "as floats"},
		"complex.npy":             {"complex", "a.real"},
		"long_double.npy":         {"unsupported type", `"<f16"`, "astype"},
		"bfloat16.npy":            {"bfloat16", "<< 16", "safetensors"},
		"ml_dtypes.npy":           {"bfloat16", `"<V2"`, "<< 16"},
		"no_layers.safetensors":   {"no tensors", "save_file"},
		"labels.safetensors":      {`layer "labels"`, "integers", `"I64"`},
		"float8.safetensors":      {`"F8_E4M3"`, "tensor.float()"},
		"ragged.safetensors":      {`"weight" has 3 rows`, `"bias" has 2`},
		"scalar.safetensors":      {`layer "loss"`, "single number"},
		"empty.safetensors":       {`layer "unused"`, "no values"},
		"strings.npy":             {"strings", "as floats"},
		"structured.npy":          {"structured", "np.savez"},
		"dict.npy":                {"pickled", "np.savez"},
		"scalar.npy":              {"single number", "one row for each example"},
		"no_rows.npy":             {"no values", "[0 2]", "two examples"},
		"no_columns.npy":          {"no values", "[3 0]", "empty layers"},
		"saved_twice.npy":         {"152 bytes follow", "twice", "np.stack"},
		"saved_twice.npz":         {"outside its archive", "np.savez"},
		"array_after_archive.npz": {"outside its archive", "np.savez"},
		"no_layers.npz":           {"no arrays", "np.savez"},
		"ragged.npz":              {`"bias" has 2 rows`, `"weight" has 3`, "first axis"},
		"labels.npz":              {`layer "labels"`, "integers", "only gradients"},
		"escapes.npz":             {`layer "\x1b[2J\nwiped"`},
		"duplicate.npz":           {`two layers are named "weight"`, "own name"},
		"bzip2.npz":               {"compressed in a way", "np.savez_compressed"},
		"notes.npz":               {`"notes.txt"`, "np.savez"},
		"torch.pt":                {"torch.save", ".numpy()"},
		"torch_legacy.pt":         {"torch.save", ".numpy()"},
		"array.pkl":               {"pickle", "np.savez"},
		"array.npy.gz":            {"gzip", "unpack"},
		"rows.csv":                {"CSV", "np.loadtxt"},
		"rows_utf16.csv":          {"CSV", "np.loadtxt"},
		"raw.bin":                 {"no header", "np.save"},
	}
	paths := fixtures("bad/*")
	if len(paths) != len(want) {
		t.Errorf("%d files for %d cases", len(paths), len(want))
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			err := testkit.Err(readPath(path, byRow))
			requireRefusal(t, err, path+": ")
			requireRefusal(t, errors.Unwrap(err), want[filepath.Base(path)]...)
		})
	}
}

// The script makes good/widened.npy from bad/ml_dtypes.npy, and the values of that are tested with the rest.
func TestAdviceForBFloat16IsWhatWasRun(t *testing.T) {
	script := string(testkit.Must(os.ReadFile("testdata/make_other_types.py")))
	for _, code := range []string{"a = np.load(path)", widenBFloat16} {
		requireRefusal(t, testkit.Err(readPath("testdata/bad/ml_dtypes.npy", byRow)), code)
		if !strings.Contains(script, code) {
			t.Errorf("the script does not run %s", code)
		}
	}
}

func TestRefusesWhatIsNoArray(t *testing.T) {
	testkit.Fails(t, testkit.Err(readPath("testdata/absent.npy", byRow)), fs.ErrNotExist, "absent.npy")
	requireRefusal(t, testkit.Err(readPath("testdata", byRow)), "not a regular file")
	encrypt := func(entry *zip.FileHeader) { entry.Flags |= 1 }
	for file, mention := range map[string]string{
		"":                  "empty",
		"\x89HDF\r\n\x1a\n": "HDF5",
		"version https://git-lfs.github.com/spec/v1\n":                    "git lfs pull",
		string(buildArray(dictionary("<V1", "False", "(1,)"), []byte{0})): "types that NumPy lacks",
		magic + "\x04\x00": "version 4.0",
		magic + "\x01\x01": "version 1.1",
		string(buildArray(strings.Repeat(" ", 1<<17), nil)):        "too long",
		string(buildArchive(zip.Store, nil, []byte("1,2\n3,4\n"))): "not in NumPy's format",
		string(buildArchive(zip.Store, encrypt, []byte(magic))):    "encrypted",
	} {
		requireRefusal(t, testkit.Err(readBytes([]byte(file), roomy)), mention)
	}
}

func TestRefusesMalformedHeaders(t *testing.T) {
	texts := []string{
		"", "{}", "\x1b[2J\xff", dictionary("<f4", "'False'", "(1,)"), dictionary("<f4", "False", "(1,)") + "x",
		"{'descr': True, 'fortran_order': False, 'shape': (1,)}",
		"{'descr': '<f4', 'shape': (1,)}",
		"{'descr': '<f4' 'fortran_order': False 'shape': (1,)}",
		"{'descr': '<f4', 'fortran_order': False, 'shape': (1,), 'shape': (1,)}",
		"{'descr': '<f4', 'fortran_order': False, 'shape': (1,), 'extra': True}",
	}
	for _, shape := range []string{"(1)", "(-1,)", "(1.0,)", "(,)", "(1 1)", "[1]", "(99999999999999999999,)", "(" + strings.Repeat("1,", 65) + ")"} {
		texts = append(texts, dictionary("<f4", "False", shape))
	}
	for _, text := range texts {
		requireRefusal(t, testkit.Err(readBytes(buildArray(text, make([]byte, 4)), roomy)), "malformed")
	}
	for _, dtype := range []string{"", "<", "<<f4", "<float32", "<f3", "<f4\n", "\x1b[2J"} {
		requireRefusal(t, testkit.Err(readBytes(buildArray(dictionary(dtype, "False", "(1,)"), make([]byte, 4)), roomy)), "unsupported type")
	}
}

func TestEveryCutIsRefused(t *testing.T) {
	for _, path := range fixtures("good/*") {
		file := testkit.Must(os.ReadFile(path))
		for length := 1; length < len(file); length++ {
			mention := "cut short"
			if isSafetensors(file) && length <= lengthField {
				mention = "np.save" // nothing shows the format yet
			}
			requireRefusal(t, testkit.Err(readBytes(file[:length], roomy)), mention)
		}
	}
}

func TestRefusesConcatenatedFiles(t *testing.T) {
	for _, first := range fixtures("good/*.npz") {
		for _, second := range fixtures("good/*.np?") {
			a, b := testkit.Must(os.ReadFile(first)), testkit.Must(os.ReadFile(second))
			requireRefusal(t, testkit.Err(readBytes(slices.Concat(a, b), roomy)), "np.savez")
			requireRefusal(t, testkit.Err(readBytes(slices.Concat(b, a), roomy)), "np.savez")
		}
	}
}

// Past 4 GiB the end record holds all ones in place of the directory's offset.
func TestHugeArchiveIsNotTakenForConcatenation(t *testing.T) {
	file := testkit.Must(os.ReadFile("testdata/good/zip64.npz"))
	copy(file[len(file)-6:], "\xff\xff\xff\xff")
	if layers, err := readBytes(file, roomy); err != nil || len(layers) != 3 {
		t.Errorf("%d layers, %v", len(layers), err)
	}
}

func TestChecksumCatchesChangedValue(t *testing.T) {
	array := buildArray(dictionary("<f4", "False", "(4,)"), make([]byte, 16))
	for _, method := range []uint16{zip.Store, zip.Deflate} {
		file := buildArchive(method, func(entry *zip.FileHeader) { entry.CRC32++ }, array)
		requireRefusal(t, testkit.Err(readBytes(file, roomy)), `layer "0"`, "checksum")
	}
}

func TestRefusesInflatedSizeThatIsOffByOne(t *testing.T) {
	array := buildArray(dictionary("<f4", "False", "(1024,)"), make([]byte, 4096))
	claim := func(entry *zip.FileHeader) { entry.UncompressedSize64 = uint64(len(array)) }
	requireRefusal(t, testkit.Err(readBytes(buildArchive(zip.Deflate, claim, array, array[:len(array)-1]), roomy)), `layer "1": cut short`)
	requireRefusal(t, testkit.Err(readBytes(buildArchive(zip.Deflate, claim, slices.Concat(array, []byte{0})), roomy)), "damaged")
}

// The archive of a frozen layer comes within a few percent of deflate's limit.
func TestZerosAreNotTakenForFalseClaim(t *testing.T) {
	const size = 16 << 20
	file := buildArchive(zip.Deflate, nil, buildArray(dictionary("<f4", "False", "(4, 1048576)"), make([]byte, size)))
	if _, err := readBytes(file, roomy); err != nil || size/len(file) < 1000 {
		t.Errorf("at a ratio of %d: %v", size/len(file), err)
	}
}

func TestLimitCountsMemoryOfAllLayers(t *testing.T) {
	const path, need = "testdata/good/layers_compressed.npz", 24*8 + 6*4 + 3*4
	if _, err := readPath(path, Options{Limit: need}); err != nil {
		t.Error(err)
	}
	for _, limit := range []int64{need - 1, 0, math.MinInt64} {
		testkit.Fails(t, testkit.Err(readPath(path, Options{Limit: limit})), ErrTooLarge, "228 bytes")
	}
}

// Each file holds or claims at least 4 MiB, and its refusal may allocate a quarter of that.
func TestRefusesBeforeAllocating(t *testing.T) {
	const size = 4 << 20
	claim := func(shape string) []byte { return buildArray(dictionary("<f4", "False", shape), nil) }
	hollow := claim("(1024, 1024)")
	whole := slices.Concat(hollow, make([]byte, size))
	noise := make([]byte, size/16) // incompressible, so that the claim is possible
	testkit.Must(rand.NewChaCha8([32]byte{}).Read(noise))
	claimWhole := func(entry *zip.FileHeader) { entry.UncompressedSize64 = uint64(len(whole)) }
	claimStored := func(entry *zip.FileHeader) { claimWhole(entry); entry.CompressedSize64 = uint64(len(whole)) }
	tensors := func(shape string, end, held int) []byte {
		return buildSafetensors("{"+entry("a", "F32", shape, fmt.Sprintf("[0,%d]", end))+"}", make([]byte, held))
	}
	for name, c := range map[string]struct {
		file    []byte
		limit   int64
		mention string
	}{
		"no values":             {hollow, roomy, "needs 4194304 bytes"},
		"count wraps to 0":      {claim("(65536, 65536, 65536, 65536)"), roomy, "needs 73786976294838206464 bytes"},
		"header of 4 GiB":       {[]byte(magic + "\x02\x00\xff\xff\xff\xff"), roomy, "cut short"},
		"second layer hollow":   {buildArchive(zip.Store, nil, whole, hollow), roomy, `layer "1": cut short`},
		"one false size":        {buildArchive(zip.Store, claimWhole, hollow), roomy, "claims more"},
		"two false sizes":       {buildArchive(zip.Store, claimStored, hollow), roomy, "claims more"},
		"false inflated size":   {buildArchive(zip.Deflate, claimWhole, whole, whole[:size/2]), roomy, `layer "1": damaged (the archive claims more`},
		"just short of proof":   {buildArchive(zip.Deflate, claimWhole, slices.Concat(hollow, noise)[:len(whole)/16-1]), roomy, "cut short"},
		"hollow tensor":         {tensors("[1024,1024]", size, 0), roomy, "need 4194304 bytes"},
		"tensor's false shape":  {tensors("[1024,1024]", 4, 4), roomy, "needs 4194304 bytes"},
		"tensor wraps to 0":     {tensors("[65536,65536,65536,65536]", 0, 0), roomy, "needs 73786976294838206464 bytes"},
		"tensor over the limit": {tensors("[1024,1024]", size, size), size - 1, "too large"},
		"JSON of 4 GiB":         {[]byte("\xff\xff\xff\xff\x00\x00\x00\x00{}"), roomy, "cut short"},
		"rows disagree":         {buildArchive(zip.Store, nil, whole, append(claim("(1,)"), 0, 0, 0, 0)), roomy, "1 rows"},
		"over the limit":        {whole, size - 1, "too large"},
		"sum over the limit":    {buildArchive(zip.Deflate, nil, whole, whole), 2*size - 1, "too large"},
	} {
		t.Run(name, func(t *testing.T) {
			var err error
			if used := allocated(func() { _, err = readBytes(c.file, c.limit) }); used > size/4 {
				t.Errorf("allocated %d bytes", used)
			}
			requireRefusal(t, err, c.mention)
		})
	}
}
