package estimator

import (
	"cmp"
	"math"

	"github.com/gradregime/gradregime/internal/check"
)

// Adam is that optimiser's state, as it stores it.
type Adam struct {
	SecondMoments  []float64 // v, not bias-corrected; its running maximum under amsgrad
	Beta2, Epsilon float64
	Steps, Batch   int     // the updates taken so far, and their batch size
	Clip           float64 // the global norm to which its gradients are clipped; 0 means none
	AMSGrad        bool    // SecondMoments is a running maximum, which never falls
}

// Precondition returns the [Contract].Precondition under which the rows vary as
// Adam's next update would. It ignores c.Precondition, which dst may be.
func (a Adam) Precondition(dst []float64, s Sample, c Contract) ([]float64, error) {
	c.Precondition = nil
	v, d, err := designOf(s, c, 2)
	if err != nil {
		return nil, err
	}
	_, cols := v.Dims()
	if err := a.check(dst, cols); err != nil {
		return nil, err
	}
	moments, mean, err := MeasureMean(nil, s, c)
	if err != nil {
		return nil, err
	}
	n, rowSize := float64(d.Rows), d.Examples/float64(d.Rows)
	m2, m4, row := make([]float64, cols), make([]float64, cols), make([]float64, cols)
	for i := range d.Rows {
		d.Deviation(row, v, i, mean)
		for j, e := range row {
			x := mean[j] + e*d.Size(i)/rowSize
			m2[j] += x * x / n
			m4[j] += x * x * x * x / n
		}
	}
	clip := 1.0
	if a.Clip > 0 {
		clip = min(1, a.Clip/math.Sqrt(max(moments.Signal, 0)+moments.ExampleVariance/float64(a.Batch)))
	}
	if dst == nil {
		dst = make([]float64, cols)
	}
	k, correction := float64(a.Batch)/rowSize, 1-math.Pow(a.Beta2, float64(a.Steps)+1)
	for j, m1 := range mean {
		if dst[j] = 0; m2[j] > 0 {
			signal := max(0, (n*m1*m1-m2[j])/(n-1))
			square := m2[j]/k + (1-1/k)*signal + max(0, m4[j]/m2[j]-3*m2[j])/k/k
			dst[j] = clip / (math.Sqrt((a.Beta2*a.SecondMoments[j]+(1-a.Beta2)*clip*clip*square)/correction) + a.Epsilon)
		}
	}
	return dst, nil
}

func (a Adam) check(dst []float64, cols int) error {
	switch {
	case !(0 <= a.Beta2 && a.Beta2 < 1):
		return check.Invalidf("Adam.Beta2 is %v, must be in [0, 1)", a.Beta2)
	case len(a.SecondMoments) != cols:
		return check.Invalidf("Adam.SecondMoments has %d values for %d columns", len(a.SecondMoments), cols)
	case dst != nil && len(dst) != cols:
		return check.Invalidf("dst has %d values for %d columns", len(dst), cols)
	}
	return cmp.Or(
		check.AtLeast("Adam.Steps", a.Steps, 1), check.AtLeast("Adam.Batch", a.Batch, 1),
		check.NonNegative("Adam.Epsilon", a.Epsilon), check.NonNegative("Adam.Clip", a.Clip),
		check.Data("Adam.SecondMoments", a.SecondMoments),
	)
}
