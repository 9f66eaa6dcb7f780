package tensor

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/core/memory"
)

// Copy queues a copy of src to t, broadcast to t's shape. They may have any layouts, and may overlap.
func (t Tensor[T]) Copy(s *cuda.Stream, src Tensor[T]) error {
	return report(s, "copy", assign(s, t.array(), src.array()))
}

// CopyFrom copies src, in row-major order, to t. The caller may change src as soon as it returns.
func (t Tensor[T]) CopyFrom(s *cuda.Stream, src []T) error {
	return t.array().copyFrom(s, memory.BytesOf(src), len(src))
}

func (a array) copyFrom(s *cuda.Stream, src []byte, n int) error {
	if a.err == nil && n != a.len {
		return report(s, "upload", fmt.Errorf("the shape %v has %d elements, and the source %d", a.shape, a.len, n))
	}
	return report(s, "upload", a.upload(s, src, a.shape))
}

// Fill sets every element to v.
func (t Tensor[T]) Fill(s *cuda.Stream, v T) error {
	a := t.array()
	if a.contiguous() {
		return sliceOf[T](a.view).Fill(s, v)
	}
	return report(s, "fill", a.upload(s, memory.BytesOf([]T{v}), nil))
}

// Clone returns a contiguous copy of t in new device memory.
func (t Tensor[T]) Clone(s *cuda.Stream) (Tensor[T], error) {
	a := t.array().clone(s, allocate[T])
	return tensorOf[T](a), a.err
}

func (a array) clone(s *cuda.Stream, alloc allocator) array {
	return alloc.assemble(s, "clone", a.layout, a.elem, func(dst array) error { return assign(s, dst, a) })
}

// Concat returns a contiguous tensor in new device memory, which has the parts one after another along
// an axis. Their shapes must be the same along the others.
func Concat[T any](s *cuda.Stream, axis int, parts ...Tensor[T]) (Tensor[T], error) {
	arrays := make([]array, len(parts))
	for i, part := range parts {
		arrays[i] = part.array()
	}
	a := concat(s, axis, arrays, sizeOf[T](), allocate[T])
	return tensorOf[T](a), a.err
}

func concat(s *cuda.Stream, axis int, parts []array, elem int, alloc allocator) array {
	shape, axis, err := joinedShape(axis, parts)
	return alloc.assemble(s, "concat", &layout{shape: shape, err: err}, elem, func(dst array) (err error) {
		for at := 0; len(parts) > 0 && err == nil; parts = parts[1:] {
			end := at + parts[0].shape[axis]
			err, at = assign(s, dst.slice(axis, at, end), parts[0]), end
		}
		return err
	})
}

func joinedShape(asked int, parts []array) (shape []int, axis int, err error) {
	if len(parts) == 0 {
		return nil, 0, errors.New("there are no tensors")
	}
	axis, err = parts[0].axis(asked)
	total := 0
	for _, part := range parts {
		if err = cmp.Or(part.err, err); err != nil {
			return nil, 0, err
		}
		if shape = slices.Clone(parts[0].shape); len(part.shape) == len(shape) {
			shape[axis] = part.shape[axis]
		}
		if !slices.Equal(shape, part.shape) {
			return nil, 0, fmt.Errorf("can't join %v and %v along axis %d", parts[0].shape, part.shape, axis)
		}
		total = min(total+shape[axis], maxLen+1)
	}
	shape[axis] = total
	_, err = count(shape)
	return shape, axis, err
}

// allocator is allocate for some type.
type allocator func(s *cuda.Stream, n int) (memory.View, error)

func allocate[T any](s *cuda.Stream, n int) (memory.View, error) {
	d, err := cuda.AllocUninit[T](s, n)
	return memory.Slice[T](d).View(), err
}

// assemble returns a new tensor whose elements fill has written. Of the layout it takes only a checked shape, or an error.
func (alloc allocator) assemble(s *cuda.Stream, op string, like *layout, elem int, fill func(array) error) array {
	if like.err != nil {
		return failed(report(s, op, like.err))
	}
	n, _ := count(like.shape)
	v, err := alloc(s, n)
	a := rowMajorOf(v, elem, like.shape)
	if err == nil {
		err = fill(a)
	}
	if err != nil {
		_ = v.Close() // the first error is the one to know
		return failed(report(s, op, err))
	}
	return a
}

//go:noinline
func report(s *cuda.Stream, op string, err error) error {
	return s.Fail(named(op, err))
}

// named says whose error it is, unless it does so already.
func named(op string, err error) error {
	if _, has := errors.AsType[viewError](err); has || err == nil {
		return err
	}
	return refusal("%s: %w", op, err).err
}

func (a array) bytes() cuda.Slice[byte] {
	return sliceOf[byte](a.view.Part(0, a.view.Bytes(), a.view.Bytes()))
}

// upload takes the bytes of a row-major tensor that can be broadcast to a.
func (a array) upload(s *cuda.Stream, src []byte, shape []int) error {
	if a.err != nil {
		return a.err
	}
	if a.contiguous() {
		return a.bytes().CopyFrom(s, src)
	}
	return a.byWayOf(s, shape, func(scratch array) error { return scratch.bytes().CopyFrom(s, src) })
}

// byWayOf has fill write a row-major tensor, and then copies that to a.
func (a array) byWayOf(s *cuda.Stream, shape []int, fill func(scratch array) error) error {
	return withScratch(s, shape, a.elem, func(scratch array) error {
		if err := fill(scratch); err != nil {
			return err
		}
		return assign(s, a, scratch)
	})
}

func assign(s *cuda.Stream, dst, src array) error {
	if err := cmp.Or(dst.err, src.err); err != nil {
		return err
	}
	if !fitsIn(src.shape, dst.shape) {
		return src.broadcast(dst.shape).err
	}
	switch err := dst.writable(); {
	case s == nil:
		return errNilStream
	case dst.len == 0:
		return dst.bytes().Copy(s, src.bytes().Slice(0, 0)) // which only checks them
	case err != nil:
		return err
	case dst.len == dst.view.Len() && dst.stridesMatch(src):
		return dst.bytes().Copy(s, src.bytes())
	case dst.view.Overlaps(src.view):
		return dst.byWayOf(s, src.shape, func(scratch array) error { return assign(s, scratch, src) })
	default:
		return move(s, dst, src)
	}
}

// writable wants each stride to pass over all that the smaller ones reach, as in any view of a dense tensor.
func (a array) writable() error {
	if a.view.IsReadOnly() {
		return cuda.ErrReadOnly
	}
	for i, length := range a.shape {
		reach := 0
		for j, stride := range a.strides {
			if j != i && abs(stride) <= abs(a.strides[i]) {
				reach += abs(stride) * (a.shape[j] - 1)
			}
		}
		if length > 1 && a.len > 0 && abs(a.strides[i]) <= reach {
			return fmt.Errorf("the destination may repeat elements: it has the shape %v with strides %v", a.shape, a.strides)
		}
	}
	return nil
}

// stridesMatch reports whether b, broadcast, has a's strides.
func (a array) stridesMatch(b array) bool {
	for axis := range a.shape {
		if a.byteStride(axis, len(a.shape)) != b.byteStride(axis, len(a.shape)) {
			return false
		}
	}
	return true
}
