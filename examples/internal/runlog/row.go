package runlog

import (
	"fmt"
	"strings"
)

// A Row is a line of a table, or a JSON object.
type Row struct {
	Cells []Cell

	number      int  // of its line, or of its entry in a document
	inDocument  bool // JSON that is not one row a line
	fromTrainer bool // an entry of trainer_state.json
}

func (r Row) fault(err error) error {
	if r.inDocument {
		return fmt.Errorf("entry %d: %w", r.number, err)
	}
	return fmt.Errorf("line %d: %w", r.number, err)
}

// Find returns the cell of that exact name, or failing that the one that is
// the [Same]. It returns the zero Cell if there is none, and an error if
// several differ in what they hold.
func (r Row) Find(name string) (Cell, error) {
	for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, Same} {
		var found Cell
		for _, c := range r.Cells {
			if !same(c.Name, name) {
				continue
			}
			if found.Name != "" && found.Text != c.Text {
				return Cell{}, fmt.Errorf("both %q and %q could be %s", found.Name, c.Name, name)
			}
			found = c
		}
		if found.Name != "" {
			return found, nil
		}
	}
	return Cell{}, nil
}

// Same says whether two names differ only in letter case and in what parts
// their words: "Row size" is row_size.
func Same(a, b string) bool { return canonical(a) == canonical(b) }

var wordBreaks = strings.NewReplacer(" ", "_", "\u00a0", "_", "-", "_", "/", "_", ".", "_")

func canonical(name string) string {
	return wordBreaks.Replace(strings.ToLower(strings.TrimSpace(name)))
}
