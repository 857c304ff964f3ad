package cli

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
)

// ours takes any file for its own but one that reads "theirs".
var ours = Format{Name: "ours", Own: func(r io.Reader) bool { return string(testkit.Must(io.ReadAll(r))) != "theirs" }}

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
		err := ours.Write(path, writing(c.text, c.fault))
		got, files := string(testkit.Must(os.ReadFile(path))), testkit.Must(os.ReadDir(dir))
		if err != c.fault || got != c.want || len(files) != 1 {
			t.Errorf("got %v and %.20q among %v, want %v and %q alone", err, got, files, c.fault, c.want)
		}
	}
	for _, bad := range []string{dir, filepath.Join(dir, "absent", "file")} {
		if err := ours.Write(bad, writing("", nil)); err == nil || !strings.Contains(err.Error(), bad+":") {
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
	if err := ours.Write(link, writing("text", nil)); err != nil || string(testkit.Must(os.ReadFile(path))) != "text" {
		t.Errorf("the link's target was not written: %v", err)
	}
	if ours.Check(link, dir, path) == nil || ours.Check(link, dir) != nil {
		t.Error("Check must refuse a link to an input, and nothing else")
	}
}

func TestAUsersFileIsNeverReplaced(t *testing.T) {
	dir := t.TempDir()
	path, link, dangling := filepath.Join(dir, "file"), filepath.Join(dir, "link"), filepath.Join(dir, "dangling")
	if err := errors.Join(os.WriteFile(path, []byte("theirs"), 0o666), os.Symlink(path, link), os.Symlink("absent", dangling)); err != nil {
		t.Skip(err)
	}
	for name, want := range map[string]string{path: "exists and is not ours", link: "exists and is not ours", dangling: dangling} {
		if err := ours.Write(name, writing("text", nil)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", name, err, want)
		}
	}
	if got := string(testkit.Must(os.ReadFile(path))); got != "theirs" || testkit.Must(os.Readlink(dangling)) != "absent" {
		t.Errorf("the file holds %q", got)
	}
}

func TestPermissionsAreKept(t *testing.T) {
	for _, mode := range []os.FileMode{0o600, 0o666} { // the usual umask would take from the second
		path := filepath.Join(t.TempDir(), "file")
		if err := errors.Join(os.WriteFile(path, []byte("old"), mode), os.Chmod(path, mode)); err != nil {
			t.Fatal(err)
		}
		want := testkit.Must(os.Stat(path)).Mode()
		if err := ours.Write(path, writing("new", nil)); err != nil || testkit.Must(os.Stat(path)).Mode() != want {
			t.Errorf("got %v and mode %v, want %v", err, testkit.Must(os.Stat(path)).Mode(), want)
		}
	}
}

func TestAnInterruptLeavesTheOldFileAndNoDraft(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a process cannot signal itself")
	}
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		if signal.Ignored(s) { // as in a shell's background job
			continue
		}
		dir := t.TempDir()
		path := filepath.Join(dir, "file")
		if err := ours.Write(path, writing("old", nil)); err != nil {
			t.Fatal(err)
		}
		err := ours.Write(path, func(w io.Writer) error {
			w.Write(make([]byte, 1e5))
			if err := testkit.Must(os.FindProcess(os.Getpid())).Signal(s); err != nil {
				return err
			}
			<-t.Context().Done()
			return nil
		})
		got, files := string(testkit.Must(os.ReadFile(path))), testkit.Must(os.ReadDir(dir))
		if err == nil || !strings.Contains(err.Error(), s.String()) || got != "old" || len(files) != 1 {
			t.Errorf("%v: got %v and %.20q among %v", s, err, got, files)
		}
	}
}
