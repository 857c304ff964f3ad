package runlog

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// A Cell is one named value of a row.
type Cell struct {
	Name, Text string

	decimal string // the mark that its column, or else its log, has used; "" if none yet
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
	twoWays   = regexp.MustCompile(`^[1-9]\d{0,2}([.,])\d{3}$`) // 2,000 may be two, or two thousand
	thousands = regexp.MustCompile(`^[1-9]\d{0,2}(?:([.,' \x{a0}\x{202f}’])\d{3})+(?:[.,]\d+)?$`)
	fraction  = regexp.MustCompile(`^[+-]?\d*([.,])\d+(?:[eE][+-]?\d+)?$`)
)

// mark returns the character that a pattern picks out of a number, or "".
func mark(pattern *regexp.Regexp, text string) string {
	if parts := pattern.FindStringSubmatch(text); parts != nil {
		return parts[1]
	}
	return ""
}

// decimalMark returns the decimal mark that a number shows beyond doubt, or "".
func decimalMark(text string) string {
	if !strings.ContainsAny(text, ".,") || twoWays.MatchString(text) {
		return ""
	}
	return mark(fraction, text)
}

func plainNumber(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil
}

// Number returns the cell's value, which may be NaN or infinite. It takes a
// decimal comma, separators of thousands, and a list of one number, which is
// how PyTorch's schedulers give a rate.
func (c Cell) Number() (float64, error) {
	if x, err := strconv.ParseFloat(c.Text, 64); err == nil && c.decimal != "," {
		return x, nil
	}
	text := c.Text
	switch doubtful := mark(twoWays, text); {
	case doubtful != "" && c.decimal != "" && doubtful != c.decimal:
		return 0, c.ambiguous()
	case doubtful != "":
	case strings.HasPrefix(text, "[") && !strings.Contains(text, ","):
		text = strings.Trim(text, "[] \n")
	default:
		text = strings.ReplaceAll(text, mark(thousands, text), "")
	}
	x, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	if err != nil {
		return 0, fmt.Errorf("%s is %#.40q, must be a number", c.Name, c.Text)
	}
	return x, nil
}

// Count returns the cell's value as a whole number that is not negative.
func (c Cell) Count() (int, error) {
	if doubtful := mark(twoWays, c.Text); doubtful != "" && c.decimal == "" {
		return 0, c.ambiguous()
	} else if doubtful != "" && doubtful != c.decimal {
		return strconv.Atoi(strings.Replace(c.Text, doubtful, "", 1))
	}
	x, err := c.Number()
	if err != nil || !(0 <= x && x <= 1<<53) || x != math.Trunc(x) {
		return 0, fmt.Errorf("%s is %#.40q, must be a whole number of at least 0", c.Name, c.Text)
	}
	return int(x), nil
}

func (c Cell) ambiguous() error {
	return fmt.Errorf("%s is %#q, which may have thousands or decimals; save the log with one decimal mark and no separator of thousands", c.Name, c.Text)
}
