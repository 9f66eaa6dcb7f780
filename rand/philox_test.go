package rand_test

import (
	"errors"
	"math"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/rand"
)

func ok(tb testing.TB, errs ...error) {
	tb.Helper()
	if err := errors.Join(errs...); err != nil {
		tb.Fatal(err)
	}
}

// draw is where to start a generator, and what it then gives.
type draw struct {
	Seed, Sequence, Block uint64

	Words    [4]uint32
	Long     uint64
	Single   float32
	Double   float64
	Normal32 float32
	Normal64 float64
}

func (d *draw) run() {
	r := rand.NewPhilox(d.Seed, d.Sequence)
	for range len(d.Words) {
		r.Skip(d.Block)
	}
	for i := range d.Words {
		d.Words[i] = r.Uint32()
	}
	d.Long, d.Single, d.Double, d.Normal32, d.Normal64 = r.Uint64(), r.Float32(), r.Float64(), r.NormFloat32(), r.NormFloat64()
}

//weft:kernel
func drawAll(t gpu.Thread, draws []draw) {
	for i := range t.Each(len(draws)) {
		draws[i].run()
	}
}

func drawOn(t *testing.T, s *cuda.Stream, draws []draw) {
	d, err := cuda.Upload(s, draws)
	ok(t, err, launchDrawAll(s, cuda.Fill(), d), d.Download(s, draws))
}

// These are the vectors for philox4x32 with 10 rounds that its authors publish with Random123.
func TestPhiloxGivesTheKnownAnswers(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		draws := []draw{
			{},
			{Seed: math.MaxUint64, Sequence: math.MaxUint64, Block: math.MaxUint64},
			{Seed: 0x299f31d0_a4093822, Sequence: 0x03707344_13198a2e, Block: 0x85a308d3_243f6a88},
		}
		drawOn(t, ctx.Stream(), draws)
		for i, want := range [][4]uint32{
			{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8},
			{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd},
			{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1},
		} {
			if got := draws[i].Words; got != want {
				t.Errorf("vector %d is %08x, want %08x", i, got, want)
			}
		}
	})
}

func TestGPUDrawsWhatTheHostDoes(t *testing.T) {
	draws := make([]draw, 10000)
	for i := range draws {
		draws[i] = draw{Seed: 1<<40 + 5, Sequence: uint64(i) << 24, Block: uint64(i % 7)}
	}
	drawOn(t, devicetest.GPU(t).Stream(), draws)
	for _, got := range draws {
		want := got
		want.run()
		if math.Abs(float64(got.Normal32-want.Normal32)) < 1e-5 && math.Abs(got.Normal64-want.Normal64) < 1e-13 {
			want.Normal32, want.Normal64 = got.Normal32, got.Normal64
		}
		if got != want {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	}
}

func TestSkipIsLikeDrawing(t *testing.T) {
	for drawn := range 6 {
		for skipped := range 11 {
			slow := rand.NewPhilox(1, 2)
			for range drawn {
				slow.Uint32()
			}
			fast := slow
			fast.Skip(uint64(skipped))
			for range skipped {
				slow.Uint32()
			}
			if got, want := fast.Uint64(), slow.Uint64(); got != want {
				t.Errorf("after drawing %d and skipping %d: got %x, want %x", drawn, skipped, got, want)
			}
		}
	}
}

func TestMethodsTakeTheirBitsInOrder(t *testing.T) {
	var r rand.Philox // the first known answer
	long, double := r.Uint64(), r.Float64()
	r = rand.NewPhilox(0, 0)
	if single := r.Float32(); long != 0xe169c58d_6627e8d5 || double != (0x9b00dbd8_bc57ac4c>>11)*0x1p-53 || single != 0x6627e8*0x1p-24 {
		t.Errorf("got %x, %x and %x", long, double, single)
	}
}

func TestNormalsHaveTheirMoments(t *testing.T) {
	const n = 100000
	for name, next := range map[string]func(*rand.Philox) float64{
		"NormFloat32": func(r *rand.Philox) float64 { return float64(r.NormFloat32()) },
		"NormFloat64": (*rand.Philox).NormFloat64,
	} {
		var first, second, fourth float64
		r := rand.NewPhilox(3, 0)
		for range n {
			x := next(&r)
			first, second, fourth = first+x/n, second+x*x/n, fourth+x*x*x*x/n
		}
		if math.Abs(first) > 0.015 || math.Abs(second-1) > 0.02 || math.Abs(fourth-3) > 0.15 {
			t.Errorf("%s has the moments %v, %v and %v, want 0, 1 and 3", name, first, second, fourth)
		}
	}
}
