package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/regime"
)

// A note is a reason or a warning, with a label short enough for a table.
type note struct{ label, meaning string }

type explained interface {
	fmt.Stringer
	MarshalText() ([]byte, error)
}

func noteOn(e explained) note {
	key, _ := e.MarshalText() // Diagnose has checked that it has one
	return note{strings.ReplaceAll(string(key), "_", " "), e.String()}
}

// notesOn says why a report has no verdict, and what casts doubt on it.
func notesOn(r regime.Report) (notes []note) {
	if r.ExampleVariance == 0 && r.Signal == 0 {
		return []note{{"all zero", "the gradient is zero in every row, as in a frozen or unused layer"}}
	}
	if r.Regime == regime.Undecided && r.Reason != regime.ReasonNoInterval { // for which a warning gives the cause
		notes = append(notes, noteOn(r.Reason))
	}
	if r.Tail == estimator.TailHeavy {
		notes = append(notes, noteOn(regime.ReasonHeavyTail))
	}
	for _, warning := range r.Warnings {
		notes = append(notes, noteOn(warning))
	}
	return distinct(notes)
}

// distinct keeps the first note under each label.
func distinct(notes []note) (kept []note) {
	for _, n := range notes {
		if !slices.ContainsFunc(kept, func(k note) bool { return k.label == n.label }) {
			kept = append(kept, n)
		}
	}
	return kept
}

func joinLabels(notes []note) string {
	labels := make([]string, len(notes))
	for i, n := range notes {
		labels[i] = n.label
	}
	return strings.Join(labels, ", ")
}

// formatLegend explains each label once.
func formatLegend(notes []note) string {
	var text strings.Builder
	for _, n := range distinct(notes) {
		fmt.Fprintf(&text, "  %s: %s\n", n.label, n.meaning)
	}
	return text.String()
}
