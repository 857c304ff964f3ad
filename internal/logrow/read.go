// Package logrow turns the log of a training run into rows of named cells, and
// says what the names stand for. It reads tables, JSON, lines printed to a
// console and TensorBoard's events, and tells them apart by their content. It
// holds one row at a time, so it can follow a pipe.
package logrow

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

const maxTitleLines = 50

// ErrNoRows is the error for a file that is no log, or whose names are all unknown.
var ErrNoRows = errors.New("found no JSON, no header with two known columns, and no line with a step and a loss")

// A reader makes the rows of one log.
type reader struct {
	names dictionary
	row   Row
	use   func(*Row) error
	rows  int  // how many were used
	begun bool // one of them had a step and a measure

	in      *lines
	scratch []byte
}

// Read calls use with each row as soon as it is complete, and returns the names
// that it met. A row is valid until use returns. An error says where it arose.
func Read(log io.Reader, given Given, use func(*Row) error) (headings []string, err error) {
	r := &reader{names: dictionary{given: given, byText: map[string]*Name{}}, use: use}
	buffer := bufio.NewReaderSize(log, bufferBytes)
	start, err := buffer.Peek(headerBytes)
	switch {
	case err != nil && err != io.EOF:
	case isRecordHeader(start):
		err = r.readEvents(buffer)
	default:
		r.in = newLines(buffer)
		err = r.readText()
	}
	return r.names.headings, err
}

// emit hands over the row.
func (r *reader) emit() error {
	if r.names.known > MaxColumns {
		return errManyColumns
	}
	for i := range r.row.Cells {
		if c := &r.row.Cells[i]; c.Role == Split && slices.Contains(heldOutWords, string(c.Text)) {
			r.holdOut()
		}
	}
	r.rows++
	r.begun = r.begun || r.row.measures() && r.row.placed()
	if err := r.use(&r.row); err != nil {
		return r.row.Fault(err)
	}
	return nil
}

// holdOut renames the losses of a row of evaluation, unless they say what they are.
func (r *reader) holdOut() {
	for i := range r.row.Cells {
		c := &r.row.Cells[i]
		if c.Role != Loss || c.HeldOut {
			continue
		}
		if c.heldOut == nil {
			if c.heldOut = c.Name; !wordsOf(c.Name.Text).has(trainingWords...) {
				c.heldOut = r.names.find([]byte("validation " + c.Name.Text))
			}
		}
		c.Name = c.heldOut
	}
	r.row.Cells = slices.DeleteFunc(r.row.Cells, func(c Cell) bool { return c.Role == Other })
}

// readText reads each line for what it is, until a header and a row of numbers make the rest a table.
func (r *reader) readText() error {
	var (
		in     = r.in
		titles []byte
		header *table
		json   bool // the log's own rows are JSON, so other lines only comment on them
		broken error
	)
	for count := 0; in.next(); count++ {
		line := bytes.TrimSpace(in.text)
		if count == 0 {
			titles = bytes.Clone(line[:min(len(line), 200)])
		}
		var err error
		switch {
		case broken != nil:
			return broken
		case r.rows == 0 && bytes.IndexByte(line, 0) >= 0:
			return fmt.Errorf("%w: it is not plain text; is it compressed, a workbook, or UTF-16 with no byte-order mark?", ErrNoRows)
		case !r.begun && opensDocument(line):
			// Among printed lines, it may be no JSON at all.
			if err = r.readDocument(); count > 0 && !r.begun && errors.Is(err, errSyntax) {
				err = nil
			}
		case in.long():
			err = in.fault(errLongRow)
		case json && in.comment():
		case json && (line[0] == '{' || line[len(line)-1] == '}'), startsJSON(line):
			r.row.begin("line", in.number)
			switch err = r.parseWhole(line); {
			case err == nil:
				json = json || r.row.placed()
				err = r.emit()
			case !json && (count > 0 || r.begun):
				err = nil
			case err == errCut || in.last && line[0] == '{': // no fault unless more follows
				broken, err = in.fault(errCut), nil
			default:
				err = in.fault(err)
			}
		case json:
		case header != nil && header.fits(in.text):
			return header.read()
		default:
			printed := r.parsePrinted(line)
			if !printed && count <= maxTitleLines {
				if t := r.newTable(in.text); t != nil {
					header = t
				}
			} else if printed && !in.comment() {
				err = r.emit()
			}
		}
		if err != nil {
			return err
		}
	}
	if in.err != nil || r.rows > 0 || header != nil || titles == nil || broken != nil {
		return in.err
	}
	return fmt.Errorf("%w; it begins %q", ErrNoRows, titles)
}
