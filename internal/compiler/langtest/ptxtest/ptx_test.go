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
