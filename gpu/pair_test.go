package gpu_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

// packedWords has the result of each instruction on packed numbers.
type packedWords struct {
	Halves, Brains [6]uint32
	Dots           [4]int32
	Permuted       uint32
	Widened        [4]uint32
	Narrowed       [4]uint8
}

func pairWords[H gpu.Half](w [4]uint32) [6]uint32 {
	x, y, z := gpu.PairFromBits[H](w[0]), gpu.PairFromBits[H](w[1]), gpu.PairFromBits[H](w[2])
	first, second := x.Float32()
	return [6]uint32{
		x.Sub(y).Bits(), x.Abs().Mul(y).Bits(), x.FMA(y, z).Bits(),
		gpu.ToPair[H](math.Float32frombits(w[2]), math.Float32frombits(w[3])).Bits(), numberBits(first), numberBits(second),
	}
}

// numberBits takes all NaNs for one.
func numberBits(x float32) uint32 {
	if x != x {
		return 1<<31 - 1
	}
	return math.Float32bits(x)
}

func packWords(out *packedWords, w [4]uint32) {
	out.Halves, out.Brains, out.Permuted = pairWords[gpu.Float16](w), pairWords[gpu.BFloat16](w), gpu.PermuteBytes(w[1], w[2], w[0])
	a, b, c := w[1], w[2], int32(w[3])
	out.Dots = [4]int32{gpu.Dot4[int8, int8](a, b, c), gpu.Dot4[int8, uint8](a, b, c), gpu.Dot4[uint8, int8](a, b, c), gpu.Dot4[uint8, uint8](a, b, c)}
	for i := range 2 {
		out.Widened[i] = numberBits(gpu.Float8E4M3FromBits(uint8(w[0] >> (8 * i))).Float32())
		out.Widened[2+i] = numberBits(gpu.Float8E5M2FromBits(uint8(w[0] >> (8 * i))).Float32())
	}
	gpu.StoreVector(&out.Narrowed, narrowToBytes(w[2], w[3]))
}

func narrowToBytes(first, second uint32) [4]uint8 {
	x, y := math.Float32frombits(first), math.Float32frombits(second)
	return [4]uint8{gpu.ToFloat8E4M3(x).Bits(), gpu.ToFloat8E4M3(y).Bits(), gpu.ToFloat8E5M2(x).Bits(), gpu.ToFloat8E5M2(y).Bits()}
}

//weft:kernel general
func packAll(t gpu.Thread, out []packedWords, in [][4]uint32) {
	if i := t.Global().X; i < len(in) {
		packWords(&out[i], gpu.LoadVector(&in[i]))
	}
}

// The first word's lower half takes every value, and so do the upper halves of the floats.
func TestPackedInstructionsGiveTheBitsOfTheirBodies(t *testing.T) {
	r, ties := seeded(), []uint32{0, 0, 1, 0xfff, 0x1000, 0x1001, 0x3000, 0x7fff, 0x8000, 0x8001, 0xffff}
	in := fill(1<<16, func(i int) [4]uint32 {
		n, near := uint32(i), r.Uint32()&0x83ff83ff|0x3c003c00
		return [4]uint32{n | r.Uint32()<<16, []uint32{near, r.Uint32()}[i%2], n<<16 | ties[r.IntN(len(ties))], ^n << 16}
	})
	want := make([]packedWords, len(in))
	for i := range want {
		packWords(&want[i], in[i])
	}
	eachDevice(t, func(d device) {
		out := zeros[packedWords](d, len(in))
		d.must(launchPackAll(d.s, blocks(len(in)/256, 256), out, upload(d, in...)))
		wantAll(d, download(d, out), func(i int) packedWords { return want[i] })
	})
}

func TestPackedBodiesHaveKnownValues(t *testing.T) {
	x, y := gpu.ToPair[gpu.Float16](1.5, -2), gpu.PairOf(gpu.ToFloat16(4), gpu.ToFloat16(0.25))
	got := fmt.Sprintf("%v %v %v %v %x %d %d %x %x", x.Add(y), x.Sub(y).Abs(), x.Mul(y), x.FMA(y, x.Neg()), gpu.ToPair[gpu.BFloat16](1, -2).Bits(),
		gpu.Dot4[int8, uint8](0x0102_03ff, 0x0202_02ff, 1), gpu.Dot4[uint8, int8](0x0102_03fe, 0x0202_02ff, 1),
		gpu.PermuteBytes(0x33221100, 0x77665544, 0x4562), gpu.PermuteBytes(0x8011, 0, 0xf1_8980))
	if want := "[5.5 -1.75] [2.5 2.25] [6 -0.5] [4.5 1.5] c0003f80 -242 -241 44556622 ff0011"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// narrowings has a float32 and its negation in each of the formats that are narrowed in pairs.
func narrowings(bits uint32) [3]uint32 {
	x, all := math.Float32frombits(bits), narrowToBytes(bits, bits^1<<31)
	return [3]uint32{
		gpu.ToPair[gpu.Float16](x, -x).Bits(), gpu.ToPair[gpu.BFloat16](x, -x).Bits(),
		uint32(all[0]) | uint32(all[1])<<8 | uint32(all[2])<<16 | uint32(all[3])<<24,
	}
}

// step is a float32 whose narrowings differ from those of the one before it.
type step struct {
	At      uint32
	Results [3]uint32
}

//weft:kernel general
func findSteps(t gpu.Thread, steps []step, count []uint32, first uint32, n int) {
	for i := range t.Each(n) {
		at := first + uint32(i)
		if here := narrowings(at); i == 0 || here != narrowings(at-1) {
			steps[gpu.AtomicAdd(&count[0], 1)] = step{at, here}
		}
	}
}

// Rounding never goes back. So two ways to round are the same if they are at each end of each step of one.
func TestEveryFloat32IsNarrowedAsOnTheHost(t *testing.T) {
	eachDevice(t, func(d device) {
		first, n := uint32(0), 1<<32
		if dev := d.ctx.Device(); dev.IsCPU() || devicetest.Simulated(dev) {
			first, n = 0x7f7ff000, 1<<13
		}
		out, count := zeros[step](d, 1<<18), zeros[uint32](d, 1)
		d.must(launchFindSteps(d.s, cuda.Fill(), out, count, first, n))
		steps := download(d, out)[:download(d, count)[0]]
		slices.SortFunc(steps, func(a, b step) int { return cmp.Compare(a.At, b.At) })
		steps = append(steps, step{At: first + uint32(n)})
		for i, s := range steps[:len(steps)-1] {
			for _, at := range []uint32{s.At, steps[i+1].At - 1} {
				if want := narrowings(at); s.Results != want {
					d.Fatalf("%#x gives %#x, want %#x", at, s.Results, want)
				}
			}
		}
		if len(steps) < 3 || steps[0].At != first {
			d.Errorf("the steps are %#x", steps)
		}
	})
}

// addSmall goes through shared memory, by way of each size of vector.
//
//weft:kernel general block=64
func addSmall(t gpu.Thread, halves []gpu.Float16, brains []gpu.BFloat16, olds [][2]float32, skew int) {
	i, own := t.Local().X, [2]gpu.BFloat16{}
	staged := gpu.Shared[struct {
		halves [4]gpu.Float16
		brains [2]gpu.BFloat16
	}](t)
	if i == 0 {
		gpu.CopyAsync(t, &staged.halves, (*[4]gpu.Float16)(halves[4:]))
		gpu.CopyAsync(t, &staged.brains, (*[2]gpu.BFloat16)(brains[4:]))
		t.CommitCopies()
		t.WaitCopies(0)
	}
	t.Sync()
	gpu.AtomicAddHalf(&staged.halves[i%4], gpu.Float16FromBits(1))
	gpu.AtomicAddPair(&staged.brains, gpu.ToPair[gpu.BFloat16](1, -1))
	old, _ := gpu.AtomicAddPair((*[2]gpu.Float16)(halves[skew:]), gpu.PairFromBits[gpu.Float16](0x0001_3c00)).Float32()
	gpu.AtomicAddHalf(&own[i%2], gpu.ToBFloat16(float32(1)))
	gpu.StoreVector(&olds[i], [2]float32{old, gpu.AtomicAddHalf(&brains[1], own[0].Add(own[1])).Float32()})
	t.Sync()
	if i == 0 {
		gpu.StoreVector((*[4]gpu.Float16)(halves[4:]), gpu.LoadVector(&staged.halves))
		gpu.StoreVector((*[2]gpu.BFloat16)(brains[4:]), gpu.LoadVector(&staged.brains))
	}
}

func TestSmallFloatsAreAddedAtomically(t *testing.T) {
	eachDevice(t, func(d device) {
		halves := upload(d, fill(8, func(i int) gpu.Float16 { return gpu.Float16FromBits(uint16(i / 4 * i)) })...)
		brains, olds := upload(d, fill(6, func(i int) gpu.BFloat16 { return gpu.ToBFloat16(i / 4 * i) })...), zeros[[2]float32](d, 64)
		d.must(launchAddSmall(d.s, blocks(1, 64), halves, brains, olds, 0))
		wantAll(d, download(d, halves), func(i int) gpu.Float16 { return gpu.Float16FromBits([]uint16{0x5400, 64, 0, 0, 20, 21, 22, 23}[i]) })
		wantAll(d, download(d, brains), func(i int) gpu.BFloat16 { return gpu.ToBFloat16([]int{0, 64, 0, 0, 68, -59}[i]) })
		got := download(d, olds)
		for which := range 2 {
			seen := fill(64, func(i int) float32 { return got[i][which] })
			slices.Sort(seen)
			wantAll(d, seen, func(i int) float32 { return float32(i) })
		}
		d.wantPanic(launchAddSmall(d.s, blocks(1, 64), halves, brains, olds, 1), "multiple of 4", "pair_test.go")
	})
}
