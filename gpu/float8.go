package gpu

import "math"

// The formats here are for storage: convert to float32 to compute. They decode
// by way of Float16, as a GPU does.

// Float8E4M3 is an 8-bit float with 4 significant bits, up to 448. It has NaNs
// but no infinities.
type Float8E4M3 struct{ bits uint8 }

// ToFloat8E4M3 rounds x to nearest even. Anything beyond ±448 becomes ±448.
func ToFloat8E4M3(x float32) Float8E4M3 {
	if x != x {
		return Float8E4M3{0x7f}
	}
	return Float8E4M3{saturate(x, format{3, 7}, 0x7e, 7)}
}

// Float8E4M3FromBits returns the number with the given encoding.
func Float8E4M3FromBits(bits uint8) Float8E4M3 { return Float8E4M3{bits} }

// Bits returns the encoding of x.
func (x Float8E4M3) Bits() uint8 { return x.bits }

// Float32 returns x exactly.
func (x Float8E4M3) Float32() float32 {
	half := uint16(x.bits&0x80)<<8 | uint16(x.bits&0x7f)<<7
	if x.bits&0x7f == 0x7f {
		half = nan16
	}
	return Float16{half}.Float32() * (1 << (15 - 7))
}

// String formats x as the float32 of the same value.
func (x Float8E4M3) String() string { return formatFloat(x.Float32()) }

// Float8E5M2 is the upper half of a [Float16]: 3 significant bits, up to 57344.
type Float8E5M2 struct{ bits uint8 }

// ToFloat8E5M2 rounds x to nearest even. Anything beyond ±57344 becomes ±57344,
// even an infinity.
func ToFloat8E5M2(x float32) Float8E5M2 {
	if x != x {
		return Float8E5M2{0x7f}
	}
	return Float8E5M2{saturate(x, format{2, 15}, 0x7b, 7)}
}

// Float8E5M2FromBits returns the number with the given encoding.
func Float8E5M2FromBits(bits uint8) Float8E5M2 { return Float8E5M2{bits} }

// Bits returns the encoding of x.
func (x Float8E5M2) Bits() uint8 { return x.bits }

// Float32 returns x exactly.
func (x Float8E5M2) Float32() float32 { return Float16{uint16(x.bits) << 8}.Float32() }

// String formats x as the float32 of the same value.
func (x Float8E5M2) String() string { return formatFloat(x.Float32()) }

// Float8E8M0 is a power of two from 2⁻¹²⁷ to 2¹²⁷, or NaN: the scale of a group
// of smaller floats. Its zero value is 2⁻¹²⁷.
type Float8E8M0 struct{ bits uint8 }

const leastScale = 1 << 22 // the float32 bits of 2⁻¹²⁷

// ToFloat8E8M0 rounds the magnitude of x up to a power of two, within the range.
func ToFloat8E8M0(x float32) Float8E8M0 {
	magnitude := math.Float32bits(x) &^ (1 << 31)
	switch {
	case x != x:
		return Float8E8M0{0xff}
	case magnitude <= leastScale:
		return Float8E8M0{}
	}
	return Float8E8M0{uint8(min((magnitude+1<<23-1)>>23, 0xfe))}
}

// Float8E8M0FromBits returns the number with the given encoding.
func Float8E8M0FromBits(bits uint8) Float8E8M0 { return Float8E8M0{bits} }

// Bits returns the encoding of x.
func (x Float8E8M0) Bits() uint8 { return x.bits }

// Float32 returns x exactly.
func (x Float8E8M0) Float32() float32 {
	bits := uint32(x.bits) << 23
	if x.bits == 0 || x.bits == 0xff {
		bits |= leastScale // which also turns infinity into NaN
	}
	return math.Float32frombits(bits)
}

// String formats x as the float32 of the same value.
func (x Float8E8M0) String() string { return formatFloat(x.Float32()) }

// Float4E2M1x2 is two 4-bit floats, the first in the low bits. Each is 0, 0.5,
// 1, 1.5, 2, 3, 4 or 6, with a sign.
type Float4E2M1x2 struct{ bits uint8 }

// ToFloat4E2M1x2 rounds two values to nearest even. Anything beyond ±6 becomes
// ±6, and a NaN becomes 6.
func ToFloat4E2M1x2(first, second float32) Float4E2M1x2 {
	return Float4E2M1x2{toNibble(first) | toNibble(second)<<4}
}

// Float4E2M1x2FromBits returns the pair with the given encoding.
func Float4E2M1x2FromBits(bits uint8) Float4E2M1x2 { return Float4E2M1x2{bits} }

// Bits returns the encoding of x.
func (x Float4E2M1x2) Bits() uint8 { return x.bits }

// Float32 returns the two values exactly.
func (x Float4E2M1x2) Float32() (first, second float32) {
	return fromNibble(x.bits & 15), fromNibble(x.bits >> 4)
}

// String formats x as an array of two float32 values.
func (x Float4E2M1x2) String() string {
	first, second := x.Float32()
	return "[" + formatFloat(first) + " " + formatFloat(second) + "]"
}

func toNibble(x float32) uint8 {
	if x != x {
		return 7
	}
	return saturate(x, format{1, 1}, 7, 3)
}

func fromNibble(bits uint8) float32 {
	return Float16{uint16(bits&8)<<12 | uint16(bits&7)<<9}.Float32() * (1 << (15 - 1))
}
