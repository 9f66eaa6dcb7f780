package memory

import (
	"reflect"
	"strings"
	"unsafe"

	"github.com/weft-gpu/weft/internal/backend"
)

// Shaped is an argument that travels as a slice does, with its extents behind. So the
// analysis of reads and writes, ordering and capture need no case for pitched memory,
// textures or surfaces. The address of the last two is their handle.
type Shaped struct {
	View View
	Size [3]int
	// Steps are the strides of pitched memory, or else an object's geometry.
	Steps [2]int
}

// Sampled is a texture or a surface whose elements a kernel sees as T.
type Sampled[T any] struct {
	_ [0]*T
	s Shaped
}

// SampledOf gives s its element type.
func SampledOf[T any](s Shaped) Sampled[T] { return Sampled[T]{s: s} }

// Shaped drops the element type.
func (o Sampled[T]) Shaped() Shaped { return o.s }

// InKernel returns s as the CPU device's kernels have it. G is a type of package
// gpu that starts with a pointer, and whose other words are those of s in order.
func InKernel[G any](s Shaped) G {
	words := struct {
		p     unsafe.Pointer
		size  [3]int
		steps [2]int
	}{backend.HostPointer(s.View.Addr()), s.Size, s.Steps}
	return *(*G)(unsafe.Pointer(&words))
}

// ShapedKind reports whether t is one of the public types that start with a
// Shaped and that kernels take, and whether its address is an object's handle.
func ShapedKind(t reflect.Type) (shaped, object bool) {
	root := strings.TrimSuffix(reflect.TypeFor[Shaped]().PkgPath(), "internal/core/memory")
	name, _, _ := strings.Cut(t.Name(), "[")
	switch strings.TrimPrefix(t.PkgPath(), root) + "." + name {
	case "cuda/pitched.Slice":
		return true, false
	case "cuda/texture.Texture", "cuda/texture.Surface":
		return true, true
	}
	return false, false
}

// ExtentBytes is the size of what follows a Shaped's View.
const ExtentBytes = 5 * 8

// Extents returns the words that follow a View, which must be that of a Shaped.
func (v *View) Extents() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&(*Shaped)(unsafe.Pointer(v)).Size)), ExtentBytes)
}
