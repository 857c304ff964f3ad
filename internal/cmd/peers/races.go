package main

import "fmt"

func races(ours, python, twin runner) (all []race) {
	on := func(s shape) func(name string, r runner, w work) contender {
		return func(name string, r runner, w work) contender { return contender{name, r, request{w, s}} }
	}
	add := func(title string, ours contender, rivals ...contender) { all = append(all, race{title, ours, rivals}) }

	large := []shape{{64, 1 << 20, 32}, {4096, 4096, 32}}
	for _, s := range large {
		c := on(s)
		add(fmt.Sprint("Measure, ", s), c("", ours, measure),
			c("NumPy", python, numpyMoments), c("PyTorch", python, torchMoments), c("BLAS shortcut", python, blasShortcut),
			c("plain read", ours, plainRead), c("our Estimate", ours, estimate), c("our Go twin", twin, measure))
	}
	for _, s := range large {
		s.Bits = 64
		c := on(s)
		add(fmt.Sprint("Measure, ", s), c("", ours, measure), c("NumPy", python, numpyMoments), c("plain read", ours, plainRead))
	}
	for _, s := range []shape{{256, 1024, 32}, {10_000_000, 1, 32}} {
		add(fmt.Sprint("Measure, ", s), on(s)("", ours, measure), on(s)("NumPy", python, numpyMoments))
	}
	base := shape{128, 1 << 17, 32}
	for _, w := range []work{measure, estimate} {
		add(fmt.Sprint(w, ", ", base), on(base)("", ours, w),
			contender{"10× the rows", ours, request{w, shape{10 * base.Rows, base.Columns, 32}}},
			contender{"10× the columns", ours, request{w, shape{base.Rows, 10 * base.Columns, 32}}})
	}
	for _, s := range []shape{{64, 1 << 18, 64}, {256, 1024, 64}} {
		add(fmt.Sprint("Go twin, ", s), on(s)("", twin, measure), on(s)("gonum by column", ours, gonumColumns))
	}
	c := on(shape{})
	add("FillNormal, 2²⁰ values", c("", ours, normals), c("NumPy", python, normals), c("our Go twin", twin, normals))
	add("The chapter's ensemble", c("", ours, ensemble), c("NumPy loop", python, ensemble), c("that loop, flat and in place", python, tunedLoop))
	add("Its exact expectation", c("", ours, expectation), c("that loop, flat and in place", python, tunedLoop))
	return all
}
