package tensorfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
)

func TestRefusesMalformedSafetensors(t *testing.T) {
	one := func(shape, offsets string) string { return "{" + entry("a", "F32", shape, offsets) + "}" }
	two := func(name, offsets string) string {
		return "{" + entry("a", "F32", "[1]", "[0,4]") + "," + entry(name, "F32", "[1]", offsets) + "}"
	}
	for name, c := range map[string]struct{ header, mention string }{
		"not JSON":            {"{'a': 1}", "not JSON"},
		"two objects":         {one("[2]", "[0,8]") + "{}", "not JSON"},
		"entry is a list":     {`{"a":[1]}`, "malformed"},
		"entry is null":       {`{"a":null}`, "no valid shape"},
		"negative lengths":    {one("[-1,-2]", "[0,8]"), "no valid shape"},
		"fraction":            {one("[2.5]", "[0,8]"), "malformed"},
		"65 axes":             {one("["+strings.Repeat("1,", 64)+"2]", "[0,8]"), "no valid shape"},
		"one offset":          {one("[2]", "[8]"), "no valid data_offsets"},
		"negative offset":     {one("[2]", "[-4,4]"), "no valid data_offsets"},
		"reversed offsets":    {one("[2]", "[8,0]"), "no valid data_offsets"},
		"repeated name":       {two("a", "[4,8]"), "repeated"},
		"empty name":          {two("", "[4,8]"), "empty"},
		"overlap":             {two("b", "[2,6]"), `layer "b": damaged (it starts at byte 2`},
		"gap":                 {two("b", "[6,10]"), "where 4 was due"},
		"shape too small":     {one("[1]", "[0,8]"), "needs 4 bytes of values and there are 8"},
		"trailing bytes":      {one("[1]", "[0,4]"), "4 bytes follow"},
		"control codes":       {`{"\u001b[2J\n":{}}`, `\x1b[2J\n`},
		"no dtype":            {`{"a":{"shape":[2],"data_offsets":[0,8]}}`, "no valid dtype"},
		"only spaces":         {strings.Repeat(" ", 600), "not JSON"},
		"a list after spaces": {strings.Repeat(" ", 600) + "[1]", "not a JSON object"},
	} {
		t.Run(name, func(t *testing.T) {
			requireRefusal(t, testkit.Err(readBytes(buildSafetensors(c.header, make([]byte, 8)), roomy)), c.mention)
		})
	}
}

// Version 0.8.0 of the format's own library reads each of these as two values.
func TestHeadersThatSafetensorsAccepts(t *testing.T) {
	a := entry("a", "F32", "[2]", "[0,8]")
	for name, header := range map[string]string{
		"leading spaces":           "   {" + a + "}",
		"other white space":        "\t\r\n{\n  " + a + "\n}\r\n\t ",
		"a page of leading spaces": strings.Repeat(" ", 4096) + "{" + a + "}",
		"null metadata":            `{"__metadata__":null,` + a + "}",
		"unknown keys":             `{"a":{"dtype":"F32","shape":[2],"data_offsets":[0,8],"x":[1],"Shape":[1,2],"DTYPE":"I32"}}`,
		"escapes":                  `{"\u0061":{"d\u0074ype":"F32","shape":[2],"data_offsets":[0,8]}}`,
	} {
		got, err := readBytes(buildSafetensors(header, []byte{0, 0, 0x80, 0x3f, 0, 0, 0, 0x40}), roomy)
		if text := fmt.Sprint(got); err != nil || text != "[{a [2] [1 2] []}]" {
			t.Errorf("%s: %s, %v", name, text, err)
		}
	}
}

func TestSafetensorsAtTheLimits(t *testing.T) {
	header := "{" + entry("a", "F32", "["+strings.Repeat("1,", 63)+"2]", "[0,8]") + "}"
	if _, err := readBytes(buildSafetensors(header, make([]byte, 8)), roomy); err != nil {
		t.Errorf("64 axes: %v", err)
	}
	// The length is judged before the header is read, so the file need only claim to hold it.
	for length, mention := range map[uint64]string{100_000_000: "cut short", 100_000_001: "too long"} {
		start := fmt.Appendf(binary.LittleEndian.AppendUint64(nil, length), "%-512s", header)
		requireRefusal(t, testkit.Err(readAll(bytes.NewReader(start), 200_000_000, byRow)), mention)
	}
}

func TestTensorsComeInOrderOfTheirValues(t *testing.T) {
	header := "{" + entry("a", "BF16", "[1]", "[2,4]") + "," + entry("b", "BF16", "[1]", "[0,2]") + "}"
	got := testkit.Must(readBytes(buildSafetensors(header, []byte{0x80, 0x3f, 0x00, 0x40}), roomy))
	if text := fmt.Sprint(got); text != "[{b [1] [1] []} {a [1] [2] []}]" {
		t.Errorf("tensors = %s", text)
	}
}

// A header of 640 bytes makes a file start as a pickle does.
func TestSafetensorsIsNotTakenForPickle(t *testing.T) {
	header := fmt.Sprintf("%-640s", "{"+entry("a", "F32", "[2]", "[0,8]")+"}")
	if _, err := readBytes(buildSafetensors(header, make([]byte, 8)), roomy); err != nil {
		t.Error(err)
	}
}

func TestRefusesWhatFollowsSafetensors(t *testing.T) {
	file := testkit.Must(os.ReadFile("testdata/good/layers.safetensors"))
	requireRefusal(t, testkit.Err(readBytes(slices.Concat(file, file), roomy)), fmt.Sprint(len(file), " bytes follow"))
}
