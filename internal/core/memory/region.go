package memory

import (
	"fmt"
	"math"
	"reflect"
	"unsafe"

	"github.com/weft-gpu/weft/internal/core/order"
)

// Boxed is a Box with its element type. Public types embed it to be a [Region].
type Boxed[T any] struct {
	_ [0]*T
	b Box
}

// BoxedOf gives b its element type.
func BoxedOf[T any](b Box) Boxed[T] { return Boxed[T]{b: b} }

func (b Boxed[T]) boxed() Boxed[T] { return b } //nolint:unused // called through Region

// Region is whatever embeds a Boxed.
type Region[T any] interface{ boxed() Boxed[T] }

// BoxOf drops the element type.
func BoxOf[T any](r Region[T]) Box { return r.boxed().b }

// BytesOf is sound for a type that holds no pointers.
func BytesOf[T any](elems []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(elems))), len(elems)*int(unsafe.Sizeof(elems[0])))
}

// maxBoxBytes leaves room to pad rows a hundredfold.
const maxBoxBytes = math.MaxInt >> 8

// DenseOf checks that there can be a box of T with the given sizes, and returns it.
func DenseOf[T any](sizes []int) (Box, error) {
	t := reflect.TypeFor[T]()
	size, err := readSizes(sizes)
	switch {
	case err != nil:
		return Box{}, err
	case t.Size() == 0:
		return Box{}, fmt.Errorf("type %v has no size, so its rows have no place", t)
	}
	b := Dense(size, int(t.Size()))
	if !b.Empty() && b.Size[0] > maxBoxBytes/b.Elem/b.Size[1]/b.Size[2] {
		return Box{}, fmt.Errorf("%d×%d×%d elements of %d bytes exceed the limit of %d bytes", size[0], size[1], size[2], b.Elem, maxBoxBytes)
	}
	return b, CheckPointerFree(t)
}

// Exactly is like DenseOf for a box that must have n elements.
func Exactly[T any](n int, sizes []int) (Box, error) {
	b, err := DenseOf[T](sizes)
	if err == nil && b.Len() != n {
		return Box{}, fmt.Errorf("the slice has %d elements, and %d×%d×%d are %d", n, b.Size[0], b.Size[1], b.Size[2], b.Len())
	}
	return b, err
}

// InGo returns elems as a dense box.
func InGo[T any](elems []T, sizes []int) (Box, error) {
	b, err := Exactly[T](len(elems), sizes)
	if err != nil || b.Empty() {
		return Box{}, err
	}
	b.Go = BytesOf(elems)
	return b, nil
}

// UploadDense copies all of src to dst.
func UploadDense[T any](s *order.Stream, dst Region[T], src []T) error {
	to := BoxOf(dst)
	from, err := InGo(src, to.Size[:])
	if err != nil {
		return err
	}
	return CopyBox(s, to, from)
}

// DownloadDense copies src to all of dst.
func DownloadDense[T any](s *order.Stream, dst []T, src Region[T]) error {
	from := BoxOf(src)
	to, err := InGo(dst, from.Size[:])
	if err != nil {
		return err
	}
	return CopyBox(s, to, from)
}
