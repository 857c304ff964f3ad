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

func advance[T float](q *Quad, centre, scale, sum, next []float64, inverseWeight float64, from int) (distance float64) {
	x := row[T](q, 0, len(centre))
	for j := from; j < len(centre); j++ {
		e, s := q.Gain[0]*float64(x[j])-centre[j], sum[j]
		next[j] = s + q.Weight[0]*e
		e -= inverseWeight * s
		if scale != nil {
			e *= scale[j]
		}
		distance += e * e
	}
	return distance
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

func powers[T float](q *Quad, first, second, fourth []float64, from int) {
	n := len(first)
	x0, x1, x2, x3 := row[T](q, 0, n), row[T](q, 1, n), row[T](q, 2, n), row[T](q, 3, n)
	for j := from; j < n; j++ {
		a, b, c, d := float64(x0[j]), float64(x1[j]), float64(x2[j]), float64(x3[j])
		first[j] += (a + b) + (c + d)
		a, b, c, d = a*a, b*b, c*c, d*d
		second[j] += (a + b) + (c + d)
		fourth[j] += (a*a + b*b) + (c*c + d*d)
	}
}

func dots(q *Quad, a, b []float64, out *[2][4]float64, from int) {
	for r := 0; r < 4 && from < len(a); r += 2 {
		x, y := row[float64](q, r, len(a)), row[float64](q, r+1, len(a))
		var ax, ay, bx, by float64
		for j := from; j < len(a); j++ {
			ax, ay, bx, by = ax+a[j]*x[j], ay+a[j]*y[j], bx+b[j]*x[j], by+b[j]*y[j]
		}
		out[0][r], out[0][r+1], out[1][r], out[1][r+1] = out[0][r]+ax, out[0][r+1]+ay, out[1][r]+bx, out[1][r+1]+by
	}
}

func mix(q *Quad, keep float64, sum []float64, from int) {
	n, w := len(sum), &q.Weight
	x0, x1, x2, x3 := row[float64](q, 0, n), row[float64](q, 1, n), row[float64](q, 2, n), row[float64](q, 3, n)
	for j := from; j < n; j++ {
		sum[j] = keep*sum[j] + (w[0]*x0[j] + w[1]*x1[j]) + (w[2]*x2[j] + w[3]*x3[j])
	}
}

// The twins of a strip read its last column again in place of any that it lacks.

func at[T float](row unsafe.Pointer, j int) float64 {
	return float64(*(*T)(unsafe.Add(row, j*int(unsafe.Sizeof(T(0))))))
}

func accumulateStrip[T float](r *Run, s *strip, weight []float64) {
	j1, j2, j3, c, p := min(1, s.width-1), min(2, s.width-1), s.width-1, &s.centre, &s.scale
	var s0, s1, s2, s3, squares float64
	for i, gain := range r.Gain {
		x, w := unsafe.Add(s.first, i*s.step), weight[i]
		e0, e1, e2, e3 := gain*at[T](x, 0)-c[0], gain*at[T](x, j1)-c[1], gain*at[T](x, j2)-c[2], gain*at[T](x, j3)-c[3]
		s0, s1, s2, s3 = s0+w*e0, s1+w*e1, s2+w*e2, s3+w*e3
		e0, e1, e2, e3 = p[0]*e0, p[1]*e1, p[2]*e2, p[3]*e3
		squares += w * ((e0*e0 + e1*e1) + (e2*e2 + e3*e3))
	}
	s.sum, s.squares = [4]float64{s0, s1, s2, s3}, squares
}

func projectStrip[T float](r *Run, s *strip, square, along, neighbour []float64) {
	j1, j2, j3, c, p := min(1, s.width-1), min(2, s.width-1), s.width-1, &s.centre, &s.scale
	m := [4]float64{p[0] * c[0], p[1] * c[1], p[2] * c[2], p[3] * c[3]}
	var e0, e1, e2, e3 float64
	for i, gain := range r.Gain {
		x := unsafe.Add(s.first, i*s.step)
		f0, f1 := p[0]*(gain*at[T](x, 0)-c[0]), p[1]*(gain*at[T](x, j1)-c[1])
		f2, f3 := p[2]*(gain*at[T](x, j2)-c[2]), p[3]*(gain*at[T](x, j3)-c[3])
		if i > 0 {
			square[i-1] += (e0*e0 + e1*e1) + (e2*e2 + e3*e3)
			along[i-1] += (e0*m[0] + e1*m[1]) + (e2*m[2] + e3*m[3])
			neighbour[i-1] += (e0*f0 + e1*f1) + (e2*f2 + e3*f3)
		}
		e0, e1, e2, e3 = f0, f1, f2, f3
	}
}
