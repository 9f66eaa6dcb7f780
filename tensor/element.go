package tensor

import (
	"fmt"
	"math"
	"reflect"

	"github.com/weft-gpu/weft/gpu"
)

// Integer is an integer of any size.
type Integer interface {
	~int8 | ~int16 | ~int32 | ~int64 | ~int | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uint
}

// Float is a float of 16, 32 or 64 bits. Those of 16 are computed with in float32, and each result is rounded once.
type Float interface {
	~float32 | ~float64 | gpu.Float16 | gpu.BFloat16
}

// Number is an [Integer] or a [Float].
type Number interface{ Integer | Float }

// Element is a [Number] or a bool.
type Element interface{ Number | ~bool }

// wide is what the package's own kernels compute in. They learn at the launch how
// an operand is stored, so three instances serve every type.
type wide interface{ float32 | float64 | int64 }

func isFloat[C wide]() bool { return C(1)/2 != 0 }

// format says how an element is stored.
type format struct {
	size int
	kind kind
}

type kind uint8

const (
	otherKind kind = iota
	boolKind
	unsignedKind
	signedKind
	floatKind
	bfloatKind
)

var (
	float32Format = format{4, floatKind}
	float64Format = format{8, floatKind}
	int64Format   = format{8, signedKind}
	uint64Format  = format{8, unsignedKind}
)

func formatOf[T any]() format { return formatFor(reflect.TypeFor[T]()) }

func formatFor(t reflect.Type) format {
	f := format{size: int(t.Size())}
	switch k := t.Kind(); {
	case k == reflect.Bool:
		f.kind = boolKind
	case reflect.Int <= k && k <= reflect.Int64:
		f.kind = signedKind
	case reflect.Uint <= k && k <= reflect.Uint64:
		f.kind = unsignedKind
	case k == reflect.Float32, k == reflect.Float64, t == reflect.TypeFor[gpu.Float16]():
		f.kind = floatKind
	case t == reflect.TypeFor[gpu.BFloat16]():
		f.kind = bfloatKind
	}
	return f
}

func (f format) isFloat() bool { return f.kind >= floatKind }

// widened returns the format of the wide type that holds this one.
func (f format) widened() format {
	switch {
	case f.isFloat():
		return format{max(f.size, 4), floatKind}
	case f == uint64Format:
		return f
	}
	return int64Format
}

// choose returns the one of three that goes with a format's wide type.
func choose[K any](f format, ofFloat32, ofFloat64, ofInt64 K) K {
	switch f.widened() {
	case float32Format:
		return ofFloat32
	case float64Format:
		return ofFloat64
	}
	return ofInt64
}

// holds reports whether a kernel that computes with f can take g in its place, and lose nothing.
func (f format) holds(g format) bool {
	switch {
	case f == g:
		return true
	case f.isFloat() || g.isFloat():
		return f == float32Format && g.widened() == f
	}
	return g.kind == boolKind || f.size > g.size && (f.kind == signedKind || g.kind == unsignedKind)
}

// limits returns the range of an integer.
func (f format) limits() (least int64, most uint64) {
	most = math.MaxUint64 >> (64 - 8*f.size)
	if f.kind == signedKind {
		return ^int64(most >> 1), most >> 1
	}
	return 0, most
}

// bitsOf converts an [Element] to another, unless Go would refuse that for a constant.
func bitsOf(to reflect.Type, element any) (uint64, error) {
	if h, ok := element.(gpu.Float16); ok {
		element = h.Float32()
	} else if h, ok := element.(gpu.BFloat16); ok {
		element = h.Float32()
	}
	f, v := formatFor(to), reflect.ValueOf(element)
	var (
		bits uint64
		ok   bool
	)
	switch {
	case f.kind == boolKind || v.Kind() == reflect.Bool:
		if ok = to.Kind() == v.Kind(); ok && v.Bool() {
			bits = 1
		}
	case v.CanInt():
		bits, ok = convertExactly(f, v.Int())
	case v.CanUint():
		bits, ok = convertExactly(f, v.Uint())
	default:
		bits, ok = convertExactly(f, v.Float())
	}
	if !ok {
		return 0, fmt.Errorf("%v doesn't fit in an element of type %v", element, to)
	}
	return bits, nil
}

// convertExactly may round to a float, but not to an infinity.
func convertExactly[N int64 | uint64 | float64](f format, v N) (bits uint64, ok bool) {
	var rounded float64
	switch least, most := f.limits(); {
	case !f.isFloat() && v < 0:
		return uint64(int64(v)), float64(v) >= float64(least) && N(int64(v)) == v
	case !f.isFloat():
		return uint64(v), uint64(v) <= most && N(uint64(v)) == v && (N(1)/2 == 0 || float64(v) < 1<<64)
	case f.kind == bfloatKind:
		bits, rounded = uint64(gpu.ToBFloat16(v).Bits()), float64(gpu.ToBFloat16(v).Float32())
	case f.size == 2:
		bits, rounded = uint64(gpu.ToFloat16(v).Bits()), float64(gpu.ToFloat16(v).Float32())
	case f.size == 4:
		bits, rounded = uint64(math.Float32bits(float32(v))), float64(float32(v))
	default:
		bits, rounded = math.Float64bits(float64(v)), float64(v)
	}
	return bits, math.IsInf(rounded, 0) == math.IsInf(float64(v), 0)
}
