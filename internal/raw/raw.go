// Package raw reads and writes values among bytes, for kernels of Weft's own whose host
// code has checked every address. Nothing here tests bounds or alignment.
//
// The compiler trusts it as it does package gpu. So a kernel that calls it needs no unchecked
// option, which would also take the checks from a user's operation.
package raw

import "unsafe" // sound only as far as the caller's offsets are

// Vector is what a GPU moves in one access, at a multiple of 16 bytes.
type Vector = [4]uint32

// Slice returns the n values that start at an offset. It must suit their alignment.
func Slice[T any](memory []byte, offset, n int) []T {
	return unsafe.Slice((*T)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(memory)), offset)), n)
}

// Load returns the value at an offset.
func Load[T any](memory []byte, offset int) T { return Slice[T](memory, offset, 1)[0] }

// Store sets the value at an offset.
func Store[T any](memory []byte, offset int, v T) { Slice[T](memory, offset, 1)[0] = v }

// LoadVector is [Load] in one access.
func LoadVector(memory []byte, offset int) Vector {
	return loadVector(&Slice[Vector](memory, offset, 1)[0])
}

// StoreVector is [Store] in one access.
func StoreVector(memory []byte, offset int, v Vector) {
	storeVector(&Slice[Vector](memory, offset, 1)[0], v)
}

func loadVector(p *Vector) Vector     { return *p }
func storeVector(p *Vector, v Vector) { *p = v }

// Cast returns the bytes of v as a type of the same size and alignment.
func Cast[To, From any](v From) To { return *(*To)(unsafe.Pointer(&v)) }
