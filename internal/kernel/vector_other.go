//go:build !(amd64 || arm64) || purego

package kernel

func supportedPaths() []path { return []path{twin} }

// Without assembly no column is done, which leaves them all to the twins.

func startVector(*Quad, []float64, []float64) (done int) { return 0 }

func accumulateVector(_ *Quad, _, _, _ []float64) (squares float64, done int) { return 0, 0 }

func projectVector(_ *Quad, _, _ []float64, _ *Products) (done int) { return 0 }

func advanceVector(_ *Quad, _, _, _, _ []float64, _ float64) (distance float64, done int) {
	return 0, 0
}

func finishVector(_, _, _ []float64, _ float64) (sumSquare, meanSquare float64, done int) {
	return 0, 0, 0
}

func powersVector(_ *Quad, _, _, _ []float64) (done int) { return 0 }

func dotsVector(_ *Quad, _, _ []float64, _ *[2][4]float64) (done int) { return 0 }

func mixVector(*Quad, float64, []float64) (done int) { return 0 }
