package logrow

import (
	"bytes"
	"slices"
)

// The parts that bytes play in a printed line.
const (
	inWord   = iota
	space    // parts words, as in "train loss (3.2)"
	assigns  // follows a name
	endsName // parts one name and number from the next
)

var parts = [256]byte{
	' ': space, '\t': space, '(': space, ')': space, '[': space, '"': space, '\'': space,
	':': assigns, '=': assigns,
	'|': endsName, ',': endsName, ';': endsName, ']': endsName, '{': endsName, '}': endsName,
}

var hardSpace = []byte("\u00a0")

// parsePrinted makes the row from a line of names and numbers, which may end in
// a dict. It says whether that is a line of the log.
func (r *reader) parsePrinted(line []byte) bool {
	r.row.begin("line", r.in.number)
	if bytes.IndexByte(line, '\x1b') >= 0 {
		r.scratch = withoutColours(r.scratch[:0], line)
		line = r.scratch
	}
	if bytes.Contains(line, hardSpace) { // as in a log that was pasted from a page
		line = bytes.ReplaceAll(line, hardSpace, []byte(" "))
	}
	if brace := bytes.IndexByte(line, '{'); brace >= 0 {
		if _, err := r.parseObject(line[brace:]); err == nil {
			line = line[:brace]
		} else {
			r.row.Cells = r.row.Cells[:0]
		}
	}
	inDict := len(r.row.Cells)
	evaluates := r.parsePairs(line)
	if !r.row.measures() {
		if len(r.row.Cells) == 1 && r.row.Has(Epoch) {
			r.epoch = Cell{Name: r.row.Cells[0].Name, Text: append(r.epoch.Text[:0], r.row.Cells[0].Text...)}
		}
		return false
	}
	if evaluates && !r.row.Has(Rate) && !slices.ContainsFunc(r.row.Cells, func(c Cell) bool { return c.Role == Loss && c.HeldOut }) {
		r.holdOut()
	}
	for i := inDict; i < len(r.row.Cells); i++ {
		c := &r.row.Cells[i]
		if r.in.last && i == len(r.row.Cells)-1 && bytes.HasSuffix(bytes.TrimSuffix(line, []byte(".")), c.Text) {
			r.row.Ending = c.ending()
		}
		c.recent.add(c.Text)
	}
	if r.epoch.Name != nil && len(r.row.Cells) > 0 && r.row.Cells[0].Name.Text == bareName && !r.row.Has(Epoch) { // a bar of progress through that epoch
		r.row.add(r.epoch.Name, r.epoch.Text)
	}
	return r.row.Has(Step) || r.row.Has(Epoch) || r.row.Has(Loss) && (r.begun || r.row.Has(Rate))
}

// parsePairs adds each number to the row, named by the words before it. It says
// whether any words before the first loss speak of evaluation.
func (r *reader) parsePairs(line []byte) (evaluates bool) {
	start, end, place := 0, 0, 0 // of the words so far
	beforeLoss := true
	takeName := func() *Name {
		if start == end {
			return nameless
		}
		name := r.names.at(place, line[start:end])
		start, place, evaluates = end, place+1, evaluates || beforeLoss && name.HeldOut
		return name
	}
	assigned := false
	for i := 0; i < len(line); {
		if part := parts[line[i]]; part != inWord {
			if i, assigned = i+1, assigned || part == assigns; part == endsName {
				takeName()
			}
			continue
		}
		token := line[i : i+tokenLength(line[i:])]
		number, isShare := numberIn(token)
		if number != nil && isLetter(number[0]) && (start == end || r.names.at(place, line[start:end]).Role == Other) {
			number = nil // as in "number of nan iterations"
		}
		switch {
		case number != nil && start == end && isShare:
			r.row.add(r.names.find([]byte(bareName)), number)
		case number != nil:
			name := takeName()
			r.row.add(name, number)
			beforeLoss = beforeLoss && name.Role != Loss
		case !isLetter(token[0]) || string(token) == "at" || string(token) == "on":
			takeName()
		default:
			if assigned { // as in "INFO: step 5"
				takeName()
			}
			if start == end {
				start = i
			}
			end = i + len(token)
		}
		i, assigned = i+len(token), false
	}
	takeName()
	return evaluates
}

func isLetter(b byte) bool { return 'a' <= b|0x20 && b|0x20 <= 'z' || b == '_' }

// tokenLength measures a word or a number, which may have commas for thousands.
func tokenLength(text []byte) (n int) {
	for {
		for n < len(text) && parts[text[n]] == inWord {
			n++
		}
		if n+4 > len(text) || text[n] != ',' || leadingDigits(text[n+1:]) != 3 || leadingDigits(text) > 3 ||
			len(bytes.Trim(text[:n], "0123456789,")) > 0 {
			return n
		}
		n++
	}
}

func leadingDigits(text []byte) (n int) {
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return n
}

var inNumber = [256]bool{'.': true, ',': true, 'e': true, 'E': true, '+': true, '-': true}

// numberIn returns the number that a token is, or nil. In a share such as
// 198/21400 it is the first, and a date is neither.
func numberIn(token []byte) (number []byte, isShare bool) {
	unsigned := token
	if token[0] == '-' || token[0] == '+' || token[0] == '.' {
		unsigned = token[1:]
	}
	if !startsNumber(unsigned) {
		if len(unsigned) == 3 && (bytes.EqualFold(unsigned, []byte("nan")) || bytes.EqualFold(unsigned, []byte("inf"))) {
			return unsigned, false
		}
		return nil, false
	}
	for i := 1; i < len(token); i++ {
		switch b := token[i]; {
		case b == '/' && bytes.IndexByte(token[i+1:], '/') < 0:
			return token[:i], i+1 < len(token)
		case b == '-' && token[i-1]|0x20 != 'e', !isDigit(b) && !inNumber[b]:
			return nil, false
		}
	}
	return bytes.TrimRight(token, "."), false
}

// withoutColours appends a line less the terminal's escape sequences, each of which ends in a letter.
func withoutColours(dst, line []byte) []byte {
	for {
		before, after, found := bytes.Cut(line, []byte("\x1b"))
		dst = append(dst, before...)
		end := slices.IndexFunc(after, isLetter)
		if !found || end < 0 {
			return dst
		}
		line = after[end+1:]
	}
}
