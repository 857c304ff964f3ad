package main

import (
	"slices"
	"strings"

	"github.com/gradregime/gradregime/examples/curves"
)

const schaipp = "schaipp_124m_0.001"

var luoModels = []string{"luo_25m", "luo_100m", "luo_400m"}

// public fits the named runs of a model and predicts its others, from step 2,000
// on, as the multi-power law's authors do.
func public(model string, fitted ...string) trial {
	others := slices.DeleteFunc(must(curves.Names(model)), func(name string) bool { return slices.Contains(fitted, name) })
	return trial{
		name:    model + " " + strings.Join(fitted, " "),
		fitted:  must(curves.Load(model, fitted...)),
		unknown: must(curves.Load(model, others...)),
		from:    2000,
	}
}

func luo(fitted ...string) (trials []trial) {
	for _, model := range luoModels {
		trials = append(trials, public(model, fitted...))
	}
	return trials
}

// branches fits each named run of Schaipp et al. as its file has it, without the
// losses from before its checkpoint.
func branches(names ...string) (trials []trial) {
	for _, name := range names {
		trials = append(trials, public(schaipp, name))
	}
	return trials
}

// whole is branches with those earlier losses, from the constant run.
func whole(names ...string) []trial {
	trunk := must(curves.Load(schaipp, "constant_50000"))[0]
	trials := branches(names...)
	for _, t := range trials {
		run := &t.fitted[0]
		shared, _ := slices.BinarySearch(trunk.Steps, run.Steps[0])
		run.Steps, run.Losses = slices.Concat(trunk.Steps[:shared], run.Steps), slices.Concat(trunk.Losses[:shared], run.Losses)
	}
	return trials
}

func threeRuns() []trial   { return luo("cosine_24000", "constant_24000", "wsdcon_9") }
func oneCooldown() []trial { return whole("linear_20_15000", "linear_20_25000") }

func constantRuns() []trial {
	return append(luo("constant_24000"), public(schaipp, "constant_50000"))
}

func publicStudies() []study {
	return []study{
		{name: "Luo: three runs", trials: threeRuns(), maxError: 0.0012, maxWidth: 0.01},
		{name: "Schaipp: one 20% cooldown", trials: oneCooldown(), maxError: 0.0035, maxWidth: 0.01, maxRegret: 0.005},
		{name: "Luo: one cooldown", trials: slices.Concat(luo("wsd_20000_24000"), luo("wsdld_20000_24000"))},
		{name: "Luo: one sudden drop", trials: slices.Concat(luo("wsdcon_3"), luo("wsdcon_9"), luo("wsdcon_18"))},
		{name: "Schaipp: another cooldown", trials: whole("linear_10_15000", "linear_40_15000", "linear_90_15000",
			"linear_60_25000", "sqrt_20_25000", "linear_20_35000", "linear_80_50000")},
		{name: "Schaipp: only the losses after a checkpoint", trials: branches("linear_20_15000", "linear_20_25000", "sqrt_20_25000", "linear_40_35000")},
		{name: "One cosine", trials: slices.Concat(luo("cosine_24000"), whole("cosine_25000", "cosine_tenth_15000", "cosine_tenth_35000"))},
		{name: "One constant run", trials: constantRuns()},
	}
}
