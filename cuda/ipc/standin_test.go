package ipc

import (
	"errors"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	. "github.com/weft-gpu/weft/internal/testing/sharetest"
	"github.com/weft-gpu/weft/internal/testing/standin"
	"github.com/weft-gpu/weft/sys/cu"
)

// fromAfar returns the handle as another process would have made it.
func fromAfar(x *Export) Handle {
	h := x.Handle()
	h.body.Process[0]++
	return h
}

func TestASecondDeviceOpensDirectlyOrCopies(t *testing.T) {
	OnStandIn(t, func(d *standin.Driver, home, away *cuda.Context) {
		s := home.Stream()
		src := Try(Clone(s, Try(cuda.Upload(s, Count(0, 100))).Must(t))).Must(t)
		h := fromAfar(Try(ExportSlice(src.Slice(10, 30))).Must(t))

		cpu := devicetest.Open(t, cuda.CPU())
		for _, c := range []*cuda.Context{away, cpu} {
			WantError(t, Try(OpenSlice[uint32](c, h)).Err, ErrNoPeerAccess, "ipc.CopySlice")
		}
		for _, c := range []*cuda.Context{home, away, cpu} {
			WantElems(t, c.Stream(), Try(CopySlice[uint32](c.Stream(), h)).Must(t), Count(10, 20))
		}
		OK(t, home.Trim())
		if n := d.Live()["share"]; n != 0 {
			t.Errorf("copying left %d mappings", n)
		}
		d.SetPeers()
		OK(t, Try(OpenSlice[uint32](away, h)).Must(t).Set(away.Stream(), 1, 99))
		WantElems(t, s, src.Slice(10, 13), []uint32{10, 99, 12})

		e := fromAfar(Try(ExportEvent(Try(NewEvent(home)).Must(t))).Must(t))
		WantError(t, Try(OpenEvent(away, e)).Err, nil, "is on Stand-in 0")
		OK(t, away.Stream().WaitFor(Try(OpenEvent(home, e)).Must(t)))
	})
}

func TestAnExportKeepsItsSliceAndEvent(t *testing.T) {
	OnStandIn(t, func(d *standin.Driver, c, _ *cuda.Context) {
		src, e := Try(Alloc[uint32](c.Stream(), 8)).Must(t), Try(NewEvent(c)).Must(t)
		x, y := Try(ExportSlice(src)).Must(t), Try(ExportEvent(e)).Must(t)
		forgotten := fromAfar(Try(ExportSlice(Try(Alloc[uint32](c.Stream(), 3)).Must(t))).Must(t))
		OK(t, errors.Join(src.Close(), e.Close()))
		Collect(t, c)
		WantError(t, Try(ExportSlice(src)).Err, cuda.ErrClosed)
		WantError(t, Try(ExportEvent(e)).Err, cuda.ErrClosed)
		WantElems(t, c.Stream(), Try(CopySlice[uint32](c.Stream(), fromAfar(x))).Must(t), make([]uint32, 8))
		WantElems(t, c.Stream(), Try(CopySlice[uint32](c.Stream(), forgotten)).Must(t), make([]uint32, 3))
		OK(t, Try(OpenEvent(c, fromAfar(y))).Must(t).Close())

		OK(t, errors.Join(x.Close(), x.Close(), c.Trim()))
		WantError(t, Try(OpenSlice[uint32](c, fromAfar(x))).Err, cu.CUDA_ERROR_INVALID_VALUE, "exporter may have closed it")
	})
}

// arena serves one allocation from a block whose handle it has.
type arena struct {
	block  cuda.DevicePtr
	handle cu.CUipcMemHandle
	offset int
	err    error
}

func (a *arena) Alloc(*cuda.Context, int) (cuda.DevicePtr, error) { return a.block + 64, nil }
func (a *arena) Free(*cuda.Context, cuda.DevicePtr, int) error    { return nil }

func (a *arena) ExportMemory(_ *cuda.Context, p cuda.DevicePtr) (cu.CUipcMemHandle, int, error) {
	return a.handle, int(p-a.block) + a.offset, a.err
}

func TestAnAllocatorMakesItsOwnHandles(t *testing.T) {
	OnStandIn(t, func(d *standin.Driver, c, _ *cuda.Context) {
		s := c.Stream()
		block := Try(Clone(s, Try(cuda.Upload(s, Count(0, 100))).Must(t))).Must(t)
		a := &arena{block: block.Raw()}
		OK(t, c.Do(func() error { return cu.IpcGetMemHandle(&a.handle, a.block) }))
		src := Try(cuda.AllocFrom[uint32](s, a, 8)).Must(t)
		d.Fail("cuIpcGetMemHandle", 1, cu.CUDA_ERROR_UNKNOWN)
		WantElems(t, s, Try(OpenSlice[uint32](c, fromAfar(Try(ExportSlice(src.Slice(2, 5))).Must(t)))).Must(t), Count(18, 3))

		a.offset = -100
		WantError(t, Try(ExportSlice(src)).Err, nil, "offset -36")
		a.err = errors.New("mine")
		WantError(t, Try(ExportSlice(src)).Err, a.err)
		OK(t, block.Close())
	})
}

func TestMistakesAreNamed(t *testing.T) {
	OnStandIn(t, func(_ *standin.Driver, c, _ *cuda.Context) {
		s := c.Stream()
		x := Try(ExportSlice(Try(Alloc[uint32](s, 8)).Must(t).ReadOnly())).Must(t)
		h, event := fromAfar(x), Try(ExportEvent(Try(NewEvent(c)).Must(t))).Must(t)
		lost, long, odd := h, h, h
		lost.body.Device[0]++
		long.body.Offset = 4
		odd.body.Offset = 2
		WantError(t, Try(OpenSlice[uint32](c, x.Handle())).Err, ErrOwnProcess)
		WantError(t, Try(CopySlice[uint32](s, x.Handle())).Err, ErrOwnProcess)
		WantError(t, Try(OpenEvent(c, event.Handle())).Err, ErrOwnProcess)
		WantError(t, Try(OpenSlice[uint32](c, lost)).Err, cuda.ErrNoDevice, lost.DeviceUUID())
		WantError(t, Try(OpenSlice[uint32](c, long)).Err, ErrBadHandle, "pass the end")
		WantError(t, Try(OpenSlice[uint32](c, odd)).Err, nil, "multiple of 4")
		WantError(t, Try(OpenSlice[float32](c, h)).Err, nil, "4-byte uint32", "4-byte float32")
		WantError(t, Try(OpenSlice[*int](c, h)).Err, nil, "holds a pointer")
		WantError(t, Try(OpenSlice[uint32](c, fromAfar(event))).Err, nil, "for an event, not a slice")
		WantError(t, Try(OpenEvent(c, h)).Err, nil, "for a slice, not an event")
		WantError(t, Try(OpenSlice[uint32](c, Handle{})).Err, ErrBadHandle)
		WantError(t, Try(OpenSlice[uint32](nil, h)).Err, nil, "context is nil")
		WantError(t, Try(OpenSlice[uint32](c, h)).Must(t).Fill(s, 1), cuda.ErrReadOnly)

		WantError(t, Try(ExportSlice(Try(cuda.Alloc[byte](s, 8)).Must(t))).Err, ErrNotShareable, "ipc.Alloc")
		WantError(t, Try(ExportEvent(Try(c.NewEvent()).Must(t))).Err, ErrNotShareable, "ipc.NewEvent")
		WantError(t, Try(ExportSlice(cuda.Slice[byte]{})).Err, nil, "empty")
		cpu := devicetest.Open(t, cuda.CPU())
		WantError(t, Try(ExportSlice(Try(Alloc[byte](cpu.Stream(), 8)).Must(t))).Err, errors.ErrUnsupported)
		WantError(t, Try(NewEvent(cpu)).Err, errors.ErrUnsupported)
	})
}

func TestFailedCallsLeaveNothingBehind(t *testing.T) {
	OnStandIn(t, func(d *standin.Driver, c, away *cuda.Context) {
		src := Try(Alloc[uint32](c.Stream(), 8)).Must(t)
		h, e := fromAfar(Try(ExportSlice(src)).Must(t)), fromAfar(Try(ExportEvent(Try(NewEvent(c)).Must(t))).Must(t))
		for symbol, calls := range map[string][]func() error{
			"cuIpcGetMemHandle":       {func() error { return Try(ExportSlice(src)).Err }},
			"cuMemGetAddressRange_v2": {func() error { return Try(ExportSlice(src)).Err }, func() error { return Try(OpenSlice[uint32](c, h)).Err }},
			"cuIpcOpenMemHandle_v2":   {func() error { return Try(CopySlice[uint32](away.Stream(), h)).Err }},
			"cuMemcpyPeerAsync":       {func() error { return Try(CopySlice[uint32](away.Stream(), h)).Err }},
			"cuIpcOpenEventHandle":    {func() error { return Try(OpenEvent(c, e)).Err }},
		} {
			for _, call := range calls {
				d.Fail(symbol, 1, cu.CUDA_ERROR_UNKNOWN)
				WantError(t, call(), cu.CUDA_ERROR_UNKNOWN)
			}
		}
	})
}
