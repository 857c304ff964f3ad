package schedule

import (
	"math"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime/schedule/internal/course"
	"github.com/gradregime/gradregime/regime/schedule/internal/modes"
	"github.com/gradregime/gradregime/seeds"
)

// A rounding tolerance against central differences.
func TestGradient(t *testing.T) {
	g := seeds.New(1)
	pieces := []course.Piece{{Updates: 3, Batch: 1}}
	for range 30 {
		pieces = append(pieces, course.Piece{Updates: math.Ceil(40 * g.Float64()), Rate: 2 * g.Float64(), Batch: 0.2 + 4*g.Float64(), Tilt: g.Float64() - 0.5})
	}
	p := problem{law: Law{Peak: 1, Updates: 400}}
	for i := range p.leeway {
		p.leeway[i] = 1
	}
	for _, grid := range []modes.Grid{modes.Fine, modes.Coarse} {
		at := func(x vector) point {
			law := p.lawAt(x)
			return law.model(grid).finish(state{}, pieces).point
		}
		x := vector{1, -1, -0.5, 0.1, -2, 3, -1, 1, -5, -1, 1.1, 0.4, -1, -3}
		for i, got := range at(x).gradient {
			const h = 1e-5
			up, down := x, x
			up[i], down[i] = x[i]+h, x[i]-h
			above, below := at(up), at(down)
			testkit.Close(t, "derivative", got, (above.loss()-below.loss())/(2*h), 1e-6)
		}
	}
}

func TestASearchThatRanOutIsNoFit(t *testing.T) {
	run := Run{Rates: testkit.Must(Cooldown(0.3).Rates(1, 1000))}
	for step := 20; step <= 1000; step += 20 {
		run.Steps, run.Losses = append(run.Steps, step), append(run.Losses, 2+10/math.Sqrt(float64(step))+0.1*run.Rates[step-1])
	}
	courses := testkit.Must(follow([]Run{run}))
	solve := func(iterations int) error {
		p := newProblem(courses)
		p.Iterations = iterations
		return testkit.Err(p.solve())
	}
	testkit.Fails(t, solve(3), ErrUndetermined, "did not settle")
	if err := solve(100); err != nil {
		t.Error(err)
	}
}
