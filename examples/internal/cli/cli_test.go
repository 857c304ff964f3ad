package cli

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
)

func TestTerminalSparesFilesAndPipes(t *testing.T) {
	source, pipe, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer source.Close()
	for name, c := range map[string]struct {
		file  *os.File
		shown bool
	}{
		"file":   {testkit.Must(os.Create(filepath.Join(t.TempDir(), "log"))), false},
		"pipe":   {pipe, false},
		"device": {testkit.Must(os.Open(os.DevNull)), true},
	} {
		t.Run(name, func(t *testing.T) {
			defer c.file.Close()
			if shown := Terminal(c.file) != io.Discard; shown != c.shown {
				t.Errorf("shown = %v", shown)
			}
		})
	}
}

func TestStatusWritesOnlyChanges(t *testing.T) {
	var terminal strings.Builder
	status := Status{Terminal: &terminal}
	for _, line := range []string{"", "χ 1%", "χ 1%", "2%", "", ""} {
		status.Show(line)
	}
	if got, want := terminal.String(), "\r\rχ 1%\r    \r2%\r  \r"; got != want {
		t.Errorf("wrote %q, want %q", got, want)
	}
}
