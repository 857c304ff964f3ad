package main

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/gradregime/gradregime/regime/schedule"
	"github.com/gradregime/gradregime/regime/schedule/runlog"
)

// tables is a folder with a folder of runs for each public model.
type tables struct{ fs.FS }

func (t tables) names(model string) (names []string) {
	for _, entry := range must(fs.ReadDir(t, model)) {
		names = append(names, strings.TrimSuffix(entry.Name(), ".csv"))
	}
	return names
}

func (t tables) load(model string, names ...string) (runs []schedule.Run) {
	for _, name := range names {
		runs = append(runs, must(runlog.Load(runlog.Options{FS: t}, path.Join(model, name+".csv")))[0].Run)
	}
	return runs
}

// stepLaw fits the nine runs of one length at three peaks and three batches. It
// predicts those of up to nine times the tokens, at peaks among theirs and batches
// up to four times theirs. A run's name gives its billions of tokens.
func (t tables) stepLaw(model string, lengths ...float64) (trials []trial) {
	for _, length := range lengths {
		one := trial{name: fmt.Sprint(model, " ", length)}
		for _, name := range t.names(model) {
			var tokens, peak, batch float64
			must(fmt.Sscanf(strings.NewReplacer("b_lr", " ", "_b", " ").Replace(name), "%g %g %g", &tokens, &peak, &batch))
			switch {
			case tokens == length && slices.Contains([]float64{0.00069, 0.0019, 0.002, 0.0039}, peak) && slices.Contains([]float64{1 << 16, 1 << 18, 1 << 19}, batch):
				one.fitted = append(one.fitted, t.load(model, name)...)
			case length < tokens && tokens <= 9*length && 0.00069 <= peak && peak <= 0.0039 && 1<<16 <= batch && batch <= 1<<21:
				run := t.load(model, name)[0]
				run.Batches = []float64{batch} // which halves the memory of a thousand long runs
				one.unknown = append(one.unknown, run)
			}
		}
		trials = append(trials, one)
	}
	return trials
}

func (t tables) stepLawStudies() []study {
	names := t.names("steplaw_429m")
	small, large := t.stepLaw("steplaw_215m", 4, 8, 11.4, 20), t.stepLaw("steplaw_429m", 4, 8, 22.7)
	return []study{
		{name: "Step Law, 215M: nine runs", trials: small},
		{name: "Step Law, 429M: nine runs", trials: large},
		{"Step Law: both", slices.Concat(small, large), map[*figure]float64{
			answered: 95, finalError: 0.65, finalWidth: 3, finalsHeld: 95, gapsHeld: 90, wronglyBarred: 2, regret: 0.25}},
		{name: "Step Law, 429M: four runs at random", trials: atRandom("steplaw_429m", t.load, matching(names, "8b_lr0.00[0123]*"), matching(names, "22.7b_lr0.00[0123]*"))},
	}
}

const schaipp = "schaipp_124m_0.001"

// onePeak fits the named runs of a model and predicts its others, from step 2,000
// on, as the multi-power law's authors do.
func (t tables) onePeak(model string, fitted ...string) trial {
	others := slices.DeleteFunc(t.names(model), func(name string) bool { return slices.Contains(fitted, name) })
	return trial{model + " " + strings.Join(fitted, " "), t.load(model, fitted...), t.load(model, others...), 2000}
}

func (t tables) luo(fitted ...string) (trials []trial) {
	for _, model := range []string{"luo_25m", "luo_100m", "luo_400m"} {
		trials = append(trials, t.onePeak(model, fitted...))
	}
	return trials
}

// branches fits each named run of Schaipp et al. as its file has it, without the
// losses from before its checkpoint.
func (t tables) branches(names ...string) (trials []trial) {
	for _, name := range names {
		trials = append(trials, t.onePeak(schaipp, name))
	}
	return trials
}

// whole is branches with those earlier losses, from the constant run.
func (t tables) whole(names ...string) []trial {
	trunk := t.load(schaipp, "constant_50000")[0]
	trials := t.branches(names...)
	for _, one := range trials {
		run := &one.fitted[0]
		shared, _ := slices.BinarySearch(trunk.Steps, run.Steps[0])
		run.Steps, run.Losses = slices.Concat(trunk.Steps[:shared], run.Steps), slices.Concat(trunk.Losses[:shared], run.Losses)
	}
	return trials
}

func (t tables) threeRuns() []trial   { return t.luo("cosine_24000", "constant_24000", "wsdcon_9") }
func (t tables) oneCooldown() []trial { return t.whole("linear_20_15000", "linear_20_25000") }

// curvesHold returns the bars for the intervals along curves.
func curvesHold() map[*figure]float64 { return map[*figure]float64{curveHeld: 95, worstHeld: 90} }

func (t tables) onePeakStudies() []study {
	luo, oneRun := curvesHold(), curvesHold()
	luo[refusedFits], luo[curveError], luo[curveWidth] = 0, 0.07, 1
	oneRun[refusedFits], oneRun[curveError], oneRun[curveWidth], oneRun[worstRegret] = 0, 0.12, 1, 0.005
	return []study{
		{"Luo: three runs", t.threeRuns(), luo},
		{"Schaipp: one 20% cooldown", t.oneCooldown(), oneRun},
		{"Luo: one cooldown", slices.Concat(t.luo("wsd_20000_24000"), t.luo("wsdld_20000_24000")), curvesHold()},
		{"Luo: one sudden drop", slices.Concat(t.luo("wsdcon_3"), t.luo("wsdcon_9"), t.luo("wsdcon_18")), curvesHold()},
		{"Schaipp: another cooldown", t.whole("linear_10_15000", "linear_40_15000", "linear_90_15000",
			"linear_60_25000", "sqrt_20_25000", "linear_20_35000", "linear_80_50000"), curvesHold()},
		{"Schaipp: only the losses after a checkpoint", t.branches("linear_20_15000", "linear_20_25000", "sqrt_20_25000", "linear_40_35000"), curvesHold()},
		{"One cosine", slices.Concat(t.luo("cosine_24000"), t.whole("cosine_25000", "cosine_tenth_15000", "cosine_tenth_35000")), curvesHold()},
		{"One constant run", append(t.luo("constant_24000"), t.onePeak(schaipp, "constant_50000")), nil},
	}
}
