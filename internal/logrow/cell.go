package logrow

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// A Cell is one named value of a row.
type Cell struct {
	*Name
	Text []byte

	decimal byte // the mark that its column, or else its log, has used; 0 if none yet
}

// Empty says whether the cell holds nothing, or a word for nothing.
func (c *Cell) Empty() bool {
	if len(c.Text) > 4 || len(c.Text) > 0 && isDigit(c.Text[0]) {
		return false
	}
	switch strings.ToLower(string(c.Text)) {
	case "", "null", "none", "na", "n/a", "#n/a", "-", "–", "—":
		return true
	}
	return false
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

var (
	twoWays   = regexp.MustCompile(`^[1-9]\d{0,2}([.,])\d{3}$`) // 2,000 may be two, or two thousand
	thousands = regexp.MustCompile(`^[1-9]\d{0,2}(?:([.,' \x{a0}\x{202f}’])\d{3})+(?:[.,]\d+)?$`)
	fraction  = regexp.MustCompile(`^[+-]?\d*([.,])\d+(?:[eE][+-]?\d+)?$`)

	// A list of one, as PyTorch's schedulers give a rate, or a printed tensor.
	wrapped = regexp.MustCompile(`^(?:\[\s*([^,\s]*)\s*\]|[\w.]+\(([^,]*)(?:, \w+=.*)?\))$`)
)

// mark returns the character that a pattern picks out of a number, or "".
func mark(pattern *regexp.Regexp, text []byte) string {
	if parts := pattern.FindSubmatch(text); parts != nil {
		return string(parts[1])
	}
	return ""
}

// doubtfulMark returns the mark of a number that can be read in two ways, or 0.
func doubtfulMark(text []byte) byte {
	if i := len(text) - 4; i > 0 && (text[i] == '.' || text[i] == ',') && twoWays.Match(text) {
		return text[i]
	}
	return 0
}

// decimalMark returns the decimal mark that a number shows beyond doubt, or 0.
func decimalMark(text []byte) byte {
	for _, b := range text {
		if b == '.' || b == ',' {
			if doubtfulMark(text) == 0 && fraction.Match(text) {
				return b
			}
			break
		}
	}
	return 0
}

func plainNumber(text []byte) bool {
	_, err := strconv.ParseFloat(string(text), 64)
	return err == nil
}

// Number returns the cell's value, which may be NaN or infinite. It takes a
// decimal comma, separators of thousands, and a list or tensor of one number.
func (c *Cell) Number() (float64, error) {
	plain := c.Text
	if c.decimal == ',' {
		var buffer [32]byte
		plain = append(buffer[:0], c.Text...)
		if i := bytes.IndexByte(plain, ','); i >= 0 {
			plain[i] = '.'
		}
	}
	if x, err := strconv.ParseFloat(string(plain), 64); err == nil && (c.decimal != ',' || doubtfulMark(c.Text) != '.') {
		return x, nil
	}
	text := string(c.Text)
	switch doubtful := doubtfulMark(c.Text); {
	case doubtful != 0 && c.decimal != 0 && doubtful != c.decimal:
		return 0, c.ambiguous()
	case doubtful != 0:
	case strings.HasSuffix(text, "]") || strings.HasSuffix(text, ")"):
		text = wrapped.ReplaceAllString(text, "$1$2")
	default:
		text = strings.ReplaceAll(text, mark(thousands, c.Text), "")
	}
	x, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	if err != nil {
		return 0, fmt.Errorf("%s is %#.40q, must be a number", c.Name.Text, c.Text)
	}
	return x, nil
}

// Count returns the cell's value as a whole number that is not negative.
func (c *Cell) Count() (int, error) {
	n, digits := 0, 0
	for ; digits < len(c.Text) && isDigit(c.Text[digits]); digits++ {
		n = 10*n + int(c.Text[digits]-'0')
	}
	if 0 < digits && digits == len(c.Text) && digits <= 15 {
		return n, nil
	}
	if doubtful := doubtfulMark(c.Text); doubtful != 0 && c.decimal == 0 {
		return 0, c.ambiguous()
	} else if doubtful != 0 && doubtful != c.decimal {
		return strconv.Atoi(string(bytes.Replace(c.Text, []byte{doubtful}, nil, 1)))
	}
	x, err := c.Number()
	if err != nil || !(0 <= x && x <= 1<<53) || x != math.Trunc(x) {
		return 0, fmt.Errorf("%s is %#.40q, must be a whole number of at least 0", c.Name.Text, c.Text)
	}
	return int(x), nil
}

func (c *Cell) ambiguous() error {
	return fmt.Errorf("%s is %#q, which may have thousands or decimals; save the log with one decimal mark and no separator of thousands", c.Name.Text, c.Text)
}
