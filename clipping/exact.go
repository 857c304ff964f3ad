package clipping

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/encode"
)

// An Audit sets an estimator g beside its clipped form.
type Audit struct {
	Mean            float64 `json:"mean"`     // E g
	Variance        float64 `json:"variance"` // +Inf where it diverges
	ClippedMean     float64 `json:"clipped_mean"`
	ClippedVariance float64 `json:"clipped_variance"` // about ClippedMean, so it leaves the bias out
	Bias            float64 `json:"bias"`             // ClippedMean − Mean, free of that subtraction's rounding
}

// String gives the audit in one sentence.
func (a Audit) String() string {
	return fmt.Sprintf("Clipping takes the mean from %v to %v, a bias of %v, and the variance from %v to %v.",
		point(a.Mean), point(a.ClippedMean), point(a.Bias), point(a.Variance), point(a.ClippedVariance))
}

// MarshalJSON writes +Inf as null.
func (a Audit) MarshalJSON() ([]byte, error) { return encode.MarshalJSON(a) }

// UnmarshalJSON reads null as +Inf.
func (a *Audit) UnmarshalJSON(data []byte) error { return encode.UnmarshalJSON(data, a) }

// Exact audits an estimator g of the given law, clipped to [−C, C] for
// C = threshold:
//
//	Bias = E max(−C − g, 0) − E max(g − C, 0)
//
// Unless the bias is 0, the clipped estimator breaks the contract of Equation
// 13.1. For the chapter's centred Pareto law, see also [ParetoBias].
//
// The law is a Gaussian, StudentT, Pareto or Discrete of package estimator, or
// a pointer to one, and the threshold is positive and finite. Exact draws
// nothing and allocates nothing. A result too small for float64 rounds to 0, as
// the bias of a Gaussian clipped at 50 standard deviations does. One too large
// is an [estimator.ErrOutOfRange], as is a law whose MeanVariance says so.
//
// Results keep their relative accuracy for shapes next to 1 and 2 and far into
// the tails, except one that is about to change sign, which keeps only absolute
// accuracy. The measured errors are in
// https://github.com/gradregime/gradregime/blob/main/docs/accuracy.md.
func Exact(law estimator.Law, threshold float64) (Audit, error) {
	l, err := resolve(law)
	if err := cmp.Or(err, l.varianceErr, check.Positive("threshold", threshold)); err != nil {
		return Audit{}, err
	}
	audit := Audit{Mean: l.mean, Variance: l.variance}
	switch {
	case l.symmetric.scale > 0:
		audit.ClippedMean, audit.ClippedVariance = l.symmetric.clippedMoments(threshold)
		audit.Bias = l.symmetric.bias(threshold)
	case l.pareto.Scale > 0:
		audit.ClippedMean, audit.ClippedVariance, audit.Bias = l.pareto.clip(threshold)
	case l.discrete.Values != nil:
		audit.ClippedMean, audit.ClippedVariance = l.discrete.clippedMoments(threshold)
		audit.Bias = l.discrete.bias(threshold)
	default:
		audit.ClippedMean = clamp(l.mean, threshold)
		audit.Bias = audit.ClippedMean - l.mean
	}
	// Rounding must not carry the variance past what clipping guarantees.
	audit.ClippedVariance = min(audit.ClippedVariance, audit.Variance, threshold*threshold)
	if math.IsInf(audit.ClippedVariance, 0) || math.IsInf(audit.Bias, 0) {
		return Audit{}, check.Errorf(check.ErrOutOfRange, "the clipped variance or the bias at threshold %v", threshold)
	}
	return audit, nil
}

// A resolved is a valid law in the form that its formulas take. At most one of
// the three forms is set, and none for a Gaussian without noise. An interface
// in their place would cost Exact an allocation.
type resolved struct {
	symmetric symmetric
	pareto    pareto
	discrete  discrete

	mean, variance float64
	varianceErr    error // the law is valid, but float64 cannot hold its variance
}

func resolve(law estimator.Law) (r resolved, err error) {
	if l, ok := as[estimator.Gaussian](law); ok {
		r.mean, r.variance, err = l.MeanVariance()
		r.symmetric = gaussian(l)
	} else if l, ok := as[estimator.StudentT](law); ok {
		r.mean, r.variance, err = l.MeanVariance()
		if !errors.Is(err, check.ErrInvalidArgument) {
			r.symmetric = student(l)
		}
	} else if l, ok := as[estimator.Pareto](law); ok {
		r.mean, r.variance, err = l.MeanVariance()
		r.pareto = pareto(l)
	} else if l, ok := as[estimator.Discrete](law); ok {
		r.mean, r.variance, err = l.MeanVariance()
		r.discrete = discrete(l)
	} else {
		err = check.Invalidf("law is nil or of another type (%v), must be a Gaussian, StudentT, Pareto or Discrete", reflect.TypeOf(law))
	}
	if errors.Is(err, check.ErrOutOfRange) {
		r.varianceErr, err = err, nil
	}
	return r, err
}

// as returns the L that law is or points to.
func as[L estimator.Law](law any) (L, bool) {
	if pointer, ok := law.(*L); ok && pointer != nil {
		return *pointer, true
	}
	l, ok := law.(L)
	return l, ok
}
