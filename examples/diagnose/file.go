package main

import (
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
	columns int
	report  regime.Report

	// Of a layer.
	name          string
	varianceShare *float64 // nil where the whole has no variance

	// Of a file.
	path      string
	emptyRows int
	weighted  bool
	layers    []fileDiagnosis // if it names its arrays
	leftOut   []string
	scalars   []scalarArray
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
	d.emptyRows, d.weighted = in.layers[0].Shape[0]-d.report.Rows, in.contract.Weights != nil
	return d, nil
}

func diagnoseArrays(arrays []tensorfile.Array, c estimator.Contract, run regime.Run) (d fileDiagnosis, err error) {
	b, err := estimate(arrays, c)
	if err != nil {
		return d, err
	}
	if d.report, err = regime.Diagnose(b.Whole, run); err != nil {
		return d, err
	}
	for _, a := range arrays {
		d.columns += columnsOf(a)
	}
	for _, l := range b.Layers {
		layer := fileDiagnosis{name: l.Name, columns: l.Columns}
		if layer.report, err = regime.Diagnose(l.Noise, run); err != nil {
			return d, fmt.Errorf("layer %.80q: %w", l.Name, err)
		}
		if d.report.ExampleVariance > 0 {
			layer.varianceShare = new(l.VarianceShare)
		}
		d.layers = append(d.layers, layer)
	}
	return d, nil
}

// estimate gives no layers for the one unnamed array of a .npy file.
func estimate(arrays []tensorfile.Array, c estimator.Contract) (estimator.Breakdown, error) {
	if arrays[0].Name == "" {
		whole, err := estimator.Estimate(sampleOf(arrays[0]), c)
		return estimator.Breakdown{Whole: whole}, err
	}
	layers := make([]estimator.Layer, len(arrays))
	for i, a := range arrays {
		layers[i] = estimator.Layer{Name: a.Name, Sample: sampleOf(a)}
	}
	return estimator.EstimateLayers(layers, c)
}

func (d fileDiagnosis) String() string {
	text := fmt.Sprintf("%s: %d × %d (rows × columns)", inert(d.path), d.report.Rows, d.columns)
	if len(d.leftOut) > 0 {
		text += fmt.Sprintf(", without %q", d.leftOut)
	}
	if d.emptyRows > 0 {
		text += fmt.Sprintf("\nRows of size 0 were skipped: %d of the file's %d.", d.emptyRows, d.emptyRows+d.report.Rows)
	}
	if d.weighted {
		text += "\nThe rows are weighted. A batch counts examples, such as whole sequences, and not their weights or tokens."
	}
	return text + "\n\n" + d.layerTable() + describeScalarArrays(d.scalars) + d.report.String() + "\n"
}

func (d fileDiagnosis) layerTable() string {
	if d.layers == nil {
		return ""
	}
	table := [][]string{{"layer", "columns", "variance", "share", "signal", "noise scale", "χ", "regime", "notes"}}
	var notes []note
	for _, layer := range d.layers {
		table = append(table, layer.cells(inert(layer.name)))
		notes = append(notes, notesOn(layer.report)...)
	}
	return formatTable(append(table, d.cells("(all)"))) + formatLegend(notes) + "\n"
}

func (d fileDiagnosis) cells(label string) []string {
	r, share := d.report, ""
	if d.varianceShare != nil {
		share = percent(*d.varianceShare)
	}
	return []string{
		label, strconv.Itoa(d.columns), encode.Number(r.ExampleVariance), share, encode.Number(r.Signal),
		encode.Interval(r.NoiseScale).String(), encode.Interval(r.NoiseToSignal).String(), r.Regime.String(), joinLabels(notesOn(r)),
	}
}

func (d fileDiagnosis) MarshalJSON() ([]byte, error) {
	before := struct {
		Name          string   `json:"name,omitempty"`
		Columns       int      `json:"columns"`
		VarianceShare *float64 `json:"variance_share,omitempty"`
	}{d.name, d.columns, d.varianceShare}
	after := struct {
		Layers  []fileDiagnosis `json:"layers,omitempty"`
		LeftOut []string        `json:"left_out,omitempty"`
		Scalars []scalarArray   `json:"scalar_arrays,omitempty"`
	}{d.layers, d.leftOut, d.scalars}
	return joinObjects(before, d.report, after)
}
