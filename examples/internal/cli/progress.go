package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"
)

// Terminal returns f if it is a character device, as a terminal is, and
// otherwise [io.Discard]. What is written to it never reaches a log or a pipe.
func Terminal(f *os.File) io.Writer {
	if info, err := f.Stat(); err == nil && info.Mode()&os.ModeCharDevice != 0 {
		return f
	}
	return io.Discard
}

// A Status is one line of a terminal that is rewritten as work goes on.
type Status struct {
	Terminal io.Writer
	shown    string
}

// Show replaces the line, unless it is the same. The empty line erases it.
func (s *Status) Show(line string) {
	if line != s.shown {
		blanks := strings.Repeat(" ", utf8.RuneCountInString(s.shown))
		fmt.Fprintf(s.Terminal, "\r%s\r%s", blanks, line) // the work need not fail with its display
		s.shown = line
	}
}
