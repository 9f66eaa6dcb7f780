package support

import "unsafe"

// These instructions work on several numbers in one word. One that makes a pair takes the upper number first.

func AddHalves(x, y uint32) uint32    { panic(deviceOnly) }
func MulHalves(x, y uint32) uint32    { panic(deviceOnly) }
func FMAHalves(x, y, z uint32) uint32 { panic(deviceOnly) }

// These are there from compute capability 8.0.
func NarrowToHalves(upper, lower float32) uint32 { panic(deviceOnly) }
func NarrowToBrains(upper, lower float32) uint32 { panic(deviceOnly) }
func FMABrains(x, y, z uint32) uint32            { panic(deviceOnly) }

// These are there from 9.0. At 8.9 they would need a newer driver than the oldest that Weft supports.
func NarrowToE4M3s(upper, lower float32) uint16 { panic(deviceOnly) }
func NarrowToE5M2s(upper, lower float32) uint16 { panic(deviceOnly) }
func E4M3sToHalves(x uint16) uint32             { panic(deviceOnly) }

// The atomic sums keep denormals. Those of brains are there from 9.0.
func AtomAddHalf[T integer](p *T, v T) T  { panic(deviceOnly) }
func AtomAddBrain[T integer](p *T, v T) T { panic(deviceOnly) }

// These add the products of bytes. DotMixed takes those of x to be signed.
func DotSigned(x, y uint32, sum int32) int32   { panic(deviceOnly) }
func DotMixed(x, y uint32, sum int32) int32    { panic(deviceOnly) }
func DotUnsigned(x, y uint32, sum int32) int32 { panic(deviceOnly) }

// Logic is any function of three bits, for each of 32. The table, a constant, is its value for 0xf0, 0xcc and 0xaa.
func Logic(x, y, z, table uint32) uint32 { panic(deviceOnly) }

// StartShortCopy is StartCopy16 for 4 or 8 bytes, which must be a constant.
func StartShortCopy(dst, src unsafe.Pointer, size uintptr) { panic(deviceOnly) }
