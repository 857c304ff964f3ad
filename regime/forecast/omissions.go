package forecast

import "slices"

// The variance along the sharpestModes may fall short of its usual share of their
// curvature by maxQuietness. Healthy runs fall short by up to about 2.
const (
	sharpestModes = 16
	maxQuietness  = 6
)

// dispersion returns the gradients' covariance as a multiple of the curvature. It is
// about 2f, or for a cross-entropy at most 1.
func (r *rotated) dispersion() float64 {
	if r.CrossEntropy {
		return min(2*r.Loss, 1)
	}
	return 2 * r.Loss
}

// tooQuiet reports whether the rows look like means of several examples, or carry a
// small factor. Only a cross-entropy can tell: another loss may hold any constant.
func (r *rotated) tooQuiet() bool {
	var variance, curvature float64
	for j := max(0, len(r.Curvatures)-sharpestModes); j < len(r.Curvatures); j++ {
		variance, curvature = variance+r.mode(j, 0).variance.estimate, curvature+r.Curvatures[j]
	}
	return r.CrossEntropy && variance > 0 && maxQuietness*variance < r.dispersion()*curvature
}

// warnOfOmissions marks the settings whose Clip or WeightDecay may have been forgotten.
// One that is also compared with the field set hides nothing, and is taken as meant.
func (r *rotated) warnOfOmissions(settings []Setting, findings []finding) {
	bare := func(s Setting) Setting {
		s.Name, s.Clip, s.WeightDecay = "", 0, 0
		return s
	}
	clipped, decayed := map[Setting]bool{}, map[Setting]bool{}
	for _, s := range settings {
		clipped[bare(s)] = clipped[bare(s)] || s.Clip > 0
		decayed[bare(s)] = decayed[bare(s)] || s.WeightDecay > 0
	}
	allClip := !slices.ContainsFunc(settings, func(s Setting) bool { return s.Clip == 0 })
	for i, s := range settings {
		w := &findings[i].warnings
		w.addIf(r.Weights != nil && !decayed[bare(s)], WarnDecayLeftOut)
		if a := r.Adam; a != nil {
			w.addIf(a.Clip > 0 && !clipped[bare(s)], WarnClipLeftOut)
			w.addIf(a.Clip == 0 && allClip && s.Clip < r.Plain.batchNorm(a.Batch), WarnClipLeftOut)
		}
	}
}
