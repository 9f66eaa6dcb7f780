package fft_test

import (
	"testing"

	"github.com/weft-gpu/weft/algo"
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/fft"
	"github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

func TestATransformIsSpoiltJustIfItsInputIs(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		plan := checktest.Try(fft.NewPlan[complex64](ctx, 1, 4)).Must(t)
		zeros := func() cuda.Slice[complex64] { return checktest.Try(cuda.Alloc[complex64](s, 4)).Must(t) }
		wantSpoilt := func(err error) {
			t.Helper()
			checktest.Panics(t, err, "gather.go", "algo: index 4 at position 3 is out of range for 4 elements")
		}
		x, y := zeros(), zeros()
		checktest.OK(t, algo.Gather(s, x, y, checktest.Try(cuda.Upload(s, []int32{1, 2, 3, 4})).Must(t)))
		wantSpoilt(s.Sync())
		for _, src := range []cuda.Slice[complex64]{x, y} {
			checktest.OK(t, plan.Forward(s, y, src))
			wantSpoilt(errorOf(y.At(s, 0)))
		}
		checktest.OK(t, plan.Inverse(s, y, zeros()))
		checktest.OK(t, errorOf(y.At(s, 0)))
	})
}
