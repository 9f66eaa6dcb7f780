package cuda_test

import (
	"errors"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

func TestADeviceIsHeldToASmallCardsLimits(t *testing.T) {
	t.Setenv("WEFT_LIMITS", "rtx3050")
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s, p := ctx.Stream(), try(ctx.Device().Properties()).must(t)
		if p.SharedMemoryPerBlock > 99<<10 || p.Memory > 8e9 || p.Clusters {
			t.Errorf("%+v", p)
		}
		d := zeros[float32](t, s, 1)
		launch := func(shape cuda.Shape) error { return launchSaxpy(s, shape, 1, d, d) }
		ok(t, launch(cuda.Threads(1).SharedMemory(p.SharedMemoryPerBlock)))
		wantText(t, launch(cuda.Threads(1).SharedMemory(100<<10)), "shared memory of 102400 bytes")
		wantIs(t, launch(cuda.Threads(64).Cluster(gpu.Dim{X: 2})), errors.ErrUnsupported)
		wantText(t, launch(cuda.Blocks(gpu.Dim{X: 21}, gpu.Dim{X: 1024}).Cooperative()), "at once")
		wantText(t, launch(cuda.Blocks(gpu.Dim{X: 21}, gpu.Dim{X: 32}).SharedMemory(50<<10).Cooperative()), "at once")
		wantIs(t, errorOf(cuda.AllocUninit[byte](s, 8e9)), cuda.ErrOutOfMemory)
	})
	t.Setenv("WEFT_LIMITS", "geforce")
	wantText(t, errorOf(cuda.Open()), `WEFT_LIMITS is "geforce"`)
}

func TestTheCPUDevicesOwnLimitsAreALargeCards(t *testing.T) {
	t.Setenv("WEFT_LIMITS", "")
	p, s := try(cuda.CPU().Properties()).must(t), devicetest.Open(t, cuda.CPU()).Stream()
	equal(t, "shared memory", p.SharedMemoryPerBlock, 227<<10)
	equal(t, "clusters", p.Clusters, true)
	out := zeros[int](t, s, 1)
	wantText(t, launchRotate(s, cuda.Threads(1<<16+1), out, out), "cooperative grid", "2048")
}
