package algo

import (
	"unsafe" // an element is read as the type of a source that is the same memory

	"github.com/weft-gpu/weft/cuda"
)

// A kernel whose parameters overlap gets its general variant, and so no 16-byte accesses.
// A source that is the destination is therefore left out of the launch, and a flag
// has the kernel read the destination instead.

// apart returns what to pass for src, which is as long as dst, and the flag.
func apart[T, U any](dst cuda.Slice[U], src cuda.Slice[T]) (_ cuda.Slice[T], inPlace bool) {
	// Equal addresses are not enough: src may be closed, and its memory now dst's.
	if erase(dst).ReadOnly() == erase(src).ReadOnly() {
		return cuda.Slice[T]{}, true
	}
	return src, false
}

// target returns what to pass for dst. The kernel can read it, and does so only in place.
func target[U any](dst cuda.Slice[U], inPlace bool) cuda.Slice[U] {
	if inPlace {
		return dst
	}
	return dst.WriteOnly()
}

// canReplace is a constant in a kernel, which then drops a path that it can't take.
func canReplace[T, U any]() bool { return sizeOf[T]() == sizeOf[U]() }

// replaced returns the source's element that lies where the result goes.
func replaced[T, U any](dst *U) (v T) {
	if unsafe.Sizeof(v) == unsafe.Sizeof(*dst) { // the compiler refuses other casts, even on a dropped path
		v = *(*T)(unsafe.Pointer(dst))
	}
	return v
}
