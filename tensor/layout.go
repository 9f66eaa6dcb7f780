package tensor

import (
	"fmt"
	"slices"

	"github.com/weft-gpu/weft/internal/core/memory"
)

// array is a Tensor without its element type.
//
// Kernels rely on this: any indices within the shape lead to an element of view. Only strided
// takes a layout from outside, and the views only ever select from one that it has checked.
type array struct {
	// view runs from the lowest element to the highest.
	view memory.View
	*layout
	elem int // in bytes
}

// layout never changes once it is made.
type layout struct {
	// extents are as a kernel takes them: start, shape and strides.
	extents        []int
	start, len     int
	shape, strides []int
	err            error
}

// Up to this rank, making a view takes one allocation.
const usualRank = 4

// maxLen bounds the number of elements, broadcast ones included, as the compiler does a slice's.
const maxLen = 1 << 48

//go:noinline
func arrayOf(d memory.Described, elem int) array {
	if d.Layout == nil {
		return array{elem: elem}.with(0, []int{0}, []int{1})
	}
	return array{d.View, d.Layout.(*layout), elem}
}

// Extents implements memory.Layout.
func (l *layout) Extents(n int) ([]int, error) {
	if l.err == nil && n != len(l.extents) {
		return nil, fmt.Errorf("the tensor has the shape %v, and the kernel takes one of rank %d", l.shape, n/2)
	}
	return l.extents, l.err
}

func failed(err error) array { return array{layout: &layout{err: err}} }

// viewError is the error of a view, which names its package and needs no more.
type viewError struct{ error }

func (e viewError) Unwrap() error { return e.error }

func refusal(format string, args ...any) array {
	return failed(viewError{fmt.Errorf("tensor: "+format, args...)})
}

// count checks a shape, and returns its number of elements.
func count(shape []int) (int, error) {
	n := 1
	for _, length := range shape {
		switch {
		case length < 0:
			return 0, fmt.Errorf("the shape %v has a negative length", shape)
		case length > maxLen/n:
			return 0, fmt.Errorf("the shape %v exceeds the limit of %d elements", shape, maxLen)
		}
		n *= max(length, 1)
	}
	if slices.Contains(shape, 0) {
		return 0, nil
	}
	return n, nil
}

func rowMajor(shape []int) []int {
	strides, n := append(make([]int, 0, usualRank), shape...), 1
	for i := len(shape) - 1; i >= 0; i-- {
		strides[i], n = n, n*shape[i]
	}
	return strides
}

func dense(v memory.View, elem int, shape []int) array {
	if shape == nil {
		shape = []int{v.Len()}
	}
	shape, err := fit(shape, v.Len())
	if err != nil {
		return refusal("can't give %d elements %w", v.Len(), err)
	}
	return strided(v, elem, 0, shape, rowMajor(shape))
}

// rowMajorOf gives a new allocation the checked shape that it was made for.
func rowMajorOf(v memory.View, elem int, shape []int) array {
	a := array{view: v, elem: elem}.with(0, shape, rowMajor(shape))
	if v.Owner() {
		a.view = a.view.Owning()
	}
	return a
}

// fit checks that a shape has n elements, and fills in a length of -1. An error continues a sentence.
func fit(asked []int, n int) ([]int, error) {
	shape, open := slices.Clone(asked), slices.Index(asked, -1)
	if open >= 0 {
		shape[open] = 1
	}
	known, err := count(shape)
	switch {
	case open >= 0 && slices.Contains(shape, -1):
		return nil, fmt.Errorf("the shape %v: only one length may be -1", asked)
	case err != nil && open < 0:
		return nil, fmt.Errorf("a shape: %w", err)
	case open >= 0 && known > 0 && n%known == 0:
		shape[open] = n / known
	case open >= 0 || known != n:
		return nil, fmt.Errorf("the shape %v", asked)
	}
	return shape, nil
}

func strided(v memory.View, elem, start int, shape, strides []int) array {
	n, err := count(shape)
	switch {
	case err != nil:
		return refusal("%w", err)
	case elem == 0:
		return refusal("the elements have no size")
	case len(strides) != len(shape):
		return refusal("the shape %v and the strides %v differ in length", shape, strides)
	case n > 0 && !within(v.Len(), start, shape, strides):
		return refusal("the shape %v with strides %v, from element %d, reaches outside a slice of %d", shape, strides, start, v.Len())
	}
	a := array{view: v, elem: elem}.with(start, shape, strides)
	if v.Owner() {
		a.view = a.view.Owning()
	}
	return a
}

// within reports whether all the elements of a shape that has some are among the first n.
func within(n, start int, shape, strides []int) bool {
	if start < 0 || start >= n {
		return false
	}
	below, above := start, n-1-start // the room that is left
	for i, length := range shape {
		switch stride := strides[i]; {
		case length == 1:
		case stride > above/(length-1) || stride < -below/(length-1):
			return false
		case stride > 0:
			above -= stride * (length - 1)
		default:
			below += stride * (length - 1)
		}
	}
	return true
}

// with returns a view of elements that are all within a.view.
func (a array) with(start int, shape, strides []int) array {
	rank := len(shape)
	whole := &struct {
		layout
		room [1 + 2*usualRank]int
	}{}
	l := &whole.layout
	l.extents, l.len = append(append(whole.room[:1], shape...), strides...), 1
	l.extents = slices.Clip(l.extents)
	l.shape, l.strides = l.extents[1:1+rank:1+rank], l.extents[1+rank:]
	span, usual := 1, 1
	for i, length := range slices.Backward(shape) {
		if length == 1 { // Its stride is never used, and must not keep a launch from the fast variants.
			l.strides[i] = usual
		}
		reach := l.strides[i] * (length - 1)
		l.start, span, l.len = l.start-min(reach, 0), span+abs(reach), l.len*length
		usual = abs(l.strides[i]) * length
	}
	if l.len == 0 { // A kernel may still take a row, which must start at 0.
		clear(l.strides)
		l.strides[rank-1], l.start = 1, 0
		return array{a.view.Part(0, 0, 0), l, a.elem}
	}
	l.extents[0] = l.start
	return array{a.view.Part((start-l.start)*a.elem, span*a.elem, span), l, a.elem}
}

func abs(n int) int { return max(n, -n) }

// span is the view of a tensor's memory, which owns nothing.
func (a array) span() memory.View { return a.view.Part(0, a.view.Bytes(), a.view.Len()) }

func (l *layout) contiguous() bool {
	n := 1
	for i, length := range slices.Backward(l.shape) {
		if l.strides[i] != n && l.len > 0 {
			return false
		}
		n *= length
	}
	return l.err == nil
}

// axis turns one that counts from the end into an index of the shape.
func (l *layout) axis(axis int) (int, error) {
	if i := fromEnd(axis, len(l.shape)); 0 <= i && i < len(l.shape) {
		return i, nil
	}
	return 0, fmt.Errorf("the shape %v has no axis %d", l.shape, axis)
}

func fromEnd(i, n int) int {
	if i < 0 {
		return i + n
	}
	return i
}
