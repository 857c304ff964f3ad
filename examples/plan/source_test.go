package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
)

// Package runlog tests the reading itself.

func TestTheFlagsReachTheReader(t *testing.T) {
	log := write(t, "epoch,eta,nll,B\n1.5,4,3,8\n2.5,4,2,16\n")
	for warmup, want := range map[string][]float64{"0": {4, 4, 4, 4, 4}, "2": {0, 2, 4, 4, 4}} {
		o := options{logs: []string{log}}
		if err := o.flags().Parse([]string{"-warmup", warmup, "-epoch-steps", "2", "-lr-column", "eta", "-loss-column", "nll", "-batch-column", "B"}); err != nil {
			t.Fatal(err)
		}
		if got := testkit.Must(readLogs(o))[0].run; !slices.Equal(got.Rates, want) || !slices.Equal(got.Steps, []int{3, 5}) || got.Batches[0] != 8 {
			t.Errorf("-warmup %s gave %+v", warmup, got)
		}
	}
	wantError(t, testkit.Err(execute(log)), "-lr-column")
}

func TestRunsThatCannotBeContinued(t *testing.T) {
	several := write(t, "run,step,lr,loss\na,1,1,2\nb,1,1,2\n")
	wantError(t, testkit.Err(execute("-steps", "9", "-continue", several)), "several runs")
	lost := write(t, "step,lr,loss\n"+strings.ReplaceAll("1,1,4 2,1,3 3,1,nan 4,1,nan ", " ", "\n"))
	wantError(t, testkit.Err(execute("-steps", "9", "-continue", lost)), lost, "diverged")
}
