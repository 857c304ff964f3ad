package main

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/internal/cli"
	"github.com/gradregime/gradregime/examples/internal/tensorfile"
	"github.com/gradregime/gradregime/internal/encode"
	"github.com/gradregime/gradregime/regime"
)

// A fileDiagnosis is about a whole file, or one of its layers.
type fileDiagnosis struct {
	path    string
	name    string // of a layer
	columns int
	report  regime.Report
	layers  []fileDiagnosis // of a file that names its arrays
	leftOut []string
	scalars []scalarArray
}

func diagnose(s estimator.Sample, c estimator.Contract, run regime.Run) (regime.Report, error) {
	noise, err := estimator.Estimate(s, c)
	if err != nil {
		return regime.Report{}, err
	}
	return regime.Diagnose(noise, run)
}

func diagnoseFile(o options, status *cli.Status) (fileDiagnosis, error) {
	in, err := readInput(o, status)
	if err != nil {
		return fileDiagnosis{}, err
	}
	d, err := diagnoseArrays(in.layers, in.contract, o.run)
	if err != nil {
		return fileDiagnosis{}, fmt.Errorf("%s: %w", o.file, inTermsOfFlags(err))
	}
	d.path, d.leftOut, d.scalars = o.file, in.leftOut, findScalarArrays(d)
	return d, nil
}

func diagnoseArrays(arrays []tensorfile.Array, contract estimator.Contract, run regime.Run) (d fileDiagnosis, err error) {
	samples := make([]estimator.Sample, len(arrays))
	for i, a := range arrays {
		samples[i] = sampleOf(a)
		// Layers go before the whole, so that a bad value is placed within its layer.
		if a.Name != "" {
			layer, err := diagnoseLayer(a, d.columns, contract, run)
			if err != nil {
				return d, err
			}
			d.layers = append(d.layers, layer)
		}
		d.columns += columnsOf(a)
	}
	d.report, err = diagnose(estimator.Join(samples...), contract, run)
	return d, err
}

// diagnoseLayer reports on the layer that starts at the given column of the whole.
func diagnoseLayer(a tensorfile.Array, from int, contract estimator.Contract, run regime.Run) (fileDiagnosis, error) {
	if contract.Precondition != nil {
		contract.Precondition = contract.Precondition[from:][:columnsOf(a)]
	}
	report, err := diagnose(sampleOf(a), contract, run)
	if errors.Is(err, estimator.ErrNonFinite) || errors.Is(err, estimator.ErrOutOfRange) {
		err = fmt.Errorf("layer %.80q: %w", a.Name, err)
	}
	return fileDiagnosis{name: a.Name, columns: columnsOf(a), report: report}, err
}

func (d fileDiagnosis) String() string {
	text := fmt.Sprintf("%s: %d × %d (rows × columns)", inert(d.path), d.report.Rows, d.columns)
	if len(d.leftOut) > 0 {
		text += fmt.Sprintf(", without %q", d.leftOut)
	}
	return text + "\n\n" + d.layerTable() + describeScalarArrays(d.scalars) + d.report.String() + "\n"
}

func (d fileDiagnosis) layerTable() string {
	if d.layers == nil {
		return ""
	}
	table := [][]string{{"layer", "columns", "variance", "signal", "noise scale", "χ", "regime", "notes"}}
	var notes []note
	for _, layer := range d.layers {
		table = append(table, layer.cells(inert(layer.name)))
		notes = append(notes, notesOn(layer.report)...)
	}
	return formatTable(append(table, d.cells("(all)"))) + formatLegend(notes) + "\n"
}

func (d fileDiagnosis) cells(label string) []string {
	r := d.report
	return []string{
		label, strconv.Itoa(d.columns), encode.Number(r.ExampleVariance), encode.Number(r.Signal),
		encode.Interval(r.NoiseScale).String(), encode.Interval(r.NoiseToSignal).String(), r.Regime.String(), joinLabels(notesOn(r)),
	}
}

func (d fileDiagnosis) MarshalJSON() ([]byte, error) {
	before := struct {
		Name    string `json:"name,omitempty"`
		Columns int    `json:"columns"`
	}{d.name, d.columns}
	after := struct {
		Layers  []fileDiagnosis `json:"layers,omitempty"`
		LeftOut []string        `json:"left_out,omitempty"`
		Scalars []scalarArray   `json:"scalar_arrays,omitempty"`
	}{d.layers, d.leftOut, d.scalars}
	return joinObjects(before, d.report, after)
}
