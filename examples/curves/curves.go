// Package curves holds public validation losses of language models that were
// trained under many learning-rate schedules.
//
// The models "luo_25m", "luo_100m" and "luo_400m" have nine runs each, from Luo
// et al. (2025), arXiv 2503.12811. The model "schaipp_124m_0.001" has 33, from
// Schaipp, Hägele, Taylor, Simsekli and Bach (2025), arXiv 2501.18965. Both
// sources are under the MIT licence; the file NOTICE has the credit.
//
// Of the latter, "linear_20_15000" cools down over the last 20% of 15,000
// updates. Such runs branch from "constant_50000", which holds their earlier losses.
package curves

import (
	"embed"
	"encoding/csv"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/gradregime/gradregime/regime/schedule"
)

// Each file is a table of step, lr and loss. The rate is a straight line between
// rows, and an empty loss was not measured.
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
		run, err := read(path.Join("data", model, name+".csv"))
		if err != nil {
			return nil, fmt.Errorf("run %q of %q: %w", name, model, err)
		}
		runs = append(runs, run)
	}
	return runs, nil
}

func read(name string) (schedule.Run, error) {
	file, err := files.Open(name)
	if err != nil {
		return schedule.Run{}, err
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil {
		return schedule.Run{}, err
	}
	var run schedule.Run
	var previous float64
	for _, row := range rows[1:] {
		step, err := strconv.Atoi(row[0])
		if err != nil {
			return schedule.Run{}, err
		}
		rate, err := strconv.ParseFloat(row[1], 64)
		if err != nil {
			return schedule.Run{}, err
		}
		gap := step - len(run.Rates)
		for k := range gap {
			run.Rates = append(run.Rates, previous+(rate-previous)*float64(k)/float64(gap))
		}
		previous = rate
		if row[2] == "" {
			continue
		}
		loss, err := strconv.ParseFloat(row[2], 64)
		if err != nil {
			return schedule.Run{}, err
		}
		run.Steps, run.Losses = append(run.Steps, step), append(run.Losses, loss)
	}
	return run, nil
}
