package runlog

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// A loader makes histories of files.
type loader struct {
	Options
	forSchedule bool
	inFolder    bool // where a file that is no log is passed over
}

// disk is the operating system's files, under any path that it takes.
type disk struct{}

func (disk) Open(name string) (fs.File, error)     { return os.Open(name) }
func (disk) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) } // opening would use up a pipe

func (l loader) readPaths(paths []string) (all []*history, err error) {
	if l.FS == nil {
		l.FS = disk{}
	}
	var seen []fs.FileInfo
	for i, name := range paths {
		info, err := fs.Stat(l.FS, name)
		if err != nil {
			return nil, origin{file: name}.fault(err)
		}
		if slices.Contains(paths[:i], name) || slices.ContainsFunc(seen, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
			continue
		}
		var histories []*history
		if seen = append(seen, info); info.IsDir() {
			histories, err = l.readFolder(name)
		} else {
			histories, err = l.readFile(name, &meter{size: info.Size()})
		}
		if err != nil {
			return nil, origin{file: name}.fault(err)
		}
		all = append(all, histories...)
	}
	return all, nil
}

func (l loader) readFile(name string, m *meter) ([]*history, error) {
	file, err := l.FS.Open(name)
	if err != nil {
		return nil, origin{file: name}.fault(err)
	}
	defer file.Close()
	m.reader = file
	return l.read(name, m)
}

// read returns a history for each run in a file.
func (l loader) read(name string, m *meter) ([]*history, error) {
	tables, err := l.gather(name, m)
	if err != nil {
		return nil, origin{file: name}.fault(err)
	}
	histories := make([]*history, len(tables))
	for i, t := range tables {
		if histories[i], err = l.replay(t); err != nil {
			return nil, t.fault(err)
		}
	}
	return histories, nil
}

// A meter counts what has been read of a file.
type meter struct {
	reader     io.Reader
	read, size int64 // the size is 0 if unknown
	patience   int64 // if not 0, the reading stops there unless the file is a log
	isLog      bool  // it has shown a rate, a loss or a batch
}

func (m *meter) Read(p []byte) (int, error) {
	if 0 < m.patience && m.patience < m.read && !m.isLog {
		return 0, io.EOF
	}
	n, err := m.reader.Read(p)
	m.read += int64(n)
	return n, err
}

// expect returns how many values a column will need room for, if it now has n.
// Growing only once keeps the peak of memory near what the values take.
func (m *meter) expect(n int) int {
	if n < 1<<16 || m.size < m.read {
		return 2*n + 16
	}
	return max(n+n/4, min(MaxSteps+MaxSteps/100, int(1.02*float64(n)*float64(m.size)/float64(m.read))))
}

const folderPatience = 16 << 20 // a folder may also hold the data

var logExtensions = []string{"", ".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".log", ".txt", ".out", ".err"}

// readFolder joins the logs in a folder and beneath it, and passes over its other files.
func (l loader) readFolder(root string) ([]*history, error) {
	var parts []*history
	l.inFolder = true
	err := fs.WalkDir(l.FS, root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return origin{file: name}.fault(err)
		}
		hidden, events := name != root && strings.HasPrefix(entry.Name(), "."), strings.Contains(entry.Name(), "tfevents")
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		if hidden || !events && !slices.Contains(logExtensions, strings.ToLower(path.Ext(name))) {
			return nil
		}
		info, err := fs.Stat(l.FS, name)
		if err != nil || !info.Mode().IsRegular() { // a broken link is no log
			return nil
		}
		m := &meter{size: info.Size()}
		if !events {
			m.patience = folderPatience
		}
		histories, err := l.readFile(name, m)
		for _, h := range histories {
			if !slices.Contains(h.headings, "forecast") { // plan's own output is no record of the run
				h.holdOutIf(strings.TrimPrefix(name, path.Clean(root)+"/"))
				parts = append(parts, h)
			}
		}
		if len(parts) > maxRuns {
			return fmt.Errorf("it holds over %d logs, and a folder is read as one run; name the folder of each", maxRuns)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return l.joinRuns(root, parts)
}
