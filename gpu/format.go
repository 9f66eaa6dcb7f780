package gpu

import "math"

// format describes a binary floating-point encoding.
type format struct {
	fraction uint // bits
	bias     int
}

// narrow rounds a magnitude's bits to a smaller format, to nearest even. A
// value that is too large comes out above the format's largest encoding.
func narrow[U uint32 | uint64](magnitude U, from, to format) U {
	exponent := int(magnitude >> from.fraction)
	digits := magnitude & (1<<from.fraction - 1)
	if exponent != 0 {
		digits |= 1 << from.fraction
	}
	// excess is how far the value lies above the smallest normal number.
	excess := exponent - (from.bias - to.bias + 1)
	if excess > 0 {
		digits += U(excess) << from.fraction
	}
	shift := min(from.fraction-to.fraction+uint(max(-excess, 0)), from.fraction+2)
	return (digits + (1<<(shift-1) - 1) + digits>>shift&1) >> shift
}

const (
	sign16 = 1 << 15
	nan16  = sign16 - 1 // the NaN that GPUs produce
)

// roundToOdd returns x in a form that can be rounded again without harm: where
// an integer has too many digits, the last one kept is set if any is lost.
func roundToOdd[T Number](x T) float64 {
	const lost = 1<<(64-53) - 1
	if near := float64(x); isFloat[T]() || math.Abs(near) < 1<<53 {
		return near
	}
	bits := uint64(x) // in two's complement, the odd neighbour is found in the same way
	return float64(T((bits | (bits&lost + lost)) &^ lost))
}

// to16 rounds x to a 16-bit format whose infinity has the bits inf.
func to16(x float64, to format, inf uint64) uint16 {
	if math.IsNaN(x) {
		return nan16
	}
	bits := math.Float64bits(x)
	return uint16(bits>>48&sign16 | min(narrow(bits&^(1<<63), format{52, 1023}, to), inf))
}

// saturate rounds the magnitude of x to a format whose largest number has the
// bits limit, and puts the sign in the given bit.
func saturate(x float32, to format, limit uint32, signBit uint) uint8 {
	bits := math.Float32bits(x)
	return uint8(bits>>31<<signBit | min(narrow(bits&^(1<<31), format{23, 127}, to), limit))
}
