package gpu

import (
	"reflect"
	"unsafe" // the CPU device's memory is untyped; the compiler checks that T is pointer-free

	"github.com/weft-gpu/weft/internal/cpu"
)

// Shared returns memory that the threads of a block share. It is undefined
// until written, and aligned to 16 bytes. T can't hold pointers.
//
// There is one piece for each call in the source, type and block, so a
// function that is called twice gets the same memory both times.
//
//go:noinline
func Shared[T any](t Thread) *T {
	return (*T)(cpu.Thread(t).Shared(cpu.CallerPC(), reflect.TypeFor[T]()))
}

// DynamicShared returns the shared memory that the launch's shape asked for, as
// the number of elements that fit. Every call returns the same memory, whatever
// T is, but a T that holds a bool must be the kernel's only one. It is undefined
// until written, and aligned to 16 bytes.
func DynamicShared[T any](t Thread) []T {
	memory, size := cpu.Thread(t).DynamicShared(reflect.TypeFor[T]())
	var element T
	if unsafe.Sizeof(element) == 0 {
		return unsafe.Slice((*T)(memory), 0)
	}
	return unsafe.Slice((*T)(memory), size/int(unsafe.Sizeof(element)))
}

// Constant is a value in constant memory, which the host sets for each context
// and kernels read. It is fastest when the lanes of a warp read the same
// element. Declare it at package level, with no initialiser:
//
//	var Weights gpu.Constant[[25]float32]
type Constant[T any] struct {
	_ [0]*T
	_ byte // gives each variable its own address
}

// Get returns the value, which is zero until the host sets it. A kernel that
// writes through the pointer is refused.
func (c *Constant[T]) Get(t Thread) *T { return variable[T](t, unsafe.Pointer(c)) }

// Global is a value in device memory that all of a context's kernels share, and
// that the host can set and read. Declare it at package level, with no
// initialiser:
//
//	var Hits gpu.Global[uint64]
type Global[T any] struct {
	_ [0]*T
	_ byte // gives each variable its own address
}

// Get returns the value, which starts as zero.
func (g *Global[T]) Get(t Thread) *T { return variable[T](t, unsafe.Pointer(g)) }

func variable[T any](t Thread, address unsafe.Pointer) *T {
	var p *T
	return (*T)(cpu.Thread(t).Var(address, unsafe.Sizeof(*p)))
}
