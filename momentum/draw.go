package momentum

import (
	"context"
	"iter"

	"github.com/gradregime/gradregime/seeds"
)

const (
	blockValues = 1 << 13
	blocksAhead = 16 // enough to cover the time that a goroutine takes to wake
)

// drawAhead yields rows × width standard normals, in order and in blocks of whole
// rows, while another goroutine draws the blocks that follow. A block is valid
// until the next is asked for. It stops early if ctx ends, and has always
// finished with g when it returns.
func drawAhead(ctx context.Context, g *seeds.Generator, rows int64, width int) iter.Seq[[]float64] {
	return func(yield func([]float64) bool) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		// Two blocks are outside the channel: one being drawn and one being used.
		drawn := make(chan []float64, blocksAhead-2)
		go func() {
			defer close(drawn)
			var ring [blocksAhead][]float64
			blockRows := int64(max(1, blockValues/width))
			for i, left := 0, rows; left > 0 && ctx.Err() == nil; i, left = (i+1)%blocksAhead, left-blockRows {
				size := int(min(blockRows, left)) * width
				if ring[i] == nil {
					ring[i] = make([]float64, size)
				}
				g.FillNormal(ring[i][:size], 0, 1)
				drawn <- ring[i][:size]
			}
		}()
		for block := range drawn {
			if ctx.Err() == nil && !yield(block) {
				stop()
			}
		}
	}
}
