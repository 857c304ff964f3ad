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

// A finding is the report on one layer, or on all of them.
type finding struct {
	Name          string   `json:"name,omitempty"`
	Columns       int      `json:"columns"`
	VarianceShare *float64 `json:"variance_share,omitempty"` // of a layer, if the whole has any variance
	regime.Report
}

type fileDiagnosis struct {
	finding
	Layers    []finding     `json:"layers,omitempty"` // if the file names its arrays
	LeftOut   []string      `json:"left_out,omitempty"`
	Scalars   []scalarArray `json:"scalar_arrays,omitempty"`
	Optimizer string        `json:"optimizer,omitempty"`
	clipAudit

	path      string
	emptyRows int
	weighted  bool
}

func diagnoseFile(o options, status *cli.Status) (fileDiagnosis, error) {
	in, err := readInput(o, status)
	if err != nil {
		return fileDiagnosis{}, err
	}
	d, err := in.diagnose(o, status)
	if err != nil {
		return fileDiagnosis{}, fmt.Errorf("%s: %w", o.file, inTermsOfFlags(err))
	}
	return d, nil
}

func (in input) diagnose(o options, status *cli.Status) (d fileDiagnosis, err error) {
	d = fileDiagnosis{LeftOut: in.leftOut, Optimizer: in.optimizer.name(), path: o.file, weighted: in.contract.Weights != nil}
	b, err := estimate(in.layers, in.contract)
	if err != nil {
		return d, err
	}
	if d.clipAudit, err = in.auditClipping(o, status); err != nil { // before weight decay changes the rows
		return d, err
	}
	if in.optimizer != nil {
		if b, err = in.optimizer.estimateUpdate(b, in.contract, o.run.Batch, o.clip); err != nil {
			return d, err
		}
	}
	if d.Report, err = regime.Diagnose(b.Whole, o.run); err != nil {
		return d, err
	}
	if d.Layers, err = diagnoseLayers(b, o.run); err != nil {
		return d, err
	}
	rows, columns := sampleOf(in.layers...).Dims()
	d.emptyRows, d.Columns = rows-d.Rows, columns
	if in.optimizer == nil { // whose layers are known to be gradients
		d.Scalars = findScalarArrays(d)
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

func diagnoseLayers(b estimator.Breakdown, run regime.Run) (layers []finding, err error) {
	for _, l := range b.Layers {
		layer := finding{Name: l.Name, Columns: l.Columns}
		if layer.Report, err = regime.Diagnose(l.Noise, run); err != nil {
			return nil, fmt.Errorf("layer %.80q: %w", l.Name, err)
		}
		if b.Whole.Moments.ExampleVariance > 0 {
			layer.VarianceShare = new(l.VarianceShare)
		}
		layers = append(layers, layer)
	}
	return layers, nil
}

func (d fileDiagnosis) String() string {
	text := fmt.Sprintf("%s: %d × %d (rows × columns)", encode.Text(d.path), d.Rows, d.Columns)
	if len(d.LeftOut) > 0 {
		text += fmt.Sprintf(", without %q", d.LeftOut)
	}
	if d.emptyRows > 0 {
		text += fmt.Sprintf("\nRows of size 0 were skipped: %d of the file's %d.", d.emptyRows, d.emptyRows+d.Rows)
	}
	if d.weighted {
		text += "\nThe rows are weighted. A batch counts examples, such as whole sequences, and not their weights or tokens."
	}
	if d.Optimizer != "" {
		text += "\nThe figures are for " + d.Optimizer + "'s update with any weight decay, before momentum, over the largest learning rate."
		if d.threshold == 0 {
			text += "\nThey are for a run that does not clip, as -clip was not given."
		}
	}
	return text + "\n\n" + d.layerTable() + describeScalarArrays(d.Scalars) + d.Report.String() + "\n" + d.clipAudit.describe(d.Warnings)
}

func (d fileDiagnosis) layerTable() string {
	if d.Layers == nil {
		return ""
	}
	table := [][]string{{"layer", "columns", "variance", "share", "signal", "noise scale", "χ", "regime", "notes"}}
	var notes []note
	for _, layer := range d.Layers {
		table = append(table, layer.cells(encode.Text(layer.Name)))
		notes = append(notes, notesOn(layer.Report)...)
	}
	return encode.Table(append(table, d.cells("(all)"))) + formatLegend(notes) + "\n"
}

func (f finding) cells(label string) []string {
	var share string
	if f.VarianceShare != nil {
		share = percent(*f.VarianceShare)
	}
	return []string{
		label, strconv.Itoa(f.Columns), encode.Number(f.ExampleVariance), share, encode.Number(f.Signal),
		f.NoiseScale.String(), f.NoiseToSignal.String(), f.Regime.String(), joinLabels(notesOn(f.Report)),
	}
}
