package blas

// triangularOnHost multiplies b by alpha, and on the given side by a or its inverse.
func triangularOnHost[T Scalar](act action, side Side, alpha T, a, b matrix[T]) {
	if side == Right {
		a, b = a.op(Trans), b.op(Trans)
	}
	if alpha == 0 {
		multiplyOnHost(0, a, b, 0, b)
		return
	}
	vectors, dot := b.op(Trans), hostFor[T]().dot
	n, count := a.rows, vectors.height()
	eachTile(ceilDiv(count, tileSize), float64(n)*float64(n)*float64(count), func() func(int) {
		xs, buf := newPanel(vectors, min(count, tileSize)), make([]T, n)
		return func(tile int) {
			xs.take(tile*tileSize, count)
			xs.load(0, n)
			for step := range n {
				i := a.rowAt(act, step)
				row := rowOf(&a, buf, i, 0, n)
				for _, x := range xs.runs {
					x.elems[i] = triangularElement(act, alpha, row, x.elems, i, a.unit, dot)
				}
			}
			for j, x := range xs.runs {
				for i, v := range x.elems {
					*vectors.at(xs.first+j, i) = v
				}
			}
		}
	})
}

// rowAt orders a triangle's rows for work in place: a product needs the other
// elements as they were, and a solution as they will be.
func (a *matrix[T]) rowAt(act action, step int) int {
	if upper := (a.below == 0) != a.transposed; upper == (act == solve) {
		return a.rows - 1 - step
	}
	return step
}

// triangularElement returns the new x[i], given the triangle's row i.
func triangularElement[T Scalar](act action, alpha T, row run[T], x []T, i int, unit bool, dot dotFunc[T]) T {
	x, i = x[row.lo:][:len(row.elems)], i-row.lo
	if act == multiply {
		return times(alpha, dot.long(row.elems, x))
	}
	v := times(alpha, x[i]) - dot.long(row.elems[:i], x[:i]) - dot.long(row.elems[i+1:], x[i+1:])
	if unit {
		return v
	}
	return v / row.elems[i]
}
