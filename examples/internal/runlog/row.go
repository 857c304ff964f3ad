package runlog

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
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

// A Cell is one named value of a row.
type Cell struct {
	Name, Text string

	decimal byte // the log's decimal mark, or 0 while it is unknown
}

// Empty says whether the cell holds nothing, or a word for nothing.
func (c Cell) Empty() bool {
	switch strings.ToLower(c.Text) {
	case "", "null", "none", "na", "n/a", "#n/a", "-", "–", "—":
		return true
	}
	return false
}

var (
	// thousands matches 1,000 and 12.500.000,25. Its groups are the separator and the fraction.
	thousands = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}(?:([.,' \x{a0}\x{202f}’])\d{3})+([.,]\d+)?$`)
	fraction  = regexp.MustCompile(`^[+-]?\d*([.,])\d+(?:[eE][+-]?\d+)?$`)
)

// decimalMark returns the decimal mark that a number shows beyond doubt, or 0.
func decimalMark(text string) byte {
	if parts := thousands.FindStringSubmatch(text); parts != nil {
		if parts[2] == "" {
			return 0
		}
		return parts[2][0]
	}
	if parts := fraction.FindStringSubmatch(text); parts != nil {
		return parts[1][0]
	}
	return 0
}

func plainNumber(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil
}

// Number returns the cell's value, which may be NaN or infinite. It takes a
// decimal comma, separators of thousands, and a list of one number, which is
// how PyTorch's schedulers give a rate.
func (c Cell) Number() (float64, error) {
	text := strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(c.Text, "["), "]"))
	if text != c.Text && strings.Contains(text, ",") {
		return 0, fmt.Errorf("%s is %#.40q, must be one number", c.Name, c.Text)
	}
	if separator := c.separator(text); separator != "" {
		text = strings.ReplaceAll(text, separator, "")
	}
	x, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	if err != nil {
		return 0, fmt.Errorf("%s is %#.40q, must be a number", c.Name, c.Text)
	}
	return x, nil
}

// separator returns what parts the thousands of a number, if anything does.
// While the decimal mark is unknown, a lone point or comma is taken for it.
func (c Cell) separator(text string) string {
	if c.decimal != ',' && plainNumber(text) {
		return ""
	}
	parts := thousands.FindStringSubmatch(text)
	if parts == nil || parts[1] == string(c.decimal) || c.ambiguous() {
		return ""
	}
	return parts[1]
}

// ambiguous says whether the cell is like 2,000 in a log that has not yet shown its decimal mark.
func (c Cell) ambiguous() bool {
	return c.decimal == 0 && thousands.MatchString(c.Text) && fraction.MatchString(c.Text)
}

// Count returns the cell's value as a whole number that is not negative.
func (c Cell) Count() (int, error) {
	if c.ambiguous() {
		return 0, fmt.Errorf("%s is %#q, which may have thousands or decimals; write it with neither", c.Name, c.Text)
	}
	x, err := c.Number()
	if err != nil || !(0 <= x && x <= 1<<53) || x != math.Trunc(x) {
		return 0, fmt.Errorf("%s is %#.40q, must be a whole number of at least 0", c.Name, c.Text)
	}
	return int(x), nil
}
