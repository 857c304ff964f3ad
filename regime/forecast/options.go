package forecast

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/check"
)

const (
	defaultDepth = 6
	maxDepth     = 64
)

// AllExamples, as [Options.CurvatureExamples], says that the products use all the
// data, or are exact.
const AllExamples = math.MaxInt

// Options tell a [Survey] about the run, and what will be asked of it.
type Options struct {
	// Loss is the present loss, f. Where the loss has a known floor above 0, taking
	// that off narrows the intervals, but the plain loss is safe. 0 means unknown,
	// and then every forecast warns.
	Loss float64

	// CrossEntropy says that the loss is one, and needs Loss. Forecasts then let the
	// curvature and the variance fall with the loss, which about halves their error.
	CrossEntropy bool

	// StepSum is the sum of the run's step sizes so far, or under Adam of its learning
	// rates. A young run has more to learn that no survey sees. 0 means unknown, and
	// then a setting that goes further than the leader is never ruled out.
	StepSum float64

	// CurvatureExamples is the number of examples behind the products, counted as the
	// rows count them, or [AllExamples]. Too few leave directions that only seem flat, and
	// so promise gains that are not there, which the margins allow for. 0 means
	// unknown, and then every forecast warns.
	CurvatureExamples int

	// Adam, unless nil, is the state of that optimiser. A Method's Step is then the
	// learning rate, and its Beta is β₁. Contract.Precondition must be empty.
	Adam *estimator.Adam

	// Parameters are today's weights, which [Setting.WeightDecay] needs. Put 0 for
	// those that do not decay. They say that the run decays: see [WarnDecayLeftOut].
	Parameters []float64

	// Horizon and Settings, if given, are a question for [Spectrum.Compare]. The
	// survey then goes on by itself until no setting has [WarnTooShallow], other than
	// an unstable one.
	Horizon  Budget
	Settings []Setting

	// Depth is the number of products for each row, at most 64; 0 means 6. With a
	// Horizon it is the most that the survey may take, and 0 means 64.
	Depth int

	// Progress, unless nil, is called after each product. The total falls if the
	// modes run out early, and rises if the survey has to go deeper.
	Progress func(done, total int)
}

func (o Options) check(c estimator.Contract) error {
	switch {
	case o.Depth < 0 || o.Depth > maxDepth:
		return check.Invalidf("Options.Depth is %d, must be from 0 to %d", o.Depth, maxDepth)
	case o.CrossEntropy && o.Loss == 0:
		return check.Invalidf("Options.Loss is 0, must be given with Options.CrossEntropy")
	case o.Adam != nil && len(c.Precondition) > 0:
		return check.Invalidf("Options.Adam and Contract.Precondition are both set, must give one or the other")
	}
	return cmp.Or(
		check.NonNegative("Options.Loss", o.Loss),
		check.NonNegative("Options.StepSum", o.StepSum),
		check.AtLeast("Options.CurvatureExamples", o.CurvatureExamples, 0),
		check.Data("Options.Parameters", o.Parameters),
	)
}

// question returns the courses that the survey must resolve, if any.
func (o Options) question(ctx context.Context) ([]course, error) {
	if o.Horizon == (Budget{}) && len(o.Settings) == 0 {
		return nil, nil
	}
	courses, err := o.Horizon.courses(ctx, o.Settings)
	if err := cmp.Or(err, canFollow(o.Settings, len(o.Parameters) > 0, version)); err != nil {
		return nil, fmt.Errorf("%w, for Options.Horizon and Options.Settings", err)
	}
	return courses, nil
}
