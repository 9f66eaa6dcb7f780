package ptxsim

import (
	"math"
	"math/big"
)

// A format is a binary floating-point format.
type format struct {
	bits, fraction int
	// minExponent is that of the smallest normal number.
	minExponent int
}

var (
	half   = &format{16, 10, -14}
	bfloat = &format{16, 7, -126}
	single = &format{32, 23, -126}
	double = &format{64, 52, -1022}
)

type rounding uint8

const (
	nearest rounding = iota
	towardZero
	down
	up
)

var roundings = map[string]rounding{
	"rn": nearest, "rz": towardZero, "rm": down, "rp": up,
	"rni": nearest, "rzi": towardZero, "rmi": down, "rpi": up,
}

func (m rounding) toInteger(x float64) float64 {
	switch m {
	case towardZero:
		return math.Trunc(x)
	case down:
		return math.Floor(x)
	case up:
		return math.Ceil(x)
	}
	return math.RoundToEven(x)
}

func (f *format) sign() uint64     { return 1 << (f.bits - 1) }
func (f *format) nan() uint64      { return f.sign() - 1 }
func (f *format) infinity() uint64 { return f.nan() &^ ones(f.fraction) }

// flush turns a subnormal number into a zero of its sign.
func (f *format) flush(x uint64) uint64 {
	if x&f.infinity() == 0 {
		return x & f.sign()
	}
	return x
}

// float returns the number that x encodes.
func (f *format) float(x uint64) float64 {
	switch f {
	case double:
		return math.Float64frombits(x)
	case single:
		return float64(math.Float32frombits(uint32(x)))
	case bfloat:
		return float64(math.Float32frombits(uint32(x << 16)))
	}
	// With its fields in a float64's places, a half is too small by the difference of the biases.
	fields := x&0x8000<<48 | x&0x7fff<<42
	if x&0x7c00 == 0x7c00 {
		return math.Float64frombits(fields | double.infinity())
	}
	return math.Float64frombits(fields) * 0x1p1008
}

func (f *format) reader(flush bool) func(uint64) float64 {
	if flush {
		return func(x uint64) float64 { return f.float(f.flush(x)) }
	}
	return f.float
}

// round encodes x. As on a GPU, the narrow formats have only one NaN for a result.
func (f *format) round(x float64, mode rounding) uint64 {
	switch {
	case f == double:
		return math.Float64bits(x)
	case math.IsNaN(x):
		return f.nan()
	case f == single && mode == nearest && math.Abs(x) <= math.MaxFloat32:
		return uint64(math.Float32bits(float32(x)))
	}
	sign := bit(math.Signbit(x)) * f.sign()
	switch {
	case x == 0:
		return sign
	case math.IsInf(x, 0):
		return sign | f.infinity()
	}
	exponent := max(math.Ilogb(x), f.minExponent)
	units := math.Abs(mode.toInteger(math.Ldexp(x, f.fraction-exponent)))
	magnitude := uint64(exponent-f.minExponent)<<f.fraction + uint64(units)
	limit := f.infinity()
	if mode == towardZero || mode == down && x > 0 || mode == up && x < 0 {
		limit--
	}
	return sign | min(magnitude, limit)
}

// adjust takes the float64 nearest to a number, and the sign of what the number
// exceeds it by. It returns the float64 that round turns into the right result.
// For a narrow format that is the neighbor with an odd last bit, which can't be
// taken for a tie or an exact result.
func (f *format) adjust(x float64, excess int, mode rounding) float64 {
	var move bool
	switch {
	case excess == 0:
	case f != double:
		move = math.Float64bits(x)&1 == 0
	case mode == towardZero:
		move = x != 0 && x > 0 == (excess < 0)
	case mode != nearest:
		move = mode == up == (excess > 0)
	}
	if move {
		return math.Nextafter(x, math.Inf(excess))
	}
	return x
}

func finite(x float64) bool { return x-x == 0 }

func exact(x float64) *big.Rat { return new(big.Rat).SetFloat64(x) }

// excessOver returns the sign of x less its rounded value, which may have overflowed.
func excessOver(x *big.Rat, rounded float64) int {
	if !finite(rounded) {
		return -x.Sign()
	}
	return x.Cmp(exact(rounded))
}

// fma returns a*b+c, ready for round. The operands are of the format.
func (f *format) fma(a, b, c float64, mode rounding) float64 {
	x := math.FMA(a, b, c)
	var excess int
	switch {
	case f == double && mode == nearest, !finite(a) || !finite(b) || !finite(c):
		return x
	case f == double:
		product := exact(a)
		excess = excessOver(product.Add(product.Mul(product, exact(b)), exact(c)), x)
	default:
		// The product is exact, so Knuth's two-sum gives the error.
		product := float64(a * b)
		part := x - product
		err := (product - (x - part)) + (c - part)
		excess = int(bit(err > 0)) - int(bit(err < 0))
	}
	if x == 0 && excess == 0 && mode == down {
		return -math.FMA(-a, b, -c) // opposites cancel to -0
	}
	return f.adjust(x, excess, mode)
}

// divide returns a/b, ready for round. A float64 has more than twice the digits of
// a narrow format, so rounding a quotient or a root twice does no harm.
func (f *format) divide(a, b float64, mode rounding) float64 {
	x := a / b
	if f != double || mode == nearest || !finite(a) || !finite(b) || b == 0 {
		return x
	}
	return f.adjust(x, excessOver(new(big.Rat).Quo(exact(a), exact(b)), x), mode)
}

func (f *format) sqrt(a float64, mode rounding) float64 {
	x := math.Sqrt(a)
	if f != double || mode == nearest || !finite(x) {
		return x
	}
	return f.adjust(x, exact(a).Cmp(new(big.Rat).Mul(exact(x), exact(x))), mode)
}

// fromInteger returns an integer, ready for round.
func (f *format) fromInteger(magnitude uint64, negative bool, mode rounding) float64 {
	x, excess := float64(magnitude), -1
	if x < 0x1p64 {
		excess = int(bit(magnitude > uint64(x))) - int(bit(magnitude < uint64(x)))
	}
	if negative {
		x, excess = -x, -excess
	}
	return f.adjust(x, excess, mode)
}
