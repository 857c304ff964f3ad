package runlog

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Names says which columns to read. Where a list is empty the usual names are
// looked for; otherwise a log must have one of those in it.
type Names struct{ Step, Rate, Loss []string }

// A role is what a column can stand for.
type role struct {
	noun, flag string
	usual      []*regexp.Regexp // for canonical names, the most fitting first
	given      []string
}

func patterns(expressions ...string) (all []*regexp.Regexp) {
	for _, e := range expressions {
		all = append(all, regexp.MustCompile(`^(?:`+e+`)(?:_?[(\[].*[)\]])?$`)) // a unit may follow
	}
	return all
}

const heldOutWords = `(?:eval|val|valid|validation|test)`

var (
	usualSteps = patterns(`(?:train_|trainer_)?global_?step`, `(?:train_)?(?:step|iter|iteration|update)s?`, `_step`)
	usualRates = patterns(`(?:train_|optim_|optimizer_)?(?:lr|learning_?rate)`, `lr_.+`)

	// Lightning numbers the rows of val_loss_step by batches of validation, so they are of no use.
	usualHeldOut  = patterns(heldOutWords + `_?loss(?:_epoch)?|loss_` + heldOutWords)
	usualTraining = patterns(`(?:train_?|training_?)?loss(?:_step)?|loss_train`, epochMean.String())
	epochMean     = regexp.MustCompile(`^(?:train_|training_)?loss_epoch$`)

	// Lightning's monitor of the rate also writes these, under names that begin with lr-.
	notRates = regexp.MustCompile(`momentum|weight_decay|scheduler`)
)

func (n Names) step() role     { return role{"step", "-step-column", usualSteps, n.Step} }
func (n Names) rate() role     { return role{"learning rate", "-lr-column", usualRates, n.Rate} }
func (n Names) heldOut() role  { return role{"loss", "-loss-column", usualHeldOut, n.Loss} }
func (n Names) training() role { return role{"loss", "-loss-column", usualTraining, n.Loss} }

func (n Names) known(name string) bool {
	return n.step().fits(name) || n.rate().fits(name) || n.heldOut().fits(name) || n.training().fits(name)
}

// rank says how well a name fits the role: 0 is best, and −1 is not at all.
func (r role) rank(name string) int {
	switch {
	case len(r.given) == 0 && notRates.MatchString(canonical(name)):
		return -1
	case len(r.given) == 0:
		return slices.IndexFunc(r.usual, func(p *regexp.Regexp) bool { return p.MatchString(canonical(name)) })
	case slices.Contains(r.given, name):
		return 0
	case slices.ContainsFunc(r.given, func(given string) bool { return Same(given, name) }):
		return 1
	}
	return -1
}

func (r role) fits(name string) bool { return r.rank(name) >= 0 }

// A column with fewer values than this gives way to one with more: it is a
// summary of the run, or a handful of evaluations.
const enoughValues = 20

// candidates returns the columns that fit a role best.
func (l *Log) candidates(r role) []*column {
	all := slices.DeleteFunc(slices.Clone(l.columns), func(c *column) bool { return c.empty() || !r.fits(c.name) })
	if slices.ContainsFunc(all, (*column).ample) {
		all = slices.DeleteFunc(all, func(c *column) bool { return !c.ample() })
	}
	if len(all) > 1 {
		all = slices.DeleteFunc(all, (*column).summary)
	}
	best := len(r.usual) + 1
	for _, c := range all {
		best = min(best, r.rank(c.name))
	}
	return slices.DeleteFunc(all, func(c *column) bool { return r.rank(c.name) > best })
}

// choose returns the column for a role. Columns that hold the same, as the
// rates of parameter groups often do, are no choice.
func (l *Log) choose(r role) (*column, error) {
	found := l.candidates(r)
	switch {
	case len(found) == 0 && len(r.given) > 0:
		return nil, fmt.Errorf("it has no values under %s; its columns are %s", list(r.given), list(l.headings))
	case len(found) == 0:
		return nil, fmt.Errorf("it has no values of the %s among its columns %s; name one with %s", r.noun, list(l.headings), r.flag)
	case slices.ContainsFunc(found, func(c *column) bool { return !c.equal(found[0]) }):
		var names []string
		for _, c := range found {
			names = append(names, c.name)
		}
		return nil, fmt.Errorf("its %s could be any of %s; choose with %s", r.noun, list(names), r.flag)
	}
	return found[0], found[0].err
}

// lossRole returns the kind of loss that all the logs have, since one curve
// cannot pass through both kinds. Held-out losses are the less noisy.
func lossRole(logs []*Log) (role, error) {
	heldOut, training := logs[0].names.heldOut(), logs[0].names.training()
	for _, least := range []int{enoughValues, 1} {
		for _, r := range []role{heldOut, training} {
			if supply(logs, r) >= least {
				return r, nil
			}
		}
	}
	var found []string
	for _, l := range logs {
		either := append(l.candidates(heldOut), l.candidates(training)...)
		if len(either) == 0 {
			_, err := l.choose(training)
			return role{}, l.fault(err)
		}
		found = append(found, fmt.Sprintf("%s has %q", l.path, either[0].name))
	}
	return role{}, fmt.Errorf("the logs have no kind of loss in common: %s; if they are the same, give -loss-column for each name", strings.Join(found, ", "))
}

// supply counts the values that the logs have for a role, or is 0 if one of them has none.
func supply(logs []*Log, r role) (values int) {
	for _, l := range logs {
		found := l.candidates(r)
		if len(found) == 0 {
			return 0
		}
		values += len(found[0].rows)
	}
	return values
}

// list quotes the first few names.
func list(names []string) string {
	const most = 30
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, fmt.Sprintf("%.60q", name))
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(quoted, ", ")
}
