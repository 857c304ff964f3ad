package wide

import (
	"math"
	"math/big"
	"testing"

	"pgregory.net/rapid"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/testkit"
)

const precision = 400

func number() *big.Float { return new(big.Float).SetPrec(precision) }

func toBig(x Float) *big.Float {
	sum := number().Add(big.NewFloat(x.pair.Hi), big.NewFloat(x.pair.Lo))
	return sum.SetMantExp(sum, int(x.exp))
}

// Rounding tolerance: 100 bits against math/big, for operands that are exact
// products of any two float64 values, and so reach far beyond float64's range.
func TestArithmeticAgainstBig(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		operand := func(label string) (Float, *big.Float) {
			a, b := rapid.Float64().Draw(t, label), rapid.Float64().Draw(t, label)
			exp := rapid.IntRange(-3, 3).Draw(t, label)
			exact := number().Mul(big.NewFloat(a), big.NewFloat(b))
			return Product(a, b).Shift(int64(exp)), exact.SetMantExp(exact, exp)
		}
		agree := func(name string, got Float, want *big.Float) {
			miss, allowed := number().Sub(toBig(got), want), number().SetMantExp(want, -100)
			if miss.Abs(miss).Cmp(allowed.Abs(allowed)) > 0 {
				t.Errorf("%s is %.35g, want %.35g", name, toBig(got), want)
			}
		}
		x, bigX := operand("x")
		y, bigY := operand("y")
		agree("x + y", x.Add(y), number().Add(bigX, bigY))
		agree("x − y", x.Sub(y), number().Sub(bigX, bigY))
		agree("xy", x.Mul(y), number().Mul(bigX, bigY))
		agree("√|x|", x.Abs().Sqrt(), number().Sqrt(number().Abs(bigX)))
		if bigY.Sign() != 0 {
			agree("x/y", x.Div(y), number().Quo(bigX, bigY))
		}
		if got, want := x.Less(y), bigX.Cmp(bigY) < 0; got != want {
			t.Errorf("x < y is %v, want %v", got, want)
		}
	})
}

// Identical bits: what float64 can hold comes back, subnormals included.
func TestNarrow(t *testing.T) {
	for _, x := range []float64{0, -1.5, math.MaxFloat64, 3 * math.SmallestNonzeroFloat64} {
		if got, err := Product(x, 0x1p900, 0x1p-900).Narrow("x"); got != x || err != nil {
			t.Errorf("%v came back as %v, %v", x, got, err)
		}
	}
	testkit.Fails(t, testkit.Err(Product(1e200, 1e200).Narrow("x")), check.ErrOutOfRange, "x is about 1e+400")
	testkit.Fails(t, testkit.Err(Product(1e-160, 1e-160).Narrow("x")), check.ErrOutOfRange, "1e-320")
}

func TestNeeded(t *testing.T) {
	for x, want := range map[float64]bool{0: false, -1: false, 0x1p128: false, 0x1p-128: false, -0x1.1p128: true, -0x1.fp-129: true} {
		if got := Needed(1, x); got != want {
			t.Errorf("Needed(1, %v) = %v", x, got)
		}
	}
}

func TestNonFiniteOperandsGiveAnError(t *testing.T) {
	for _, x := range []float64{math.Inf(1), math.Inf(-1), math.NaN()} {
		testkit.Fails(t, testkit.Err(Product(x, 2).Narrow("x")), check.ErrOutOfRange)
	}
}
