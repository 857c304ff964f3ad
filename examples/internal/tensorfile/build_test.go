package tensorfile

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"runtime"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/gradregime/gradregime/internal/testkit"
)

// The builders here make files that the real writers will not, or that are too large to keep.

const roomy = 1 << 40

func readAll(file io.ReaderAt, size int, o Options) ([]Array, error) {
	var f File
	if err := f.list(io.NewSectionReader(file, 0, int64(size))); err != nil {
		return nil, err
	}
	return f.read(f.Names(), o)
}

func readBytes(file []byte, limit int64) ([]Array, error) {
	return readAll(bytes.NewReader(file), len(file), Options{Limit: limit, ByRow: true})
}

// readPath reads the named arrays of a file on disk, or all if none is named.
func readPath(path string, o Options, names ...string) ([]Array, error) {
	f, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if names == nil {
		names = f.Names()
	}
	return f.Read(names, o)
}

var byRow = Options{Limit: roomy, ByRow: true}

func entry(name, dtype, shape, offsets string) string {
	return fmt.Sprintf(`%q:{"dtype":%q,"shape":%s,"data_offsets":%s}`, name, dtype, shape, offsets)
}

func buildSafetensors(header string, values []byte) []byte {
	return append(append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...), values...)
}

func dictionary(dtype, fortran, shape string) string {
	return fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': %s, }\n", dtype, fortran, shape)
}

func buildArray(dictionary string, values []byte) []byte {
	file := binary.LittleEndian.AppendUint32([]byte(magic+"\x02\x00"), uint32(len(dictionary)))
	return append(append(file, dictionary...), values...)
}

// buildArchive holds the arrays as layers 0, 1, …; a non-nil tamper edits each entry.
func buildArchive(method uint16, tamper func(*zip.FileHeader), arrays ...[]byte) []byte {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for i, array := range arrays {
		stored := array
		if method == zip.Deflate {
			var packed bytes.Buffer
			packer := testkit.Must(flate.NewWriter(&packed, flate.DefaultCompression))
			testkit.Must(packer.Write(array))
			testkit.Must(0, packer.Close())
			stored = packed.Bytes()
		}
		entry := &zip.FileHeader{
			Name: fmt.Sprintf("%d.npy", i), Method: method, CRC32: crc32.ChecksumIEEE(array),
			CompressedSize64: uint64(len(stored)), UncompressedSize64: uint64(len(array)),
		}
		if tamper != nil {
			tamper(entry)
		}
		testkit.Must(testkit.Must(archive.CreateRaw(entry)).Write(stored))
	}
	testkit.Must(0, archive.Close())
	return file.Bytes()
}

// allocated returns the bytes that work allocates, whether or not it keeps them.
func allocated(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// requireRefusal requires one line of printable text that holds every mention.
func requireRefusal(t *testing.T, err error, mentions ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one that mentions %q", mentions)
	}
	if text := err.Error(); !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		t.Errorf("error %q is not one line of inert text", err)
	}
	for _, mention := range mentions {
		if !strings.Contains(err.Error(), mention) {
			t.Errorf("error %q does not mention %q", err, mention)
		}
	}
}
