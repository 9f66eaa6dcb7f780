package tensor

import (
	"fmt"
	"slices"
)

//go:noinline
func (a array) readOnly() array {
	a.view = a.span().Protect()
	return a
}

// along has change make a view from a checked axis, and copies of the shape and the strides.
func (a array) along(axis int, change func(axis int, shape, strides []int) array) array {
	if a.err != nil {
		return a
	}
	axis, err := a.axis(axis)
	if err != nil {
		return refusal("%w", err)
	}
	both := slices.Clone(a.extents[1:])
	return change(axis, both[:len(a.shape)], both[len(a.shape):])
}

//go:noinline
func (a array) slice(axis, lo, hi int) array {
	return a.along(axis, func(axis int, shape, strides []int) array {
		from, to := fromEnd(lo, shape[axis]), fromEnd(hi, shape[axis])
		if from < 0 || to < from || to > shape[axis] {
			return refusal("bounds [%d:%d] are out of range for axis %d of %v", lo, hi, axis, shape)
		}
		shape[axis] = to - from
		return a.with(a.start+from*strides[axis], shape, strides)
	})
}

//go:noinline
func (a array) step(axis, step int) array {
	return a.along(axis, func(axis int, shape, strides []int) array {
		if step == 0 {
			return refusal("a step of 0 along axis %d of %v", axis, shape)
		}
		start, n := a.start, shape[axis]
		if step < 0 {
			start += (n - 1) * strides[axis]
		}
		if n > 0 {
			shape[axis] = abs((n-1)/step) + 1
		}
		strides[axis] *= step // which can overflow only if one index is left, and is then not used
		return a.with(start, shape, strides)
	})
}

//go:noinline
func (a array) index(axis, i int) array {
	return a.along(axis, func(axis int, shape, strides []int) array {
		at := fromEnd(i, shape[axis])
		if at < 0 || at >= shape[axis] {
			return refusal("index %d is out of range for axis %d of %v", i, axis, shape)
		}
		start := a.start + at*strides[axis]
		return a.with(start, slices.Delete(shape, axis, axis+1), slices.Delete(strides, axis, axis+1))
	})
}

func (a array) element(indices []int) array {
	if a.err != nil {
		return a
	}
	if len(indices) != len(a.shape) {
		return refusal("the shape %v takes %d indices, not %v", a.shape, len(a.shape), indices)
	}
	start := a.start
	for axis, i := range indices {
		at := fromEnd(i, a.shape[axis])
		if at < 0 || at >= a.shape[axis] {
			return refusal("the indices %v are out of range for the shape %v", indices, a.shape)
		}
		start += at * a.strides[axis]
	}
	return a.with(start, nil, nil)
}

//go:noinline
func (a array) transpose(axis, other int) array {
	return a.along(axis, func(i int, shape, strides []int) array {
		j, err := a.axis(other)
		if err != nil {
			return refusal("%w", err)
		}
		shape[i], shape[j], strides[i], strides[j] = shape[j], shape[i], strides[j], strides[i]
		return a.with(a.start, shape, strides)
	})
}

func (a array) permute(axes []int) array {
	if a.err != nil {
		return a
	}
	var shape, strides []int
	seen := make([]bool, len(a.shape))
	for _, axis := range axes {
		if i, err := a.axis(axis); err == nil && !seen[i] {
			shape, strides, seen[i] = append(shape, a.shape[i]), append(strides, a.strides[i]), true
		}
	}
	if len(shape) != len(axes) || len(axes) != len(a.shape) {
		return refusal("%v is not an order of the %d axes of %v", axes, len(a.shape), a.shape)
	}
	return a.with(a.start, shape, strides)
}

func (a array) reshape(asked []int) array {
	if a.err != nil {
		return a
	}
	shape, err := fit(asked, a.len)
	if err != nil {
		return refusal("can't give the %d elements of %v %w", a.len, a.shape, err)
	}
	strides := make([]int, len(shape))
	if a.len == 0 {
		return a.with(0, shape, strides)
	}
	// From the last dimension on, each new one takes its length from what is left of a stretch.
	stretches, left := a.stretches(), stretch{length: 1}
	for i, length := range slices.Backward(shape) {
		if left.length == 1 && len(stretches) > 0 {
			stretches, left = stretches[:len(stretches)-1], stretches[len(stretches)-1]
		}
		if left.length%length != 0 {
			return refusal("can't reshape %v with strides %v to %v without a copy: use Clone", a.shape, a.strides, shape)
		}
		strides[i], left = left.stride, stretch{left.length / length, left.stride * length}
	}
	return a.with(a.start, shape, strides)
}

// stretch is elements at equal distances.
type stretch struct{ length, stride int }

// stretches returns the fewest dimensions that give the elements in the same order.
func (l *layout) stretches() (stretches []stretch) {
	for i, length := range l.shape {
		switch last := len(stretches) - 1; {
		case length == 1:
		case last >= 0 && stretches[last].stride == l.strides[i]*length:
			stretches[last] = stretch{stretches[last].length * length, l.strides[i]}
		default:
			stretches = append(stretches, stretch{length, l.strides[i]})
		}
	}
	return stretches
}

func (a array) broadcast(shape []int) array {
	if a.err != nil {
		return a
	}
	n, err := count(shape)
	if err != nil {
		return refusal("%w", err)
	}
	if !fitsIn(a.shape, shape) {
		return refusal("can't broadcast %v to %v", a.shape, shape)
	}
	strides := make([]int, len(shape))
	for axis := range strides {
		strides[axis] = a.byteStride(axis, len(shape)) / a.elem
	}
	if n > a.len {
		a = a.readOnly()
	}
	return a.with(a.start, shape, strides)
}

// fitsIn reports whether a shape can be broadcast to another.
func fitsIn(shape, in []int) bool {
	for i, length := range shape {
		if at := i + len(in) - len(shape); at < 0 || length != 1 && length != in[at] {
			return false
		}
	}
	return true
}

// BroadcastShapes returns the least shape to which tensors of all the given shapes can be broadcast.
func BroadcastShapes(shapes ...[]int) ([]int, error) {
	common := []int{}
	for _, shape := range shapes {
		_, err := count(shape)
		if err == nil {
			common, err = broadcastShapes(common, shape)
		}
		if err != nil {
			return nil, refusal("%w", err).err
		}
	}
	return common, nil
}

func broadcastShapes(a, b []int) ([]int, error) {
	common := append(slices.Repeat([]int{1}, max(len(b)-len(a), 0)), a...)
	for i, length := range b {
		if at := i + len(common) - len(b); common[at] == 1 {
			common[at] = length
		}
	}
	if !fitsIn(b, common) {
		return nil, fmt.Errorf("can't broadcast %v with %v", a, b)
	}
	return common, nil
}
