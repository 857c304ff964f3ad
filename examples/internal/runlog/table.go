package runlog

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A table is CSV with any separator.
type table struct {
	separator rune
	known     func(name string) bool
	names     []string
	decimals  []string     // the mark of each column, once a number has shown it
	decimal   string       // that of the table: a comma if any column has one
	buffer    bufio.Reader // shared by the CSV readers of all rows
}

// newTable returns the table that a line heads, if it is a header.
func newTable(line []byte, known func(string) bool) (*table, bool) {
	for _, separator := range ",\t;|" {
		t := &table{separator: separator, known: known}
		if fields, err := t.split(line); err == nil && t.takeHeader(fields) {
			return t, true
		}
	}
	return nil, false
}

// takeHeader adopts the fields as names if they are a header, which a resumed
// run may write again.
func (t *table) takeHeader(fields []string) bool {
	if len(fields) < 2 || slices.ContainsFunc(fields, plainNumber) {
		return false
	}
	names := slices.Clone(fields)
	names[0] = strings.TrimLeft(names[0], "# ") // as numpy.savetxt writes it
	found := 0
	for _, name := range names {
		if t.known(name) {
			found++
		}
	}
	if found >= 2 {
		t.names, t.decimals = names, make([]string, len(names))
	}
	return found >= 2
}

func (t *table) split(record []byte) ([]string, error) {
	t.buffer.Reset(bytes.NewReader(bytes.TrimRight(record, " \n")))
	reader := csv.NewReader(&t.buffer)
	reader.Comma, reader.TrimLeadingSpace = t.separator, t.separator != '\t'
	fields, err := reader.Read()
	if parse, ok := errors.AsType[*csv.ParseError](err); ok {
		return nil, parse.Err // without its line, which counts from this record
	}
	for i := range fields {
		fields[i] = strings.TrimSpace(fields[i])
	}
	return fields, err
}

// read reads the rows that follow the header.
func (t *table) read(in *lines, use func(Row) error) error {
	var row Row
	for in.next() {
		row.number = in.number
		if in.comment() && !in.long() {
			continue
		}
		fields, err := t.record(in)
		cut := in.last && in.number == row.number && len(fields) < len(t.names)
		switch {
		case in.err != nil:
			return in.err
		case cut && err != errLongRow:
			return nil
		case err != nil:
			return row.fault(err)
		case t.takeHeader(fields):
			continue
		}
		if row.Cells, err = t.cells(row.Cells[:0], fields); err == nil {
			err = use(row)
		}
		if err != nil {
			return row.fault(err)
		}
	}
	return in.err
}

// record splits the current line, and with it those that a quoted field runs on to.
func (t *table) record(in *lines) ([]string, error) {
	if in.long() {
		return nil, errLongRow
	}
	fields, err := t.split(in.text)
	if err != csv.ErrQuote {
		return fields, err
	}
	record := bytes.Clone(in.text)
	for quotes := bytes.Count(record, []byte(`"`)); quotes%2 == 1 && in.advance(); {
		if record = append(record, in.text...); tooLong(record) {
			return nil, fmt.Errorf("%w; is a quote left open?", errLongRow)
		}
		quotes += bytes.Count(in.text, []byte(`"`))
	}
	return t.split(record)
}

// cells pairs a row's fields with their names. A short row has no cells at its end.
func (t *table) cells(dst []Cell, fields []string) ([]Cell, error) {
	named := min(len(fields), len(t.names))
	if strings.Join(fields[named:], "") != "" {
		return nil, fmt.Errorf("it has %d cells, and the header has %d", len(fields), len(t.names))
	}
	for i, text := range fields[:named] {
		if t.decimals[i] == "" {
			t.decimals[i] = decimalMark(text)
		}
		if t.decimal != "," {
			t.decimal = cmp.Or(t.decimals[i], t.decimal)
		}
	}
	for i, text := range fields[:named] {
		dst = append(dst, Cell{Name: t.names[i], Text: text, decimal: cmp.Or(t.decimals[i], t.decimal)})
	}
	return dst, nil
}
