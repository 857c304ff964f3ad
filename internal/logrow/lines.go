package logrow

import (
	"bufio"
	"bytes"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxRowBytes = 1 << 20
	bufferBytes = 1 << 16
)

var errLongRow = fmt.Errorf("the row is longer than the limit of %d MiB", maxRowBytes>>20)

// lines steps through the lines of a text, and counts them.
type lines struct {
	reader *bufio.Reader
	text   []byte // with its line end; only a part of a long line
	joined []byte // holds a line that the reader's buffer does not
	number int
	midway bool // more of this line follows
	last   bool // the text ends within this line
	err    error
}

func newLines(r io.Reader) *lines {
	text := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	return &lines{reader: bufio.NewReaderSize(&newlines{reader: text}, bufferBytes)}
}

// advance moves to the next line, or part of a long one, and says whether there is one.
func (l *lines) advance() bool {
	if l.last || l.err != nil {
		return false
	}
	var err error
	if l.text, err = l.reader.ReadSlice('\n'); err == bufio.ErrBufferFull {
		l.text = append(l.joined[:0], l.text...)
		for err == bufio.ErrBufferFull && !l.long() {
			var part []byte
			part, err = l.reader.ReadSlice('\n')
			l.text = append(l.text, part...)
		}
		l.joined = l.text
	}
	if err != nil && err != io.EOF && err != bufio.ErrBufferFull {
		l.err = err
		return false
	}
	if !l.midway {
		l.number++
		l.text = bytes.TrimPrefix(l.text, []byte("\ufeff")) // files that were joined have one each
	}
	l.last, l.midway = err == io.EOF, err == bufio.ErrBufferFull
	return len(l.text) > 0
}

// next moves to the next line that is not blank.
func (l *lines) next() bool {
	for l.advance() {
		if first := l.text[0]; ' ' < first && first < 0x80 || len(bytes.TrimSpace(l.text)) > 0 {
			return true
		}
	}
	return false
}

func (l *lines) long() bool { return tooLong(l.text) }

func tooLong(row []byte) bool {
	return len(row) > maxRowBytes && len(bytes.TrimSuffix(row, []byte("\n"))) > maxRowBytes
}

func (l *lines) comment() bool { return l.text[0] == '#' }

func (l *lines) fault(err error) error { return fmt.Errorf("line %d: %w", l.number, err) }

// newlines ends every line with \n, where it had \r\n or \r.
type newlines struct {
	reader      io.Reader
	afterReturn bool
}

func (n *newlines) Read(p []byte) (kept int, err error) {
	read, err := n.reader.Read(p)
	if !n.afterReturn && bytes.IndexByte(p[:read], '\r') < 0 {
		return read, err
	}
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
