package ptxtest

import (
	"errors"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

func TestPTXFunctionStandsInForGoBody(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s, values, results := ctx.Stream(), [3]int32{1, 2, 3}, [2]float64{}
		in, inErr := cuda.Upload(s, values[:])
		out, outErr := cuda.Upload(s, results[:])
		one := gpu.Dim{X: 1}
		if err := errors.Join(inErr, outErr, launchCallPTX(s, cuda.Blocks(one, one), 1, in, out),
			in.Download(s, values[:]), out.Download(s, results[:])); err != nil {
			t.Fatal(err)
		}
		want := [2]float64{1<<40 + 5, 0}
		if ctx.Device().IsCPU() {
			want[1] = 1
		}
		if results != want || values != [3]int32{1, 4, 6} {
			t.Errorf("got %v and %v, want %v and [1 4 6]", results, values, want)
		}
	})
}

func TestInstructionsStandInForGoBody(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s, results, counted := ctx.Stream(), [32]spreadOut{}, [1]uint32{}
		out, outErr := cuda.Upload(s, results[:])
		counts, countsErr := cuda.Upload(s, counted[:])
		if err := errors.Join(outErr, countsErr, launchCallInstructions(s, cuda.Threads(32), out, counts),
			out.Download(s, results[:]), counts.Download(s, counted[:])); err != nil {
			t.Fatal(err)
		}
		for i, got := range results {
			want := spreadOut{Other: int32(i ^ 1)}
			if want.Small, want.Less, want.Float, want.Swapped = spread([2]int8{int8(8 * i), -100}, uint64(i), 2); got != want {
				t.Errorf("thread %d: got %+v, want %+v", i, got, want)
			}
		}
		want := uint32(32)
		if d := ctx.Device(); d.IsCPU() || d.Arch() < 80 {
			want *= 100
		}
		if counted[0] != want {
			t.Errorf("the count is %d, want %d", counted[0], want)
		}
	})
}
