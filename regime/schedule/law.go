package schedule

import (
	"cmp"
	"fmt"

	"github.com/gradregime/gradregime/internal/check"
)

// A Law gives the loss of one model after any schedule of rates and batches. An
// update's rate r and batch b are in units of the geometric middle of the logs'
// peaks and batches, and N is the longest log, counted in such batches. Each
// update moves on the squared size n of the weights, from 1, and the clock s, from 0:
//
//	dn/dk = r²/T₀ − r·n/T₁                                 (1)
//	ρ     = (r·√(n̄/n))^p                                   (2)
//	level = ρ·b^−δ + ε/b                                   (3)
//	ds/dk = ρ·(b·(1 + c)/(b + c))^κ · e^(−h·ρ·b^−δ)        (4)
//
// After update t the loss is the sum of two parts, where k runs from 1 to t:
//
//	trend = f∞ + A·((sₜ + s₀)/N)^−a                        (5)
//	noise = C·Σ (levelₖ − levelₖ₋₁)·(1 − (1 + (sₜ − sₖ₋₁)/τ)^−γ)     (6)
//
// Each line has its source in the chapter, whose step is α and whose variance is σ².
//
//  1. Noisy steps add to the squared size of the weights, as α²σ² adds to the
//     loss in Equation 13.2. Weight decay takes a share of it away.
//  2. What counts is a step beside the size of the weights, so a high peak largely
//     undoes itself. n̄ is n after N updates at r = 1. The power p is 1 on the
//     chapter's quadratic, and 0.9 suits real models.
//  3. Noise holds a quadratic above its floor by about ασ²/4 (Exercise 1), and a
//     batch divides σ² by b. So δ is near 1 under SGD, and near ½ under Adam, which
//     divides its step by the noise. ε is what a small batch costs at any rate.
//  4. By Equation 13.2 a step gains in proportion to α·(1 − Lα(1 + χ)/2), so it
//     stalls as it nears the limit of Equation 13.3; h says how soon. A larger
//     batch lengthens Adam's step, up to a critical size c. It leaves that of SGD
//     alone, so κ + δ is near 1 under both.
//  5. A mode of curvature λ sheds its loss as e^(−2λs), and a wide spread of
//     curvatures turns that into a power of the clock.
//  6. A mode closes the gap to a new level at that same pace. The last factor is
//     the average over a Gamma spread of curvatures.
//
// [Fit] makes a Law. It is plain data, and survives JSON and gob.
type Law struct {
	Floor  float64 `json:"floor"`  // f∞, the loss that endless training tends to
	Gain   float64 `json:"gain"`   // A
	Power  float64 `json:"power"`  // a
	Offset float64 `json:"offset"` // s₀
	Noise  float64 `json:"noise"`  // C, the loss that noise adds at a level of 1
	Lag    float64 `json:"lag"`    // τ, on the clock
	Tail   float64 `json:"tail"`   // γ; the smaller it is, the more of the noise is slow to go

	// Dynamics holds the constants of lines 1 to 4: p, 1/T₀, 1/T₁, h, κ, δ, 1/c and ε.
	// If all are 0, then ρ, the level and ds/dk are each r^0.8.
	Dynamics [8]float64 `json:"dynamics,omitzero"`

	Peak    float64 `json:"peak"`    // the largest rate in the logs
	Updates int     `json:"updates"` // the most updates in a log
	Start   float64 `json:"start"`   // the clock at the first loss that was fitted

	// Reach records the logs: their lowest peak, their least and largest batch or else
	// 0, the most examples in one, their number, the share by which Updates falls short
	// of 1,000, and how many times as long a run they can judge. [Law.String] reads it out.
	Reach [7]float64 `json:"reach,omitzero"`

	// Best stands for the log that ended lowest. [Law.Choose] starts from it, and
	// gives every plan as many updates of warm-up.
	Best Recipe `json:"best,omitzero"`

	// Misfit is the relative spread of the logged losses about the law. It is a
	// standard deviation that a few spikes do not move.
	Misfit float64 `json:"misfit"`

	// Loose says that the logs barely tell the trend from the noise, as when the
	// rate of the only run falls all along. The intervals are then wider.
	Loose bool `json:"loose"`

	// Covariance is that of log f∞, log A, log a, s₀/N, log C, log τ and log γ. Coupling
	// has the further rows, for log(T₁/T₀), −log T₁, log h, κ + δ, δ, −log c and log ε.
	Covariance [7][7]float64  `json:"covariance"`
	Coupling   [7][14]float64 `json:"coupling,omitzero"`
}

// The places of the parameters in a vector, on the scales of Law.Covariance. The
// outer ones turn a run's state into a loss, and the inner ones move that state.
const (
	floorAt = iota
	gainAt
	powerAt
	offsetAt
	noiseAt
	lagAt
	tailAt
	outer
)

// These count from the end of the outer ones.
const (
	growthAt = iota
	decayAt
	stallAt
	sumAt // κ + δ
	quietingAt
	crowdingAt // 1/c
	residueAt
	inner
)

const parameters = outer + inner

type vector = [parameters]float64

// dynamics names the places of Law.Dynamics.
type dynamics struct{ response, growth, decay, stall, speedUp, quieting, crowding, residue float64 }

func (l *Law) dynamics() dynamics {
	d := l.Dynamics
	return dynamics{cmp.Or(d[0], 0.8), d[1], d[2], d[3], d[4], d[5], d[6], d[7]}
}

// validate catches a Law that did not come from Fit, or was damaged in storage.
func (l *Law) validate() error {
	d := l.dynamics()
	err := cmp.Or(check.Positive("Peak", l.Peak), check.AtLeast("Updates", l.Updates, 1),
		check.NonNegative("Floor", l.Floor), check.Positive("Gain", l.Gain), check.Positive("Power", l.Power),
		check.Finite("Offset", l.Offset), check.NonNegative("Noise", l.Noise), check.Positive("Lag", l.Lag),
		check.Positive("Tail", l.Tail), check.Positive("Start", l.Start),
		check.Positive("Start + Offset", l.Start+l.Offset), check.NonNegative("Misfit", l.Misfit),
		check.Data("Dynamics", l.Dynamics[:]), check.Data("Reach", l.Reach[:]), check.NoneNegative("Reach", l.Reach[:]),
		check.NonNegative("the least of p, 1/T₀, 1/T₁, h, 1/c and ε", min(d.response, d.growth, d.decay, d.stall, d.crowding, d.residue)))
	for i, row := range l.covariance() {
		err = cmp.Or(err, check.Data("a row of the covariance", row[:]), check.NonNegative("a variance", row[i]))
	}
	if err != nil {
		return fmt.Errorf("the law is not one from Fit: %w", err)
	}
	return nil
}

// covariance puts the matrix together from its two fields.
func (l *Law) covariance() (whole [parameters]vector) {
	copy(whole[outer:], l.Coupling[:])
	for i, row := range l.Covariance {
		copy(whole[i][:], row[:])
		for j := outer; j < parameters; j++ {
			whole[i][j] = whole[j][i]
		}
	}
	return whole
}
