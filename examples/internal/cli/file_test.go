package cli

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
)

func writing(text string, fault error) func(io.Writer) error {
	return func(w io.Writer) error {
		io.WriteString(w, text)
		return fault
	}
}

func TestAFileIsReplacedWholeOrNotAtAll(t *testing.T) {
	dir := t.TempDir()
	path, failure := filepath.Join(dir, "file"), errors.New("failure")
	for _, c := range []struct {
		text  string
		fault error
		want  string
	}{{"first", nil, "first"}, {strings.Repeat("lost", 1e4), failure, "first"}, {"second", nil, "second"}} {
		err := WriteFile(path, writing(c.text, c.fault))
		got, files := string(testkit.Must(os.ReadFile(path))), testkit.Must(os.ReadDir(dir))
		if err != c.fault || got != c.want || len(files) != 1 {
			t.Errorf("got %v and %.20q among %v, want %v and %q alone", err, got, files, c.fault, c.want)
		}
	}
	for _, bad := range []string{dir, filepath.Join(dir, "absent", "file")} {
		if err := WriteFile(bad, writing("", nil)); err == nil || !strings.Contains(err.Error(), bad+":") {
			t.Errorf("got %v, want an error that names %s", err, bad)
		}
	}
}

func TestLinksAreFollowed(t *testing.T) {
	dir := t.TempDir()
	path, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
	if err := errors.Join(os.WriteFile(path, nil, 0o666), os.Symlink(path, link)); err != nil {
		t.Skip(err)
	}
	if err := WriteFile(link, writing("text", nil)); err != nil || string(testkit.Must(os.ReadFile(path))) != "text" {
		t.Errorf("the link's target was not written: %v", err)
	}
	if Spare(link, dir, path) == nil || Spare(link, dir) != nil {
		t.Error("Spare must refuse a link to an input, and nothing else")
	}
}
