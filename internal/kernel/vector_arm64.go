//go:build !purego

package kernel

// Every arm64 processor that Go runs on has NEON.
func supportedPaths() []path { return []path{twin, neon} }
