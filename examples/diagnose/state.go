package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/internal/tensorfile"
	"github.com/gradregime/gradregime/internal/check"
)

// stateName matches the arrays of an optimiser's state, and captures their kind and their layer.
var stateName = regexp.MustCompile(`(?s)^optimizer/(rate|l2|decay|second_moments|max_second_moments|beta2|epsilon|steps)/(.+)$`)

// A savedState holds those arrays by name.
type savedState struct {
	arrays map[string]tensorfile.Array
	kinds  map[string]bool // that any layer has
}

// readOptimizer returns nil if the file holds no state, or it is to be ignored.
func (r *reader) readOptimizer(layers []tensorfile.Array) (optimizer, error) {
	names := slices.DeleteFunc(r.gradients.Names(), func(name string) bool { return !stateName.MatchString(name) })
	saved := savedState{map[string]tensorfile.Array{}, map[string]bool{}}
	for _, name := range names {
		match := stateName.FindStringSubmatch(name)
		kind, layer := match[1], match[2]
		switch {
		case !r.holds(layer):
			return nil, fmt.Errorf("%s holds %.100q, but no layer %.80q", r.file, name, layer)
		case !r.isLayer[layer] && r.clip > 0:
			return nil, fmt.Errorf("-clip needs the whole gradient, and the layer %.80q is left out", layer)
		}
		saved.kinds[kind] = true
	}
	if len(names) == 0 || r.ignoreOptimizer {
		return nil, nil
	}
	if err := r.suitOptimizer(saved.isAdam()); err != nil {
		return nil, fmt.Errorf("%s %w", r.file, err)
	}
	arrays, err := r.read(r.gradients, names, tensorfile.Options{Integers: true})
	if err != nil {
		return nil, err
	}
	for _, a := range arrays {
		saved.arrays[a.Name] = a
	}
	o := make(optimizer, len(layers))
	for i, layer := range layers {
		if o[i], err = saved.of(layer); err != nil {
			return nil, fmt.Errorf("%s: %w", r.file, err)
		}
	}
	return o, nil
}

// suitOptimizer refuses flags under which the report on an update would mislead.
func (o options) suitOptimizer(isAdam bool) error {
	switch {
	case o.precondition != "":
		return errors.New("holds an optimiser's state: leave out -precondition, or add -ignore-optimizer")
	case isAdam && !o.batchGiven:
		return errors.New("holds Adam's state, whose update depends on the batch: give the run's -batch, and its -clip if it clips")
	case isAdam && o.run.Smoothness > 0:
		return errors.New("holds Adam's state, for which -smoothness gives no useful bound: judge its step with regime's PredictThreshold")
	}
	return nil
}

func (s savedState) isAdam() bool {
	return s.kinds["second_moments"] || s.kinds["max_second_moments"] || s.kinds["beta2"]
}

func (s savedState) of(rows tensorfile.Array) (l *trainedLayer, err error) {
	l = &trainedLayer{rows: rows, rate: 1}
	if s.kinds["rate"] {
		if l.rate, err = s.number("rate", rows); err != nil {
			return nil, err
		}
	}
	if l.l2, err = s.perWeight("l2", rows); err != nil {
		return nil, err
	}
	if l.decay, err = s.perWeight("decay", rows); err != nil {
		return nil, err
	}
	if s.isAdam() {
		l.adam, err = s.adam(rows)
	}
	return l, err
}

func (s savedState) adam(rows tensorfile.Array) (a *estimator.Adam, err error) {
	a = new(estimator.Adam)
	kind := "second_moments"
	if _, found := s.arrays[nameOf("max_second_moments", rows)]; found {
		kind, a.AMSGrad = "max_second_moments", true
	}
	if a.SecondMoments, err = s.perWeight(kind, rows); err != nil {
		return nil, err
	}
	if a.SecondMoments == nil {
		return nil, missing(kind, rows)
	}
	if a.Beta2, err = s.number("beta2", rows); err != nil {
		return nil, err
	}
	if a.Epsilon, err = s.number("epsilon", rows); err != nil {
		return nil, err
	}
	steps, err := s.number("steps", rows)
	if err != nil {
		return nil, err
	}
	if !isCount(steps) {
		return nil, fmt.Errorf("%.100q is %v, which is not a count", nameOf("steps", rows), steps)
	}
	a.Steps = int(steps)
	return a, nil
}

func (s savedState) number(kind string, rows tensorfile.Array) (float64, error) {
	a, found := s.arrays[nameOf(kind, rows)]
	if !found {
		return 0, missing(kind, rows)
	}
	values := appendValues(nil, a)
	if len(values) != 1 || values[0] < 0 || !check.IsFinite(values[0]) {
		return 0, fmt.Errorf("%.100q must be one finite number, at least 0", a.Name)
	}
	return values[0], nil
}

// perWeight returns nil if the layer has no array of that kind.
func (s savedState) perWeight(kind string, rows tensorfile.Array) ([]float64, error) {
	a, found := s.arrays[nameOf(kind, rows)]
	if !found {
		return nil, nil
	}
	values, err := partFor(rows).append(nil, a)
	if err != nil {
		return nil, fmt.Errorf("%.100q: %w", a.Name, err)
	}
	return values, nil
}

func nameOf(kind string, rows tensorfile.Array) string { return "optimizer/" + kind + "/" + rows.Name }

func missing(kind string, rows tensorfile.Array) error {
	return fmt.Errorf("the optimiser's state lacks %.100q; if %.80q is not a gradient, leave it out with -exclude", nameOf(kind, rows), rows.Name)
}
