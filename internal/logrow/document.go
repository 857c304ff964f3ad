package logrow

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
)

const historyKey = `"log_history"` // in Hugging Face's trainer_state.json

var (
	opening = regexp.MustCompile(`^(\[\s*\{|\[$|\{$|\{\s*".*[,\[{]$)`)

	errCutDocument = errors.New("it ends within its JSON; is it still being written?")
)

// opensDocument says whether a line begins JSON that is not one row a line.
func opensDocument(line []byte) bool {
	return line[0] == '{' && bytes.Contains(line, []byte(historyKey)) || (line[0] == '[' || line[0] == '{') && opening.Match(line)
}

// A document is JSON that runs over many lines, or a very long one. Its rows are
// the elements of an array, or of a member that is a history, or else the objects themselves.
type document struct {
	*reader
	rest  []byte // of the current line
	value []byte
}

// readDocument reads the JSON values that begin on the current line.
func (r *reader) readDocument() error {
	d := &document{reader: r, rest: r.in.text}
	for len(skipSpace(d.rest)) > 0 || r.in.midway {
		var err error
		switch d.peek() {
		case '[':
			err = d.readEntries()
		case '{':
			err = d.readMembers()
		case 0:
			return r.in.err
		default:
			err = d.unexpected()
		}
		if err != nil {
			return cmp.Or(r.in.err, err)
		}
	}
	return nil
}

// peek returns the next byte that is no space, or 0 at the end.
func (d *document) peek() byte {
	for d.rest = skipSpace(d.rest); len(d.rest) == 0; d.rest = skipSpace(d.in.text) {
		if !d.in.advance() {
			return 0
		}
	}
	return d.rest[0]
}

// take steps over the next byte, if it is that one.
func (d *document) take(b byte) bool {
	if d.peek() != b {
		return false
	}
	d.rest = d.rest[1:]
	return true
}

func (d *document) unexpected() error {
	if d.peek() == 0 {
		return errCutDocument
	}
	return d.in.fault(unexpected(bytes.TrimSpace(d.rest)))
}

// each calls read for every element of the array or object that opens here.
func (d *document) each(closing byte, read func() error) error {
	d.rest = d.rest[1:]
	for first := true; !d.take(closing); first = false {
		if !first && !d.take(',') {
			return d.unexpected()
		}
		if err := read(); err != nil {
			return err
		}
	}
	return nil
}

// nextValue steps over a value, and keeps no more of it than shows that it is too long for a row.
func (d *document) nextValue() error {
	d.value = d.value[:0]
	depth, quoted, escaped := 0, false, false
	for d.peek(); ; d.rest = d.in.text {
		end, done := 0, false
		for ; end < len(d.rest) && !done; end++ {
			switch b := d.rest[end]; {
			case escaped:
				escaped = false
			case quoted:
				escaped, quoted = b == '\\', b != '"'
				done = !quoted && depth == 0
			case !structural[b]:
			case b == '"':
				quoted = true
			case b == '{' || b == '[':
				depth++
			case depth == 0:
				end, done = end-1, true
			case b == '}' || b == ']':
				depth--
				done = depth == 0
			}
		}
		if len(d.value) <= maxRowBytes {
			d.value = append(d.value, d.rest[:end]...)
		}
		switch d.rest = d.rest[end:]; {
		case done && len(d.value) == 0:
			return d.unexpected()
		case done:
			return nil
		case !d.in.advance():
			return errCutDocument
		}
	}
}

func (d *document) readEntries() error {
	return d.each(']', func() error {
		if err := d.nextValue(); err != nil {
			return err
		}
		d.entries++
		d.row.begin("entry", d.entries)
		if len(d.value) > maxRowBytes {
			return d.row.Fault(errLongRow)
		}
		if err := d.parseWhole(d.value); err != nil {
			return d.row.Fault(err)
		}
		return d.emit()
	})
}

// readMembers makes a row of an object. Beside a history, it has only the facts about the run.
func (d *document) readMembers() error {
	var (
		members    Row
		hasHistory bool
	)
	err := d.each('}', func() error {
		if d.peek() != '"' {
			return d.unexpected()
		}
		if err := d.nextValue(); err != nil {
			return err
		}
		name, isHistory := d.names.find(unquote(d.value)), string(d.value) == historyKey
		if !d.take(':') {
			return d.unexpected()
		}
		if isHistory && d.peek() == '[' {
			hasHistory = true
			members.add(name, []byte("1"))
			return d.readEntries()
		}
		err := d.nextValue()
		if len(members.Cells) > maxColumns {
			return errManyColumns
		}
		if name.Role != Other && len(d.value) <= maxNameBytes {
			members.add(name, bytes.Clone(unquote(d.value)))
		}
		return err
	})
	if err != nil {
		return err
	}
	d.entries++
	d.row.begin("entry", d.entries)
	for _, c := range members.Cells {
		if !hasHistory || c.Role == Fact {
			d.row.Cells = append(d.row.Cells, c)
		}
	}
	return d.emit()
}
