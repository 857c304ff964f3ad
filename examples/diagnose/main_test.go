package main

import (
	"encoding/json"
	"io"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/gradregime/gradregime/clipping"
	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime/forecast"
)

const leastSquares = "../../internal/testkit/reference/least_squares.npy"

// A record is any object of the JSON output.
type record struct {
	Name               string
	Stage              string
	Rows, Columns      int
	Batch, Examples    int
	ExampleVariance    float64 `json:"example_variance"`
	VarianceShare      float64 `json:"variance_share"`
	Signal             float64
	NoiseScale         estimator.Interval `json:"noise_scale"`
	NoiseToSignal      estimator.Interval `json:"noise_to_signal"`
	SafeStep           estimator.Interval `json:"safe_step"`
	SmallestBatch      estimator.Interval `json:"smallest_batch"`
	ExactNoiseScale    float64            `json:"exact_noise_scale"`
	Descent, Optimizer string
	Clipping           *clipping.BatchAudit
	ClippingWithheld   string `json:"clipping_withheld"`
	Layers             []record
	LeftOut            []string      `json:"left_out"`
	ScalarArrays       []scalarArray `json:"scalar_arrays"`
	Forecast           forecast.Comparison
	Checkpoints        []record
}

func output(t *testing.T, args string) string {
	t.Helper()
	var stdout strings.Builder
	if err := run(strings.Fields(args), &stdout, io.Discard); err != nil {
		t.Fatalf("%s: %v", args, err)
	}
	requireInert(t, strings.ReplaceAll(stdout.String(), "\n", ""))
	return stdout.String()
}

func decoded(t *testing.T, args string) (r record) {
	t.Helper()
	if err := json.Unmarshal([]byte(output(t, "-json "+args)), &r); err != nil {
		t.Fatalf("%s: %v", args, err)
	}
	return r
}

func requireInert(t *testing.T, text string) {
	t.Helper()
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		t.Errorf("%q is not inert", text)
	}
}

// requireMentions ignores the padding between columns.
func requireMentions(t *testing.T, text string, mentions ...string) {
	t.Helper()
	for _, mention := range mentions {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), mention) {
			t.Errorf("%q is missing from:\n%s", mention, text)
		}
	}
}

// requireRefusal requires an error that speaks of flags, and not of the library's fields.
func requireRefusal(t *testing.T, args string, mentions ...string) {
	t.Helper()
	var stdout strings.Builder
	err := run(strings.Split(args, " "), &stdout, io.Discard)
	if err == nil || stdout.Len() > 0 {
		t.Fatalf("%s: error %v, output %q", args, err, &stdout)
	}
	requireInert(t, err.Error())
	requireMentions(t, err.Error(), mentions...)
	if regexp.MustCompile(`(Contract|Run|Adam|BatchOptions)\.[A-Z]`).MatchString(err.Error()) {
		t.Errorf("%q names a field", err)
	}
}

func requireMoments(t *testing.T, name string, r record, variance, signal float64) {
	t.Helper()
	testkit.Close(t, name+": variance", r.ExampleVariance, variance, 1e-12)
	testkit.Close(t, name+": signal", r.Signal, signal, 1e-12)
	testkit.Close(t, name+": noise scale", r.NoiseScale.Estimate, variance/signal, 1e-12)
	testkit.Close(t, name+": χ", r.NoiseToSignal.Estimate, variance/signal/float64(r.Batch), 1e-12)
}

// Rounding tolerance against NumPy's mean and variance of the whole file.
func TestWholePopulation(t *testing.T) {
	const variance, signal = 8.17392904595394, 0.6877252264036628
	r := decoded(t, "-population 442 -batch 4 -smoothness 2 -step 0.5 "+leastSquares)
	requireMoments(t, "least squares", r, variance, signal)
	if r.Rows != 442 || r.Columns != 11 || r.Batch != 4 || r.NoiseScale.Low != r.NoiseScale.High || r.Layers != nil {
		t.Errorf("report = %+v", r)
	}
	testkit.Close(t, "safe step", r.SafeStep.Estimate, 1/(1+variance/signal/4), 1e-12)
	testkit.Close(t, "smallest batch", r.SmallestBatch.Estimate, 12, 0) // the first above B·Lα/(2 − Lα)
	requireMentions(t, output(t, "-population 442 "+leastSquares), "442 × 11", "batch 32", "gradient-dominated", "11.9", "8.17", "0.688")
}

// Rounding tolerance: a batch of 3 from 5 has the share (5 − 3)/(5 − 1) of the variance.
func TestBatchesFromAnEpoch(t *testing.T) {
	testkit.Close(t, "χ", decoded(t, "testdata/rows.npy -batch 3 -epoch 5").NoiseToSignal.Estimate, 44./67/3/2, 1e-12)
	requireRefusal(t, "testdata/rows.npy -batch 3 -epoch 2", "-epoch")
}

// Rounding tolerance against fractions worked out from the files' few rows.
func TestContractFlags(t *testing.T) {
	for args, want := range map[string]struct{ variance, signal float64 }{
		"testdata/rows.npy":                                          {22. / 3, 67. / 6},
		"testdata/layers.npz":                                        {22. / 3, 67. / 6},
		"testdata/frozen.npz":                                        {22. / 3, 67. / 6},
		"testdata/rows.npy -factor 4":                                {22. / 3 / 16, 67. / 6 / 16},
		"testdata/rows.npy -row-size 3":                              {22, 67. / 6},
		"testdata/rows.npy -population 8":                            {22. / 3 * 7 / 8, 13 - 22./3/8},
		"testdata/rows.npy -max-gib 1e300":                           {22. / 3, 67. / 6},
		"testdata/unequal.npy -row-sizes 1,3":                        {3, 5.5},
		"testdata/rows.npy -precondition testdata/multipliers.npy":   {58. / 3, 37 - 58./12},
		"testdata/layers.npz -precondition testdata/multipliers.npy": {58. / 3, 37 - 58./12},
		"testdata/layers.npz -precondition testdata/multipliers.npz": {58. / 3, 37 - 58./12},

		"testdata/layers.safetensors": {22. / 3, 67. / 6},
		"testdata/layers.safetensors -precondition testdata/multipliers.safetensors": {58. / 3, 37 - 58./12},
		"testdata/layers.safetensors -precondition testdata/multipliers.npz":         {58. / 3, 37 - 58./12},
		"testdata/layers.npz -precondition testdata/multipliers.safetensors":         {58. / 3, 37 - 58./12},
		"testdata/layers.npz -precondition testdata/multipliers.npz -exclude weight": {8. / 3 / 4, 10. / 3 / 4},

		"testdata/extras.npz -exclude loss,counts,epoch":               {22. / 3, 67. / 6},
		"testdata/extras.npz -exclude loss,counts -exclude epoch,loss": {22. / 3, 67. / 6},

		// With these sizes the mean is (13/4, 7/4), and Σr‖g − ḡ‖² is 43.
		"testdata/rows.npy -row-sizes 1,3,2,2":                      {43. / 3, 109./8 - 43./24},
		"testdata/rows.npy -row-sizes testdata/counts.npy":          {43. / 3, 109./8 - 43./24},
		"testdata/extras.npz -row-sizes counts -exclude loss,epoch": {43. / 3, 109./8 - 43./24},

		// As weights they give the same mean, and Σ(w/w̄)²‖g − ḡ‖² is (82/4 + 50·9/4 + 106 + 122)/16.
		"testdata/rows.npy -weights 1,3,2,2":                                        {361. / 48, 109./8 - 361./192},
		"testdata/layers.safetensors -weights testdata/counts.npy":                  {361. / 48, 109./8 - 361./192},
		"testdata/extras.npz -weights counts -exclude loss,epoch":                   {361. / 48, 109./8 - 361./192},
		"testdata/rows.npy -weights .1,.3,.2,.2 -factor 2 -row-size 3":              {361. / 48 * 3 / 4, (109./8 - 361./192) / 4},
		"testdata/extras.npz -weights counts -row-sizes counts -exclude loss,epoch": {43. / 3, 109./8 - 43./24},
	} {
		t.Run(args, func(t *testing.T) { requireMoments(t, "whole", decoded(t, args), want.variance, want.signal) })
	}
}

// Rounding tolerance, as above.
func TestLayers(t *testing.T) {
	layers := decoded(t, "testdata/layers.npz -precondition testdata/multipliers.npz").Layers
	if len(layers) != 2 || layers[0].Name != "weight" || layers[1].Name != "bias" {
		t.Fatalf("layers = %+v", layers)
	}
	requireMoments(t, "weight", layers[0], 4*14./3, 4*47./6)
	requireMoments(t, "bias", layers[1], 8./3/4, 10./3/4)
	testkit.Close(t, "share of weight", layers[0].VarianceShare, 56./58, 1e-12)
	testkit.Close(t, "share of bias", layers[1].VarianceShare, 2./58, 1e-12)
	requireMentions(t, output(t, "testdata/layers.npz -population 4 -batch 2"),
		"weight 1 3.5 63.6% 9 0.389 0.194 gradient-dominated", "bias 1 2 36.4% 4 0.5 0.25", "(all) 2 5.5 13 0.423 0.212")
	requireMentions(t, output(t, "testdata/frozen.npz"), "frozen 3 0 0.0% 0 undetermined")
	if shares := output(t, "-json testdata/frozen.npz -exclude trained"); strings.Contains(shares, "variance_share") {
		t.Errorf("no variance is shared out in %s", shares)
	}
}

func TestInfinityIsNull(t *testing.T) {
	requireMentions(t, output(t, "-json testdata/rows.npy"), `"rows": 4`, `"low": 0, "high": null`, `"too_few_rows"`)
}

func TestFlagsGoOnEitherSide(t *testing.T) {
	want := output(t, "-batch 8 -population 442 "+leastSquares)
	for _, args := range []string{
		leastSquares + " -batch 8 -population 442",
		"--batch=8 " + leastSquares + " -population 442",
		"-batch 08 -population 442 -- " + leastSquares,
	} {
		if got := output(t, args); got != want {
			t.Errorf("%s prints\n%s\nwant\n%s", args, got, want)
		}
	}
}

func TestListsTakeCommasOrSpaces(t *testing.T) {
	want := output(t, "testdata/rows.npy -row-sizes 1,3,2,2")
	for _, list := range []string{"1, 3 ,2,2", " 1 3 2 2", "1.0e+00\r\n3.0e+00\r\n2\r\n2\r\n"} {
		var stdout strings.Builder
		if err := run([]string{"testdata/rows.npy", "-row-sizes", list}, &stdout, io.Discard); err != nil || stdout.String() != want {
			t.Errorf("%q gives %v and\n%s", list, err, &stdout)
		}
	}
}

func TestHelp(t *testing.T) {
	var stdout strings.Builder
	if err := run([]string{"-h"}, &stdout, io.Discard); err != nil {
		t.Error(err)
	}
	requireMentions(t, stdout.String(), "usage: diagnose", "-row-sizes", "all taken at the same model weights", "GiB of memory (default 4)")
}

func TestNamesAreInert(t *testing.T) {
	requireMentions(t, output(t, "testdata/escapes.npz"), `é\x1b[2J\n\t\x7f\u009b\u202e\U000e0041 2 7.33`)
	if got := decoded(t, "testdata/escapes.npz").Layers[0].Name; got != "é\x1b[2J\n\t\x7f\u009b\u202e\U000e0041" {
		t.Errorf("JSON changes the name to %q", got)
	}
}

func TestErrorsAreOneLine(t *testing.T) {
	const precondition = " -precondition testdata/"
	for args, mentions := range map[string][]string{
		"testdata/absent\x1b\n.npy":           {`absent\x1b\n.npy`},
		"testdata/make.py":                    {"make.py", "text", "np.save"},
		"testdata/one_row.npy":                {"one_row.npy", "too few rows"},
		"testdata/overflowed.npy":             {"row 2", "column 3", "+Inf"},
		"testdata/overflowed.npz":             {`layer "second"`, "row 2", "column 3", "+Inf"},
		"testdata/escapes_nan.npz":            {`layer "é\x1b[2J\n`, "row 0", "column 0", "NaN"},
		"testdata/rows.npy -max-gib 2e-8":     {"32 bytes", "limit is 21", "-max-gib"},
		"testdata/rows.npy -population 3":     {"-population is 3"},
		"testdata/rows.npy -row-sizes 1,2":    {"-row-sizes has 2 sizes for 4 rows"},
		"testdata/rows.npy -row-sizes 1,,2,3": {"-row-sizes", "row 1"},
		"testdata/rows.npy -factor 0":         {"-factor", "positive"},
		"testdata/rows.npy -precondition=":    {"-precondition", "empty"},
		"a.npy b.npy":                         {"one file", "b.npy"},
		" -json":                              {"file name is empty"},
		"-population 5":                       {"-population", "none was named"},
		"-batch 0":                            {"-batch", "at least 1"},
		"-batch 1.5":                          {"-batch", "whole number"},
		"-batch":                              {"-batch", "needs an argument"},
		"-step NaN":                           {"-step", "finite"},
		"-smoothness Inf":                     {"-smoothness", "finite"},
		"-\x1b[2J":                            {`-\x1b[2J`, "-h"},

		"testdata/rows.npy" + precondition + "absent.npy":                {"-precondition", "absent.npy"},
		"testdata/rows.npy" + precondition + "multipliers_column.npy":    {"shape [2 1]", "shape [2]"},
		"testdata/rows.npy" + precondition + "multipliers_nan.npy":       {"multipliers_nan.npy", "column[1] is NaN"},
		"testdata/rows.npy" + precondition + "multipliers.npz":           {"2 layers", "one vector of 2"},
		"testdata/frozen.npz" + precondition + "multipliers.npy":         {"shape [2]", "shape [5]"},
		"testdata/frozen.npz" + precondition + "multipliers.npz":         {`no layer "trained"`},
		"testdata/layers.npz" + precondition + "layers.npz":              {`layer "weight"`, "shape [4 1 1]", "shape [1 1]"},
		"testdata/layers.safetensors" + precondition + "multipliers.npy": {"reordered", "under its name"},

		"testdata/extras.npz":                      {`layer "counts"`, "integers", "-exclude NAME"},
		"testdata/extras.npz -exclude counts":      {`layer "epoch"`, "single number", "-exclude NAME"},
		"testdata/extras.npz -exclude loss,cuonts": {"-exclude", `no array "cuonts"`, `["loss" "weight" "counts" "epoch"]`},
		"testdata/extras.npz -exclude=":            {"-exclude", `no array ""`},
		"testdata/rows.npy -exclude=":              {"-exclude", "one array, with no name"},
		"testdata/escapes.npz -exclude loss":       {`["é\x1b[2J\n`},
		"testdata/layers.npz -exclude weight,bias": {"leave out every array"},
		"-exclude loss":                            {"-exclude", "none was named"},

		"testdata/rows.npy -weights 1,2":                               {"-weights has 2 weights for 4 rows"},
		"testdata/rows.npy -weights 1,-2,1,1":                          {"-weights[1] is -2"},
		"testdata/rows.npy -weights 1,1,NaN,1":                         {"-weights[2] is NaN"},
		"testdata/rows.npy -weights 1,1,1,x":                           {"-weights", "row 3", `"x"`},
		"testdata/layers.npz -weights 0,0,0,1":                         {"-weights gives weight to 1"},
		"testdata/rows.npy -weights testdata/make.py":                  {"-weights", "text", `np.save(path + ".npy"`},
		"testdata/rows.npy -weights testdata/counts.npy -max-gib 1e-9": {"-weights", "counts.npy", "-max-gib"},
		"-weights 1,2": {"-weights", "none was named"},
		"testdata/layers.npz -smoothness 1e308" + precondition + "multipliers.npz": {"-smoothness 1e+308"},

		"testdata/rows.npy -row-sizes 0,0,0,1":             {"-row-sizes leaves 1"},
		"testdata/rows.npy -row-sizes 1,1,1,1 -row-size 2": {"-row-size is 2 and -row-sizes is set"},
		"testdata/rows.npy -row-sizes 1,1.5,1,1":           {"-row-sizes", "row 1", "1.5"},
		"testdata/rows.npy -row-sizes 1,1,-1,1":            {"-row-sizes", "row 2", "-1"},
		"testdata/rows.npy -row-sizes 1,1,1,NaN":           {"-row-sizes", "row 3", "NaN"},
		"testdata/rows.npy -row-sizes 1e19,1,1,1":          {"-row-sizes", "row 0", "1e+19"},
		"testdata/rows.npy -row-sizes testdata/rows.npy":   {"-row-sizes", "shape [4 2]"},
		"testdata/rows.npy -row-sizes testdata/layers.npz": {"-row-sizes", "2 arrays"},
		"testdata/extras.npz -row-sizes epoch":             {"-row-sizes", "shape []"},
		"testdata/extras.npz -row-sizes cuonts":            {"-row-sizes", `"cuonts" is not a list`, `"counts"`},
	} {
		t.Run(args, func(t *testing.T) {
			requireRefusal(t, args, mentions...)
		})
	}
}
