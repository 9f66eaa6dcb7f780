package gpu

import (
	"math"
	"strconv"

	"github.com/weft-gpu/weft/internal/cpu"
)

// Float16 is an IEEE 754 half-precision number: 11 significant bits, up to
// 65504. Its zero value is 0, and its arithmetic rounds to nearest even. The ==
// operator compares encodings; compare values through [Float16.Float32].
type Float16 struct{ bits uint16 }

// ToFloat16 rounds x to the nearest Float16, or to an infinity if it is too large.
func ToFloat16[T Number](x T) Float16 { return Float16{to16(roundToOdd(x), format{10, 15}, 0x7c00)} }

// Float16FromBits returns the number with the given encoding.
func Float16FromBits(bits uint16) Float16 { return Float16{bits} }

// Bits returns the encoding of x.
func (x Float16) Bits() uint16 { return x.bits }

// Float32 returns x exactly.
func (x Float16) Float32() float32 {
	sign, shifted := uint32(x.bits&sign16)<<16, uint32(x.bits&^sign16)<<13
	if x.bits&^sign16 >= 0x7c00 {
		return math.Float32frombits(sign | 0x7f800000 | shifted)
	}
	return math.Float32frombits(sign|shifted) * (1 << (127 - 15))
}

// String formats x as the float32 of the same value.
func (x Float16) String() string { return formatFloat(x.Float32()) }

// Add returns x + y.
func (x Float16) Add(y Float16) Float16 { return ToFloat16(x.Float32() + y.Float32()) }

// Sub returns x - y.
func (x Float16) Sub(y Float16) Float16 { return x.Add(y.Neg()) }

// Mul returns x * y.
func (x Float16) Mul(y Float16) Float16 { return ToFloat16(x.wide() * y.wide()) }

// Div returns x / y.
func (x Float16) Div(y Float16) Float16 { return ToFloat16(x.Float32() / y.Float32()) }

// FMA returns x*y + z, rounded once.
func (x Float16) FMA(y, z Float16) Float16 {
	return ToFloat16(cpu.AddToOdd(x.wide()*y.wide(), z.wide()))
}

// Neg returns -x.
func (x Float16) Neg() Float16 { return Float16{x.bits ^ sign16} }

// Abs returns the magnitude of x.
func (x Float16) Abs() Float16 { return Float16{x.bits &^ sign16} }

func (x Float16) wide() float64 { return float64(x.Float32()) }

// BFloat16 is the upper half of a float32: the same range, with 8 significant
// bits. Its zero value is 0, and its arithmetic rounds to nearest even. The ==
// operator compares encodings; compare values through [BFloat16.Float32].
type BFloat16 struct{ bits uint16 }

// ToBFloat16 rounds x to the nearest BFloat16, or to an infinity if it is too large.
func ToBFloat16[T Number](x T) BFloat16 { return BFloat16{to16(roundToOdd(x), format{7, 127}, 0x7f80)} }

// BFloat16FromBits returns the number with the given encoding.
func BFloat16FromBits(bits uint16) BFloat16 { return BFloat16{bits} }

// Bits returns the encoding of x.
func (x BFloat16) Bits() uint16 { return x.bits }

// Float32 returns x exactly.
func (x BFloat16) Float32() float32 { return math.Float32frombits(uint32(x.bits) << 16) }

// String formats x as the float32 of the same value.
func (x BFloat16) String() string { return formatFloat(x.Float32()) }

// Add returns x + y.
func (x BFloat16) Add(y BFloat16) BFloat16 { return ToBFloat16(x.Float32() + y.Float32()) }

// Sub returns x - y.
func (x BFloat16) Sub(y BFloat16) BFloat16 { return x.Add(y.Neg()) }

// Mul returns x * y.
func (x BFloat16) Mul(y BFloat16) BFloat16 { return ToBFloat16(x.wide() * y.wide()) }

// Div returns x / y.
func (x BFloat16) Div(y BFloat16) BFloat16 { return ToBFloat16(x.Float32() / y.Float32()) }

// FMA returns x*y + z, rounded once.
func (x BFloat16) FMA(y, z BFloat16) BFloat16 {
	return ToBFloat16(cpu.AddToOdd(x.wide()*y.wide(), z.wide()))
}

// Neg returns -x.
func (x BFloat16) Neg() BFloat16 { return BFloat16{x.bits ^ sign16} }

// Abs returns the magnitude of x.
func (x BFloat16) Abs() BFloat16 { return BFloat16{x.bits &^ sign16} }

func (x BFloat16) wide() float64 { return float64(x.Float32()) }

func formatFloat(x float32) string { return strconv.FormatFloat(float64(x), 'g', -1, 32) }

// Half is a 16-bit float, for generic code. It is also an element of the tiles that tensor
// cores multiply, which for [Float16] needs compute capability 7.5, and for [BFloat16] 8.0.
type Half interface {
	Float16 | BFloat16
	Bits() uint16
	Float32() float32
	multiplyAdd(t Thread, a, b fragment, c [8]float32) [8]float32
}

// ToHalf is [ToFloat16] or [ToBFloat16], as H requires.
func ToHalf[H Half, T Number](x T) H {
	if isBrain[H]() {
		return H(ToBFloat16(x))
	}
	return H(ToFloat16(x))
}
