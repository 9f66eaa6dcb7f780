package ir

import (
	"encoding/binary"
	"math"
)

// Type is the type of a value.
type Type uint8

const (
	Void Type = iota // no result, or several that Result selects from
	Bool
	I8
	I16
	I32
	I64
	U8
	U16
	U32
	U64
	F32
	F64
	Ptr
	Wide // 16 bytes, which are only loaded, stored, packed and taken apart
)

var typeInfo = [...]struct {
	name string
	size int64
}{
	Void: {"void", 0}, Bool: {"bool", 1}, Ptr: {"ptr", 8}, Wide: {"wide", 16},
	I8: {"i8", 1}, I16: {"i16", 2}, I32: {"i32", 4}, I64: {"i64", 8},
	U8: {"u8", 1}, U16: {"u16", 2}, U32: {"u32", 4}, U64: {"u64", 8},
	F32: {"f32", 4}, F64: {"f64", 8},
}

func (t Type) String() string { return typeInfo[t].name }

// Size is in bytes, and is also the alignment.
func (t Type) Size() int64 { return typeInfo[t].size }
func (t Type) Bits() int64 { return 8 * t.Size() }

func (t Type) IsInt() bool    { return I8 <= t && t <= U64 }
func (t Type) IsSigned() bool { return I8 <= t && t <= I64 }
func (t Type) IsFloat() bool  { return t == F32 || t == F64 }

// Unsigned returns the unsigned type as wide as the integer type t.
func (t Type) Unsigned() Type {
	if t.IsSigned() {
		return t + U8 - I8
	}
	return t
}

// Wrap returns the form in which constants of type t hold the low bits of x:
// sign-extended for signed integers, and zero-extended otherwise.
func (t Type) Wrap(x int64) int64 {
	shift := max(64-t.Bits(), 0) // the only Wide constant is zero
	if t.IsSigned() {
		return x << shift >> shift
	}
	return int64(uint64(x) << shift >> shift)
}

// Float returns the number that bits encodes in the floating-point type t.
func (t Type) Float(bits int64) float64 {
	if t == F32 {
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(uint64(bits))
}

// FloatBits rounds x to the floating-point type t and encodes it.
func (t Type) FloatBits(x float64) int64 {
	if t == F32 {
		return int64(math.Float32bits(float32(x)))
	}
	return int64(math.Float64bits(x))
}

// Decode reads a constant of type t from the start of data. Missing bytes are zero.
func Decode(t Type, data []byte) int64 {
	var word [8]byte
	copy(word[:t.Size()], data)
	return t.Wrap(int64(binary.LittleEndian.Uint64(word[:])))
}
