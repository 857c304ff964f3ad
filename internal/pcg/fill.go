package pcg

// FillNormal is a call of [Stream.Normal] for each element of dst.
func (s *Stream) FillNormal(dst []float64, mean, sd float64) {
	s.fillPortable(dst[s.fillBlocks(dst, mean, sd):], mean, sd)
}

// fillPortable is the Go twin of fillBlocks. It also finishes what that leaves.
func (s *Stream) fillPortable(dst []float64, mean, sd float64) {
	for {
		dst = dst[s.fillCore(dst, mean, sd):]
		if len(dst) == 0 {
			return
		}
		dst[0], dst = scale(s.finishDraw(), mean, sd), dst[1:]
	}
}

// fillCore stops once it has drawn a word that misses its layer's core, and
// returns how many values it wrote. Having no calls, it stays in registers.
func (s *Stream) fillCore(dst []float64, mean, sd float64) (filled int) {
	state := s.State
	for ; filled < len(dst); filled++ {
		state = step(state, s.Increment)
		x, inCore := locate(output(state))
		if !inCore {
			break
		}
		dst[filled] = scale(x, mean, sd)
	}
	s.State = state
	return filled
}
