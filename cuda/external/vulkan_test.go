package external_test

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/external"
	"github.com/weft-gpu/weft/cuda/texture"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	. "github.com/weft-gpu/weft/internal/testing/sharetest"
)

func TestVulkanAndKernelsTakeTurnsOnABuffer(t *testing.T) {
	const n, lo = 4096, 100
	for name, kind := range map[string]external.SemaphoreKind{"binary": external.BinaryFD, "timeline": external.TimelineFD} {
		t.Run(name, func(t *testing.T) {
			ctx := devicetest.GPU(t)
			vk, timeline := OpenVulkan(t, ctx.Device()), kind == external.TimelineFD
			buffer, toCUDA, toVulkan := vk.Buffer(4*n), vk.Semaphore(timeline), vk.Semaphore(timeline)
			host, words := vk.HostBuffer(n)

			mem := Try(external.ImportMemory(ctx, external.OpaqueFD, external.File(buffer.File), buffer.Size)).Must(t)
			ready := Try(external.ImportSemaphore(ctx, kind, external.File(toCUDA.File))).Must(t)
			done := Try(external.ImportSemaphore(ctx, kind, external.File(toVulkan.File))).Must(t)
			for _, f := range []*os.File{buffer.File, toCUDA.File, toVulkan.File} {
				OK(t, f.Close())
			}
			d := Try(external.Slice[uint32](mem, 4*lo, n-lo)).Must(t)
			// The work is on a stream of its own, so only the slice ties it to the semaphores.
			s, work := ctx.Stream(), Try(ctx.NewStream()).Must(t)
			OK(t, AddSlowly(work, d, 0))
			OK(t, work.Sync())

			for round := range uint32(3) {
				var value uint64
				copy(words, Count(round<<16, n))
				fill := func() {
					vk.Submit(Point{}, Point{Semaphore: toCUDA, Value: value}, func() { vk.Copy(buffer, host, 4*n) })
				}
				if timeline {
					value = 1<<40 + uint64(round)
				} else {
					fill()
				}
				OK(t, ready.Wait(s, value, d))
				OK(t, AddSlowly(work, d, 7))
				OK(t, done.Signal(s, value, d))
				if timeline {
					time.Sleep(200 * time.Millisecond)
					if Try(work.Finished()).Must(t) {
						t.Error("the kernel ran before Vulkan's signal")
					}
					fill()
				}
				vk.Submit(Point{Semaphore: toVulkan, Value: value}, Point{}, func() { vk.Copy(host, buffer, 4*n) })
				vk.Finish()
				Same(t, "values", words, slices.Concat(Count(round<<16, lo), Count(round<<16+lo+7, n-lo)))
			}
			OK(t, mem.Close())
			WantError(t, d.Fill(s, 0), cuda.ErrClosed)
			OK(t, ctx.Close())
		})
	}
}

func TestAFileThatIsNoMemoryIsRefusedAndLeftOpen(t *testing.T) {
	ctx := devicetest.GPU(t)
	f := Try(os.CreateTemp(t.TempDir(), "")).Must(t)
	WantError(t, Try(external.ImportMemory(ctx, external.OpaqueFD, external.File(f), 4096)).Err, nil, "exported as OpaqueFD")
	WantError(t, Try(external.ImportSemaphore(ctx, external.TimelineFD, external.File(f))).Err, nil, "exported as TimelineFD")
	OK(t, f.Close())
	OK(t, ctx.Sync())
}

func TestAVulkanImageIsAnArrayWithItsLevels(t *testing.T) {
	const width, height, levels = 64, 32, 3
	ctx := devicetest.GPU(t)
	s, vk := ctx.Stream(), OpenVulkan(t, ctx.Device())
	image := vk.Image(width, height, levels)
	vk.Submit(Point{}, Point{}, func() {
		for level := range levels {
			host, words := vk.HostBuffer(width * height >> (2 * level))
			copy(words, Count(uint32(level)<<16, len(words)))
			vk.CopyToLevel(image, level, width>>level, height>>level, host)
		}
	})
	vk.Finish()

	mem := Try(external.ImportMemory(ctx, external.OpaqueFD, external.File(image.File), image.Size)).Must(t)
	layout := texture.Layout{Width: width, Height: height, Levels: levels}
	WantError(t, Try(external.Array[uint32](mem, external.Image{Layout: layout, Offset: image.Size})).Err, nil, "outside the memory")
	WantError(t, Try(external.Array[uint32](mem, external.Image{Layout: texture.Layout{Width: 4096, Height: 4096}})).Err, nil, "fit")
	a := Try(external.Array[uint32](mem, external.Image{Layout: layout})).Must(t)
	OK(t, mem.Close())
	Equal(t, "levels", a.Layout().Levels, levels)
	for level := range levels {
		got := make([]uint32, width*height>>(2*level))
		OK(t, Try(a.Level(level)).Must(t).Download(s, got))
		Same(t, "values", got, Count(uint32(level)<<16, len(got)))
	}
	OK(t, ctx.Close())
}
