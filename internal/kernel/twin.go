package kernel

import "unsafe"

// Each twin covers the columns from the given one on.

type float interface{ float32 | float64 }

func row[T float](q *Quad, r, n int) []T { return unsafe.Slice((*T)(q.Row[r]), n) }

func start[T float](q *Quad, centre, sum []float64, from int) {
	x := row[T](q, 0, len(centre))
	for j := from; j < len(centre); j++ {
		centre[j] = q.Gain[0] * float64(x[j])
	}
	clear(sum[from:])
}

func accumulate[T float](q *Quad, centre, scale, sum []float64, from int) float64 {
	n := len(centre)
	x0, x1, x2, x3 := row[T](q, 0, n), row[T](q, 1, n), row[T](q, 2, n), row[T](q, 3, n)
	gain, weight := &q.Gain, &q.Weight
	var s0, s1, s2, s3 float64
	for j := from; j < n; j++ {
		c := centre[j]
		e0, e1 := gain[0]*float64(x0[j])-c, gain[1]*float64(x1[j])-c
		e2, e3 := gain[2]*float64(x2[j])-c, gain[3]*float64(x3[j])-c
		sum[j] += (weight[0]*e0 + weight[1]*e1) + (weight[2]*e2 + weight[3]*e3)
		if scale != nil {
			p := scale[j]
			e0, e1, e2, e3 = p*e0, p*e1, p*e2, p*e3
		}
		s0, s1, s2, s3 = s0+e0*e0, s1+e1*e1, s2+e2*e2, s3+e3*e3
	}
	return (weight[0]*s0 + weight[1]*s1) + (weight[2]*s2 + weight[3]*s3)
}

func project[T float](q *Quad, mean, scale []float64, out *Products, from int) {
	for r := range out.Square {
		x, next := row[T](q, r, len(mean)), row[T](q, r+1, len(mean))
		var square, along, neighbour float64
		for j := from; j < len(mean); j++ {
			m := mean[j]
			e, f := q.Gain[r]*float64(x[j])-m, q.Gain[r+1]*float64(next[j])-m
			if scale != nil {
				p := scale[j]
				m, e, f = p*m, p*e, p*f
			}
			square, along, neighbour = square+e*e, along+e*m, neighbour+e*f
		}
		out.Square[r] += square
		out.Along[r] += along
		out.Neighbour[r] += neighbour
	}
}

func finish(centre, scale, sum []float64, inverseWeight float64, from int) (sumSquare, meanSquare float64) {
	for j := from; j < len(centre); j++ {
		s := sum[j]
		m := centre[j] + inverseWeight*s
		if scale != nil {
			s, m = scale[j]*s, scale[j]*m
		}
		sumSquare, meanSquare = sumSquare+s*s, meanSquare+m*m
	}
	return sumSquare, meanSquare
}
