package mathtest

import (
	"errors"
	"math"
	"math/bits"
	"math/rand/v2"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

type bitResults struct {
	counts [20]int
	words  [38]uint64
}

func everyBitFunction(x, y, z uint64) (r bitResults) {
	u, u8, u16, u32, k := uint(x), uint8(x), uint16(x), uint32(x), int(y)
	r.counts = [20]int{
		bits.LeadingZeros(u), bits.LeadingZeros8(u8), bits.LeadingZeros16(u16), bits.LeadingZeros32(u32), bits.LeadingZeros64(x),
		bits.TrailingZeros(u), bits.TrailingZeros8(u8), bits.TrailingZeros16(u16), bits.TrailingZeros32(u32), bits.TrailingZeros64(x),
		bits.OnesCount(u), bits.OnesCount8(u8), bits.OnesCount16(u16), bits.OnesCount32(u32), bits.OnesCount64(x),
		bits.Len(u), bits.Len8(u8), bits.Len16(u16), bits.Len32(u32), bits.Len64(x),
	}
	r.words = [38]uint64{
		uint64(bits.Reverse(u)), uint64(bits.Reverse8(u8)), uint64(bits.Reverse16(u16)), uint64(bits.Reverse32(u32)), bits.Reverse64(x),
		uint64(bits.ReverseBytes(u)), uint64(bits.ReverseBytes16(u16)), uint64(bits.ReverseBytes32(u32)), bits.ReverseBytes64(x),
		uint64(bits.RotateLeft(u, k)), uint64(bits.RotateLeft8(u8, k)), uint64(bits.RotateLeft16(u16, k)),
		uint64(bits.RotateLeft32(u32, k)), bits.RotateLeft64(x, k),
		bits.Rem64(x, y, z|1), uint64(bits.Rem32(u32, uint32(y), uint32(z|1))), uint64(bits.Rem(u, uint(y), uint(z|1))),
	}
	next := r.words[17:]
	keep := func(a, b uint64) { next[0], next[1], next = a, b, next[2:] }
	keep32 := func(a, b uint32) { next[0], next = uint64(a)<<32|uint64(b), next[1:] }
	keepUint := func(a, b uint) { keep(uint64(a), uint64(b)) }
	keep(bits.Add64(x, y, z&1))
	keep(bits.Sub64(x, y, z&1))
	keep(bits.Mul64(x, y))
	keep(bits.Div64(x%(z|1), y, z|1))
	keep32(bits.Add32(u32, uint32(y), uint32(z&1)))
	keep32(bits.Sub32(u32, uint32(y), uint32(z&1)))
	keep32(bits.Mul32(u32, uint32(y)))
	keep32(bits.Div32(u32%uint32(z|1), uint32(y), uint32(z|1)))
	keepUint(bits.Add(u, uint(y), uint(z&1)))
	keepUint(bits.Sub(u, uint(y), uint(z&1)))
	keepUint(bits.Mul(u, uint(y)))
	keepUint(bits.Div(u%uint(z|1), uint(y), uint(z|1)))
	return r
}

//weft:kernel
func bitFunctions(t gpu.Thread, out []bitResults, in [][3]uint64) {
	if i := t.Global().X; i < len(in) {
		out[i] = everyBitFunction(in[i][0], in[i][1], in[i][2])
	}
}

func TestBitsAgreeWithGo(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	in := [][3]uint64{{}, {math.MaxUint64, math.MaxUint64, math.MaxUint64}}
	word := func() uint64 { return r.Uint64() >> r.IntN(64) << r.IntN(64) }
	for range 5000 {
		in = append(in, [3]uint64{word(), word(), word()}, [3]uint64{r.Uint64(), r.Uint64(), r.Uint64()})
	}
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		launch := func(out cuda.Slice[bitResults], in cuda.Slice[[3]uint64]) error {
			return launchBitFunctions(s, cuda.Threads(in.Len()), out, in)
		}
		for i, got := range apply(t, s, in, launch) {
			if want := everyBitFunction(in[i][0], in[i][1], in[i][2]); got != want {
				t.Fatalf("%#x:\n got %#x\nwant %#x", in[i], got, want)
			}
		}
	})
}

//weft:kernel
func divide(t gpu.Thread, out []uint64, hi, y uint64) { out[0], out[1] = bits.Div64(hi, 0, y) }

func TestWideDivisionPanicsAsInGo(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		for y, want := range []string{"runtime error: integer divide by zero", "runtime error: integer overflow"} {
			out, err := cuda.Alloc[uint64](s, 2)
			err = errors.Join(err, launchDivide(s, cuda.Threads(1), out, 5, uint64(y)), s.Sync())
			if p, ok := errors.AsType[*cuda.PanicError](err); !ok || p.Message != want {
				t.Errorf("got %v, want %s", err, want)
			}
		}
	})
}
