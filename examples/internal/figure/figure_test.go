package figure

import (
	"bytes"
	"errors"
	"fmt"
	"image/png"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/plot"

	"github.com/gradregime/gradregime/internal/testkit"
)

func TestTickLabels(t *testing.T) {
	for _, c := range []struct {
		ticks []plot.Tick
		want  string
	}{
		{roundTicks(0, 0.8), "0.0 0.2 0.4 0.6 0.8"},
		{roundTicks(-7, 12), "−5 0 5 10"},
		{decadeTicks(0.007, 10), "10^−2 10^−1 10^0 10^1"},
	} {
		var labels []string
		for _, tick := range slices.DeleteFunc(c.ticks, plot.Tick.IsMinor) {
			labels = append(labels, tick.Label)
		}
		if got := strings.Join(labels, " "); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestSaveWritesAPicture(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "folder")
	band := Band{X: []float64{0, 1}, Low: []float64{0, 1}, High: []float64{2, math.Inf(1)}, Color: Blue}
	if err := Output(dir).Save("a.png", Panel{Y: Axis{Log: true}, Marks: []Mark{band}}); err != nil {
		t.Fatal(err)
	}
	file := testkit.Must(os.Open(filepath.Join(dir, "a.png")))
	defer file.Close()
	picture := testkit.Must(png.Decode(file))
	if r, _, b, _ := picture.At(picture.Bounds().Dx()/2, picture.Bounds().Dy()/2).RGBA(); b <= r {
		t.Error("the band does not shade the middle of the panel")
	}
}

func TestTilesMeetAndLeaveRoomForTheLegend(t *testing.T) {
	tiles := Tiles{Name: "tiles", X: []float64{1, 4}, Y: []float64{1, 1}, Width: 4, Height: 4, Color: Blue}
	picture := testkit.Must(png.Decode(bytes.NewReader(testkit.Must(render([]Panel{{X: Axis{Log: true}, Y: Axis{Log: true}, Legend: Beside, Marks: []Mark{tiles}}})))))
	size := picture.Bounds().Size()
	for x := size.X / 5; x < size.X; x++ {
		r, _, b, _ := picture.At(x, size.Y/2).RGBA()
		if x < size.X/2 && b <= r || x > size.X*2/3 && b != r {
			t.Fatalf("column %d of %d has red %d and blue %d", x, size.X, r, b)
		}
	}
}

func TestFaultyPanelsWriteNothing(t *testing.T) {
	rising := Line{Y: []float64{0, 1}}
	for want, panel := range map[string]Panel{
		"cannot span":           {Y: Axis{Log: true}, Marks: []Mark{rising}},
		"cannot pair":           {Marks: []Mark{Line{X: []float64{1}, Y: rising.Y}}},
		"1 margins with 2 dots": {Marks: []Mark{Dots{Y: rising.Y, Margin: []float64{1}}}},
		"NaN":                   {Marks: []Mark{Dots{Y: []float64{math.NaN()}}}},
		"the font has no":       {Title: "10⁻³", Marks: []Mark{rising}},
	} {
		dir := t.TempDir()
		if err := Output(dir).Save("a.png", panel); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
		if files := testkit.Must(os.ReadDir(dir)); len(files) > 0 {
			t.Errorf("%s: wrote %v", want, files)
		}
	}
}

func TestCommandLine(t *testing.T) {
	echo := func(w io.Writer, out Output, args []string) error {
		fmt.Fprint(w, out, args)
		return nil
	}
	failing := NoArguments(func(w io.Writer, _ Output) error {
		fmt.Fprint(w, "so far")
		return errors.New("mismatch")
	})
	for _, c := range []struct {
		program        Program
		args           []string
		stdout, reason string
	}{
		{echo, []string{"1", "-out", "dir", "2"}, "dir[1 2]", ""},
		{echo, []string{"-h"}, "usage", ""},
		{echo, []string{"-out", ""}, "", "the directory name is empty"},
		{echo, []string{"-in"}, "", "not defined: -in"},
		{failing, []string{"dir"}, "", `unexpected argument "dir"`},
		{failing, nil, "so far", "mismatch"},
	} {
		var stdout strings.Builder
		err := c.program.run(&stdout, "usage", c.args)
		if stdout.String() != c.stdout || (err == nil) != (c.reason == "") || !strings.Contains(fmt.Sprint(err), c.reason) {
			t.Errorf("%q: printed %q and returned %v", c.args, &stdout, err)
		}
	}
}

func TestSaveReplacesOnlyItsOwnPictures(t *testing.T) {
	out, panel := Output(t.TempDir()), Panel{Marks: []Mark{Line{Y: []float64{0, 1}}}}
	path := filepath.Join(string(out), "a.png")
	if err := errors.Join(out.Save("a.png", panel), out.Check("a.png"), out.Save("a.png", panel, panel)); err != nil {
		t.Fatal(err)
	}
	own, plain := testkit.Must(os.ReadFile(path)), testkit.Must(render([]Panel{panel}))
	for name, theirs := range map[string][]byte{
		"another picture":             plain,
		"an edit that kept the chunk": slices.Concat(own[:pngHeader+len(signature(0))], plain[pngHeader:]),
		"no picture":                  []byte("notes"),
	} {
		if err := os.WriteFile(path, theirs, 0o666); err != nil {
			t.Fatal(err)
		}
		if out.Check("b.png", "a.png") == nil || out.Save("a.png", panel) == nil || !bytes.Equal(testkit.Must(os.ReadFile(path)), theirs) {
			t.Errorf("%s was not spared", name)
		}
	}
}
