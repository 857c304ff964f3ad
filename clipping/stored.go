package clipping

import "github.com/gradregime/gradregime/estimator"

// A SampleAudit opens the JSON or gob of an audit that [Estimate] made when its
// figures were plain numbers. Decode into one, and call [SampleAudit.Upgrade].
type SampleAudit struct{ storedFigures }

// storedFigures is the stored layout. Its first version lacks the clipped
// variance and both norms.
type storedFigures struct {
	ShareClipped        float64             `json:"share_clipped"`
	VarianceKept        float64             `json:"variance_kept"`
	ClippedVariance     float64             `json:"clipped_variance"`
	ClippedMeanNorm     float64             `json:"clipped_mean_norm"`
	ClippedMeanResolved bool                `json:"clipped_mean_resolved"`
	Bias                float64             `json:"bias"`
	BiasResolved        bool                `json:"bias_resolved"`
	Cosine              float64             `json:"cosine"`
	GradNorm            float64             `json:"grad_norm"`
	CosineResolved      bool                `json:"cosine_resolved"`
	Warnings            []estimator.Warning `json:"warnings,omitempty"`
}

// Upgrade returns the audit in today's shape. No bounds were stored, so each
// figure that it gave is a point, and each that it withheld has bounds that
// claim nothing.
func (s SampleAudit) Upgrade() BatchAudit {
	a := unknown()
	a.ShareClipped, a.VarianceKept, a.Warnings = point(s.ShareClipped), point(s.VarianceKept), s.Warnings
	if s.ClippedVariance > 0 || s.VarianceKept == 0 {
		a.ClippedVariance = point(s.ClippedVariance)
	}
	if s.ClippedMeanResolved {
		a.ClippedMeanNorm = point(s.ClippedMeanNorm)
	}
	if s.BiasResolved {
		a.Bias = point(s.Bias)
	}
	if s.GradNorm > 0 {
		a.GradNorm = point(s.GradNorm)
	}
	if s.CosineResolved {
		a.Cosine = point(s.Cosine)
	}
	return a
}
