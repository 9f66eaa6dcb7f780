package langtest

import "github.com/weft-gpu/weft/gpu"

// negationForms is the number of expressions in negateAll, and negatedTypes that of their types.
const negationForms, negatedTypes = 45, 7

// negations has expressions in which ptxas finds a negation, and is apt to drop it or
// not to wrap it. Each has three operands of its own, so that it shares no instruction.
//
//weft:kernel
func negations(t gpu.Thread, out []int64, i8 []int8, i16 []int16, i32 []int32, i64 []int64, u8 []uint8, u16 []uint16, u32 []uint32) {
	i := t.Global().X
	out = out[i*negatedTypes*negationForms:]
	negateAll(out[0*negationForms:], i8[3*i*negationForms:])
	negateAll(out[1*negationForms:], i16[3*i*negationForms:])
	negateAll(out[2*negationForms:], i32[3*i*negationForms:])
	negateAll(out[3*negationForms:], i64[3*i*negationForms:])
	negateAll(out[4*negationForms:], u8[3*i*negationForms:])
	negateAll(out[5*negationForms:], u16[3*i*negationForms:])
	negateAll(out[6*negationForms:], u32[3*i*negationForms:])
}

func magnitude[T integer](x T) T {
	if x < 0 {
		return -x
	}
	return x
}

func greater[T integer](x, y T) T {
	if x > y {
		return x
	}
	return y
}

func negateAll[T integer](results []int64, operands []T) {
	out, in := (*[negationForms]int64)(results), (*[3 * negationForms]T)(operands)
	form := func(n int, f func(x, y, z T) T) { out[n] = int64(f(in[3*n], in[3*n+1], in[3*n+2])) }
	minusOne := ^T(0)

	// The least value is its own negation, and must stay so when it is widened.
	form(0, func(x, _, _ T) T { return -x })
	form(1, func(x, _, _ T) T { return 0 - x })
	form(2, func(x, _, _ T) T { return x * minusOne })
	form(3, func(x, _, _ T) T { return x / minusOne })
	form(4, func(x, _, _ T) T { return ^x + 1 })
	form(5, func(x, _, _ T) T { return ^(x - 1) })
	form(6, func(x, y, _ T) T { return y - (x + y) })
	form(7, func(x, _, _ T) T { return T(-int32(x)) })
	form(8, func(x, _, _ T) T { return T(int16(-int64(x))) })
	form(9, func(x, _, _ T) T { return magnitude(x) })
	form(10, func(x, _, _ T) T { return -magnitude(x) })
	form(11, func(x, _, _ T) T { return max(x, -x) })
	form(12, func(x, _, _ T) T { return min(x, -x) })
	form(13, func(x, y, _ T) T { return magnitude(x - y) })
	form(14, func(x, _, _ T) T { return -x >> 3 })
	form(15, func(x, _, _ T) T { return magnitude(x) / 3 })
	form(16, func(x, y, _ T) T { return T(asInt(-x < y)) })
	form(17, func(x, _, _ T) T { return T(asInt(float32(-x) < 0)) })
	form(18, func(x, y, _ T) T { return T(int64(-x) * int64(y) >> 16) })

	// The greatest or least of three is one instruction, whose operands have no sign.
	form(19, func(x, y, _ T) T { return max(x, -x, y) })
	form(20, func(x, y, _ T) T { return min(x, -x, y) })
	form(21, func(x, y, z T) T { return max(-x, y, z) })
	form(22, func(x, y, z T) T { return max(x, -y, z) })
	form(23, func(x, y, z T) T { return max(x, y, -z) })
	form(24, func(x, y, z T) T { return min(-x, -y, -z) })
	form(25, func(x, y, z T) T { return max(x, max(y, -z)) })
	form(26, func(x, y, z T) T { return max(x, -x, y, -y, z, -z) })
	form(27, func(x, y, _ T) T { return max(x, -y, 5) })
	form(28, func(x, y, z T) T { return max(magnitude(x), magnitude(y), magnitude(z)) })
	form(29, func(x, y, z T) T { return greater(greater(x, -y), z) })
	form(30, func(x, y, z T) T { return max(x, y*minusOne, z) })
	form(31, func(x, y, z T) T { return min(x, y/minusOne, z) })
	form(32, func(x, y, z T) T { return max(x, ^y+1, z) })
	form(33, func(x, y, z T) T { return max(x, z-(y+z), z) })
	form(34, func(x, y, z T) T { return greater(greater(x, z-(y+z)), z) })
	form(35, func(x, y, z T) T { return T(max(int(x), int(-y), int(z))) })
	form(36, func(x, y, z T) T { return T(max(int32(x), -int32(y), int32(z))) })
	form(37, func(x, y, z T) T { return T(max(int32(x), int32(-(uint32(y) >> 31)), int32(z))) })
	form(38, func(x, y, z T) T {
		return T(max(int(int16(x)), int(int16(z))-int(int16(y))-int(int16(z)), int(int16(z))))
	})
	form(39, func(x, y, z T) T { return T(max(int32(x), int32(y)>>31, int32(z))) })
	form(40, func(x, y, z T) T { return max(x, T(asInt(y&1 == 0))-1, z) })
	form(41, func(x, y, z T) T { return min(x, [2]T{0, minusOne}[y&1], z) })

	// Here the negation shows only when the loop has been unrolled.
	form(42, func(x, y, z T) T {
		for k := T(0); k < 12; k++ {
			if d := k*z - y; d > x {
				x = d
			}
		}
		return x
	})
	form(43, func(x, y, z T) T {
		for _, sign := range [...]T{minusOne, 1} {
			x = min(x, sign*y, sign*z)
		}
		return x
	})
	form(44, func(x, y, z T) T {
		for _, v := range []T{z - (y + z), z, -z, y} {
			x = max(x, v)
		}
		return x
	})
}

// binNegated has indices that are always within 0 to 255, and so have no check.
//
//weft:kernel
func binNegated(_ gpu.Thread, bins []int32, x []int16) {
	counts := (*[256]int32)(bins)
	counts[int(-x[0])>>8+128]++
	counts[int(magnitude(x[1]))>>8+128]++
}
