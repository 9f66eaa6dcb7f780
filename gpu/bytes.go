package gpu

// Byte says how [Dot4] reads the bytes of a word.
type Byte interface{ ~int8 | ~uint8 }

// Dot4 returns sum plus the products of the four bytes of a with those of b, as in
// Dot4[int8, uint8](a, b, sum). It wraps as Go's sums do.
func Dot4[A, B Byte](a, b uint32, sum int32) int32 {
	switch signedA, signedB := ^A(0) < 0, ^B(0) < 0; {
	case signedA && signedB:
		return dotSigned(a, b, sum)
	case signedA:
		return dotMixed(a, b, sum)
	case signedB:
		return dotMixed(b, a, sum)
	}
	return dotUnsigned(a, b, sum)
}

func dotSigned(a, b uint32, sum int32) int32   { return dot[int8, int8](a, b, sum) }
func dotMixed(a, b uint32, sum int32) int32    { return dot[int8, uint8](a, b, sum) }
func dotUnsigned(a, b uint32, sum int32) int32 { return dot[uint8, uint8](a, b, sum) }

func dot[A, B Byte](a, b uint32, sum int32) int32 {
	for shift := 0; shift < 32; shift += 8 {
		sum += int32(A(a>>shift)) * int32(B(b>>shift))
	}
	return sum
}

// PermuteBytes picks four of the bytes of x and y, which are numbered from 0 to 3 and from 4 to 7,
// lowest first. Each of the last four hexadecimal digits of selector names one, so 0x3210 gives x and
// 0x4567 reverses y. A digit with 8 added gives 0xff if that byte's top bit is set, and otherwise 0.
func PermuteBytes(x, y, selector uint32) (picked uint32) {
	for i := range 4 {
		digit := selector >> (4 * i)
		b := uint8((uint64(y)<<32 | uint64(x)) >> (digit & 7 * 8))
		if digit&8 != 0 {
			b = uint8(int8(b) >> 7)
		}
		picked |= uint32(b) << (8 * i)
	}
	return picked
}
