//go:build !(amd64 || arm64) || purego

package kernel

func supportedPaths() []path { return []path{twin} }

// Without assembly the twins take every column, and these are never called.

func startVector(_ *Quad, _, _ *float64, _ int)                            {}
func accumulateVector(_ *Quad, _, _, _ *float64, _ int) float64            { return 0 }
func projectVector(_ *Quad, _, _ *float64, _ int, _ *Products)             {}
func advanceVector(_ *Quad, _, _, _, _ *float64, _ int, _ float64) float64 { return 0 }
func finishVector(_, _, _ *float64, _ int, _ float64) (_, _ float64)       { return 0, 0 }
func powersVector(_ *Quad, _, _, _ *float64, _ int)                        {}
func dotsVector(_ *Quad, _, _ *float64, _ int, _ *[2][4]float64)           {}
func mixVector(_ *Quad, _ float64, _ *float64, _ int)                      {}
