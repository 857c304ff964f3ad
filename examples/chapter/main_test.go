package main

import (
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/internal/figure"
	"github.com/gradregime/gradregime/internal/testkit"
)

// Claim: every number of the chapter, printed and full, comes out of the public API.
func TestChapter(t *testing.T) {
	for _, c := range claims(testkit.Must(runExperiments(t.Context()))) {
		t.Run(c.name, func(t *testing.T) {
			if err := c.check(); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestMismatchesFail(t *testing.T) {
	for _, c := range []claim{
		number("full", known(1+3e-12), 1),
		number("printed", known(0.10776), 0.10776, "0.1077"),
		number("trailing zero", known(1.21e-4), 1.21e-4, "1.20e-4"),
		number("fraction", known(11.11), 11.11, "100/9"),
		number("NaN", known(math.NaN()), 1),
		number("refused", from(1, estimator.ErrInfiniteVariance), 1),
		undefined("answered", known(0)),
		undefined("refused for another reason", from(0, errors.New("other"))),
	} {
		var stdout strings.Builder
		err := verify(&stdout, []claim{number("sound", known(1), 1, "1"), c})
		if err == nil || !strings.HasSuffix(err.Error(), "for "+c.name) || !strings.Contains(stdout.String(), "1 of 2 claims hold") {
			t.Errorf("%s: got %v after\n%s", c.name, err, &stdout)
		}
	}
}

func TestOutDrawsBothFigures(t *testing.T) {
	dir := t.TempDir()
	if err := run(io.Discard, figure.Output(dir)); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"one-step.png", "controls.png"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			t.Error(err)
		}
	}
}
