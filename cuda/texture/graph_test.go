package texture_test

import (
	"errors"
	"runtime"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	"github.com/weft-gpu/weft/cuda/pitched"
	"github.com/weft-gpu/weft/cuda/texture"
	"github.com/weft-gpu/weft/gpu"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

func TestCopiesFillsAndSamplingAreCaptured(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		host := Try(cuda.AllocHost[float32](ctx, 4)).Must(t)
		pixels, out := Try(pitched.Of(host, 2, 2)).Must(t), Try(pitched.Alloc[float32](s, 3, 1)).Must(t)
		a := Try(texture.NewArray[float32](s, layout{Width: 6, Height: 2})).Must(t)
		tex := Try(texture.OfArray[float32](a, sampler{Filter: texture.Linear})).Must(t)
		third := func(i int) pitched.Region[float32] { return Try(a.Region(gpu.Dim{X: 2 * i}, 2, 2)).Must(t) }
		g := Try(graph.Capture(ctx, func(s *cuda.Stream) error {
			Is(t, a.Download(s, make([]float32, 12)), graph.ErrCaptured)
			return errors.Join(
				pitched.Copy(s, third(0), pixels),
				pitched.Fill(s, third(1), 9),
				pitched.Copy(s, third(2), Try(pitched.OfHost([]float32{1, 2, 3, 6}, 2, 2)).Must(t)),
				launchShrink(s, cuda.Threads(3, 1), out, tex))
		})).Must(t)
		Same(t, "the array before a replay", contents(t, s, a), make([]float32, 12))
		exec := Try(g.Instantiate()).Must(t)
		OK(t, errors.Join(g.Close(), tex.Close(), a.Close()))
		runtime.GC()
		for i := range 3 {
			copy(Try(host.Host()).Must(t), []float32{float32(4 * i), 0, 0, 4})
			OK(t, exec.Launch(s))
			got := make([]float32, 3)
			OK(t, out.Download(s, got))
			Same(t, "means", got, []float32{float32(i + 1), 9, 3})
		}
	})
}

func TestNodesAndReplaysAreOrderedThroughObjects(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s, other := ctx.Stream(), Try(ctx.NewStream()).Must(t)
		p, g := newPixel(t, s), Try(graph.New(ctx)).Must(t)
		OK(t, Try(graph.AddKernel(g, slowSetKernel(), one, slowSetArgs{S: p.surface, V: 5, Delay: delay})).Err)
		OK(t, Try(graph.AddKernel(g, slowSampleKernel(), one, slowSampleArgs{Out: p.out, In: p.texture})).Err)
		OK(t, Try(g.Instantiate()).Must(t).Launch(s))
		Same(t, "the array, on another stream", contents(t, other, p.array), []float32{5})
		Equal(t, "the sample", Try(p.out.At(s, 0)).Must(t), 5)
	})
}
