package schedule

import (
	"cmp"
	"math"
	"slices"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/encode"
)

// waste is the factor in examples that a critical batch costs.
const waste = 1.2

// ByBatch returns what [Law.Choose] would at each steady batch that the logs can
// judge, from the smallest up, with its gap to the best of them.
//
// It also returns the critical batch. That is the one above the best that needs a
// fifth more examples to end as low. Its estimate or its upper bound is +Inf if it
// lies past the largest batch that the logs can judge.
func (l Law) ByBatch(examples float64, within Recipe) (recipes []Recipe, critical estimator.Interval, err error) {
	s, err := l.search(examples, within)
	if err != nil {
		return nil, critical, err
	}
	var endings []*ending
	for _, s.within.Batch = range s.batches() {
		r, end, refusal := s.choose()
		if refusal != nil {
			err = refusal
			continue
		}
		recipes, endings = append(recipes, r), append(endings, end)
	}
	if len(recipes) == 0 {
		return nil, critical, err
	}
	leader := slices.MinFunc(endings, func(a, b *ending) int { return cmp.Compare(a.loss(), b.loss()) })
	for i := range recipes {
		recipes[i].Behind = s.exact.outcome(endings[i], leader).Behind
	}

	above := recipes[slices.Index(endings, leader):]
	s.examples /= waste
	limit := s.exact.finish(state{valuesOnly: true}, s.sized(above[0]).pieces(closely)).loss() - leader.loss()
	crossing := func(gap func(estimator.Interval) float64) float64 {
		for i := 1; i < len(above); i++ {
			if before, after := gap(above[i-1].Behind), gap(above[i].Behind); after > limit {
				return above[i-1].Batch * math.Pow(above[i].Batch/above[i-1].Batch, max(0, (limit-before)/(after-before)))
			}
		}
		return math.Inf(1)
	}
	return recipes, estimator.Interval{
		Estimate: crossing(func(gap estimator.Interval) float64 { return gap.Estimate }),
		Low:      min(crossing(func(gap estimator.Interval) float64 { return gap.High }), above[len(above)-1].Batch),
		High:     crossing(func(gap estimator.Interval) float64 { return gap.Low }),
	}, nil
}

// Shortest returns the run of fewest examples that ends at a loss, among those that
// [Law.Choose] would consider. It also returns the examples that such a run needs.
// Their upper bound is +Inf if, with those settings, no length that the logs can judge
// and the cap allows is sure to get there.
//
// The error is an [ErrUndetermined] if none is expected to, or if the shortest does already.
func (l Law) Shortest(loss float64, within Recipe) (Recipe, estimator.Interval, error) {
	s, err := l.search(1, within)
	if err := cmp.Or(err, check.Positive("loss", loss)); err != nil {
		return Recipe{}, estimator.Interval{}, err
	}
	longest := s.exact.mostExamples()
	if within.Steps > 0 {
		longest = min(longest, float64(within.Steps)*cmp.Or(slices.Max(s.batches()), 1))
	}
	s.examples = longest
	best, _, err := s.choose()
	if err == nil && best.Final.Estimate > loss {
		remedy := "add a longer run"
		if longest < s.exact.mostExamples() {
			remedy = "raise the cap on the steps"
		}
		err = check.Errorf(ErrUndetermined, "the longest run that can be chosen, of %s %s, ends at %v and not at %.4g; %s",
			encode.Number(longest), s.exact.unit(), best.Final, loss, remedy)
	}
	if err != nil {
		return Recipe{}, estimator.Interval{}, err
	}
	// The best settings drift slowly with the length, so the two are found in turn.
	estimate := func(final estimator.Interval) float64 { return final.Estimate }
	for range 5 {
		s.examples, _ = s.reaching(best, longest, estimate, loss)
		next, _, err := s.choose()
		if err != nil || next == s.judged(best) || next.Final.Estimate > loss {
			break
		}
		best = next
	}
	var needed estimator.Interval
	var bounded bool
	if needed.Estimate, bounded = s.reaching(best, longest, estimate, loss); !bounded {
		return Recipe{}, estimator.Interval{}, check.Errorf(ErrUndetermined,
			"even the shortest run that can be judged ends below %.4g; ask for a lower loss, or fit shorter runs", loss)
	}
	if needed.Low, bounded = s.reaching(best, longest, func(final estimator.Interval) float64 { return final.Low }, loss); !bounded {
		needed.Low = 0
	}
	needed.High, _ = s.reaching(best, longest, func(final estimator.Interval) float64 { return final.High }, loss)
	s.examples = needed.Estimate
	return s.judged(best), needed, nil
}

// judged returns a recipe at the search's length, or the zero value if it will not do.
func (s search) judged(r Recipe) Recipe {
	r, _, _ = s.judge(s.sized(r))
	return r
}

// reaching returns the fewest examples at which a bound of the recipe's final loss is
// down to the target, or +Inf. It also reports whether a run just shorter can be judged.
func (s search) reaching(r Recipe, longest float64, bound func(estimator.Interval) float64, target float64) (examples float64, bounded bool) {
	at := func(examples float64) (judged, reached bool) {
		s.examples = examples
		end := s.judged(r)
		return end.Steps > 0, end.Steps > 0 && bound(end.Final) <= target
	}
	if s.within.Steps > 0 { // the recipe may meet the cap sooner
		s.examples = longest
		longest *= min(1, float64(s.within.Steps)/float64(s.sized(r).Steps))
	}
	// A bound need not fall all along, so a scan comes before the bisection. It finds
	// the short end of the last stretch that is down to the target.
	long, short := math.Inf(1), longest
	for range 40 {
		if _, reached := at(short); reached {
			long = short
		} else if long <= longest {
			break
		}
		short /= math.Sqrt2
	}
	if long > longest {
		return long, false
	}
	for range 10 {
		middle := short * math.Sqrt(long/short)
		if _, reached := at(middle); reached {
			long = middle
		} else {
			short = middle
		}
	}
	bounded, _ = at(short)
	return long, bounded
}
