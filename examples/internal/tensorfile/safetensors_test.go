package tensorfile

import (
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
		"not JSON":         {"{'a': 1}", "not JSON"},
		"two objects":      {one("[2]", "[0,8]") + "{}", "not JSON"},
		"entry is a list":  {`{"a":[1]}`, "malformed"},
		"entry is null":    {`{"a":null}`, "no valid shape"},
		"negative lengths": {one("[-1,-2]", "[0,8]"), "no valid shape"},
		"fraction":         {one("[2.5]", "[0,8]"), "malformed"},
		"65 axes":          {one("["+strings.Repeat("1,", 64)+"2]", "[0,8]"), "no valid shape"},
		"one offset":       {one("[2]", "[8]"), "no valid data_offsets"},
		"negative offset":  {one("[2]", "[-4,4]"), "no valid data_offsets"},
		"reversed offsets": {one("[2]", "[8,0]"), "no valid data_offsets"},
		"repeated name":    {two("a", "[4,8]"), "repeated"},
		"empty name":       {two("", "[4,8]"), "empty"},
		"overlap":          {two("b", "[2,6]"), `layer "b": damaged (it starts at byte 2`},
		"gap":              {two("b", "[6,10]"), "where 4 was due"},
		"shape too small":  {one("[1]", "[0,8]"), "needs 4 bytes of values and there are 8"},
		"trailing bytes":   {one("[1]", "[0,4]"), "4 bytes follow"},
		"control codes":    {`{"\u001b[2J\n":{}}`, `\x1b[2J\n`},
		"no dtype":         {`{"a":{"shape":[2],"data_offsets":[0,8]}}`, "unsupported type"},
	} {
		t.Run(name, func(t *testing.T) {
			requireRefusal(t, testkit.Err(readBytes(buildSafetensors(c.header, make([]byte, 8)), roomy)), c.mention)
		})
	}
}

func TestSafetensorsAtTheLimits(t *testing.T) {
	header := "{" + entry("a", "F32", "["+strings.Repeat("1,", 63)+"2]", "[0,8]") + "}"
	header += strings.Repeat(" ", 1<<24-len(header))
	if _, err := readBytes(buildSafetensors(header, make([]byte, 8)), roomy); err != nil {
		t.Errorf("64 axes in a header of 16 MiB: %v", err)
	}
	requireRefusal(t, testkit.Err(readBytes(buildSafetensors(header+" ", make([]byte, 8)), roomy)), "too long")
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
