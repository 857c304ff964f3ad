package clipping

import (
	"fmt"
	"math"
	"slices"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/opaque"
	"github.com/gradregime/gradregime/internal/rows"
	"github.com/gradregime/gradregime/internal/sweep/jackknife"
)

// A BatchAudit says what clipping does to the gradient of a batch, whose mean is
// ∇f before clipping and μ after. [EstimateBatch] simulates batches of many rows;
// for [Estimate], each row is a batch by itself.
//
// Read an interval's bounds before its estimate. A Low of 0 means that the rows
// cannot tell that figure from zero, which does not show that it is small.
type BatchAudit struct {
	ShareClipped estimator.Interval `json:"share_clipped"` // of the batches
	VarianceKept estimator.Interval `json:"variance_kept"` // the variance after clipping over that before
	Bias         estimator.Interval `json:"bias"`          // ‖μ − ∇f‖

	// These three and Cosine are what regime.State.BiasedDescentBound asks of
	// the gradients.
	GradNorm        estimator.Interval `json:"grad_norm"`         // ‖∇f‖
	ClippedMeanNorm estimator.Interval `json:"clipped_mean_norm"` // ‖μ‖
	ClippedVariance estimator.Interval `json:"clipped_variance"`  // of the clipped batch about μ

	// Cosine is that of the angle between μ and ∇f. Clipped steps lead downhill if
	// its Low is above 0, and uphill if its High is below 0. If either vector
	// cannot be told from zero, it is 0 with the bounds −1 and 1.
	Cosine estimator.Interval `json:"cosine"`

	// Warnings are those of [estimator.Estimate] for the rows before clipping.
	Warnings []estimator.Warning `json:"warnings,omitempty"`
}

// String gives the audit in sentences, one a line, with the angle in place of its cosine.
func (a BatchAudit) String() string {
	angle := "undetermined"
	if c := a.Cosine; c.Low > -1 || c.High < 1 {
		angle = fmt.Sprint(estimator.Interval{Estimate: degrees(c.Estimate), Low: degrees(c.High), High: degrees(c.Low)}, " degrees")
	}
	text := fmt.Sprintf(`The share of gradients that are clipped is %v.
The share of the variance that is kept is %v.
The variance after clipping is %v.
The mean's norm is %v before clipping, and %v after.
The bias, the distance between the two means, is %v.
The angle between them is %s.`,
		a.ShareClipped, a.VarianceKept, a.ClippedVariance, a.GradNorm, a.ClippedMeanNorm, a.Bias, angle)
	for _, warning := range a.Warnings {
		text += fmt.Sprintf("\nWarning: %v.", warning)
	}
	return text
}

func degrees(cosine float64) float64 { return math.Acos(cosine) * 180 / math.Pi }

// unknown returns the bounds that need no data.
func unknown() BatchAudit {
	share, size := estimator.Interval{High: 1}, estimator.Interval{High: math.Inf(1)}
	return BatchAudit{
		ShareClipped: share, VarianceKept: share,
		Bias: size, GradNorm: size, ClippedMeanNorm: size, ClippedVariance: size,
		Cosine: estimator.Interval{Low: -1, High: 1},
	}
}

// widen moves the bounds of a out to those of other, and keeps its estimates.
func (a *BatchAudit) widen(other BatchAudit) {
	a.ShareClipped = widened(a.ShareClipped, other.ShareClipped)
	a.VarianceKept = widened(a.VarianceKept, other.VarianceKept)
	a.Bias = widened(a.Bias, other.Bias)
	a.GradNorm = widened(a.GradNorm, other.GradNorm)
	a.ClippedMeanNorm = widened(a.ClippedMeanNorm, other.ClippedMeanNorm)
	a.ClippedVariance = widened(a.ClippedVariance, other.ClippedVariance)
	a.Cosine = widened(a.Cosine, other.Cosine)
}

func widened(i, other estimator.Interval) estimator.Interval {
	return estimator.Interval{Estimate: i.Estimate, Low: min(i.Low, other.Low), High: max(i.High, other.High)}
}

func point(x float64) estimator.Interval { return estimator.Interval{Estimate: x, Low: x, High: x} }

func times(i estimator.Interval, factor float64) estimator.Interval {
	return estimator.Interval{Estimate: i.Estimate * factor, Low: i.Low * factor, High: i.High * factor}
}

// root returns a norm from an unbiased estimate of its square, which can be negative.
func root(square float64) float64 { return math.Sqrt(max(square, 0)) }

func checkEqualSizes(d rows.Design) error {
	if len(d.RowSizes) > 0 && slices.Min(d.RowSizes) != slices.Max(d.RowSizes) {
		return check.Invalidf("Contract.RowSizes range from %d to %d, must be equal to audit clipping: give the odd rows a size of 0 to skip them",
			slices.Min(d.RowSizes), slices.Max(d.RowSizes))
	}
	return nil
}

// rawNoise estimates the rows before clipping, with the passes that j has made, and
// refuses identical ones.
func rawNoise(s estimator.Sample, c estimator.Contract, j *jackknife.Jackknife) (estimator.Noise, error) {
	opaque.Set(&s, rows.WithPasses(opaque.Open(s), j))
	noise, err := estimator.Estimate(s, c)
	if err == nil && noise.Moments.ExampleVariance == 0 {
		return estimator.Noise{}, check.Invalidf("no variance to keep: %v", estimator.WarnIdenticalRows)
	}
	return noise, err
}

// supportsBounds reports whether the rows are enough, and independent.
func supportsBounds(n estimator.Noise) bool {
	return !slices.Contains(n.Warnings, estimator.WarnTooFewRows) && !slices.Contains(n.Warnings, estimator.WarnCorrelatedRows)
}

// heavy reports whether a few rows carry the variance.
func heavy(n estimator.Noise) bool {
	return n.Tail == estimator.TailHeavy || slices.Contains(n.Warnings, estimator.WarnFewRowsDominate)
}
