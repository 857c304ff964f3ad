package schedule

import (
	"encoding/json"
	"math"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/encode"
)

// A Curve is the predicted loss of a run, in two parts. Each slice is indexed by
// the number of updates taken, from 0 to the length of the run.
type Curve struct {
	Trend []float64 // the loss without noise; it may be +Inf at the very start
	Noise []float64 // what noise adds to it, and a cooldown would recover

	// Margin is the half-width of the 95% interval of the log loss, so 0.01 is about
	// 1%. It is +Inf before the clock reaches [Law.Start].
	Margin []float64
}

// At returns the loss after that many updates. The interval allows for the
// parameters, for the law's own error, and for the scatter of logged losses, once
// averaged over a 200th of a run. Outside the run it is from 0 to +Inf.
func (c Curve) At(step int) estimator.Interval {
	if step < 0 || step >= min(len(c.Trend), len(c.Noise), len(c.Margin)) {
		return interval(math.Inf(1), math.Inf(1))
	}
	return interval(c.Trend[step]+c.Noise[step], c.Margin[step])
}

type storedCurve struct {
	Trend  []encode.Float `json:"trend"`
	Noise  []float64      `json:"noise"`
	Margin []encode.Float `json:"margin"`
}

// MarshalJSON writes +Inf as null.
func (c Curve) MarshalJSON() ([]byte, error) {
	return json.Marshal(storedCurve{convert[encode.Float](c.Trend), c.Noise, convert[encode.Float](c.Margin)})
}

// UnmarshalJSON reads null as +Inf.
func (c *Curve) UnmarshalJSON(data []byte) error {
	var stored storedCurve
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	*c = Curve{convert[float64](stored.Trend), stored.Noise, convert[float64](stored.Margin)}
	return nil
}

func convert[To, From ~float64](values []From) []To {
	converted := make([]To, len(values))
	for i, x := range values {
		converted[i] = To(x)
	}
	return converted
}

func interval(loss, margin float64) estimator.Interval {
	if math.IsInf(margin, 1) {
		return estimator.Interval{Estimate: loss, High: margin}
	}
	return estimator.Interval{Estimate: loss, Low: loss * math.Exp(-margin), High: loss * math.Exp(margin)}
}
