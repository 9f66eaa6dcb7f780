package texture_test

import (
	"testing"
	"time"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/pitched"
	"github.com/weft-gpu/weft/cuda/texture"
	"github.com/weft-gpu/weft/gpu"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/nvrtc"
)

// compare reports the time of ours over that of theirs, which take turns.
func compare(b *testing.B, s *cuda.Stream, ours, theirs func() error) {
	var spent [2]time.Duration
	round := func() {
		for i, work := range []func() error{ours, theirs} {
			start := time.Now()
			for range 8 {
				OK(b, work())
			}
			OK(b, s.Sync())
			spent[i] += time.Since(start)
		}
	}
	round()
	clear(spent[:])
	for b.Loop() {
		round()
	}
	b.ReportMetric(float64(spent[0])/float64(spent[1]), "ratio")
}

func BenchmarkShrinkAgainstCUDA(b *testing.B) {
	const side = 4096
	ctx := devicetest.GPU(b)
	s, shape := ctx.Stream(), cuda.Blocks(gpu.Dim{X: side / 32, Y: side / 8}, gpu.Dim{X: 32, Y: 8})
	module := Try(ctx.Compile(nvrtc.Source{Name: "shrink.cu", Text: `
		extern "C" __global__ void shrink(float* out, int stride, int w, int h, cudaTextureObject_t in) {
			int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
			if (x < w && y < h) out[(size_t)y * stride + x] = tex2D<float>(in, 2 * x + 1, 2 * y + 1);
		}`})).Must(b)
	f := Try(module.Function("shrink")).Must(b)
	in := Try(texture.OfArray[float32](filled(b, s, layout{Width: 2 * side, Height: 2 * side}, numbered), sampler{Filter: texture.Linear})).Must(b)
	out := Try(pitched.Alloc[float32](s, side, side)).Must(b)
	stride, _ := out.Strides()
	compare(b, s,
		func() error { return launchShrink(s, shape, out, in) },
		func() error { return f.Launch(s, shape, out, int32(stride), int32(side), int32(side), in) })
}

func BenchmarkArraysAgainstSlices(b *testing.B) {
	const side = 4096
	s, elems := devicetest.GPU(b).Stream(), make([]float32, side*side)
	a, d := Try(texture.NewArray[float32](s, layout{Width: side, Height: side})).Must(b), Try(cuda.Upload(s, elems)).Must(b)
	b.Run("upload", func(b *testing.B) {
		compare(b, s, func() error { return a.CopyFrom(s, elems) }, func() error { return d.CopyFrom(s, elems) })
	})
	b.Run("download", func(b *testing.B) {
		compare(b, s, func() error { return a.Download(s, elems) }, func() error { return d.Download(s, elems) })
	})
}
