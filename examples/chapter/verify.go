package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/encode"
)

// fullTolerance is relative. It allows for sums taken in another order than NumPy's.
const fullTolerance = 1e-12

// computed is the library's answer, which may be a refusal.
type computed struct {
	value float64
	err   error
}

func from(value float64, err error) computed { return computed{value, err} }
func known(value float64) computed           { return computed{value: value} }

// A claim sets the library's answer beside the chapter's.
type claim struct {
	name      string
	got       computed
	full      float64
	printed   []string // each form in which the book shows it
	undefined bool     // for want of a finite variance
}

func number(name string, got computed, full float64, printed ...string) claim {
	return claim{name: name, got: got, full: full, printed: printed}
}

func undefined(name string, got computed) claim {
	return claim{name: name, got: got, undefined: true}
}

// check returns nil if the claim holds, and otherwise says how it fails.
func (c claim) check() error {
	switch {
	case c.undefined && errors.Is(c.got.err, estimator.ErrInfiniteVariance):
		return nil
	case c.got.err != nil:
		return c.got.err
	case c.undefined:
		return fmt.Errorf("%v should be undefined", c.got.value)
	case !agrees(c.got.value, c.full):
		return fmt.Errorf("%v is not %v to %g relative", c.got.value, c.full, fullTolerance)
	}
	for _, printed := range c.printed {
		if !printsAs(c.got.value, printed) {
			return fmt.Errorf("%v does not round to %s", c.got.value, printed)
		}
	}
	return nil
}

func agrees(got, want float64) bool {
	return got == want || math.Abs(got/want-1) <= fullTolerance
}

// printsAs reports whether value rounds to a decimal as it is written, where
// trailing zeros count, or agrees with a fraction.
func printsAs(value float64, printed string) bool {
	rational, ok := new(big.Rat).SetString(printed)
	if !ok {
		return false
	}
	want, _ := rational.Float64()
	if strings.Contains(printed, "/") {
		return agrees(value, want)
	}
	mantissa, _, scientific := strings.Cut(printed, "e")
	_, decimals, _ := strings.Cut(mantissa, ".")
	format := byte('f')
	if scientific {
		format = 'e'
	}
	return strconv.FormatFloat(value, format, len(decimals), 64) == strconv.FormatFloat(want, format, len(decimals), 64)
}

// verify prints every claim, and returns an error that names those that fail.
func verify(w io.Writer, claims []claim) error {
	lines := [][]string{{"claim", "printed", "full", "computed", "verdict"}}
	var failed []string
	for _, c := range claims {
		full, got, verdict := digits(c.full), digits(c.got.value), "ok"
		if c.undefined {
			full = "undefined"
		}
		if c.got.err != nil {
			got = "refused"
		}
		if err := c.check(); err != nil {
			failed, verdict = append(failed, c.name), "MISMATCH: "+err.Error()
		}
		lines = append(lines, []string{c.name, cmp.Or(strings.Join(c.printed, ", "), "-"), full, got, verdict})
	}
	fmt.Fprintf(w, "%s\n%d of %d claims hold: printed values to their last digit, full values to %g relative.\n",
		encode.Table(lines), len(claims)-len(failed), len(claims), fullTolerance)
	if len(failed) > 0 {
		return fmt.Errorf("the computed value differs from the chapter's for %s", strings.Join(failed, ", "))
	}
	return nil
}

func digits(value float64) string { return strconv.FormatFloat(value, 'g', 15, 64) }
