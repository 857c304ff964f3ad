package forecast

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/opaque"
	"github.com/gradregime/gradregime/internal/rows"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/regime/internal/hessian"
	"github.com/gradregime/gradregime/regime/internal/lanczos"
)

const (
	minRows = 3 // two must remain when the jackknife leaves one out
	maxRows = 16
)

// Survey rotates a sample of gradients into the modes of h, by block Lanczos
// iteration from its rows. It needs 3 rows, and warns below 16. More are dealt
// into 16, in a fixed shuffled order. They sharpen the estimate of the noise,
// though its margin stays that of the 16.
//
// Let h give Gauss-Newton products if it can. The true Hessian of a deep network
// has negative modes, which a quadratic model cannot follow. It must not depend
// on which rows were drawn: take it from other examples, or from all. Take
// many, and give their number as [Options.CurvatureExamples].
//
// With c.Precondition = P, which must not be negative, the update is
// w ← w − αPv. The rows are then multiplied by √P, and the modes are those of
// √P·H·√P. Pass h without P. For Adam, whose P moves, give [Options.Adam] instead.
//
// Each unit of depth costs 16 products, or 17 with [Options.Parameters]. One more
// checks the sharpest example, if a row stands out. The memory is at most that of 48
// gradients in float64. The errors are those of [estimator.Estimate],
// [estimator.Adam.Precondition] and [regime.TopCurvature].
func Survey(ctx context.Context, h regime.Hessian, s estimator.Sample, c estimator.Contract, o Options) (Spectrum, error) {
	source := opaque.Open(h)
	if err := cmp.Or(check.Present("ctx", ctx != nil), source.Err(), o.check(c)); err != nil {
		return Spectrum{}, err
	}
	question, err := o.question(ctx)
	if err != nil {
		return Spectrum{}, err
	}
	g, err := gather(ctx, source, s, c, o)
	if err != nil {
		return Spectrum{}, err
	}
	v := surveyor{known: g.describe(o), progress: o.Progress}
	v.scaleStated = g.design.Census() || rows.Contract(c).StatesSize() && c.Factor != 0
	if suspect, found := g.suspect(); found {
		if v.known.Sharpness, err = suspect.sharpness(ctx, source, g.design.Precondition); err != nil {
			return Spectrum{}, err
		}
		v.done++
	}
	start := g.groups
	if len(o.Parameters) > 0 {
		weights := inRootUnits(o.Parameters, g.design.Precondition)
		if err := check.Data("Options.Parameters over √P", weights); err != nil {
			return Spectrum{}, err
		}
		v.weightsInGradients = hessian.Length(g.mean) / hessian.Length(weights)
		start = append(start, weights)
	}
	if v.iteration, err = lanczos.New(ctx, source, g.design.Precondition, start); err != nil {
		return Spectrum{}, err
	}
	if question == nil {
		return v.deepenTo(ctx, cmp.Or(o.Depth, defaultDepth))
	}
	return v.resolve(ctx, question, cmp.Or(o.Depth, maxDepth))
}

// inRootUnits returns w/√P, in which the modes measure the weights. A weight that
// the gradient cannot move counts as 0.
func inRootUnits(weights, root []float64) []float64 {
	scaled := slices.Clone(weights)
	for j, r := range root {
		if r == 0 {
			scaled[j] = 0
		} else {
			scaled[j] /= r
		}
	}
	return scaled
}

// A surveyor deepens an iteration, and reads spectra off it.
type surveyor struct {
	iteration *lanczos.Iteration
	known     rotated // all that does not depend on the depth

	weightsInGradients float64 // ‖ḡ‖/‖w‖
	scaleStated        bool    // the contract leaves nothing of the rows' scale to a default

	depth, done int
	progress    func(done, total int)
}

// resolve deepens by a quarter at a time, until the courses are resolved.
func (v *surveyor) resolve(ctx context.Context, courses []course, mostDepth int) (Spectrum, error) {
	tooShallow := func(f finding) bool { return f.has(WarnTooShallow) && !f.has(WarnUnstable) }
	for depth := defaultDepth; ; depth += depth / 4 {
		s, err := v.deepenTo(ctx, min(depth, mostDepth))
		if err != nil || depth >= mostDepth {
			return s, err
		}
		findings := s.followAll(ctx, courses)
		if err := ctx.Err(); err != nil {
			return Spectrum{}, err
		}
		if !slices.ContainsFunc(findings, tooShallow) {
			return s, nil
		}
	}
}

func (v *surveyor) deepenTo(ctx context.Context, depth int) (Spectrum, error) {
	total := v.done
	for ; v.depth < depth && v.iteration.Width() > 0; v.depth++ {
		total = v.done + v.iteration.Width()*(depth-v.depth)
		if err := v.iteration.Deepen(ctx, func() { v.done++; v.report(total) }); err != nil {
			return Spectrum{}, err
		}
	}
	if v.done < total {
		v.report(v.done)
	}
	return v.spectrum(ctx)
}

func (v *surveyor) report(total int) {
	if v.progress != nil {
		v.progress(v.done, total)
	}
}

func (v *surveyor) spectrum(ctx context.Context) (Spectrum, error) {
	curvatures, coordinates, err := v.iteration.Modes(ctx)
	if err != nil {
		return Spectrum{}, err
	}
	r, n := v.known, len(v.known.RowSizes)
	r.Curvatures, r.Rows = curvatures, coordinates[:n]

	mean := make([]float64, len(coordinates)) // as a combination of the start vectors
	floats.ScaleTo(mean[:n], 1/design(r.RowSizes, 0).Examples, r.RowSizes)
	r.Unresolved = v.iteration.Unresolved(mean)
	if len(coordinates) > n {
		r.Weights, r.UnresolvedOverlap = coordinates[n], v.unresolvedOverlap(mean)
	}
	r.Warnings = slices.Clone(r.Warnings)
	r.Warnings.addIf(v.iteration.Disagreement() > hessian.MaxDisagreement, WarnProductsDisagree)
	r.Warnings.addIf(!v.scaleStated && r.tooQuiet(), WarnQuietRows)
	s, err := newSpectrum(r)
	return s, cmp.Or(err, ctx.Err())
}

// unresolvedOverlap returns g·w for their unresolved parts, as (‖g + cw‖² − ‖g − cw‖²)/4c.
func (v *surveyor) unresolvedOverlap(mean []float64) float64 {
	c, gradient := v.weightsInGradients, mean[:len(mean)-1]
	if c == 0 || !check.IsFinite(c) {
		return 0 // one of the two is 0
	}
	return (v.iteration.Unresolved(append(gradient, c)) - v.iteration.Unresolved(append(gradient, -c))) / (4 * c)
}
