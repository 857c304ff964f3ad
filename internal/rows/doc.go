// Package rows is the library's one way into gradient rows: a [View] reads them
// wherever the caller keeps them, and a [Design] says how they were drawn.
package rows
