package cuda

import (
	"github.com/weft-gpu/weft/internal/core/memory"
	"github.com/weft-gpu/weft/internal/core/order"
)

// Buffer is a slice of device memory that grows in place. Its elements never move, so
// views, graphs and running kernels go on using them as it grows. It never shrinks.
type Buffer[T any] struct {
	_ [0]*T
	_ [0]func() // not comparable, so that it can gain any field

	b *memory.Buffer
}

// NewBuffer returns an empty buffer that can grow to so many elements. That reserves
// addresses and no memory, so the capacity may exceed the device's memory.
//
// A GPU that has no virtual memory management allocates the whole capacity now.
func NewBuffer[T any](c *Context, capacity int) (*Buffer[T], error) {
	const op = "new buffer"
	if c == nil {
		return nil, fail(op, errNilContext)
	}
	if _, err := bytesFor[T](capacity); err != nil {
		return nil, fail(op, err)
	}
	b, err := c.store().NewBuffer(capacity, sizeOf[T]())
	if err != nil {
		return nil, fail(op, err)
	}
	return &Buffer[T]{b: b}, nil
}

// Len returns the number of elements.
func (b *Buffer[T]) Len() int { return b.b.View().Len() }

// Cap returns the most elements that it can have.
func (b *Buffer[T]) Cap() int { return b.b.Cap() }

// Slice returns a view of the elements that it has now.
func (b *Buffer[T]) Slice() Slice[T] { return sliceOf[T](b.b.View()) }

// Grow adds n elements, which it zeroes on s, and returns a view of all that it then has.
// On failure the length stays as it was. The stream must not be captured.
func (b *Buffer[T]) Grow(s *Stream, n int) (Slice[T], error) {
	return sliceOr[T](growBuffer(b.b, s, n, func(added memory.View) error { return memory.Fill(s.core(), added, zeroByte) }))
}

// Append is like [Buffer.Grow], with copies of elems as the new elements. The caller may
// change elems as soon as it returns.
func (b *Buffer[T]) Append(s *Stream, elems ...T) (Slice[T], error) {
	return sliceOr[T](growBuffer(b.b, s, len(elems), func(added memory.View) error { return memory.Upload(s.core(), added, bytesOf(elems)) }))
}

func growBuffer(b *memory.Buffer, s *Stream, n int, init func(memory.View) error) (all memory.View, err error) {
	err = s.do("grow buffer", func(s *order.Stream) error {
		all, err = b.Grow(s, n, init)
		return err
	})
	return all, err
}

// Close frees the memory, once the work that uses it has finished, and ends the use of
// its views too.
func (b *Buffer[T]) Close() error { return fail("close buffer", b.b.Close()) }
