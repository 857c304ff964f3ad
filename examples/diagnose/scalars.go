package main

import (
	"fmt"
	"strings"
)

// A scalarArray holds one number for each row. That may be the gradient of a
// lone bias, but losses and norms look the same, and as their mean is far from
// zero they swamp the signal.
type scalarArray struct {
	Name        string   `json:"name,omitempty"`
	SignalShare *float64 `json:"signal_share,omitempty"` // nil where no signal was found
}

func findScalarArrays(whole fileDiagnosis) (found []scalarArray) {
	if whole.Layers == nil && whole.Columns == 1 {
		return []scalarArray{{SignalShare: new(1.0)}}
	}
	for _, layer := range whole.Layers {
		if layer.Columns != 1 {
			continue
		}
		a := scalarArray{Name: layer.Name}
		// An estimate of a signal can be negative, and a share cannot.
		own, others := max(layer.Signal, 0), max(whole.Signal-layer.Signal, 0)
		if own+others > 0 {
			a.SignalShare = new(own / (own + others))
		}
		found = append(found, a)
	}
	return found
}

func describeScalarArrays(arrays []scalarArray) string {
	switch {
	case len(arrays) == 0:
		return ""
	case arrays[0].Name == "":
		return "Warning: the file holds one number a row, which carries 100% of the signal.\n" +
			"If those are norms or losses, the report means nothing: save whole gradients.\n\n"
	}
	var text strings.Builder
	for _, a := range arrays {
		share := "there is no signal to share"
		if a.SignalShare != nil {
			share = "carries " + percent(*a.SignalShare) + " of the signal"
		}
		fmt.Fprintf(&text, "Warning: %q holds one number a row, and %s.\n", a.Name, share)
	}
	return text.String() + "A loss, a norm or a label is no gradient, and makes the report wrong: leave it out with -exclude NAME.\n\n"
}
