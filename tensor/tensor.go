package tensor

import (
	"fmt"
	"slices"
	"unsafe" // only for sizes, and the bytes of elements that hold no pointers

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/core/memory"
)

// Tensor is elements with a shape. Like a [cuda.Slice] it is a small value that is an
// owner or a view, and its copies share the elements. The zero Tensor has the shape [0],
// and a kernel takes it as an empty tensor of any rank.
//
// For ordering, and for what a panic spoils, a tensor covers all from its lowest address to
// its highest. So two columns of one matrix are taken to overlap.
type Tensor[T any] struct {
	_ [0]*T
	d memory.Described
}

// Go compiles each method three times for each element type, so they only forward to those of array, which it must not inline.

func (t Tensor[T]) array() array { return arrayOf(t.d, sizeOf[T]()) }

func tensorOf[T any](a array) Tensor[T] {
	return Tensor[T]{d: memory.Described{View: a.view, Layout: a.layout}}
}

func sizeOf[T any]() int {
	var p *T
	return int(unsafe.Sizeof(*p))
}

func sliceOf[T any](v memory.View) cuda.Slice[T] { return cuda.Slice[T](memory.SliceOf[T](v)) }

// New returns a row-major tensor of zeros in device memory. With no shape it is a single value.
func New[T any](s *cuda.Stream, shape ...int) (Tensor[T], error) {
	n, err := count(shape)
	if err != nil {
		return failedOn[T](s, refusal("%w", err))
	}
	d, err := cuda.Alloc[T](s, n)
	return owning(s, d, err, append([]int{}, shape...))
}

// Upload returns a copy of data in device memory, with a shape as for [Of]. The caller
// may change data as soon as it returns.
func Upload[T any](s *cuda.Stream, data []T, shape ...int) (Tensor[T], error) {
	d, err := cuda.Upload(s, data)
	return owning(s, d, err, shape)
}

// owning takes the results of an allocation.
func owning[T any](s *cuda.Stream, d cuda.Slice[T], err error, shape []int) (Tensor[T], error) {
	if err != nil {
		return failedOn[T](s, failed(err))
	}
	t := Of(d, shape...)
	if t.Err() != nil {
		_ = d.Close() // the first error is the one to know
	}
	return t, s.Fail(t.Err())
}

func failedOn[T any](s *cuda.Stream, a array) (Tensor[T], error) {
	return tensorOf[T](a), s.Fail(a.err)
}

// Of gives all of d a row-major shape, in which one length may be -1 as for [Tensor.Reshape].
// A nil shape means one dimension. The tensor is an owner if d is.
func Of[T any](d cuda.Slice[T], shape ...int) Tensor[T] {
	return tensorOf[T](dense(memory.ViewOf(d), sizeOf[T](), shape))
}

// Strided is like [Of] for any layout: the element at (i, j, …) is element
// start + i*strides[0] + j*strides[1] + … of d. Strides may be zero or negative.
func Strided[T any](d cuda.Slice[T], start int, shape, strides []int) Tensor[T] {
	return tensorOf[T](strided(memory.ViewOf(d), sizeOf[T](), start, shape, strides))
}

// Failed returns a tensor that has only an error, for a function of your own that can't make one.
// With a nil error it is the zero Tensor.
func Failed[T any](err error) Tensor[T] {
	if err == nil {
		return Tensor[T]{}
	}
	return tensorOf[T](failed(err))
}

// Err says why the tensor could not be made, or returns nil. With an error it has no
// dimensions and no elements, and its views have the same error.
func (t Tensor[T]) Err() error { return t.array().err }

// Close frees the owner's memory, as [cuda.Slice.Close] does. On a view it does nothing.
func (t Tensor[T]) Close() error { return sliceOf[byte](t.d.View).Close() }

// Rank returns the number of dimensions.
func (t Tensor[T]) Rank() int { return len(t.array().shape) }

// Shape returns the length of each dimension.
func (t Tensor[T]) Shape() []int { return slices.Clone(t.array().shape) }

// Dim returns the length of one dimension. It panics if there is no such axis, unless the tensor has an error.
func (t Tensor[T]) Dim(axis int) int { return t.array().dim(axis) }

func (a array) dim(axis int) int {
	if a.err != nil {
		return 0
	}
	axis, err := a.axis(axis)
	if err != nil {
		panic(fmt.Errorf("tensor: %w", err))
	}
	return a.shape[axis]
}

// Len returns the number of elements.
func (t Tensor[T]) Len() int { return t.array().len }

// Strides returns the distance in elements between neighbours along each dimension. Where a
// length is 1, that is what a row-major tensor would have.
func (t Tensor[T]) Strides() []int { return slices.Clone(t.array().strides) }

// Data returns a view of all from the tensor's lowest address to its highest, with whatever
// lies between its elements, and the place there of the element whose indices are all zero.
func (t Tensor[T]) Data() (d cuda.Slice[T], start int) {
	a := t.array()
	return sliceOf[T](a.span()), a.start
}

// IsContiguous reports whether the elements are in row-major order, with nothing between them.
func (t Tensor[T]) IsContiguous() bool { return t.array().contiguous() }

// Flat returns the elements of a contiguous tensor, for the calls that take slices.
func (t Tensor[T]) Flat() (cuda.Slice[T], error) {
	v, err := t.array().flat()
	return sliceOf[T](v), err
}

func (a array) flat() (memory.View, error) {
	if a.err == nil && !a.contiguous() {
		a = refusal("the shape %v with strides %v is not contiguous", a.shape, a.strides)
	}
	return a.span(), a.err
}

// ReadOnly returns a view that refuses writes, as do the views made from it.
func (t Tensor[T]) ReadOnly() Tensor[T] { return tensorOf[T](t.array().readOnly()) }

// Slice returns the view whose indices along an axis run from lo up to hi.
func (t Tensor[T]) Slice(axis, lo, hi int) Tensor[T] {
	return tensorOf[T](t.array().slice(axis, lo, hi))
}

// Step returns the view of every step'th index along an axis. It starts from the first, or from the
// last if step is negative. So a step of -1 reverses the axis.
func (t Tensor[T]) Step(axis, step int) Tensor[T] { return tensorOf[T](t.array().step(axis, step)) }

// Index returns the view whose index along an axis is i. It lacks that axis.
func (t Tensor[T]) Index(axis, i int) Tensor[T] { return tensorOf[T](t.array().index(axis, i)) }

// Transpose returns the view in which two axes have changed places.
func (t Tensor[T]) Transpose(axis, other int) Tensor[T] {
	return tensorOf[T](t.array().transpose(axis, other))
}

// Permute returns the view that has all the axes in the given order.
func (t Tensor[T]) Permute(axes ...int) Tensor[T] { return tensorOf[T](t.array().permute(axes)) }

// Reshape returns a view that has the same elements in row-major order. One length may be -1, and is then
// whatever fits. It can always split a dimension, or add or drop those of length 1. It can join
// only those that follow one another in memory.
func (t Tensor[T]) Reshape(shape ...int) Tensor[T] { return tensorOf[T](t.array().reshape(shape)) }

// Broadcast returns a view of a larger shape, by NumPy's rule: it adds dimensions at the front,
// and stretches those of length 1. If that repeats any element, the view is read-only.
func (t Tensor[T]) Broadcast(shape ...int) Tensor[T] { return tensorOf[T](t.array().broadcast(shape)) }

// Download copies the elements to dst in row-major order, and is otherwise like [cuda.Slice.Download].
// It may have to read what lies between them too.
func (t Tensor[T]) Download(s *cuda.Stream, dst []T) error {
	return t.array().download(s, memory.BytesOf(dst), len(dst))
}

// At downloads one element.
func (t Tensor[T]) At(s *cuda.Stream, indices ...int) (T, error) {
	var v [1]T
	err := t.array().element(indices).download(s, memory.BytesOf(v[:]), 1)
	return v[0], err
}
