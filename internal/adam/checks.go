package adam

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/rows"
	"github.com/gradregime/gradregime/internal/sweep"
)

const (
	// maxGrowth is how many times longer than v̂ remembers a batch's gradient may
	// be. An eighth of the batch makes it up to 2.8 times as long.
	maxGrowth = 5

	// quietChance is how often one column's v̂, made of a few steps, may be low
	// enough by luck to be refused.
	quietChance = 1e-3

	// Rows of no stated size may fall short of v̂ by maxShrinkage, in the mean square.
	// They are judged once v̂ holds under maxRemembered of the run's start, and if over
	// minRowsCarrying hold their norm: fewer say that larger ones were missed.
	maxShrinkage    = 5
	maxRemembered   = 0.01
	minRowsCarrying = 4

	// Rows of up to maxRowBatches show rare features. Beyond that V comes out too
	// high, by about a tenth of what maxHidden bounds.
	maxRowBatches = 4
	maxHidden     = 2.5

	// Where clipping keeps less than minKept of a gradient, and one column holds
	// more than maxNormShare of its square, V is off by over 30%.
	minKept      = 0.8
	maxNormShare = 0.8
)

// evidence holds the totals over columns by which Adam's state is checked
// against the rows.
type evidence struct {
	storedSquares float64 // Σv̂
	rowSquares    float64 // what the rows say of it, without the largest in each column
	variance      float64 // the preconditioned variance of a row
	freshVariance float64 // the same, each column times a usual gradient's share of its next v̂

	meanSquare, spread float64 // Σm₁² and Σ(m₂ − m₁²)

	squaredNorm   float64 // of a batch's clipped gradient
	largestSquare float64 // the most of it that a column holds
	largestColumn int
}

// note takes in the columns from the given one on. Fresh is the next gradient's share of v̂.
func (e *evidence) note(columns []column, from int, fresh float64) {
	for k := range columns {
		c := &columns[k]
		variance := c.spread * c.inverse * c.inverse
		e.storedSquares += c.v
		e.rowSquares += c.robust
		e.variance += variance
		if variance > 0 {
			e.freshVariance += variance * fresh * c.usual / ((1-fresh)*c.v + fresh*c.usual)
		}
		e.meanSquare += c.m1 * c.m1
		e.spread += c.spread
		e.squaredNorm += c.usual
		if c.usual > e.largestSquare {
			e.largestSquare, e.largestColumn = c.usual, from+k
		}
	}
}

func (e *evidence) add(other evidence) {
	e.storedSquares += other.storedSquares
	e.rowSquares += other.rowSquares
	e.variance += other.variance
	e.freshVariance += other.freshVariance
	e.meanSquare += other.meanSquare
	e.spread += other.spread
	e.squaredNorm += other.squaredNorm
	if other.largestSquare > e.largestSquare {
		e.largestSquare, e.largestColumn = other.largestSquare, other.largestColumn
	}
}

// checkRange refuses a P that is not finite, which shows in the variance.
func (e evidence) checkRange() error {
	if check.IsFinite(e.variance) {
		return nil
	}
	return check.Errorf(check.ErrOutOfRange, "the squares of the clipped gradients underflow, and Adam.Epsilon is too small to stand in for them")
}

// checkScale refuses rows far larger than the gradients that made v̂. It compares
// totals, which stale columns do not bias.
func (e evidence) checkScale(a *rule) error {
	ratio := e.rowSquares / e.storedSquares
	if !(ratio > maxGrowth*maxGrowth) || a.Steps == 0 {
		return nil
	}
	if e.storedSquares == 0 {
		return check.Invalidf("Adam.SecondMoments are all 0 after %d steps, and so cannot belong to these rows: "+
			"read them from the optimiser that took those steps, with its state restored", a.Steps)
	}
	forgotten := math.Pow(a.Beta2, float64(a.Steps))
	steps := (1 + a.Beta2) / (1 - a.Beta2) * (1 - forgotten) / (1 + forgotten) // in v̂, in effect
	if luck := (distuv.ChiSquared{K: steps}).CDF(steps / ratio); luck > quietChance {
		return nil
	}
	return check.Invalidf("Adam.SecondMoments cannot belong to these rows, whose gradient at batch %d is %.3g times as long as those that Adam has seen: "+
		"give the threshold of any clipping in Adam.Clip and any loss scale in Contract.Factor, or if the gradients have just spiked, measure a few steps later",
		a.Batch, math.Sqrt(ratio))
}

// checkRowSize refuses rows that pass for single examples only by default, and have
// the noise of many. Gradients can also shrink faster than v̂ forgets, so rows whose
// size is stated may be as small as they like.
func (e evidence) checkRowSize(a *rule, c rows.Contract, v rows.View, d rows.Design) error {
	variance, signal := d.Unbiased(rows.Sums{Squares: d.Examples * e.spread, MeanSquare: e.meanSquare})
	shrinkage := e.storedSquares / (max(signal, 0) + variance/float64(a.Batch))
	if c.StatesSize() || d.Census() || !(shrinkage > maxShrinkage) || math.Pow(a.Beta2, float64(a.Steps)) >= maxRemembered {
		return nil
	}
	squares, err := sweep.SquaredNorms(v, d)
	if carrying := math.Pow(floats.Sum(squares)/floats.Norm(squares, 2), 2); err != nil || !(carrying > minRowsCarrying) {
		return err
	}
	return check.Invalidf("Contract.RowSize is not given, and Adam.SecondMoments hold %.3g times the mean square that single examples like these rows would give at batch %d: "+
		"give the number of examples in a row, even if it is 1, and any factor such as a mean's 1/n in Contract.Factor", shrinkage, a.Batch)
}

// checkRarity refuses rows in which a rare feature looks common, if P rests on
// them rather than on v̂. Where v̂ is up to date, their share in it is only c,
// give or take the noise in v̂, and rows of any size will do.
func (e evidence) checkRarity(a *rule, d rows.Design) error {
	rowSize := d.Examples / d.EffectiveRows()
	batches, stale := rowSize/float64(a.Batch), e.freshVariance/e.variance-a.fresh
	if batches > maxRowBatches && batches*stale > maxHidden && stale > a.fresh/2 {
		return check.Invalidf("rows of %.0f examples are too large to show the rare features that Adam tames at batch %d, and would overstate its noise: take rows of at most %d",
			rowSize, a.Batch, maxRowBatches*a.Batch)
	}
	return nil
}

// checkClipping refuses clipping that one column decides. Each batch is then
// scaled by its own, very different factor, and no one κ stands for them all.
// A few rows can show such a column by chance, so it must hold most of v̂ too.
func (e evidence) checkClipping(a *rule, kept float64) error {
	share, storedShare := e.largestSquare/e.squaredNorm, a.SecondMoments[e.largestColumn]*a.now/e.storedSquares
	if kept < minKept && share > maxNormShare && storedShare > 0.5 && len(a.SecondMoments) > 1 {
		return check.Invalidf("column %d holds %.0f%% of the gradient's squared norm, so Adam.Clip scales the others by a factor that changes wildly from batch to batch, "+
			"which no preconditioner describes: rescale that weight's input, or raise the threshold", e.largestColumn, 100*share)
	}
	return nil
}
