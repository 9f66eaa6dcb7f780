package ptxsim

// A dataType is one of PTX's fundamental types.
type dataType struct {
	kind typeKind
	bits int
	// format is set for a float. A packed type holds two of them.
	format *format
	packed bool
}

type typeKind uint8

const (
	untyped typeKind = iota
	unsigned
	signed
	float
	predicate
)

var (
	pred = dataType{kind: predicate, bits: 1}
	b32  = dataType{bits: 32}
	b64  = dataType{bits: 64}
	f32  = dataType{kind: float, bits: 32, format: single}
)

var dataTypes = map[string]dataType{
	"pred": pred,
	"b8":   {bits: 8}, "b16": {bits: 16}, "b32": b32, "b64": b64,
	"u8": {kind: unsigned, bits: 8}, "u16": {kind: unsigned, bits: 16}, "u32": {kind: unsigned, bits: 32}, "u64": {kind: unsigned, bits: 64},
	"s8": {kind: signed, bits: 8}, "s16": {kind: signed, bits: 16}, "s32": {kind: signed, bits: 32}, "s64": {kind: signed, bits: 64},
	"f16": {float, 16, half, false}, "f16x2": {float, 32, half, true},
	"bf16": {float, 16, bfloat, false}, "bf16x2": {float, 32, bfloat, true},
	"f32": f32, "f64": {float, 64, double, false},
}

func ones(bits int) uint64 { return 1<<bits - 1 }

func (t dataType) mask() uint64 { return ones(t.bits) }
func (t dataType) bytes() int   { return t.bits / 8 }

// extend widens the type's bits of x to 64, by its sign if it has one.
func (t dataType) extend(x uint64) uint64 {
	shift := (64 - t.bits) & 63
	if t.kind == signed {
		return uint64(int64(x<<shift) >> shift)
	}
	return x << shift >> shift
}

func (t dataType) less(x, y uint64) bool {
	if t.kind == signed {
		return int64(t.extend(x)) < int64(t.extend(y))
	}
	return x < y
}

// A value is what a register holds. Both fields are zero above the register's width.
type value struct {
	bits uint64
	// undefined marks the bits that come from something never written.
	undefined uint64
}

// poison is what undefined registers and memory hold.
const poison = 0xdbdbdbdbdbdbdbdb

func undefinedValue(mask uint64) value { return value{poison & mask, mask} }

// tainted returns a result that is wholly undefined if any bit of its inputs was.
func tainted(bits, undefined, mask uint64) value {
	if undefined != 0 {
		return value{bits & mask, mask}
	}
	return value{bits & mask, 0}
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

func alignUp(n, align int) int { return (n + align - 1) &^ (align - 1) }
