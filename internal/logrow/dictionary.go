package logrow

import "fmt"

// A Name heads a column. Rows share one Name for each text.
type Name struct {
	Text string
	Meaning
	Index int // counts the names that have a role, from 0

	recent  tail
	lastRow int   // of events, to tell when a tag comes again
	heldOut *Name // what it is called in a row of evaluation
}

const (
	// maxColumns limits the names that have a role. A rate for each layer of a large model is fewer.
	maxColumns = 2000

	maxNames     = 20_000 // that are remembered
	maxNameBytes = 300
)

var errManyColumns = fmt.Errorf("over %d columns could be the step, the rate, the loss or the batch; name the ones to read", maxColumns)

// A dictionary works out each name's meaning once.
type dictionary struct {
	given    Given
	byText   map[string]*Name
	headings []string
	known    int
	atPlace  [32]*Name // most rows repeat the names of the one before
}

var nameless = &Name{}

// at returns the name of a text, which is at that place in its row.
func (d *dictionary) at(place int, text []byte) *Name {
	guess := &d.atPlace[place%len(d.atPlace)]
	if *guess == nil || (*guess).Text != string(text) {
		*guess = d.find(text)
	}
	return *guess
}

func (d *dictionary) find(text []byte) *Name {
	if name := d.byText[string(text)]; name != nil {
		return name
	}
	if len(text) > maxNameBytes {
		return nameless
	}
	name := &Name{Text: string(text), Meaning: d.given.Meaning(string(text)), Index: d.known}
	if name.Role != Other {
		d.known++
	}
	if name.Role != Other || len(d.byText) < maxNames {
		d.byText[name.Text], d.headings = name, append(d.headings, name.Text)
	}
	return name
}
