package logrow

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
)

// A table is CSV with any separator.
type table struct {
	*reader
	separator byte
	header    []*Name
	decimals  []byte // the mark of each column, once a number has shown it
	decimal   byte   // that of the table: a comma if any column has one
	fields    [][]byte
	buffer    bufio.Reader // shared by the CSV readers of all rows with quotes
}

// newTable returns the table that a line heads, or nil.
func (r *reader) newTable(line []byte) *table {
	for _, separator := range []byte(",\t;| ") {
		t := &table{reader: r, separator: separator}
		if t.split(bytes.TrimLeft(line, "# ")) == nil && t.takeHeader() { // numpy.savetxt writes a # first
			return t
		}
	}
	return nil
}

// takeHeader adopts the fields as names if they are a header, which a resumed
// run may write again.
func (t *table) takeHeader() bool {
	if len(t.fields) < 2 || slices.ContainsFunc(t.fields, startsNumber) && slices.ContainsFunc(t.fields, plainNumber) {
		return false
	}
	found := 0
	for _, field := range t.fields {
		if len(field) <= maxNameBytes && t.names.given.Meaning(string(field)).Role != Other {
			found++
		}
	}
	if found < 2 {
		return false
	}
	t.header, t.decimals = nil, make([]byte, len(t.fields))
	for _, field := range t.fields {
		t.header = append(t.header, t.names.find(field))
	}
	return true
}

func startsNumber(text []byte) bool { return len(text) > 0 && isDigit(text[0]) }

// fits says whether a line is a first row, which a title that looks like a header would lack.
func (t *table) fits(line []byte) bool {
	if err := t.split(line); err != nil {
		return startsNumber(line) // a quoted field may run on
	}
	if t.separator == ' ' { // any sentence would pass for such a header
		return len(t.fields) == len(t.header) && !slices.ContainsFunc(t.fields, func(field []byte) bool { return !plainNumber(field) })
	}
	for i, field := range t.fields[:min(len(t.fields), len(t.header))] {
		if _, err := (&Cell{Name: t.header[i], Text: field}).Number(); err == nil && t.header[i].Role != Other {
			return true
		}
	}
	return false
}

func (t *table) split(record []byte) error {
	t.fields = t.fields[:0]
	if t.separator == ' ' {
		t.fields = slices.AppendSeq(t.fields, bytes.FieldsSeq(record))
		return nil
	}
	quoted := bytes.IndexByte(record, '"') >= 0
	for rest, more := record, true; more; {
		field := rest
		end := bytes.IndexByte(rest, t.separator)
		if more = end >= 0; more {
			field, rest = rest[:end], rest[end+1:]
		}
		if field = bytes.TrimSpace(field); quoted && bytes.IndexByte(field, '"') >= 0 {
			if last := len(field) - 1; field[0] != '"' || bytes.IndexByte(field[1:], '"') != last-1 || last == 0 {
				return t.splitQuoted(record)
			}
			field = bytes.TrimSpace(field[1 : len(field)-1])
		}
		t.fields = append(t.fields, field)
	}
	return nil
}

// splitQuoted splits a record whose quotes do more than stand around a field.
func (t *table) splitQuoted(record []byte) error {
	t.fields = t.fields[:0]
	t.buffer.Reset(bytes.NewReader(bytes.TrimRight(record, " \n")))
	reader := csv.NewReader(&t.buffer)
	reader.Comma, reader.TrimLeadingSpace = rune(t.separator), t.separator != '\t'
	fields, err := reader.Read()
	if parse, ok := errors.AsType[*csv.ParseError](err); ok {
		return parse.Err // without its line, which counts from this record
	}
	for _, field := range fields {
		t.fields = append(t.fields, bytes.TrimSpace([]byte(field)))
	}
	return err
}

// read reads the rows from the current line on.
func (t *table) read() error {
	in := t.in
	t.names.headings = nil // the words of titles are no columns
	for _, name := range t.header {
		t.names.headings = append(t.names.headings, name.Text)
	}
	for more := true; more; more = in.next() {
		t.row.begin("line", in.number)
		if in.comment() && !in.long() {
			continue
		}
		err := t.record()
		switch cut := in.last && in.number == t.row.number && len(t.fields) < len(t.header); {
		case in.err != nil:
			return in.err
		case cut && err != errLongRow:
			return nil
		case err != nil:
			return t.row.Fault(err)
		case !slices.ContainsFunc(t.fields, startsNumber) && t.takeHeader():
			continue
		}
		if err := t.fill(); err != nil {
			return t.row.Fault(err)
		}
		if err := t.emit(); err != nil {
			return err
		}
	}
	return in.err
}

// record splits the current line, and with it those that a quoted field runs on to.
func (t *table) record() error {
	in := t.in
	if in.long() {
		return errLongRow
	}
	if err := t.split(in.text); err != csv.ErrQuote {
		return err
	}
	record := bytes.Clone(in.text)
	for quotes := bytes.Count(record, []byte(`"`)); quotes%2 == 1 && in.advance(); {
		if record = append(record, in.text...); tooLong(record) {
			return fmt.Errorf("%w; is a quote left open?", errLongRow)
		}
		quotes += bytes.Count(in.text, []byte(`"`))
	}
	return t.split(record)
}

// fill pairs the fields with their names. A short row has no cells at its end.
func (t *table) fill() error {
	named := min(len(t.fields), len(t.header))
	for _, extra := range t.fields[named:] {
		if len(extra) > 0 {
			return withRemedy(fmt.Errorf("it has %d cells, and the header has %d", len(t.fields), len(t.header)))
		}
	}
	for i, text := range t.fields[:named] {
		if t.decimals[i] == 0 {
			if t.decimals[i] = decimalMark(text); t.decimal != ',' {
				t.decimal = cmp.Or(t.decimals[i], t.decimal)
			}
		}
	}
	for i, name := range t.header[:named] {
		if name.Role != Other {
			t.row.add(name, t.fields[i])
			t.row.Cells[len(t.row.Cells)-1].decimal = cmp.Or(t.decimals[i], t.decimal)
		}
	}
	if name := t.header[named-1]; len(t.fields) == len(t.header) && name.Role != Other {
		last := &t.row.Cells[len(t.row.Cells)-1]
		if t.in.last && !bytes.HasSuffix(t.in.text, []byte(`"`)) {
			t.row.Ending = last.ending()
		}
		name.recent.add(last.Text)
	}
	return nil
}
