package runlog

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	digits    = regexp.MustCompile(`\d+`)
	timestamp = regexp.MustCompile(`tfevents\.(\d+)[^/]*$`)
)

// inOrder sorts the parts of a run from the earlier to the later: by their numbers
// if their names differ in nothing else and their steps allow it, and otherwise by
// their steps. Files of events keep the order of their times.
func inOrder(parts []*history) {
	pattern := func(h *history) string { return digits.ReplaceAllString(h.file, "0") }
	numbered := !slices.ContainsFunc(parts, func(h *history) bool { return pattern(h) != pattern(parts[0]) })
	if numbered {
		slices.SortStableFunc(parts, func(a, b *history) int { return byNumbers(a.file, b.file) })
	}
	if !numbered || leapsAhead(parts) {
		slices.SortStableFunc(parts, bySteps)
	}
	timed := slices.DeleteFunc(slices.Clone(parts), func(h *history) bool { return !timestamp.MatchString(h.file) })
	slices.SortStableFunc(timed, func(a, b *history) int {
		return byNumbers(timestamp.FindStringSubmatch(a.file)[1], timestamp.FindStringSubmatch(b.file)[1])
	})
	for i, h := range parts {
		if timestamp.MatchString(h.file) {
			parts[i], timed = timed[0], timed[1:]
		}
	}
}

func byNumbers(a, b string) int {
	padded := func(n string) string { return fmt.Sprintf("%020s", n) }
	return strings.Compare(digits.ReplaceAllStringFunc(a, padded), digits.ReplaceAllStringFunc(b, padded))
}

// bySteps puts last, of records that all begin near the start, the longest, and then the finest.
func bySteps(a, b *history) int {
	start := func(first, last int) int {
		if first <= last/10 {
			return 0
		}
		return first
	}
	firstA, lastA := a.span()
	firstB, lastB := b.span()
	return cmp.Or(cmp.Compare(start(firstA, lastA), start(firstB, lastB)), cmp.Compare(lastA, lastB), cmp.Compare(firstB, firstA))
}

// leapsAhead says whether a part comes before the one that it resumes, as where the numbers are dates.
func leapsAhead(parts []*history) bool {
	reached, leap := 0, 0
	for _, h := range parts {
		first, last := h.span()
		if first < leap {
			return true
		}
		if first <= last && first-reached > last/10 {
			leap = first
		}
		reached = max(reached, last)
	}
	return false
}
