package runlog

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gradregime/gradregime/internal/logrow"
)

// A label is a value of a column of names. It may name a run, or only a
// checkpoint, a kind of row, or the job in which a run was resumed.
type label struct {
	name    string
	trainer trainer

	hasRate, hasLoss bool
	trains           bool    // it has a training loss
	first, last      float64 // its lowest step and its highest
	steps            int     // how many were higher than all before
	run              *table
}

// labels says which label each row of a file has.
type labels struct {
	all     []*label
	byName  map[string]int
	current int
	ofRow   ramp[int]
	tooMany bool // for each to be a run
}

func newLabels() labels { return labels{all: []*label{{}}, byName: map[string]int{}} }

// follow returns the label of the next row. A name holds until another comes, and rows before any have the first.
func (ls *labels) follow(row *logrow.Row) *label {
	for i := range row.Cells {
		cell := &row.Cells[i]
		if cell.Role != logrow.Run || cell.Empty() {
			continue
		}
		if known, ok := ls.byName[string(cell.Text)]; ok {
			ls.current = known
		} else if len(ls.byName) == maxRuns {
			ls.tooMany = true
		} else {
			if ls.current = len(ls.byName); ls.current > 0 {
				ls.all = append(ls.all, &label{})
			}
			ls.all[ls.current].name, ls.byName[string(cell.Text)] = string(cell.Text), ls.current
		}
		break
	}
	ls.ofRow.add(ls.current)
	return ls.all[ls.current]
}

func (ls *labels) at(row int) *label { return ls.all[ls.ofRow.at(row)] }

// split returns a table for each run that the labels show, or the table itself if there is one.
func (ls *labels) split(t *table) ([]*table, error) {
	runs := ls.group(t)
	if len(runs) < 2 {
		for _, l := range ls.all {
			t.trainer = cmp.Or(l.trainer, t.trainer)
		}
		return []*table{t}, nil
	}
	if ls.tooMany {
		return nil, fmt.Errorf("it names over %d runs; keep those that you need, or rename the column if it names something else", maxRuns)
	}
	for row := range t.rows {
		ls.at(row).run.rows++
	}
	for _, c := range t.columns {
		for _, run := range runs {
			own := &column{name: c.name, Meaning: c.Meaning, err: c.err}
			if run.columns = append(run.columns, own); c.err != nil {
				own.good++ // as in the whole, so that its fault is told
			}
		}
		for i := range c.rows.len {
			row := c.rows.at(i)
			columns := ls.at(row).run.columns
			columns[len(columns)-1].put(row, c.at(i))
		}
		c.dense = nil
	}
	return runs, nil
}

// group gives each label its run, and returns the runs, which have no columns yet. A
// label begins one if it has all of the file's measures, and does not carry on the run before it.
func (ls *labels) group(t *table) (runs []*table) {
	if len(ls.all) < 2 {
		return nil
	}
	ls.survey(t)
	hasRates, hasLosses := len(t.where(ofRole(logrow.Rate))) > 0, len(t.where(ofRole(logrow.Loss))) > 0
	complete := func(l *label) bool { return l.hasRate == hasRates && l.hasLoss == hasLosses }
	if !slices.ContainsFunc(ls.all, complete) {
		return nil
	}
	var soFar label // the last run
	for i, l := range ls.all {
		switch {
		case !complete(l) && (!l.trains || l.steps <= 3): // a run that only lacks its rates is told so
		case runs != nil && l.carriesOn(&soFar):
			soFar.last, soFar.steps = l.last, soFar.steps+l.steps
		default:
			soFar = *l
			soFar.run = &table{origin: origin{t.file, l.name}, headings: t.headings, notes: t.notes, trainer: l.trainer}
			if runs = append(runs, soFar.run); len(runs) == 1 {
				for _, earlier := range ls.all[:i] {
					earlier.run = soFar.run
				}
			}
		}
		l.run = soFar.run
	}
	return runs
}

// survey finds what each label's rows hold.
func (ls *labels) survey(t *table) {
	for _, c := range t.where((*column).isDense) {
		for i := range c.rows.len {
			l := ls.at(c.rows.at(i))
			l.trains = l.trains || c.Role == logrow.Loss && !c.HeldOut
			l.hasRate, l.hasLoss = l.hasRate || c.Role == logrow.Rate, l.hasLoss || c.Role == logrow.Loss
		}
	}
	clock := cmp.Or(slices.Concat(t.best(ofRole(logrow.Step)), t.best(ofRole(logrow.Epoch)))...)
	for i := 0; clock != nil && i < clock.rows.len; i++ {
		l, step := ls.at(clock.rows.at(i)), clock.at(i)
		if l.steps == 0 {
			l.first, l.last = step, math.Inf(-1)
		}
		if l.first = min(l.first, step); step > l.last {
			l.last, l.steps = step, l.steps+1
		}
	}
}

// carriesOn says whether a label's rows begin in the second half of a run or after it, and take it further.
// Rows that begin late only because they are far apart do not.
func (l *label) carriesOn(run *label) bool {
	beginsMidway := l.steps < 3 || l.first > 1.5*(l.last-l.first)/float64(l.steps-1)
	return beginsMidway && l.first > run.first && 2*l.first > run.last && l.last > run.last
}

// splitChart parts a table whose columns are named after several runs, as in "run-a - loss".
func (t *table) splitChart() []*table {
	role := logrow.Loss
	if !slices.ContainsFunc(t.columns, ofRole(role)) { // beside one loss, several rates are of one run
		role = logrow.Rate
	}
	var runs []string
	for _, c := range t.columns {
		if run, _ := logrow.SplitRun(c.name); run != "" && c.Role == role && !slices.Contains(runs, run) {
			runs = append(runs, run)
		}
	}
	if len(runs) < 2 {
		return []*table{t}
	}
	tables := make([]*table, len(runs))
	for i, run := range runs {
		part := *t
		part.run, part.columns = run, nil
		for _, c := range t.columns {
			if of, _ := logrow.SplitRun(c.name); of == run || of == "" {
				own := *c
				own.dense = slices.Clone(c.dense) // a replay uses them up
				part.columns = append(part.columns, &own)
			}
		}
		tables[i] = &part
	}
	return tables
}
