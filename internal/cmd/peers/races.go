package main

import "fmt"

// on returns a maker of contenders that share a sample.
func on(s shape) func(name string, r runner, w work) contender {
	return func(name string, r runner, w work) contender { return contender{name, r, request{w, s}} }
}

var (
	wide   = float32s(64, 1<<20)
	square = float32s(4096, 4096)
	narrow = float32s(1<<22, 4)
)

// readRaces set each call against a plain read of its sample.
func readRaces(ours runner) (all []race) {
	add := func(w work, s shape, rivals ...contender) {
		rivals = append(rivals, on(s)("plain read", ours, plainRead))
		all = append(all, race{title: fmt.Sprint(w, ", ", s), ours: on(s)("", ours, w), rivals: rivals})
	}
	zeros, layered, streamed := wide, float32s(8192, 2400), float32s(1024, 1<<16)
	zeros.Zero, layered.Layers = true, 300

	add(measure, wide)
	add(measure, zeros)
	add(measure, float64s(wide.Rows, wide.Columns))
	add(estimate, wide)
	add(estimate, square, on(square)("our Measure", ours, measure))
	add(estimate, narrow)
	add(estimate, layered)
	add(auditClipping, wide)
	add(auditClipping, narrow)
	add(accumulate, streamed)
	add(probe, streamed)
	add(threshold, float32s(1_000_000, 4))
	add(threshold, narrow)
	add(precondition, wide)
	add(preconditionClipped, wide)
	return all
}

// forecastRaces time what follows a survey's products, which takes no longer for
// a larger model.
func forecastRaces(ours runner) []race {
	c := on(float64s(16, 2000))
	return []race{
		{title: string(surveyEnd), ours: c("", ours, surveyEnd)},
		{title: string(predictEntropy), ours: c("", ours, predictEntropy), rivals: []contender{c("the same without", ours, predictPlain)}},
		{title: string(compareSchedules), ours: on(float64s(256, 1000))("", ours, compareSchedules)},
	}
}

// peerRaces set the library against others that do the same job.
func peerRaces(ours, python, twin runner) (all []race) {
	add := func(title string, ours contender, rivals ...contender) {
		all = append(all, race{title: title, ours: ours, rivals: rivals})
	}
	againstNumPy := func(w work, shapes ...shape) {
		for _, s := range shapes {
			add(fmt.Sprint(w, ", ", s), on(s)("", ours, w), on(s)("NumPy", python, w))
		}
	}

	againstNumPy(estimate, wide, square, narrow)
	againstNumPy(auditClipping, wide, narrow)
	for _, s := range []shape{float64s(16, 100_000), float64s(16, 1_000_000)} {
		c := on(s)
		all = append(all, race{title: fmt.Sprint(survey, ", ", s), ours: c("", ours, survey), rivals: []contender{c("NumPy", python, survey)}, withMemory: true})
	}
	for _, s := range []shape{wide, square} {
		c := on(s)
		add(fmt.Sprint("Measure, ", s), c("", ours, measure), c("NumPy", python, measure),
			c("PyTorch", python, torchMoments), c("BLAS shortcut", python, blasShortcut), c("our Go twin", twin, measure))
	}
	againstNumPy(measure, float64s(wide.Rows, wide.Columns), float64s(square.Rows, square.Columns), float32s(256, 1024), float32s(10_000_000, 1))
	base := float32s(128, 1<<17)
	for _, w := range []work{measure, estimate} {
		add(fmt.Sprint(w, ", ", base), on(base)("", ours, w),
			on(float32s(10*base.Rows, base.Columns))("10× the rows", ours, w),
			on(float32s(base.Rows, 10*base.Columns))("10× the columns", ours, w))
	}
	for _, s := range []shape{float64s(64, 1<<18), float64s(256, 1024)} {
		add(fmt.Sprint("Go twin, ", s), on(s)("", twin, measure), on(s)("gonum by column", ours, gonumColumns))
	}
	c := on(shape{})
	add("FillNormal, 2²⁰ values", c("", ours, normals), c("NumPy", python, normals), c("our Go twin", twin, normals))
	add("The chapter's ensemble", c("", ours, ensemble), c("NumPy loop", python, ensemble), c("that loop, flat and in place", python, tunedLoop))
	add("Its exact expectation", c("", ours, expectation), c("that loop, flat and in place", python, tunedLoop))
	return all
}
