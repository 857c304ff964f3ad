package gradregime_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
)

func read(path string) string { return string(testkit.Must(os.ReadFile(path))) }

// bare drops the indentation and the comment marks that begin lines.
func bare(text string) string {
	return regexp.MustCompile(`(?m)^[ \t]*(// ?)?`).ReplaceAllString(text, "")
}

func pages() []string { return append(testkit.Must(filepath.Glob("docs/*.md")), "README.md") }

// Every block of Go, Python or output in the manual is taken from a file that a
// test runs. A line that is only "…" stands for what was left out.
func TestManualQuotesWhatIsRun(t *testing.T) {
	var run string
	for _, pattern := range []string{"readme_test.go", "recipe*_test.go", "*/example*_test.go", "regime/*/example*_test.go", "regime/*/*/example*_test.go", "examples/pytorch/*/*.py", "examples/*/testdata/*.golden"} {
		for _, source := range testkit.Must(filepath.Glob(pattern)) {
			run += bare(read(source))
		}
	}
	blocks := 0
	for _, page := range pages() {
		for _, block := range regexp.MustCompile("(?s)```(?:go|python|text)\n(.*?)```").FindAllStringSubmatch(read(page), -1) {
			blocks++
			for part := range strings.SplitSeq(bare(block[1]), "…\n") {
				if !strings.Contains(run, part) {
					t.Errorf("%s quotes what no test runs:\n%s", page, part)
				}
			}
		}
	}
	if blocks == 0 {
		t.Error("the manual has no code")
	}
}

func TestManualLinksToFilesThatExist(t *testing.T) {
	for _, page := range pages() {
		for _, link := range regexp.MustCompile(`\]\(([^):#]+)[#)]`).FindAllStringSubmatch(read(page), -1) {
			// A module's zip leaves out the modules inside it.
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil && !strings.Contains(link[1], "gomlx") {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}
