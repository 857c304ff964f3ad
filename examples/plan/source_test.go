package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime/schedule"
)

func TestRatesOfASchedule(t *testing.T) {
	for _, c := range []struct {
		name, rows string
		warmup     int
		past, want []float64
		note       string
	}{
		{"straight lines", "0,0 2,4 6,0", unknown, nil, []float64{0, 2, 4, 3, 2, 1}, ""},
		{"a jump", "0,4 3,4 3,1 5,1", unknown, nil, []float64{4, 4, 4, 1, 1}, ""},
		{"steps from 1", "1,4 3,2", unknown, nil, []float64{4, 4, 3}, ""},
		{"part of the warm-up", "2,2 4,4 5,4", unknown, nil, []float64{0, 1, 2, 3, 4}, "straight line from 0"},
		{"told of none", "4,4 5,4", 0, nil, []float64{4, 4, 4, 4, 4}, "from the start"},
		{"told of a short one", "4,4 5,4", 2, nil, []float64{0, 2, 4, 4, 4}, "end at step 2"},
		{"told of a long one", "4,4 5,4", 4, nil, []float64{0, 1, 2, 3, 4}, "straight line from 0"},
		{"the rest of a run", "3,2 5,0", unknown, []float64{1, 4}, []float64{1, 4, 3, 2, 1}, ""},
		{"all of a run under way", "1,9 2,3 5,0", unknown, []float64{1, 4}, []float64{1, 4, 3, 2, 1}, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			path := write(t, "step,lr\n"+strings.ReplaceAll(c.rows, " ", "\n"))
			s := testkit.Must(readSchedule(options{predict: path, warmup: c.warmup}, schedule.Run{Rates: c.past}))
			notes := strings.Join(s.Notes, " ")
			if !slices.Equal(s.run.Rates, c.want) || !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
				t.Errorf("got %v and the notes %q, want %v and %q", s.run.Rates, notes, c.want, c.note)
			}
		})
	}
}

func TestAMissingWarmupIsStatedWhereShortAndOtherwiseAskedFor(t *testing.T) {
	read := func(first string) ([]source, error) {
		return readLogs(options{logs: []string{write(t, "step,lr,loss\n"+first+",1,3\n1000,1,2\n")}, warmup: unknown})
	}
	wantText(t, testkit.Must(read("20"))[0].Notes[0], "no rate before step 20")
	wantError(t, testkit.Err(read("21")), "no rate before step 21", "-warmup")
}

func TestTheLastRateHolds(t *testing.T) {
	for last, notes := range map[string]int{"990": 0, "989": 1} {
		s := testkit.Must(readLogs(options{logs: []string{write(t, "step,lr,loss\n0,1\n"+last+",2\n1000,,2\n")}}))[0]
		if len(s.run.Rates) != 1000 || s.run.Rates[999] != 2 || len(s.Notes) != notes {
			t.Errorf("a last rate at step %s gave %d rates and the notes %q", last, len(s.run.Rates), s.Notes)
		}
	}
}

func TestTheLimitOfSteps(t *testing.T) {
	read := func(last string) error {
		return testkit.Err(readSchedule(options{predict: write(t, "step,lr\n0,1\n"+last+",1\n")}, schedule.Run{}))
	}
	if err := read("10000000"); err != nil {
		t.Error(err)
	}
	wantError(t, read("10000001"), "the limit of 10000000")
}
