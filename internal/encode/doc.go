// Package encode gives the library's values their outside forms: words for
// people, JSON, and binary checkpoints.
package encode
