package main

// A spacing records how many steps of the run each measured line stands for,
// which is more than one in a log that was thinned. It grows only when that
// number changes.
type spacing []stretch

type stretch struct{ lines, stepsEach int }

// add records a line that came this many steps after the one before it, or 0
// after none. A first line is taken to stand for as many as the second.
func (s *spacing) add(steps int) {
	if last := len(*s) - 1; last >= 0 && ((*s)[last].stepsEach == steps || (*s)[last].stepsEach == 0) {
		(*s)[last] = stretch{(*s)[last].lines + 1, steps}
		return
	}
	*s = append(*s, stretch{1, steps})
}

// span returns the steps that the newest lines stand for.
func (s spacing) span(lines int) (steps int) {
	for i := len(s) - 1; i >= 0 && lines > 0; i-- {
		steps += min(lines, s[i].lines) * max(1, s[i].stepsEach)
		lines -= s[i].lines
	}
	return steps
}
