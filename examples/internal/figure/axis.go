package figure

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
)

// An Axis spans the data of its panel.
type Axis struct {
	Label string
	Log   bool

	// Include widens the axis to these values, as to make room for a legend.
	// Nothing narrows it, so no data can be cut off.
	Include []float64

	// Ticks replaces the automatic ticks.
	Ticks []plot.Tick
}

// TicksAt returns ticks at the given values, labelled with them.
func TicksAt(values ...float64) []plot.Tick {
	ticks := make([]plot.Tick, len(values))
	for i, v := range values {
		ticks[i] = plot.Tick{Value: v, Label: strconv.FormatFloat(v, 'f', -1, 64)}
	}
	return ticks
}

// apply must follow the marks, which set the range that it widens.
func (a Axis) apply(axis *plot.Axis) error {
	axis.Label.Text, axis.Label.TextStyle.Font, axis.Label.Padding = a.Label, sans(10), 4
	axis.Tick.Label.Font, axis.Tick.Length, axis.Padding = sans(9), 4, 3
	axis.Tick.Label.Handler = powers{text.Plain{Fonts: font.DefaultCache}}
	for _, v := range a.Include {
		axis.Min, axis.Max = min(axis.Min, v), max(axis.Max, v)
	}
	axis.Tick.Marker = plot.TickerFunc(roundTicks)
	if a.Log {
		axis.Scale, axis.Tick.Marker = plot.LogScale{}, plot.TickerFunc(decadeTicks)
	}
	if a.Ticks != nil {
		axis.Tick.Marker = plot.ConstantTicks(a.Ticks)
	}
	if !(axis.Min < axis.Max) || a.Log && axis.Min <= 0 {
		return fmt.Errorf("the axis %q cannot span %g to %g", a.Label, axis.Min, axis.Max)
	}
	return nil
}

// roundTicks marks up to seven multiples of 1, 2 or 5 times a power of ten.
func roundTicks(low, high float64) (ticks []plot.Tick) {
	least := (high - low) / 6
	exponent := math.Floor(math.Log10(least))
	var spacing float64
	for _, multiple := range []float64{1, 2, 5, 10} {
		if spacing = multiple * math.Pow(10, exponent); spacing >= least {
			break
		}
	}
	decimals := max(0, -int(math.Floor(math.Log10(spacing)+1e-9)))
	for i := int(math.Ceil(low / spacing)); float64(i) <= high/spacing+1e-9; i++ {
		v := float64(i) * spacing
		ticks = append(ticks, plot.Tick{Value: v, Label: withMinusSign(strconv.FormatFloat(v, 'f', decimals, 64))})
	}
	return ticks
}

func withMinusSign(number string) string { return strings.Replace(number, "-", "−", 1) }

// decadeTicks labels the powers of ten, and marks their multiples between.
func decadeTicks(low, high float64) (ticks []plot.Tick) {
	for exponent := int(math.Floor(math.Log10(low))); math.Pow10(exponent) <= high; exponent++ {
		for multiple := 1.0; multiple < 10; multiple++ {
			tick := plot.Tick{Value: multiple * math.Pow10(exponent)}
			if multiple == 1 {
				tick.Label = "10^" + withMinusSign(strconv.Itoa(exponent))
			}
			if low <= tick.Value && tick.Value <= high {
				ticks = append(ticks, tick)
			}
		}
	}
	return ticks
}
