package main

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/seeds"
)

// A matrix is an array for a test to save.
type matrix struct {
	name    string
	columns int // 0 for a vector
	values  []float64
}

func tabulate(name string, rows, columns int, at func(row int) float64) matrix {
	m := matrix{name, columns, make([]float64, rows*columns)}
	for i := range m.values {
		m.values[i] = at(i / columns)
	}
	return m
}

// save returns the path of a temporary .npz file.
func save(t *testing.T, matrices ...matrix) string {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for _, m := range matrices {
		shape := fmt.Sprintf("(%d,)", len(m.values))
		if m.columns > 0 {
			shape = fmt.Sprintf("(%d, %d)", len(m.values)/m.columns, m.columns)
		}
		header := fmt.Sprintf("{'descr': '<f8', 'fortran_order': False, 'shape': %s}", shape)
		start := append(binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header))), header...)
		member := testkit.Must(archive.CreateHeader(&zip.FileHeader{Name: m.name + ".npy"}))
		testkit.Must(member.Write(testkit.Must(binary.Append(start, binary.LittleEndian, m.values))))
	}
	testkit.Must(0, archive.Close())
	path := filepath.Join(t.TempDir(), "saved.npz")
	testkit.Must(0, os.WriteFile(path, file.Bytes(), 0o600))
	return path
}

// Rounding tolerance: the loss has the signal 36 − 1/6, and the gradients 67/6.
func TestLossBesideGradientsIsPointedOut(t *testing.T) {
	const args = "testdata/extras.npz -exclude epoch,counts"
	r := decoded(t, args)
	if len(r.ScalarArrays) != 1 || r.ScalarArrays[0].Name != "loss" || !slices.Equal(r.LeftOut, []string{"counts", "epoch"}) {
		t.Fatalf("scalar arrays %+v, left out %q", r.ScalarArrays, r.LeftOut)
	}
	testkit.Close(t, "share", *r.ScalarArrays[0].SignalShare, 215./282, 1e-12)
	requireMentions(t, output(t, args), `without ["counts" "epoch"]`, `"loss" holds one number a row, and carries 76.2% of the signal`, "-exclude NAME")

	if text := output(t, args+",loss"); strings.Contains(text, "one number") || decoded(t, args+",loss").ScalarArrays != nil {
		t.Errorf("two numbers a row are pointed out:\n%s", text)
	}
}

func TestVectorFileIsPointedOut(t *testing.T) {
	requireMentions(t, output(t, "testdata/unequal.npy"), "the file holds one number a row", "norms")
	requireMentions(t, output(t, "-json testdata/unequal.npy"), `"scalar_arrays": [ { "signal_share": 1 } ]`)
	if got := decoded(t, "testdata/rows.npy").ScalarArrays; got != nil {
		t.Errorf("scalar arrays of a matrix = %+v", got)
	}
}

func TestShareOfNegativeSignal(t *testing.T) {
	negative, positive := []float64{1, -1}, []float64{1, 3} // whose signals are −1 and 3
	for name, c := range map[string]struct {
		loss, other []float64
		mention     string
	}{
		"its own":    {negative, positive, "carries 0.0%"},
		"the others": {positive, negative, "carries 100.0%"},
		"both":       {negative, negative, "there is no signal"},
	} {
		t.Run(name, func(t *testing.T) {
			path := save(t, matrix{"loss", 1, c.loss}, matrix{"other", 1, c.other})
			requireMentions(t, output(t, path), `"loss" holds one number a row, and `+c.mention)
		})
	}
}

func TestAwkwardNamesCanBeLeftOut(t *testing.T) {
	path := save(t, matrix{"a,b", 1, []float64{1, 2}}, matrix{"\x1b[2J", 1, []float64{1, 3}}, matrix{"a", 1, []float64{1, 4}})
	requireMentions(t, output(t, path+" -exclude a,b"), `without ["a,b"]`, `Warning: "\x1b[2J" holds`, `Warning: "a" holds`)
	requireMentions(t, output(t, path+" -exclude \x1b[2J"), `without ["\x1b[2J"]`)
}

func TestTableGivesEachLayersNotes(t *testing.T) {
	const rows = 256
	normal := rand.New(seeds.New(seeds.Derive("diagnose notes"))).NormFloat64
	text := output(t, save(t,
		tabulate("clean", rows, 50, func(int) float64 { return 1 + normal() }),
		tabulate("frozen", rows, 2, func(int) float64 { return 0 }),
		tabulate("constant", rows, 2, func(int) float64 { return 1 }),
		tabulate("sorted", rows, 2, func(row int) float64 { return float64(row/32) + normal() }),
		tabulate("borderline", rows, 50, func(int) float64 { return 0.177 + normal() }), // B = 32
		tabulate("spiky", rows, 2, func(int) float64 { return normal() / normal() }),    // Cauchy
	))
	for layer, ending := range map[string]string{
		"clean":      "gradient-dominated",
		"frozen":     "all zero",
		"constant":   "identical rows",
		"sorted":     "correlated rows",
		"borderline": "wide interval",
		"spiky":      "heavy tail, few rows dominate",
	} {
		_, rest, _ := strings.Cut(text, "\n"+layer+" ")
		if line, _, _ := strings.Cut(rest, "\n"); !strings.HasSuffix(line, "  "+ending) {
			t.Errorf("the line of %s does not end in %q:\n%s", layer, ending, text)
		}
	}
	requireMentions(t, text, "all zero: the gradient is zero", "wide interval: the interval for χ")
}

func TestUnknownNameListsTwelveArrays(t *testing.T) {
	for count, ending := range map[int]string{12: `"11"]`, 13: `"11"] and 1 more`} {
		var matrices []matrix
		for i := range count {
			matrices = append(matrices, matrix{fmt.Sprint(i), 1, []float64{1, 2}})
		}
		if err := run([]string{save(t, matrices...), "-exclude", "x"}, io.Discard, io.Discard); !strings.HasSuffix(fmt.Sprint(err), ending) {
			t.Errorf("with %d arrays: %v", count, err)
		}
	}
}

func TestLayerNamedLikeFieldKeepsItsName(t *testing.T) {
	path := save(t, matrix{`"Run.Step`, 1, []float64{1, math.NaN()}})
	requireMentions(t, fmt.Sprint(run([]string{path}, io.Discard, io.Discard)), `layer "\"Run.Step"`, "row 1")
}

// Rounding tolerance: the rows that are left are 1 and 3.
func TestEmptyRowIsSkipped(t *testing.T) {
	args := save(t, matrix{"g", 1, []float64{1, math.NaN(), 3}}) + " -row-sizes 2,0,2"
	requireMoments(t, "whole", decoded(t, args), 4, 3)
	requireMentions(t, output(t, args), "2 × 1", "skipped: 1 of the file's 3")
}

// Each sequence's tokens share a standard normal gradient, so there is no signal.
func TestTokenCountsAreWeightsAndNotSizes(t *testing.T) {
	normal := rand.New(seeds.New(seeds.Derive("diagnose sequences"))).NormFloat64
	path := save(t, tabulate("g", 64, 200, func(int) float64 { return normal() }), tabulate("tokens", 64, 1, func(row int) float64 {
		if row%5 == 0 {
			return 100
		}
		return 10
	}))
	if r := decoded(t, path+" -weights tokens"); !math.IsInf(r.NoiseScale.High, 1) || r.Columns != 200 || r.ScalarArrays != nil {
		t.Errorf("report = %+v", r)
	}
	requireMentions(t, output(t, path+" -weights tokens"), `without ["tokens"]`, "The rows are weighted")
}

// For f = ‖w‖²/2 in two dimensions, with gradient and noise 0.01 each, χ is 1/32
// and a step α under P = 98.5 changes the loss by 0.01²·αP(αP(1 + χ) − 2).
// Rounding tolerance against the root of that.
func TestStepIsJudgedUnderThePreconditioner(t *testing.T) {
	const threshold = 2 / 98.5 / (1 + 1./32)
	args := save(t, matrix{"w", 2, []float64{0, 0, 0, 0.02, 0.02, 0, 0.02, 0.02}}) + " -population 4 -smoothness 1" +
		" -precondition testdata/multipliers_adam.npy"
	for step, want := range map[string]string{"0.1": "not_promised", "0.0197": "not_promised", "0.0196": "promised"} {
		t.Run(step, func(t *testing.T) {
			r := decoded(t, args+" -step "+step)
			testkit.Close(t, "safe step", r.SafeStep.Estimate, threshold, 1e-12)
			if r.Descent != want {
				t.Errorf("descent is %s, want %s", r.Descent, want)
			}
		})
	}
	requireMentions(t, output(t, args+" -step 0.1"), "safe step is 0.0197", "descent is not promised")
}

func TestOnlyLongReadsShowProgress(t *testing.T) {
	const header = 10 + len("{'descr': '<f8', 'fortran_order': False, 'shape': (2, 2097152)}")
	for name, c := range map[string]struct {
		columns int
		shown   bool
	}{"32 MiB": {1 << 21, true}, "less": {1<<21 - header/16 - 1, false}} {
		t.Run(name, func(t *testing.T) {
			path := save(t, matrix{"wide", c.columns, make([]float64, 2*c.columns)})
			var stdout, terminal strings.Builder
			testkit.Must(0, run([]string{path}, &stdout, &terminal))
			shown := terminal.String()
			if c.shown != (shown != "") || strings.Contains(stdout.String(), "reading") {
				t.Fatalf("the terminal has %q, and the output is:\n%s", shown, &stdout)
			}
			if c.shown && (strings.Count(shown, "reading 32 MiB: 50%") != 1 || !strings.HasSuffix(shown, " \r")) {
				t.Errorf("%q does not pass 50%% once and end erased", shown)
			}
		})
	}
}
