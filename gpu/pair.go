package gpu

import (
	"unsafe" // a pair's two halves are accessed as one word

	"github.com/weft-gpu/weft/internal/cpu"
)

// Pair is two 16-bit floats in one word, the first in the low bits, so it lies in memory as a
// [2]H does. One instruction works on both, and gives each the result of H's own method.
type Pair[H Half] struct{ bits uint32 }

// PairOf joins two numbers.
func PairOf[H Half](first, second H) Pair[H] {
	return Pair[H]{uint32(first.Bits()) | uint32(second.Bits())<<16}
}

// ToPair rounds two values as [ToHalf] does.
func ToPair[H Half](first, second float32) Pair[H] {
	if isBrain[H]() {
		return Pair[H]{toBrains(first, second)}
	}
	return Pair[H]{toHalves(first, second)}
}

// PairFromBits returns the pair with the given encoding.
func PairFromBits[H Half](bits uint32) Pair[H] { return Pair[H]{bits} }

// Bits returns the encoding of x.
func (x Pair[H]) Bits() uint32 { return x.bits }

// Halves returns the two numbers.
func (x Pair[H]) Halves() (first, second H) { return H{uint16(x.bits)}, H{uint16(x.bits >> 16)} }

// Float32 returns the two values exactly.
func (x Pair[H]) Float32() (first, second float32) {
	a, b := x.Halves()
	return a.Float32(), b.Float32()
}

// String formats x as an array of two float32 values.
func (x Pair[H]) String() string {
	first, second := x.Float32()
	return "[" + formatFloat(first) + " " + formatFloat(second) + "]"
}

// Add returns x + y.
func (x Pair[H]) Add(y Pair[H]) Pair[H] {
	if isBrain[H]() {
		return Pair[H]{addBrains(x.bits, y.bits)}
	}
	return Pair[H]{addHalves(x.bits, y.bits)}
}

// Sub returns x - y.
func (x Pair[H]) Sub(y Pair[H]) Pair[H] { return x.Add(y.Neg()) }

// Mul returns x * y.
func (x Pair[H]) Mul(y Pair[H]) Pair[H] {
	if isBrain[H]() {
		return Pair[H]{mulBrains(x.bits, y.bits)}
	}
	return Pair[H]{mulHalves(x.bits, y.bits)}
}

// FMA returns x*y + z, rounded once.
func (x Pair[H]) FMA(y, z Pair[H]) Pair[H] {
	if isBrain[H]() {
		return Pair[H]{fuseBrains(x.bits, y.bits, z.bits)}
	}
	return Pair[H]{fuseHalves(x.bits, y.bits, z.bits)}
}

const bothSigns = sign16<<16 | sign16

// Neg returns -x.
func (x Pair[H]) Neg() Pair[H] { return Pair[H]{x.bits ^ bothSigns} }

// Abs returns the magnitudes of x.
func (x Pair[H]) Abs() Pair[H] { return Pair[H]{x.bits &^ bothSigns} }

// AtomicAddHalf is [AtomicAdd] for a 16-bit float.
func AtomicAddHalf[H Half](p *H, v H) H { return H{atomicAddHalf(p, v.Bits(), isBrain[H]())} }

// AtomicAddPair is like [AtomicAddHalf] for two neighbours, and about twice as fast. Each is added to
// indivisibly, but not both at once. It panics unless p is a multiple of 4.
func AtomicAddPair[H Half, P Pair[H] | ~[2]H](p *P, v Pair[H]) Pair[H] {
	checkVector(p)
	return Pair[H]{atomicAddPair(p, v.bits, isBrain[H]())}
}

func isBrain[H Half]() bool {
	_, ok := any(H{}).(BFloat16)
	return ok
}

// Each of what follows is one instruction. A half is a Float16, and a brain a BFloat16.

func toHalves(first, second float32) uint32 { return PairOf(ToFloat16(first), ToFloat16(second)).bits }
func toBrains(first, second float32) uint32 {
	return PairOf(ToBFloat16(first), ToBFloat16(second)).bits
}

func addHalves(x, y uint32) uint32     { return inPairs(Float16.Add, x, y) }
func addBrains(x, y uint32) uint32     { return inPairs(BFloat16.Add, x, y) }
func mulHalves(x, y uint32) uint32     { return inPairs(Float16.Mul, x, y) }
func mulBrains(x, y uint32) uint32     { return inPairs(BFloat16.Mul, x, y) }
func fuseHalves(x, y, z uint32) uint32 { return fuseInPairs(Float16.FMA, x, y, z) }
func fuseBrains(x, y, z uint32) uint32 { return fuseInPairs(BFloat16.FMA, x, y, z) }

func inPairs[H Half](op func(x, y H) H, x, y uint32) uint32 {
	return fuseInPairs(func(x, y, _ H) H { return op(x, y) }, x, y, 0)
}

func fuseInPairs[H Half](op func(x, y, z H) H, x, y, z uint32) uint32 {
	at := func(shift int) H { return op(H{uint16(x >> shift)}, H{uint16(y >> shift)}, H{uint16(z >> shift)}) }
	return PairOf(at(0), at(16)).bits
}

func atomicAddHalf[T any](p *T, v uint16, brain bool) (old uint16) {
	bits := (*uint16)(unsafe.Pointer(p))
	cpu.Indivisibly(unsafe.Pointer(p), func() {
		if old = *bits; brain {
			*bits = BFloat16{old}.Add(BFloat16{v}).bits
		} else {
			*bits = Float16{old}.Add(Float16{v}).bits
		}
	})
	return old
}

func atomicAddPair[T any](p *T, v uint32, brain bool) uint32 {
	halves := (*[2]uint16)(unsafe.Pointer(p))
	return uint32(atomicAddHalf(&halves[0], uint16(v), brain)) | uint32(atomicAddHalf(&halves[1], uint16(v>>16), brain))<<16
}
