package forecast

import (
	"slices"

	"github.com/gradregime/gradregime/internal/encode"
)

// A Warning is a reason to doubt a forecast or a trial. Test for one with
// [slices.Contains]; print it for its explanation. Below, f is [Options.Loss].
type Warning int

const (
	// WarnUnstable: the top mode is at or past a stage's limit of stability. A
	// real network can still train, by moving to where it is flatter.
	WarnUnstable Warning = iota + 1

	// WarnNearlyUnstable: the top mode is past 0.75 of that limit.
	WarnNearlyUnstable

	// WarnLargeDrift: |drift| > f/2 at the end of a stage.
	WarnLargeDrift

	// WarnLargeNoise: noise > f/4 at the end of a stage.
	WarnLargeNoise

	// WarnNegativeCurvature: negative modes are taken as |λ|, and taking them as
	// 0 would move the drift by over a quarter of |drift| + noise.
	WarnNegativeCurvature

	// WarnTooShallow: the run outlasts what the survey resolved. The part of
	// the gradient that is orthogonal to every product may have no curvature, and
	// would then drift by over half of |drift| + noise.
	WarnTooShallow

	// WarnUnknownLoss: f was not given.
	WarnUnknownLoss

	// WarnProductsDisagree: the products are further than 0.01 from those of one
	// symmetric matrix, as in regime.Curvature.
	WarnProductsDisagree

	// WarnCorrelatedRows: estimator.Estimate finds that the rows depend on each other.
	WarnCorrelatedRows

	// WarnIdenticalRows: all rows are equal, so no noise is forecast.
	WarnIdenticalRows

	// WarnTooFewRows: there are fewer than the 16 rows that the checks for
	// dependence need, and they leave part of the population out; or, allowing
	// for unequal sizes, they count for fewer than 8.
	WarnTooFewRows

	// WarnFewRowsDominate: the signal cannot be told from zero, and the tail is
	// heavy or under 3 of the 16 rows carry the variance; or the weights are uneven.
	// Such a forecast is too hopeful.
	WarnFewRowsDominate

	// WarnDiverged: a run of a [Trial] ended at a loss that is not finite.
	WarnDiverged

	// WarnSharpExamples: a few examples have so large a curvature L that a batch
	// which holds one may overshoot: αL/(2(1 − β)b) > 1/2, or > 2 for a cross-entropy,
	// under Adam or under clipping. The survey looks for them among the largest rows,
	// so rows of single examples show them best.
	WarnSharpExamples

	// WarnUnevenClipping: clipping shortens the usual batch, and the squared norms
	// of batches vary by more than their mean, so that no one factor stands for it.
	WarnUnevenClipping

	// WarnUnknownCurvatureExamples: [Options.CurvatureExamples] was not given, so the
	// whole drift may be made up.
	WarnUnknownCurvatureExamples

	// WarnQuietRows: the loss is a cross-entropy, and along its 16 sharpest modes the rows
	// have under a sixth of the variance min(1, 2f)·λ that single examples would. It is not
	// given if the contract states both the rows' size and their Factor, even as 1.
	WarnQuietRows

	// WarnClipLeftOut: [Options.Adam] has a Clip and the setting has none, and no setting
	// beside it differs only by having one. Or else every setting has a Clip, this one's
	// shortens the run's usual batch, and Options.Adam has none.
	WarnClipLeftOut

	// WarnDecayLeftOut: the survey had [Options.Parameters] and the setting has no
	// WeightDecay, and no setting beside it differs only by having one.
	WarnDecayLeftOut

	// WarnAdamLeftOut: the setting has momentum and the survey had [Options.Parameters], as
	// under AdamW, but neither [Options.Adam] nor a preconditioner.
	WarnAdamLeftOut
)

var glossary = encode.Glossary[Warning]{
	0:                     {Key: "none", Text: "no warning"},
	WarnUnstable:          {Key: "unstable", Text: "the step is unstable on the sharpest mode, though a real network may adapt to it"},
	WarnNearlyUnstable:    {Key: "nearly_unstable", Text: "the step is near the limit of stability, where a small change of curvature has a large effect"},
	WarnLargeDrift:        {Key: "large_drift", Text: "the drift is over half of the loss, so the run leaves the model behind and progress is likely understated"},
	WarnLargeNoise:        {Key: "large_noise", Text: "the noise is over a quarter of the loss, and noise grows with the loss, so the rise may be far greater"},
	WarnNegativeCurvature: {Key: "negative_curvature", Text: "the forecast depends on how negative curvature is treated: use Gauss-Newton products"},
	WarnTooShallow:        {Key: "too_shallow", Text: "the survey is too shallow for so long a run, and may miss flat modes that keep the loss falling: give the survey Options.Horizon, or a greater Options.Depth"},
	WarnUnknownLoss:       {Key: "unknown_loss", Text: "Options.Loss was not given, so drift and noise were not checked against it"},
	WarnProductsDisagree:  {Key: "products_disagree", Text: "the products are not those of one symmetric matrix: use the same examples at every call, weights that are not rounded, and exact products for ReLU"},
	WarnCorrelatedRows:    {Key: "correlated_rows", Text: "the rows are not independent draws: take them at one set of weights, from a random sample of the data"},
	WarnIdenticalRows:     {Key: "identical_rows", Text: "all rows are identical, as when they are read after the all-reduce, so no noise is forecast"},
	WarnTooFewRows:        {Key: "too_few_rows", Text: "too few rows to check them or to trust the interval: take 16 of similar size"},
	WarnFewRowsDominate:   {Key: "few_rows_dominate", Text: "a few rows carry the variance or the weight, so the noise is likely understated: take more examples"},
	WarnDiverged:          {Key: "diverged", Text: "a run ended at a loss that is not finite"},
	WarnSharpExamples:     {Key: "sharp_examples", Text: "a few examples are far sharper than the mean, and a batch that holds one may blow up: run a trial"},
	WarnUnevenClipping:    {Key: "uneven_clipping", Text: "batches differ so much in norm that clipping changes the gradient's direction, which the forecast cannot follow: run a trial"},

	WarnUnknownCurvatureExamples: {Key: "unknown_curvature_examples", Text: "products from few examples promise gains that are not there: give their number as Options.CurvatureExamples, or forecast.AllExamples"},
	WarnQuietRows:                {Key: "quiet_rows", Text: "the rows have far less noise than the examples of a cross-entropy of this curvature: give Contract.RowSize and Contract.Factor, even if they are 1"},
	WarnClipLeftOut:              {Key: "clip_left_out", Text: "only one of Adam.Clip and Setting.Clip is given: give both, or to turn clipping on or off, compare the same setting with and without it"},
	WarnDecayLeftOut:             {Key: "decay_left_out", Text: "Options.Parameters says that the run decays its weights: give Setting.WeightDecay, or to turn it off, compare the same setting with and without it"},
	WarnAdamLeftOut:              {Key: "adam_left_out", Text: "momentum with decoupled weight decay suggests AdamW: give Options.Adam, or if this is SGD, a Contract.Precondition of ones"},
}

// String explains the warning.
func (w Warning) String() string { return glossary.String(w) }

// MarshalText writes a stable key, such as "large_drift".
func (w Warning) MarshalText() ([]byte, error) { return glossary.Keys().Marshal(w) }

// UnmarshalText reverses MarshalText.
func (w *Warning) UnmarshalText(text []byte) error { return glossary.Keys().Unmarshal(text, w) }

// warnings is a sorted set.
type warnings []Warning

func (set *warnings) add(more ...Warning) {
	for _, w := range more {
		if at, found := slices.BinarySearch(*set, w); !found {
			*set = slices.Insert(*set, at, w)
		}
	}
}

func (set *warnings) addIf(condition bool, w Warning) {
	if condition {
		set.add(w)
	}
}
