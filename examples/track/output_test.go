package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
)

func TestAUsersPictureIsSparedBeforeTheLogIsRead(t *testing.T) {
	dir := t.TempDir()
	picture := filepath.Join(dir, figureName)
	if err := os.WriteFile(picture, []byte("mine"), 0o666); err != nil {
		t.Fatal(err)
	}
	var output strings.Builder
	err := run(t.Context(), []string{"-out", dir}, nil, &output, io.Discard)
	if got := string(testkit.Must(os.ReadFile(picture))); err == nil || got != "mine" || output.Len() > 0 {
		t.Errorf("got %v, the picture %.20q and the output %.40q", err, got, &output)
	}
}
