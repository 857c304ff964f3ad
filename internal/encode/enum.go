package encode

import (
	"fmt"
	"slices"

	"github.com/gradregime/gradregime/internal/check"
)

// Names lists the text of each value of E, indexed by value. An empty string
// marks a value that is not in use.
//
// Enumerations are integers because gob has stored them so, and cannot read an
// integer into a string. For the same reason a value never changes its number.
type Names[E ~int] []string

func (n Names[E]) has(value E) bool { return value >= 0 && int(value) < len(n) && n[value] != "" }

// String returns the text of value, or its type and number if it has none.
func (n Names[E]) String(value E) string {
	if !n.has(value) {
		return fmt.Sprintf("%T(%d)", value, int(value))
	}
	return n[value]
}

// Marshal returns the text of value, or an error if it has none.
func (n Names[E]) Marshal(value E) ([]byte, error) {
	if !n.has(value) {
		return nil, check.Invalidf("%s has no name", n.String(value))
	}
	return []byte(n[value]), nil
}

// Unmarshal sets *value from its text.
func (n Names[E]) Unmarshal(text []byte, value *E) error {
	i := slices.Index(n, string(text))
	if !n.has(E(i)) {
		return check.Invalidf("%q is no %T", text, *value)
	}
	*value = E(i)
	return nil
}

// A Glossary is [Names] for values that print as a sentence and encode as a key.
type Glossary[E ~int] []struct{ Key, Text string }

// Keys returns the key of each value.
func (g Glossary[E]) Keys() Names[E] {
	keys := make(Names[E], len(g))
	for value, entry := range g {
		keys[value] = entry.Key
	}
	return keys
}

// String returns the sentence for value, or its type and number if it has none.
func (g Glossary[E]) String(value E) string {
	if keys := g.Keys(); !keys.has(value) {
		return keys.String(value)
	}
	return g[value].Text
}
