package support

import "unsafe"

// A pair has its first number in the lower half. See half.go for the names.

func join(first, second uint16) uint32 { return uint32(first) | uint32(second)<<16 }

func ToHalves(first, second float32) uint32 {
	if AtLeast(80) {
		return NarrowToHalves(second, first)
	}
	return join(NarrowToHalf(first), NarrowToHalf(second))
}

func ToBrains(first, second float32) uint32 {
	if AtLeast(80) {
		return NarrowToBrains(second, first)
	}
	return join(toBrain(first), toBrain(second))
}

func FusedBrains(x, y, z uint32) uint32 {
	if AtLeast(80) {
		return FMABrains(x, y, z)
	}
	return join(FusedBrain(uint16(x), uint16(y), uint16(z)), FusedBrain(uint16(x>>16), uint16(y>>16), uint16(z>>16)))
}

// twice makes a pair of a constant.
const twice = 1<<16 + 1

func AddBrains(x, y uint32) uint32 { return FusedBrains(x, brainOne*twice, y) }
func MulBrains(x, y uint32) uint32 { return FusedBrains(x, y, brainMinusZero*twice) }

// WidenE5M2s and WidenE4M3s turn a pair of 8-bit floats into one of halves.
func WidenE5M2s(x uint16) uint32 { return Permute(uint32(x), 0, 0x1404) }

func WidenE4M3s(x uint16) uint32 {
	if AtLeast(90) {
		return E4M3sToHalves(x)
	}
	const signs, timesBiases = 0x8000 * twice, 0x5c00 * twice // 256
	spread := WidenE5M2s(x)
	magnitudes := spread &^ signs
	// Only a NaN carries into the sign, which then completes its exponent.
	return MulHalves(spread&signs|(magnitudes|(magnitudes+0x100*twice)&signs)>>1, timesBiases)
}

// WidenE2M1s turns the four 4-bit floats in a lower half into four of E5M2. Their magnitudes select from a table of eight bytes.
func WidenE2M1s(x uint32) uint32 {
	return Permute(x<<4, x, 0x5140)&0x80808080 | Permute(0x3e3c3800, 0x46444240, x&0x7777)
}

func WidenE2M1(x uint8) float32 { return WidenE5M2(uint8(WidenE2M1s(uint32(x)))) }
func WidenE4M3(x uint8) float32 { return WidenHalf(uint16(WidenE4M3s(uint16(x)))) }
func WidenE5M2(x uint8) float32 { return WidenHalf(uint16(x) << 8) }

func ToE4M3(x float32) uint8 {
	if AtLeast(90) {
		return uint8(NarrowToE4M3s(0, x))
	}
	return toByte(x, 3, 7, 448)
}

func ToE5M2(x float32) uint8 {
	if AtLeast(90) {
		return uint8(NarrowToE5M2s(0, x))
	}
	return toByte(x, 2, 15, 57344)
}

func ToE4M3s(first, second float32) uint16 {
	if AtLeast(90) {
		return NarrowToE4M3s(second, first)
	}
	return uint16(ToE4M3(first)) | uint16(ToE4M3(second))<<8
}

func ToE5M2s(first, second float32) uint16 {
	if AtLeast(90) {
		return NarrowToE5M2s(second, first)
	}
	return uint16(ToE5M2(first)) | uint16(ToE5M2(second))<<8
}

// toByte rounds to an 8-bit float. It adds a power of two whose last place is the result's, and lets the adder round.
func toByte(x float32, fraction, bias uint32, largest float32) uint8 {
	magnitude := min(Bits32(x)&^(1<<31), Bits32(largest))
	exponent := max(magnitude>>23, 127+1-bias)
	power := (exponent + 23 - fraction) << 23
	bits := Bits32(x)>>24&0x80 | (Bits32(FromBits32(magnitude)+FromBits32(power)) - power + (exponent-(127+1-bias))<<fraction)
	if x != x {
		bits = 0x7f
	}
	return uint8(bits)
}

func AtomicAddHalf(p *uint16, v uint16, brain bool) uint16 { return addSmall(p, v, brain) }
func AtomicAddPair(p *uint32, v uint32, brain bool) uint32 { return addSmall(p, v, brain) }

func addSmall[T uint16 | uint32](p *T, v T, brain bool) T {
	switch {
	case IsLocal(p):
		return replace(p, smallSum(*p, v, brain))
	case isPeers(p):
	case !brain:
		return AtomAddHalf(p, v)
	case AtLeast(90):
		return AtomAddBrain(p, v)
	}
	for {
		if old := VolatileLoad(p); AtomCompareSwap(p, old, smallSum(old, v, brain)) == old {
			return old
		}
	}
}

func smallSum[T uint16 | uint32](x, y T, brain bool) T {
	if brain {
		return T(AddBrains(uint32(x), uint32(y)))
	}
	return T(AddHalves(uint32(x), uint32(y)))
}

func CopyShortAsync(dst, src *byte, size uintptr) {
	switch to, from := unsafe.Pointer(dst), unsafe.Pointer(src); {
	case AtLeast(80) && IsShared(dst) && IsGlobal(src):
		StartShortCopy(to, from, size)
	case size == 4:
		*(*uint32)(to) = *(*uint32)(from)
	default:
		*(*uint64)(to) = *(*uint64)(from)
	}
}
