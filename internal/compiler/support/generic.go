package support

import "unsafe"

type integer interface {
	uint8 | uint16 | int32 | int64 | uint32 | uint64
}

type number interface {
	integer | float32 | float64
}

// The compiler can instantiate a type at will, and not a function. So what it needs
// for several types is a method of one of these.
type (
	Scalar[T any]      struct{}
	Number[T number]   struct{}
	Integer[T integer] struct{}
)

func isFloat[T number]() bool { return T(1)/2 != 0 }

func isWord[T number]() bool {
	var x T
	return unsafe.Sizeof(x) == 4
}

// at returns the address of element i after p.
func at[T any](p *T, i int) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(p), i*int(unsafe.Sizeof(*p))))
}
