package kernel

import "unsafe"

// A Run is many rows that are too narrow to repay a call for every [Quad]. Its
// loops are the quads' turned sideways: they hold four columns in registers
// while the rows go by. They run as AVX2 wherever there is that, and otherwise in Go.
type Run struct {
	First   unsafe.Pointer
	Stride  int       // values from one row to the next
	Gain    []float64 // one for each row
	Float32 bool      // the type of the rows, otherwise float64
}

// Accumulate is the function [Accumulate], with a weight for each of one or more rows.
func (r *Run) Accumulate(weight, centre, scale, sum []float64) (squares float64) {
	weight = weight[:len(r.Gain)]
	for j := 0; j < len(centre); j += 4 {
		var s strip
		s.set(r, j, centre, scale)
		switch {
		case hasStrips && chosen != twin:
			accumulateStripVector(&s, &r.Gain[0], &weight[0], len(weight))
		case r.Float32:
			accumulateStrip[float32](r, &s, weight)
		default:
			accumulateStrip[float64](r, &s, weight)
		}
		squares += s.squares
		for k := range s.width {
			sum[j+k] += s.sum[k]
		}
	}
	return squares
}

// Project adds the products of [Project] to square, along and neighbour, for
// all but the last of two or more rows. That one is read only as a neighbour.
func (r *Run) Project(mean, scale, square, along, neighbour []float64) {
	n := len(r.Gain) - 1
	square, along, neighbour = square[:n], along[:n], neighbour[:n]
	for j := 0; j < len(mean); j += 4 {
		var s strip
		s.set(r, j, mean, scale)
		switch {
		case hasStrips && chosen != twin:
			projectStripVector(&s, &r.Gain[0], &square[0], &along[0], &neighbour[0], n)
		case r.Float32:
			projectStrip[float32](r, &s, square, along, neighbour)
		default:
			projectStrip[float64](r, &s, square, along, neighbour)
		}
	}
}

// Column sets dst to scale·x − centre, for the values x of column j.
// It ignores the gains.
func (r *Run) Column(dst []float64, j int, scale, centre float64) {
	if r.Float32 {
		column[float32](r, dst[:len(r.Gain)], j, scale, centre)
	} else {
		column[float64](r, dst[:len(r.Gain)], j, scale, centre)
	}
}

func column[T float](r *Run, dst []float64, j int, scale, centre float64) {
	first, stride := r.First, r.Stride
	for i := range dst {
		dst[i] = scale*at[T](first, j) - centre
		j += stride
	}
}

// A strip is up to four columns of a run. Those that it lacks have a scale of 0.
type strip struct {
	first         unsafe.Pointer
	step          int // bytes from one row to the next
	width         int
	Float32       bool
	present       [4]int64 // all ones for a column that may be read
	centre, scale [4]float64

	sum     [4]float64 // the results of accumulating
	squares float64
}

func (s *strip) set(r *Run, from int, centre, scale []float64) {
	size := 8
	if r.Float32 {
		size = 4
	}
	s.first, s.step, s.width, s.Float32 = unsafe.Add(r.First, from*size), r.Stride*size, min(4, len(centre)-from), r.Float32
	for k := range s.width {
		s.present[k], s.centre[k], s.scale[k] = -1, centre[from+k], 1
		if scale != nil {
			s.scale[k] = scale[from+k]
		}
	}
}
