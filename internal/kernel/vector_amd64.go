//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

func supportedPaths() []path {
	switch x := &cpu.X86; {
	case !x.HasAVX2 || !x.HasFMA:
		return []path{twin}
	case !x.HasAVX512F || !x.HasAVX512DQ || !x.HasAVX512VL:
		return []path{twin, avx2}
	}
	return []path{twin, avx2, avx512}
}

const hasStrips = true
