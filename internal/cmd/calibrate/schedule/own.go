package main

import (
	"math/rand/v2"
	"path"
	"slices"
	"strings"

	"github.com/gradregime/gradregime/examples/curves"
	"github.com/gradregime/gradregime/regime/schedule"
	"github.com/gradregime/gradregime/seeds"
)

// smallModels returns the bars for the intervals of small models.
func smallModels() map[*figure]float64 {
	return map[*figure]float64{answered: 70, finalWidth: 4.5, finalsHeld: 90, gapsHeld: 85, wronglyBarred: 2}
}

// own fits five sets of a model's runs. Each predicts the other runs of full
// length whose peaks lie among its own, at batches up to 128.
func own(model string) (trials []trial) {
	all := must(curves.Names(model))
	for _, names := range []string{
		"rampcool_lr0.002_b16",
		"half_lr0.002_b16 half_lr0.002_b64",
		"cool_lr0.001_b32 grow4_lr0.001_b32",
		"cool_lr0.0005_b32 cool_lr0.002_b8 cool_lr0.002_b32 cool_lr0.002_b128 cool_lr0.004_b32",
		"short_lr0.0005_b8 short_lr0.0005_b32 short_lr0.002_b8 short_lr0.002_b32 short_lr0.004_b8 short_lr0.004_b32",
	} {
		t := trial{name: names, fitted: must(curves.Load(model, strings.Fields(names)...))}
		for _, name := range all {
			kind, _, _ := strings.Cut(name, "_")
			if kind == "short" || kind == "half" || kind == "again" || slices.Contains(strings.Fields(names), name) {
				continue
			}
			if run := must(curves.Load(model, name))[0]; run.Batches[0] <= 128 && amongPeaks(run, t.fitted) {
				t.unknown = append(t.unknown, run)
			}
		}
		trials = append(trials, t)
	}
	return trials
}

// amongPeaks allows for rates that were rounded in the tables.
func amongPeaks(run schedule.Run, others []schedule.Run) bool {
	peak := slices.Max(run.Rates)
	return slices.ContainsFunc(others, func(r schedule.Run) bool { return slices.Max(r.Rates) <= 1.02*peak }) &&
		slices.ContainsFunc(others, func(r schedule.Run) bool { return 1.02*slices.Max(r.Rates) >= peak })
}

// atRandom fits 20 draws of four runs of a model, and predicts 20 others for each.
// Such runs leave holes that a grid of peaks and batches does not.
func atRandom(model string, load func(model string, names ...string) []schedule.Run, fitted, unknown []string) (trials []trial) {
	shuffler := rand.New(seeds.New(seeds.Derive(model)))
	draw := func(n int, names []string) []string {
		shuffler.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		return slices.Clone(names[:n])
	}
	for range 20 {
		names := draw(4, fitted)
		others := slices.DeleteFunc(slices.Clone(unknown), func(name string) bool { return slices.Contains(names, name) })
		trials = append(trials, trial{name: strings.Join(names, " "), fitted: load(model, names...), unknown: load(model, draw(20, others)...)})
	}
	return trials
}

func matching(names []string, pattern string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !must(path.Match(pattern, name)) })
}

func ownStudies() []study {
	names, loadOwn := must(curves.Names("bytes_3m")), func(model string, names ...string) []schedule.Run { return must(curves.Load(model, names...)) }
	cooled := slices.Concat(matching(names, "cool*"), matching(names, "linear*"), matching(names, "sqrt*"))
	bars := smallModels()
	bars[finalError] = 1.7
	return []study{
		{"bytes_3m: one to six runs", own("bytes_3m"), bars},
		{"bytes_3m_sudden: one to six runs", own("bytes_3m_sudden"), map[*figure]float64{finalsHeld: 70, gapsHeld: 65}},
		{name: "bytes_3m: four runs at random", trials: atRandom("bytes_3m", loadOwn, matching(names, "cool_lr0.00[0124]*"), cooled)},
	}
}
