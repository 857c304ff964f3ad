package sweep

import (
	"fmt"
	"math"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/rows"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/seeds"
)

func design(v rows.View, c rows.Contract) rows.Design {
	_, d, err := rows.For(v, c, 1)
	return testkit.Must(d, err)
}

func normals(label string, n int, mean, sd float64) []float64 {
	values := make([]float64, n)
	seeds.New(seeds.Derive(label)).FillNormal(values, mean, sd)
	return values
}

func singles(values []float64) []float32 {
	rounded := make([]float32, len(values))
	for i, x := range values {
		rounded[i] = float32(x)
	}
	return rounded
}

// layered views float32 values as layers of 1, 2, … 40, 1, 2, … columns, some of them as separate rows.
func layered(values []float64, cols int) rows.View {
	data := singles(values)
	forms := []rows.View{rows.Flat(data, cols), rows.Rows(slices.Collect(slices.Chunk(data, cols)))}
	var layers []rows.View
	for from, width := 0, 1; from < cols; from, width = from+width, width%40+1 {
		layers = append(layers, forms[width%3%2].Columns(from, min(from+width, cols)))
	}
	return rows.Join(layers)
}

func transposed(values []float64, cols int) rows.View {
	return rows.Matrix(mat.NewDense(cols, len(values)/cols, values).T())
}

// routes are samples that between them take every way through the package.
var routes = []struct {
	name       string
	rows, cols int
	view       func(values []float64, cols int) rows.View
	tall       bool
}{
	{"one task", 37, 45, rows.Flat[float64], false},
	{"one task, narrow", 1030, maxRunWidth, rows.Flat[float64], false},
	{"strips", 19, 30_001, rows.Flat[float64], false},
	{"strips of layers", 300, 1800, layered, false},
	{"bands", 1027, 515, rows.Flat[float64], true},
	{"bands, narrow", 75_001, 7, rows.Flat[float64], true},
	{"bands of layers", 4099, 130, layered, true},
	{"a matrix", 261, 6, transposed, false},
}

// outcome is all that a survey gives, for coefficients that depend on the products.
type outcome struct {
	Sums                                        rows.Sums
	Square, NextSquare, Along, Neighbour, Norms []float64
	Combination, Uncentred, Gap                 float64
}

func newOutcome(n int) outcome {
	return outcome{Square: make([]float64, n), NextSquare: make([]float64, n-1), Along: make([]float64, n), Neighbour: make([]float64, n-1)}
}

// visit adds, so that a row which is shown twice stands out.
func (o *outcome) visit(p Products, coefficients []float64) {
	for k, along := range p.Along {
		o.Square[p.From+k] += p.Square[k]
		o.Along[p.From+k] += along
		coefficients[k] = along
	}
	for k, square := range p.Square[1:] {
		o.NextSquare[p.From+k] += square
		o.Neighbour[p.From+k] += p.Neighbour[k]
	}
}

// surveyed returns the outcome for the rows times the gains. Nil gains take the plain route.
func surveyed(v rows.View, d rows.Design, gains []float64) outcome {
	surveys, o := []*Survey{testkit.Must(NewSurvey(v, d))}, newOutcome(d.Rows)
	if gains != nil {
		plain, scaled, err := NewSurveys(v, d, gains)
		surveys = []*Survey{plain, testkit.Must(scaled, err)}
		o.Gap = Gap(3, scaled, plain)
	}
	last := len(surveys) - 1
	squares := Combine(surveys, 1, func(_ int, p []Products, coefficients [][]float64) {
		o.visit(p[last], coefficients[last])
		copy(coefficients[last+1], coefficients[last])
	})
	o.Sums, o.Combination, o.Uncentred, o.Norms = surveys[last].Sums, squares[last], squares[last+1], testkit.Must(SquaredNorms(v, d))
	return o
}

// plainLoops works on a copy of the rows.
func plainLoops(v rows.View, d rows.Design, gains []float64) outcome {
	n, cols := v.Dims()
	o, e, mean, combination := newOutcome(n), make([][]float64, n), make([]float64, cols), make([]float64, cols)
	var plain [][]float64
	gap, uncentred := make([]float64, cols), make([]float64, cols)
	for i := range e {
		e[i] = make([]float64, cols)
		if v.Row(e[i], i); d.Precondition != nil {
			floats.Mul(e[i], d.Precondition)
		}
		o.Norms = append(o.Norms, floats.Dot(e[i], e[i]))
		plain = append(plain, slices.Clone(e[i]))
		if gains != nil {
			floats.AddScaled(gap, (3*gains[i]-1)*d.Weight(i)/d.Examples, e[i])
			floats.Scale(gains[i], e[i])
		}
		floats.AddScaled(mean, d.Weight(i)/d.Examples, e[i])
	}
	for i := range e {
		floats.Sub(e[i], mean)
		floats.Scale(d.Leverage(i), e[i])
		o.Square[i], o.Along[i] = floats.Dot(e[i], e[i]), floats.Dot(e[i], mean)
		o.Sums.Squares += d.Size(i) * o.Square[i]
		floats.AddScaled(combination, o.Along[i], e[i])
		floats.AddScaled(uncentred, o.Along[i], plain[i])
		if i > 0 {
			o.NextSquare[i-1], o.Neighbour[i-1] = o.Square[i], floats.Dot(e[i-1], e[i])
		}
	}
	o.Sums.MeanSquare, o.Combination = floats.Dot(mean, mean), floats.Dot(combination, combination)
	o.Uncentred, o.Gap = floats.Dot(uncentred, uncentred), floats.Dot(gap, gap)
	return o
}

// Rounding tolerance, relative to the largest of each kind of product.
func TestSurveyMatchesPlainLoops(t *testing.T) {
	for _, r := range routes {
		v := r.view(normals(r.name, r.rows*r.cols, 1, 1), r.cols)
		sizes := make([]int, r.rows)
		for i := range sizes {
			sizes[i] = 1 + i%3
		}
		for name, c := range map[string]struct {
			rows.Contract
			gains []float64
		}{
			"plain":    {},
			"gains":    {rows.Contract{RowSize: 3, Precondition: normals("scale", r.cols, 0, 1)}, normals("gains", r.rows, 1, 1)},
			"weighted": {rows.Contract{RowSizes: sizes, Weights: normals("weights", r.rows, 10, 1)}, nil},
		} {
			t.Run(r.name+"/"+name, func(t *testing.T) {
				d := design(v, c.Contract)
				if newPlan(v, d).tall() != r.tall {
					t.Fatal("the sample takes the other route")
				}
				got, want := surveyed(v, d, c.gains), plainLoops(v, d, c.gains)
				testkit.Close(t, "Squares", got.Sums.Squares, want.Sums.Squares, 1e-13)
				testkit.Close(t, "MeanSquare", got.Sums.MeanSquare, want.Sums.MeanSquare, 1e-13)
				testkit.Close(t, "the combination", got.Combination, want.Combination, 1e-13)
				testkit.Close(t, "that of the plain rows", got.Uncentred, want.Uncentred, 1e-10) // which feels the rounding of Σcᵢ = 0
				testkit.Close(t, "the gap", got.Gap, want.Gap, 1e-13)
				for kind, pair := range map[string][2][]float64{
					"Square": {got.Square, want.Square}, "the next Square": {got.NextSquare, want.NextSquare},
					"Along": {got.Along, want.Along}, "Neighbour": {got.Neighbour, want.Neighbour}, "norms": {got.Norms, want.Norms},
				} {
					if gap := floats.Distance(pair[0], pair[1], math.Inf(1)) / floats.Norm(pair[1], math.Inf(1)); !(gap <= 1e-13) {
						t.Errorf("%s is off by %.2g", kind, gap)
					}
				}
			})
		}
	}
}

// Identical bits.
func TestSurveysIgnoreWorkers(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, r := range routes {
		t.Run(r.name, func(t *testing.T) {
			v := r.view(normals(r.name, r.rows*r.cols, 1, 1), r.cols)
			d, gains := design(v, rows.Contract{}), normals("gains", r.rows, 1, 1)
			runtime.GOMAXPROCS(3)
			want := surveyed(v, d, gains)
			if runtime.GOMAXPROCS(1); !reflect.DeepEqual(surveyed(v, d, gains), want) {
				t.Error("the bits depend on the workers")
			}
		})
	}
}

// Identical bits: the check for ties relies on it.
func TestEqualRowsGetEqualProducts(t *testing.T) {
	for _, r := range routes {
		t.Run(r.name, func(t *testing.T) {
			values := slices.Repeat(normals(r.name, r.cols, 1, 1), r.rows)
			clear(values[r.cols : 2*r.cols])
			v := rows.Flat(values, r.cols)
			if squares := slices.Delete(surveyed(v, design(v, rows.Contract{}), nil).Square, 1, 2); slices.Min(squares) != slices.Max(squares) {
				t.Errorf("they range from %v to %v", slices.Min(squares), slices.Max(squares))
			}
		})
	}
}

// Rounding tolerance, against exact sums. After a square of 2 come many parts,
// each too small to change it: a plain running sum would lose them all.
func TestLongSumsAreCompensated(t *testing.T) {
	for _, c := range []struct {
		name                   string
		rows, cols, partValues int
	}{
		{"over quads", 4096, maxFoldedWidth + 1, 4},
		{"over runs", 256 * maxRunRows, 1, maxRunRows},
		{"over tiles", 4, 120, 4},
	} {
		t.Run(c.name, func(t *testing.T) {
			small := 0x1p-26 / math.Sqrt(float64(c.partValues)) // a part's squares add up to half of the last place of 2
			values, want := make([]float64, c.rows*c.cols), 0.0
			v := rows.Flat(values, c.cols)
			values[c.cols], values[2*c.cols] = 1, -1
			if c.rows > 4 {
				for i := c.partValues; i < c.rows; i++ {
					values[i*c.cols], want = small*float64(1-i%2*2), want+small*small
				}
			} else {
				columns := []rows.View{v.Columns(0, 1)}
				for j := 1; j < c.cols; j++ {
					values[c.cols+j], values[2*c.cols+j], want = small, -small, want+2*small*small
					columns = append(columns, v.Columns(j, j+1))
				}
				v = rows.Join(columns)
			}
			d := design(v, rows.Contract{RowSizes: slices.Repeat([]int{1}, c.rows)})
			testkit.Close(t, "Squares", testkit.Must(Measure(v, d, nil)).Squares, 2+want, 0x1p-52)
		})
	}
}

// Rounding tolerance: about a first row 1e9 out, the squares would cancel entirely.
func TestAnOutlyingFirstRowIsNoCentre(t *testing.T) {
	values, sizes := []float64{1e9, 1, -1}, []int{1, 1 << 30, 1 << 30}
	v := rows.Flat(values, 1)
	got := testkit.Must(Measure(v, design(v, rows.Contract{RowSizes: sizes}), nil))
	testkit.Close(t, "Squares", got.Squares, 1e18*(1-1.0/(1<<31+1))+1<<31, 1e-15)
}

func TestZeroIsToldFromUnderflow(t *testing.T) {
	const least = math.SmallestNonzeroFloat64
	for _, c := range []struct {
		name  string
		view  rows.View
		scale []float64
		want  rows.Sums
	}{
		{"float32 zeros", rows.Flat([]float32{0, 0, 0}, 1), nil, rows.Sums{}},
		{"zeros of both signs", rows.Flat([]float64{0, 0, math.Copysign(0, -1)}, 1), nil, rows.Sums{}},
		{"identical rows", rows.Flat([]float64{2, 2, 2}, 1), nil, rows.Sums{MeanSquare: 4}},
		{"identical tiny rows", rows.Flat([]float64{1e-200, 1e-200}, 1), nil, rows.Sums{MeanSquare: least}},
		{"a tiny last value", rows.Flat([]float64{0, 0, 0, 0, 0, 1e-200}, 2), nil, rows.Sums{Squares: least}},
		{"the same in a matrix", transposed([]float64{0, 0, 0, 0, 0, 1e-200}, 2), nil, rows.Sums{Squares: least}},
		{"float32 under a tiny scale", rows.Flat([]float32{0, 0, 1}, 1), []float64{1e-200}, rows.Sums{Squares: least}},
		{"a masked column", rows.Flat([]float32{0, 0, 1}, 1), []float64{0}, rows.Sums{}},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := testkit.Must(Measure(c.view, design(c.view, rows.Contract{Precondition: c.scale}), nil)); got != c.want {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}

func TestEveryRouteFindsANaN(t *testing.T) {
	for _, r := range routes {
		t.Run(r.name, func(t *testing.T) {
			values := make([]float64, r.rows*r.cols)
			values[len(values)-1] = math.NaN()
			v, place := r.view(values, r.cols), fmt.Sprintf("row %d, column %d", r.rows-1, r.cols-1)
			d := design(v, rows.Contract{})
			testkit.Fails(t, testkit.Err(NewSurvey(v, d)), check.ErrNonFinite, place)
			testkit.Fails(t, testkit.Err(SquaredNorms(v, d)), check.ErrNonFinite, place)
		})
	}
}

// Rounding tolerance: a first row of next to no weight is no centre for the combination.
func TestCombinationBesideAFarLightRow(t *testing.T) {
	v := rows.Flat(append([]float64{1e12}, normals(t.Name(), 20, 1, 1)...), 1)
	d := design(v, rows.Contract{Weights: append([]float64{1e-12}, slices.Repeat([]float64{1}, 20)...)})
	testkit.Close(t, "the combination", surveyed(v, d, nil).Combination, plainLoops(v, d, nil).Combination, 1e-13)
}
