// Package curves holds the held-out losses of small transformers that were trained
// at many peaks, batches and schedules. They stand for your own logs in the examples.
//
// Both models have 3.3M weights: a width of 256, 4 layers and 256 bytes of context.
// They read 67M bytes of Python source once, which is 262,144 sequences. They ran
// under AdamW (β = 0.9 and 0.95, weight decay 0.1, clipping at 1, 100 updates of
// warm-up) in bfloat16, from the same weights. A batch counts sequences, and a loss is
// that of 384 held-out ones. Two runs that were made again ended within 0.0004 of the first.
//
// In "bytes_3m", half of each key is the previous byte's, so that the model learns to
// copy early. In "bytes_3m_sudden" it is not, and the loss falls suddenly when the
// model does learn to, a tenth to a third of the way in.
//
// The name "cool_lr0.002_b16" gives a run's kind, peak and first batch. The kinds are:
//
//	cool, half, short     a 20% linear cooldown; over all, a half or a quarter of the text
//	linear, cosine        a line to 0, or a cosine to a tenth
//	sqrt40, linear40, …   a cooldown of that form over the last 40%
//	keep, decay4, grow4   nothing; or halfway, the rate is divided or the batch multiplied by 4
//	halving, doubling     the rate is halved, or the batch doubled, three times
//	seesaw                the batch is doubled and the rate divided by √2, three times
//	rampcool, earlyramp   a cooldown, with a batch that grows all along, or at the start
//	shrink                a cooldown, with a batch that is quartered halfway
package curves

import (
	"embed"
	"io/fs"
	"path"
	"strings"

	"github.com/gradregime/gradregime/regime/schedule"
	"github.com/gradregime/gradregime/regime/schedule/runlog"
)

// Each file is a table of step, lr, batch and loss.
//
//go:embed data
var files embed.FS

// Names returns the names of a model's runs, in alphabetical order.
func Names(model string) ([]string, error) {
	entries, err := fs.ReadDir(files, path.Join("data", model))
	if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), ".csv"))
	}
	return names, nil
}

// Load returns the named runs of a model.
func Load(model string, names ...string) ([]schedule.Run, error) {
	var runs []schedule.Run
	for _, name := range names {
		logs, err := runlog.Load(runlog.Options{FS: files}, path.Join("data", model, name+".csv"))
		if err != nil {
			return nil, err
		}
		run := logs[0].Run
		run.Name = name
		runs = append(runs, run)
	}
	return runs, nil
}
