package support

// Min and Max are Go's for floats: a NaN wins, and -0 is below +0.
func (Number[T]) Min(x, y T) T {
	if isWord[T]() && AtLeast(80) {
		return T(MinNaN32(float32(x), float32(y)))
	}
	least := x
	if y < x || y != y { //nolint:gocritic // a NaN
		least = y
	}
	if x == y {
		least = EitherBits(x, y)
	}
	return least
}

func (Number[T]) Max(x, y T) T {
	if isWord[T]() && AtLeast(80) {
		return T(MaxNaN32(float32(x), float32(y)))
	}
	most := x
	if y > x || y != y { //nolint:gocritic // a NaN
		most = y
	}
	if x == y {
		most = BothBits(x, y)
	}
	return most
}

// Divide and Remainder take any divisor but zero. The instruction has no result for the
// least integer over -1, and for 64 bits it is a long subroutine that most operands can do without.
func (Integer[T]) Divide(x, y T) T {
	switch {
	case !isWord[T]() && uint64(x|y)>>32 == 0:
		return T(uint32(x) / uint32(y))
	case ^T(0) < 0 && y == ^T(0):
		return -x
	}
	return x / y
}

func (Integer[T]) Remainder(x, y T) T {
	switch {
	case !isWord[T]() && uint64(x|y)>>32 == 0:
		return T(uint32(x) % uint32(y))
	case ^T(0) < 0 && y == ^T(0):
		return 0
	}
	return x % y
}

// Package math/bits.

func Len8(x uint8) int   { return Len32(uint32(x)) }
func Len16(x uint16) int { return Len32(uint32(x)) }
func Len32(x uint32) int { return int(32 - uint32(LeadingZeros32(x))) }
func Len64(x uint64) int { return int(64 - uint32(LeadingZeros64(x))) }

func OnesCount8(x uint8) int   { return OnesCount32(uint32(x)) }
func OnesCount16(x uint16) int { return OnesCount32(uint32(x)) }

func TrailingZeros8(x uint8) int   { return TrailingZeros32(uint32(x) | 1<<8) }
func TrailingZeros16(x uint16) int { return TrailingZeros32(uint32(x) | 1<<16) }
func TrailingZeros32(x uint32) int { return LeadingZeros32(Reverse32(x)) }
func TrailingZeros64(x uint64) int { return LeadingZeros64(Reverse64(x)) }

func Reverse8(x uint8) uint8    { return uint8(Reverse32(uint32(x)) >> 24) }
func Reverse16(x uint16) uint16 { return uint16(Reverse32(uint32(x)) >> 16) }

func ReverseBytes32(x uint32) uint32 { return Permute(x, 0, 0x0123) }
func ReverseBytes64(x uint64) uint64 {
	return uint64(ReverseBytes32(uint32(x)))<<32 | uint64(ReverseBytes32(uint32(x>>32)))
}

func RotateLeft32(x uint32, k int) uint32 { return FunnelLeft(x, x, uint32(k)) }
