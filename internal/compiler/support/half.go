package support

// A half is a gpu.Float16 and a brain a gpu.BFloat16, as their bits.

// odd takes a value rounded down and up, and returns the one that can be rounded again without harm.
func odd(down, up float32) float32 {
	if Bits32(down)&1 != 0 {
		return down
	}
	return up
}

// ToHalf is exact for an integer too, which overflows long before float64 rounds it.
func (Number[T]) ToHalf(x T) uint16 {
	if isFloat[T]() {
		return NarrowToHalf(x)
	}
	return NarrowToHalf(float64(x))
}

// DivideHalf rounds twice, for which a float32 has digits enough.
func DivideHalf(x, y uint16) uint16 { return NarrowToHalf(Quotient32(WidenHalf(x), WidenHalf(y))) }

func (Number[T]) ToBrain(x T) uint16 {
	if isFloat[T]() && isWord[T]() {
		return toBrain(float32(x))
	}
	return toBrain(odd(RoundDown32(x), RoundUp32(x)))
}

func toBrain(x float32) uint16 {
	if AtLeast(80) {
		return NarrowToBrain(x)
	}
	if x != x {
		return 0x7fff
	}
	return uint16((Bits32(x) + 0x7fff + Bits32(x)>>16&1) >> 16)
}

func widenBrain(x uint16) float32 { return FromBits32(uint32(x) << 16) }

func FusedBrain(x, y, z uint16) uint16 {
	if AtLeast(80) {
		return FMABrain(x, y, z)
	}
	a, b, c := widenBrain(x), widenBrain(y), widenBrain(z)
	return toBrain(odd(FMADown32(a, b, c), FMAUp32(a, b, c)))
}

const brainOne, brainMinusZero = 0x3f80, 0x8000

func AddBrain(x, y uint16) uint16    { return FusedBrain(x, brainOne, y) }
func MulBrain(x, y uint16) uint16    { return FusedBrain(x, y, brainMinusZero) }
func DivideBrain(x, y uint16) uint16 { return toBrain(Quotient32(widenBrain(x), widenBrain(y))) }
