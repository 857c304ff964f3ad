// Package runlog reads the logs of training runs: CSV with commas, semicolons
// or tabs, JSON lines, a JSON array of rows, and Hugging Face's
// trainer_state.json. It tells them apart by their content.
//
// [Read] hands over one row at a time, so it can follow a pipe. [Load] gathers
// the learning rates and the losses of a whole file.
package runlog

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxRowBytes   = 1 << 20
	maxFileBytes  = 1 << 30 // of what is held in memory; Read follows rows without end
	maxTitleLines = 50
)

var (
	errLongRow   = fmt.Errorf("the row is longer than the limit of %d MiB", maxRowBytes>>20)
	errLargeFile = fmt.Errorf("it is larger than the limit of %d GiB; keep every tenth row, or only the columns needed", maxFileBytes>>30)

	// ErrNoHeader is the error for text that is neither JSON nor a table of known columns.
	ErrNoHeader = errors.New("found neither JSON nor a header with two known columns")
)

// Read calls use with each row as soon as it is complete. The row's cells are
// valid until use returns. An error says where in the log it arose.
//
// The header of a table is the first line with two names that known accepts;
// up to 50 lines of title may come before it. Blank lines, lines that begin
// with #, and a last line that was cut short are passed over.
func Read(log io.Reader, known func(name string) bool, use func(Row) error) error {
	text := transform.NewReader(log, unicode.BOMOverride(transform.Nop))
	in := &lines{reader: bufio.NewReader(&newlines{reader: text})}
	var titles []string
	for len(titles) <= maxTitleLines && in.next() {
		switch {
		case bytes.IndexByte(in.text, 0) >= 0:
			return errors.New("it is not plain text; is it compressed, a workbook, or UTF-16 with no byte-order mark?")
		case opensDocument(in.text):
			return readDocument(in, use)
		case in.long():
			return in.fault(errLongRow)
		case bytes.HasPrefix(bytes.TrimSpace(in.text), []byte("{")):
			return readJSONLines(in, use)
		}
		if t, ok := newTable(in.text, known); ok {
			return t.read(in, use)
		}
		titles = append(titles, string(bytes.TrimSpace(in.text)))
	}
	if in.err != nil || len(titles) == 0 {
		return in.err
	}
	return fmt.Errorf("%w in %.200q", ErrNoHeader, strings.Join(titles, "\n"))
}

// lines steps through the lines of a text, and counts them.
type lines struct {
	reader *bufio.Reader
	text   []byte // with its line end; only the start of a long line
	number int
	last   bool // the text ends within this line
	err    error
}

// advance moves to the next line, and says whether there is one.
func (l *lines) advance() bool {
	if l.last || l.err != nil {
		return false
	}
	part, err := l.reader.ReadSlice('\n')
	l.text = append(l.text[:0], bytes.TrimPrefix(part, []byte("\ufeff"))...) // files that were joined have one each
	for err == bufio.ErrBufferFull && !l.long() {
		part, err = l.reader.ReadSlice('\n')
		l.text = append(l.text, part...)
	}
	if err != nil && err != io.EOF && err != bufio.ErrBufferFull {
		l.err = err
		return false
	}
	l.last = err == io.EOF
	l.number++
	return len(l.text) > 0
}

// next moves to the next line that is not blank.
func (l *lines) next() bool {
	for l.advance() {
		if len(bytes.TrimSpace(l.text)) > 0 {
			return true
		}
	}
	return false
}

func (l *lines) long() bool { return tooLong(l.text) }

func tooLong(row []byte) bool { return len(bytes.TrimSuffix(row, []byte("\n"))) > maxRowBytes }

func (l *lines) comment() bool { return bytes.HasPrefix(l.text, []byte("#")) }

func (l *lines) fault(err error) error { return Row{number: l.number}.fault(err) }

// newlines ends every line with \n, where it had \r\n or \r.
type newlines struct {
	reader      io.Reader
	afterReturn bool
}

func (n *newlines) Read(p []byte) (kept int, err error) {
	read, err := n.reader.Read(p)
	for _, b := range p[:read] {
		switch {
		case b == '\r':
			p[kept], kept = '\n', kept+1
		case b != '\n' || !n.afterReturn:
			p[kept], kept = b, kept+1
		}
		n.afterReturn = b == '\r'
	}
	return kept, err
}

// limited fails once more than a number of bytes have been read.
type limited struct {
	reader io.Reader
	left   int64
}

func (l *limited) Read(p []byte) (int, error) {
	n, err := l.reader.Read(p)
	if l.left -= int64(n); l.left < 0 {
		return 0, errLargeFile
	}
	return n, err
}
