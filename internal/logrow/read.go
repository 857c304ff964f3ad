// Package logrow turns the log of a training run into rows of named cells, and
// says what the names stand for. It reads tables, JSON, lines printed to a
// console and TensorBoard's events, and tells them apart by their content. It
// holds one row at a time, so it can follow a pipe.
package logrow

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
)

const maxTitleLines = 50

// ErrNoRows is the error for a file that is no log, or whose names are all unknown.
var ErrNoRows = errors.New("found no JSON, no header with two known columns, and no line with a step and a loss")

// withRemedy is for a line that may be two, of which the first was never finished.
func withRemedy(err error) error {
	return fmt.Errorf("%w; if the run was killed while it wrote this line, delete the line", err)
}

// A reader makes the rows of one log.
type reader struct {
	names dictionary
	row   Row
	use   func(*Row) error
	rows  int  // how many were used
	begun bool // one of them had a step and a measure

	in      *lines
	inJSON  bool  // the log is of JSON lines
	cut     error // of a line that ended too soon, which is no fault unless more follows
	entries int   // of JSON that is not one row a line
	epoch   Cell  // of the last printed line that gave nothing else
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
	if r.names.known > maxColumns {
		return errManyColumns
	}
	evaluates := false
	for i := range r.row.Cells {
		c := &r.row.Cells[i]
		if c.Role == Run && c.Name.Text == "name" && slices.Contains(phaseNames, string(c.Text)) {
			c.Role = Split // from now on
		}
		evaluates = evaluates || c.Role == Split && slices.Contains(heldOutWords, string(c.Text))
	}
	if evaluates {
		r.holdOut()
	}
	r.rows++
	r.begun = r.begun || r.row.measures() && r.row.Has(Step) || r.row.Has(Loss) && r.row.Has(Epoch)
	if err := r.use(&r.row); err != nil {
		return r.row.Fault(err)
	}
	return nil
}

// holdOut renames the losses of a row of evaluation, unless they say what they are.
func (r *reader) holdOut() {
	r.row.heldOut = true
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
		first  []byte
		header *table
	)
	for count := 0; in.next(); count++ {
		line := bytes.TrimSpace(in.text)
		if count == 0 {
			first = bytes.Clone(line[:min(len(line), 200)])
		}
		var err error
		switch {
		case r.cut != nil:
			return r.cut
		case r.rows == 0 && bytes.IndexByte(line, 0) >= 0:
			return errors.New("it is not plain text; is it compressed, a workbook, or UTF-16 with no byte-order mark?")
		case (!r.begun || len(line) == 1 && !r.inJSON) && opensDocument(line):
			// Among printed lines, it may be no JSON at all.
			if err = r.readDocument(); count > 0 && (!r.begun || r.entries == 0) && errors.Is(err, errSyntax) {
				err = nil
			}
		case in.long():
			err = in.fault(errLongRow)
		case startsJSON(line), r.inJSON && (line[0] == '{' || line[len(line)-1] == '}' && bytes.IndexByte(line, '{') < 0 && !in.comment()):
			err = r.readJSONLine(line, count == 0)
		case r.inJSON && line[len(line)-1] != '}': // it only comments on the rows
		case header != nil && header.fits(in.text):
			return header.read()
		case r.parsePrinted(line):
			if !in.comment() {
				header, err = nil, r.emit()
			}
		case count <= maxTitleLines:
			header = cmp.Or(r.newTable(in.text), header)
		}
		if err != nil {
			return err
		}
	}
	if in.err != nil || r.rows > 0 || header != nil || first == nil || r.cut != nil {
		return in.err
	}
	return fmt.Errorf("%w; it begins %q", ErrNoRows, first)
}

// readJSONLine reads an object. A bad one is a fault in a log of JSON, and not among printed lines.
func (r *reader) readJSONLine(line []byte, first bool) error {
	r.row.begin("line", r.in.number)
	switch err := r.parseWhole(line); {
	case err == nil:
		r.inJSON = r.inJSON || !r.begun && (r.row.Has(Step) || r.row.Has(Loss))
		return r.emit()
	case !r.inJSON && !first:
	case err == errCut || r.in.last && line[0] == '{':
		r.cut = r.in.fault(withRemedy(errCut))
	default:
		return r.in.fault(withRemedy(err))
	}
	return nil
}
