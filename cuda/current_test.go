package cuda_test

import (
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/sys/cu"
)

func TestTheCurrentContextIsAdoptedAndKnowsWhetherItIsPrimary(t *testing.T) {
	onDrivers(t, func(t *testing.T, primary *cuda.Context) {
		separate := try(cuda.Open(cuda.WithDevice(primary.Device()), cuda.WithSeparateContext())).must(t)
		for _, c := range []*cuda.Context{primary, separate} {
			equal(t, "is primary", try(c.IsPrimary()).must(t), c == primary)
			var raw cu.CUcontext
			ok(t, c.Do(func() (err error) {
				raw, err = cuda.CurrentContext()
				return err
			}))
			equal(t, "current", raw, c.Raw())
			adopted := try(cuda.AdoptContext(raw, cuda.Borrowed)).must(t)
			equal(t, "is primary, once adopted", try(adopted.IsPrimary()).must(t), c == primary)
			ok(t, adopted.Close())
		}
		ok(t, separate.Close())
		wantIs(t, errorOf(separate.IsPrimary()), cuda.ErrClosed)
	})
	equal(t, "the CPU device is primary", try(devicetest.Open(t, cuda.CPU()).IsPrimary()).must(t), false)
}
