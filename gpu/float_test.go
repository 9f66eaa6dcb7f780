package gpu_test

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"sort"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
)

// ladder is a format's finite magnitudes, indexed by their encodings. It is the
// model that conversions are checked against.
type ladder []float64

func newLadder(count, fractionBits, bias int) ladder {
	return fill(count, func(bits int) float64 {
		exponent, digits := bits>>fractionBits, bits&(1<<fractionBits-1)
		if exponent > 0 {
			digits += 1 << fractionBits
		}
		return math.Ldexp(float64(digits), max(exponent, 1)-bias-fractionBits)
	})
}

// The last step of the first two stands for infinity.
var (
	float16s, bfloat16s = newLadder(0x7c00+1, 10, 15), newLadder(0x7f80+1, 7, 127)
	e4m3s, e5m2s, e2m1s = newLadder(0x7e+1, 3, 7), newLadder(0x7b+1, 2, 15), newLadder(8, 1, 1)
)

// nearest returns the encoding of the step that x rounds to, with its sign in
// the given bit.
func (l ladder) nearest(x *big.Float, signBit int) int {
	size := new(big.Float).Abs(x)
	bits := sort.Search(len(l)-1, func(i int) bool {
		side := size.Cmp(big.NewFloat((l[i] + l[i+1]) / 2))
		return side < 0 || side == 0 && i%2 == 0
	})
	if x.Signbit() {
		bits |= 1 << signBit
	}
	return bits
}

// hardCases returns values at, between and just beside the ties of some steps.
func (l ladder) hardCases(every int) (values []float64) {
	for i := len(l) - 2; i >= 0; i -= every {
		tie := (l[i] + l[i+1]) / 2
		for _, x := range []float64{l[i], tie, tie * (1 + 0x1p-23), tie * (1 - 0x1p-23), tie * (1 + 0x1p-40), tie * (1 - 0x1p-40)} {
			values = append(values, x, -x)
		}
	}
	return values
}

type narrowed struct {
	half, halfOfWide, halfOfInt    uint16
	brain, brainOfWide, brainOfInt uint16
	e4m3, e5m2, e8m0, e2m1         uint8
}

func smallInt(i int) int32 { return int32(i) * 0x01010101 >> (i % 20) }

//weft:kernel
func narrow(t gpu.Thread, out []narrowed, in []float64) {
	for i := range t.Each(len(in)) {
		x := float32(in[i])
		out[i] = narrowed{
			gpu.ToFloat16(x).Bits(), gpu.ToFloat16(in[i]).Bits(), gpu.ToFloat16(smallInt(i)).Bits(),
			gpu.ToBFloat16(x).Bits(), gpu.ToBFloat16(in[i]).Bits(), gpu.ToBFloat16(smallInt(i)).Bits(),
			gpu.ToFloat8E4M3(x).Bits(), gpu.ToFloat8E5M2(x).Bits(), gpu.ToFloat8E8M0(x).Bits(), gpu.ToFloat4E2M1x2(x, -x).Bits(),
		}
	}
}

func TestNarrowingRoundsOnceToNearestEven(t *testing.T) {
	in := slices.Concat(
		[]float64{math.NaN(), math.Inf(1), math.Inf(-1), 1e300, 1e-300, 0x1p-25, 0x1p-127, 0x1.8p-127, 0x1p-134, 0x1p-149},
		float16s.hardCases(97), bfloat16s.hardCases(97), e4m3s.hardCases(1), e5m2s.hardCases(1), e2m1s.hardCases(1))
	eachDevice(t, func(d device) {
		out := zeros[narrowed](d, len(in))
		d.must(launchNarrow(d.s, blocks(4, 64), out, upload(d, in...)))
		got := download(d, out)
		nan := got[0]
		nan.halfOfWide, nan.brainOfWide = nan.halfOfWide&0x7e00, nan.brainOfWide&0x7fc0 // a payload may survive
		if want := (narrowed{0x7fff, 0x7e00, 0, 0x7fff, 0x7fc0, 0, 0x7f, 0x7f, 0xff, 0x77}); nan != want {
			d.Errorf("NaN gives %x, want %x", nan, want)
		}
		wantAll(d, got[1:], func(i int) narrowed {
			wide, x, n := big.NewFloat(in[i+1]), big.NewFloat(float64(float32(in[i+1]))), big.NewFloat(float64(smallInt(i+1)))
			scale := sort.Search(254, func(e int) bool { return math.Ldexp(1, e-127) >= math.Abs(float64(float32(in[i+1]))) })
			nibble := e2m1s.nearest(x, 3)
			return narrowed{
				uint16(float16s.nearest(x, 15)), uint16(float16s.nearest(wide, 15)), uint16(float16s.nearest(n, 15)),
				uint16(bfloat16s.nearest(x, 15)), uint16(bfloat16s.nearest(wide, 15)), uint16(bfloat16s.nearest(n, 15)),
				uint8(e4m3s.nearest(x, 7)), uint8(e5m2s.nearest(x, 7)), uint8(scale), uint8(nibble | (nibble^8)<<4),
			}
		})
	})
}

//weft:kernel
func narrowNumbers[T gpu.Number](t gpu.Thread, out [][2]uint16, in []T) {
	for i := range t.Each(len(in)) {
		out[i] = [2]uint16{gpu.ToFloat16(in[i]).Bits(), gpu.ToBFloat16(in[i]).Bits()}
	}
}

//weft:kernel fastmath
func narrowNumbersFast[T gpu.Number](t gpu.Thread, out [][2]uint16, in []T) {
	narrowNumbers(t, out, in)
}

type narrowingLauncher[T gpu.Number] = func(*cuda.Stream, cuda.Shape, cuda.Slice[[2]uint16], cuda.Slice[T]) error

func testNarrowing[T gpu.Number](d device, launch narrowingLauncher[T], in []T, exact func(*big.Float, T) *big.Float) {
	out := zeros[[2]uint16](d, len(in))
	d.must(launch(d.s, blocks(4, 64), out, upload(d, in...)))
	for i, got := range download(d, out) {
		x := exact(new(big.Float), in[i])
		if want := [2]uint16{uint16(float16s.nearest(x, 15)), uint16(bfloat16s.nearest(x, 15))}; got != want {
			d.Errorf("%T(%[1]v) gives %#x, want %#x", in[i], got, want)
			return
		}
	}
}

// integerTies returns integers at and beside ties of both formats, of every length.
func integerTies[T gpu.Integer]() (values []T) {
	for shift := range 64 {
		for _, tie := range []T{0x101, 0x103, 0x1ff, 0x801, 0x803, 0xfff} {
			for _, x := range []T{tie<<shift - 1, tie << shift, tie<<shift + 1} {
				values = append(values, x, -x)
			}
		}
		values = append(values, T(1)<<shift, T(1)<<shift-1, -(T(1) << shift))
	}
	return values
}

func TestIntegersAreRoundedOnce(t *testing.T) {
	eachDevice(t, func(d device) {
		testNarrowing(d, launchNarrowNumbers[int64], integerTies[int64](), (*big.Float).SetInt64)
		testNarrowing(d, launchNarrowNumbers[uint64], integerTies[uint64](), (*big.Float).SetUint64)
		testNarrowing(d, launchNarrowNumbers[int32], integerTies[int32](), func(f *big.Float, x int32) *big.Float { return f.SetInt64(int64(x)) })
		testNarrowing(d, launchNarrowNumbers[uint32], integerTies[uint32](), func(f *big.Float, x uint32) *big.Float { return f.SetInt64(int64(x)) })
	})
}

// aboveTie would be a tie, and round down, if it went by way of float64.
const aboveTie = 1<<60 + 1<<52 + 1

var initialised = [...]gpu.BFloat16{gpu.ToBFloat16(aboveTie), gpu.ToBFloat16(uint64(aboveTie)), gpu.ToBFloat16(6).Div(gpu.ToBFloat16(2))}

//weft:kernel
func readInitialised(_ gpu.Thread, out []gpu.BFloat16) { copy(out, initialised[:]) }

func TestInitializersRoundAsKernelsDo(t *testing.T) {
	eachDevice(t, func(d device) {
		out := zeros[gpu.BFloat16](d, len(initialised))
		d.must(launchReadInitialised(d.s, blocks(1, 1), out))
		wantAll(d, download(d, out), func(i int) gpu.BFloat16 { return gpu.ToBFloat16([]float32{1<<60 + 1<<53, 1<<60 + 1<<53, 3}[i]) })
	})
}

func TestFastmathLeavesNarrowingAlone(t *testing.T) {
	wide := slices.Concat(float16s.hardCases(97), bfloat16s.hardCases(97), bfloat16s[:130].hardCases(1))
	single := fill(len(wide), func(i int) float32 { return float32(wide[i]) })
	eachDevice(t, func(d device) {
		testNarrowing(d, launchNarrowNumbersFast[float64], wide, (*big.Float).SetFloat64)
		testNarrowing(d, launchNarrowNumbersFast[float32], single, func(f *big.Float, x float32) *big.Float { return f.SetFloat64(float64(x)) })
	})
}

//weft:kernel fastmath
func widenFast(t gpu.Thread, out [][7]float32) { widen(t, out) }

//weft:kernel
func widen(t gpu.Thread, out [][7]float32) {
	for i := range t.Each(len(out)) {
		first, second := gpu.Float4E2M1x2FromBits(uint8(i)).Float32()
		out[i] = [7]float32{
			gpu.Float16FromBits(uint16(i)).Float32(), gpu.BFloat16FromBits(uint16(i)).Float32(),
			gpu.Float8E4M3FromBits(uint8(i)).Float32(), gpu.Float8E5M2FromBits(uint8(i)).Float32(),
			gpu.Float8E8M0FromBits(uint8(i)).Float32(), first, second,
		}
	}
}

// value decodes bits, of which the magnitude inf is infinite.
func (l ladder) value(bits, signBit, inf int) float64 {
	sign, magnitude := float64(1-bits>>signBit&1*2), bits&(1<<signBit-1)
	switch {
	case magnitude == inf:
		return math.Inf(int(sign))
	case magnitude >= len(l):
		return math.NaN()
	}
	return math.Copysign(l[magnitude], sign)
}

func TestWideningIsExactForEveryEncoding(t *testing.T) { testWidening(t, launchWiden) }

func TestFastmathLeavesWideningAlone(t *testing.T) { testWidening(t, launchWidenFast) }

func testWidening(t *testing.T, launch func(*cuda.Stream, cuda.Shape, cuda.Slice[[7]float32]) error) {
	eachDevice(t, func(d device) {
		out := zeros[[7]float32](d, 1<<16)
		d.must(launch(d.s, blocks(4, 64), out))
		for i, got := range download(d, out) {
			scale := math.Ldexp(1, i&0xff-127)
			if i&0xff == 0xff {
				scale = math.NaN()
			}
			for format, want := range []float64{
				float16s.value(i, 15, 0x7c00), bfloat16s.value(i, 15, 0x7f80), e4m3s.value(i, 7, -1), e5m2s.value(i, 7, 0x7c),
				scale, e2m1s.value(i, 3, -1), e2m1s.value(i>>4, 3, -1),
			} {
				if !identical(float64(got[format]), want) {
					d.Fatalf("format %d, bits %#x: got %v, want %v", format, i, got[format], want)
				}
			}
		}
	})
}

type arithmetic[T any] interface {
	Add(T) T
	Sub(T) T
	Mul(T) T
	Div(T) T
	FMA(y, z T) T
	Abs() T
	Bits() uint16
	Float32() float32
}

//weft:kernel
func calculate[T arithmetic[T]](t gpu.Thread, out [][6]T, in [][3]T) {
	for i := range t.Each(len(in)) {
		x, y, z := in[i][0], in[i][1], in[i][2]
		out[i] = [6]T{x.Add(y), x.Sub(y), x.Mul(y), x.Div(y), x.FMA(y, z), x.Abs()}
	}
}

//weft:kernel fastmath
func calculateFast[T arithmetic[T]](t gpu.Thread, out [][6]T, in [][3]T) { calculate(t, out, in) }

type arithmeticLauncher[T any] = func(*cuda.Stream, cuda.Shape, cuda.Slice[[6]T], cuda.Slice[[3]T]) error

func testArithmetic[T arithmetic[T]](d device, launch arithmeticLauncher[T], steps ladder, fromBits func(uint16) T) {
	r, inf := seeded(), uint16(len(steps)-1)
	one := uint16(slices.Index(steps, 1))
	special := []uint16{0, 0x8000, 1, one, one + 1, inf - 1, inf, inf | 0x8000, inf + 1}
	in := fill(4000, func(i int) (operands [3]T) {
		for j := range operands {
			switch bits := uint16(r.Uint32()); i % 4 {
			case 0:
				operands[j] = fromBits(bits)
			case 1:
				operands[j] = fromBits(one + bits&0x83ff)
			case 2: // denormals, and their neighbours
				operands[j] = fromBits(bits & 0x81ff)
			default:
				operands[j] = fromBits(special[int(bits)%len(special)])
			}
		}
		return operands
	})
	// 1.5 times an odd number is a tie, which only the tiny addend breaks.
	oneAndAHalf := uint16(slices.Index(steps, 1.5))
	in[0] = [3]T{fromBits(oneAndAHalf), fromBits(one + 3), fromBits(1)}

	out := zeros[[6]T](d, len(in))
	d.must(launch(d.s, blocks(4, 64), out, upload(d, in...)))
	exact := func() *big.Float { return new(big.Float).SetPrec(600) }
	for i, got := range download(d, out) {
		x, y, z := float64(in[i][0].Float32()), float64(in[i][1].Float32()), float64(in[i][2].Float32())
		for op, rough := range []float64{x + y, x - y, x * y, x / y, x*y + z, math.Abs(x)} {
			want := rough
			if rough-rough == 0 {
				value := big.NewFloat(rough) // close enough that only a fused sum can round wrongly
				if op == 4 {
					value = exact().Add(big.NewFloat(x*y), big.NewFloat(z))
				}
				want = steps.value(steps.nearest(value, 15), 15, int(inf))
			}
			if !identical(float64(got[op].Float32()), want) {
				d.Fatalf("%T, operation %d on %v: got %v, want %v", got[op], op, in[i], got[op], want)
			}
		}
	}
}

func TestHalfArithmeticRoundsOnce(t *testing.T) {
	eachDevice(t, func(d device) {
		testArithmetic(d, launchCalculate[gpu.Float16], float16s, gpu.Float16FromBits)
		testArithmetic(d, launchCalculate[gpu.BFloat16], bfloat16s, gpu.BFloat16FromBits)
	})
}

func TestFastmathLeavesHalfArithmeticAlone(t *testing.T) {
	eachDevice(t, func(d device) {
		testArithmetic(d, launchCalculateFast[gpu.Float16], float16s, gpu.Float16FromBits)
		testArithmetic(d, launchCalculateFast[gpu.BFloat16], bfloat16s, gpu.BFloat16FromBits)
	})
}

func TestSmallFloatsPrintAsNumbers(t *testing.T) {
	got := fmt.Sprint(gpu.ToFloat16(0.1), gpu.ToBFloat16(257), gpu.ToFloat8E4M3(1e9), gpu.ToFloat8E5M2(-3),
		gpu.ToFloat8E8M0(5), gpu.ToFloat4E2M1x2(0.5, -5.5))
	if want := "0.099975586 256 448 -3 8 [0.5 -6]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
