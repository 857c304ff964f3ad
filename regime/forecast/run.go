package forecast

import (
	"math"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/dynamics"
	"github.com/gradregime/gradregime/momentum"
)

const (
	minScale       = 0.25  // where a cross-entropy stops flattening; a warning comes well before
	smallScaleMove = 0.005 // one that is not worth following
)

// A run is a forecast in progress. A cross-entropy's scale, clipping and Adam's v̂
// all depend on where the run has got to. It looks at that in strides, and between
// two looks the modes answer linearly.
type run struct {
	spectrum    *Spectrum
	response    response
	optimizer   optimizer
	weightDecay float64
	scheduled   bool // the step size may change within a stride

	steps, stageStart, strideEnd int
	beta                         float64 // of the last update
	distance                     distance
	strain                       strain

	ended finding // at the end of the last stage
}

func (s *Spectrum) start(largestStep, weightDecay, clip float64) *run {
	return &run{spectrum: s, response: newResponse(s.tracked, largestStep), optimizer: newOptimizer(s, clip), weightDecay: weightDecay}
}

// isLinear reports whether equal updates have equal effects all through the run.
func (r *run) isLinear() bool { return !r.spectrum.sample.CrossEntropy && !r.optimizer.adapts() }

// advance takes a stage, or the next part of one.
func (r *run) advance(stage momentum.Stage) {
	stage.Batch = max(stage.Batch, 1)
	for left := stage.Steps; left > 0; left -= stage.Steps {
		if r.steps == r.strideEnd {
			r.strideEnd += min(r.look(stage.Method), math.MaxInt-r.steps)
		}
		stage.Steps = min(left, r.strideEnd-r.steps)
		r.take(stage)
	}
}

// look brings the scale and the optimiser up to date, and returns for how many
// updates they may stand. That is a quarter of the stage so far, which keeps the
// cost logarithmic, or longer if only the scale moves, and slowly.
func (r *run) look(method momentum.Method) (stride int) {
	if r.isLinear() {
		return math.MaxInt
	}
	s := r.spectrum
	drift, steady, shaken := r.response.totals(s.modes)
	if !check.IsFinite(drift + steady + shaken) {
		return math.MaxInt // it has overflowed for good
	}
	if s.sample.CrossEntropy {
		r.response.rescale(max(minScale, min(1+drift/s.sample.Loss, 1)))
	}
	r.optimizer.now = norms{steady + max(shaken, 0), r.response.scale * s.norms.Variance}

	stride = 1 + (r.steps-r.stageStart)/4
	if r.optimizer.adapts() || r.weightDecay > 0 || r.scheduled {
		return stride
	}
	still := smallScaleMove * s.sample.Loss / (method.Step / (1 - method.Beta) * steady)
	if still >= math.MaxInt || r.response.scale == minScale {
		return math.MaxInt
	}
	return max(stride, int(still))
}

// take moves the modes by equal updates. For them Adam is heavy ball, with the
// step lr·(1 − β₁).
func (r *run) take(stage momentum.Stage) {
	method, k := dynamics.Method(stage.Method), float64(stage.Steps)
	kappa := r.optimizer.clipping(stage.Batch)
	if r.optimizer.adam != nil {
		rate := stage.Method.Step * r.optimizer.adapt(kappa, stage.Batch, stage.Steps)
		method.Step = rate * (1 - method.Beta)
		r.distance.stepSum += k * rate
	} else {
		method.Step *= kappa
		r.distance.stepSum += k * stage.Method.Step
	}
	r.distance.add(method, stage.Steps)
	r.strain.note(r.spectrum, method, stage.Batch, kappa)

	if r.isLinear() && r.weightDecay == 0 && stage.Steps > 1 {
		r.response.leap(method, stage.Batch, stage.Steps)
	} else {
		r.response.move(method, stage.Batch, stage.Method.Step*r.weightDecay, stage.Steps)
	}
	r.steps, r.beta = r.steps+stage.Steps, method.Beta
}

// endStage keeps the doubts at the end of a stage, since a run that has left the
// model does not come back to it.
func (r *run) endStage() {
	r.ended = r.find()
	r.stageStart, r.strideEnd = r.steps, r.steps
}
