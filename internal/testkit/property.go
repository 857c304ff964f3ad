package testkit

import (
	"flag"
	"hash/crc32"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

// Property checks a property on cases seeded from the test's name, so that
// every run sees the same ones. The flag -rapid.seed picks others.
func Property(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set(strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(t.Name()))), 10)); err != nil {
			t.Fatal(err)
		}
		defer seed.Set("0")
	}
	rapid.Check(t, property)
}
