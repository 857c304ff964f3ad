// Package opaque lets a public type hold a value that every package of the
// library can reach, and that neither users nor godoc can see. The public type
// embeds a [Box] under an unexported alias, and so takes on its unexported methods.
package opaque

// A Box holds a value out of sight.
type Box[T any] struct{ value T }

func (b Box[T]) open() T      { return b.value }
func (b *Box[T]) set(value T) { b.value = value }

// Hold returns a box that holds value.
func Hold[T any](value T) Box[T] { return Box[T]{value} }

// Open returns the value that a public type holds.
func Open[T any, Public interface{ open() T }](public Public) T { return public.open() }

// Set replaces the value that a public type holds.
func Set[T any](public interface{ set(T) }, value T) { public.set(value) }
