package tensor

import (
	"math"
	"math/bits"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
)

// Convert gives x as another type, as Go's conversions do. A float that is out of an integer's range gives
// the nearest end of that, and NaN gives 0. A bool is 0 or 1, and any other number is true.
//
// A conversion to a wider integer, or from a 16-bit float to float32, costs nothing as the operand
// of arithmetic, a math function, a sum or an extreme. So this counts what is true, in one pass:
//
//	tensor.Sum(tensor.Convert[int](mask))
func Convert[U, T Element](x Operand[T]) Expr[U] {
	return exprOf[U](convert(formatOf[U](), numberOperand(x)))
}

func convert(to format, x operand) *node {
	c := conversion{unsigned: x.format() == uint64Format}
	if !to.isFloat() {
		least, most := to.limits()
		c.least, c.most, c.above = least, int64(most), float64(most/2+1)*2
	}
	n := elementwise("Convert", choose(x.format(), converterOf[float32], converterOf[float64], converterOf[int64])(c), x)
	n.copies = n.err == nil
	return n
}

// conversion has what a kernel can't tell from the formats of its operands.
type conversion struct {
	// An integer's range, and the power of two that ends it.
	least, most int64
	above       float64
	// unsigned says that the source's int64s stand for uint64s.
	unsigned bool
}

type converter[C wide] struct{ conversion }

func converterOf[C wide](c conversion) kernel { return converter[C]{c} }

func (c converter[C]) launch(j *job, shape cuda.Shape) error {
	return launchConvertNumbers[C](j.s, shape, j.memory[0], j.memory[1], j.plan, c.conversion)
}

func (c converter[C]) loop(j *job) func(int) {
	switch to := j.plan.tracks[0].format; {
	case to.kind == boolKind:
		return convertTiles(j, c.conversion, format{}, func(_ conversion, _ format, dst, src []C) { copy(dst, src) })
	case !to.isFloat():
		return convertTiles(j, c.conversion, to, toIntegers[C])
	case to == float64Format:
		return convertTiles(j, c.conversion, to, toFloats[float64, C])
	default:
		return convertTiles(j, c.conversion, to, toFloats[float32, C])
	}
}

func convertTiles[To, From wide](j *job, c conversion, to format, convert func(c conversion, to format, dst []To, src []From)) func(int) {
	dst, src := portOf[To](j, 0), portOf[From](j, 1)
	return j.plan.eachTile(func(at *spot) {
		result := dst.result(at)
		convert(c, to, result, readNumbers(src, at))
		writeNumbers(dst, at, result)
	})
}

//weft:kernel block=threads general gpuonly
func convertNumbers[C wide](t gpu.Thread, dst, src []byte, p plan, c conversion) {
	at, some := p.own(t)
	if !some {
		return
	}
	var converted [items]uint64
	switch v, to := loadNumbers[C](&at, 1, src), p.tracks[0].format; {
	case to.kind == boolKind:
		converted = narrow(&v, format{1, boolKind})
	case !to.isFloat():
		var result [items]int64
		toIntegers(c, to, result[:], v[:])
		converted = narrow(&result, format{size: 8})
	case to.size == 8:
		var result [items]float64
		toFloats(c, format{size: 8}, result[:], v[:])
		converted = narrow(&result, format{size: 8})
	default:
		var result [items]float32
		toFloats(c, to, result[:], v[:])
		converted = narrow(&result, to)
	}
	putNumbers[int64](&at, dst, &converted)
}

func toIntegers[C wide](c conversion, _ format, dst []int64, src []C) {
	for i, v := range src {
		n := int64(v)
		if isFloat[C]() {
			const half = 1 << 62
			if v >= C(half)*2 {
				n = int64(v-C(half)*2) + math.MinInt64
			}
			switch {
			case v >= C(c.above):
				n = c.most
			case v <= C(c.least):
				n = c.least
			case v != v: //nolint:gocritic // NaN
				n = 0
			}
		}
		dst[i] = n
	}
}

// toFloats rounds to odd on the way to a 16-bit float, so that the second rounding does no harm.
func toFloats[F float, C wide](c conversion, to format, dst []F, src []C) {
	switch {
	case isFloat[C]() && sizeOf[C]() == 8 && to.size == 2:
		for i, v := range src {
			dst[i] = F(oddFloat32(float64(v)))
		}
	case isFloat[C]():
		for i, v := range src {
			dst[i] = F(v)
		}
	default:
		for i, v := range src {
			size, negative := uint64(v), v < 0 && !c.unsigned
			if negative {
				size = -size
			}
			if to.size == 2 {
				const digits = 24 // of a float32
				lost := uint64(1)<<uint(max(bits.Len64(size)-digits, 0)) - 1
				size = (size | (size&lost + lost)) &^ lost
			}
			if dst[i] = F(size); negative {
				dst[i] = -dst[i]
			}
		}
	}
}

func oddFloat32(x float64) float32 {
	near := float32(x)
	switch got, want := math.Abs(float64(near)), math.Abs(x); {
	case got > want:
		return math.Float32frombits((math.Float32bits(near) - 1) | 1)
	case got < want:
		return math.Float32frombits(math.Float32bits(near) | 1)
	}
	return near
}
