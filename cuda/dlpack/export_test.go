package dlpack

import (
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"sync"
	"testing"
	"time"
	"unsafe"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/ffi"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	. "github.com/weft-gpu/weft/internal/testing/sharetest"
	"github.com/weft-gpu/weft/internal/testing/standin"
	"github.com/weft-gpu/weft/sys/cu"
)

func needC(t *testing.T) {
	t.Helper()
	if !ffi.Supported {
		t.Skip("this build can't call C")
	}
}

func each(t *testing.T, f func(t *testing.T, ctx *cuda.Context, s *cuda.Stream)) {
	needC(t)
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) { f(t, ctx, ctx.Stream()) })
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(time.Millisecond) {
		if time.Since(start) > 10*time.Second {
			t.Fatalf("%s never happened", what)
		}
	}
}

// watched returns a slice that counts from zero, and a channel that its release closes.
func watched(t *testing.T, s *cuda.Stream, n int) (cuda.Slice[uint32], chan struct{}) {
	memory, freed := Try(cuda.Upload(s, Count(0, n))).Must(t), make(chan struct{})
	OK(t, s.Sync())
	return Try(cuda.AdoptSlice[uint32](s.Context(), memory.Raw(), n, func() error {
		close(freed)
		return memory.Close()
	})).Must(t), freed
}

func TestTheStructsAreCs(t *testing.T) {
	needC(t)
	var m managedVersioned
	var old managedLegacy
	var d dlTensor
	Same(t, "offsets", []uintptr{
		unsafe.Offsetof(d.device), unsafe.Offsetof(d.ndim), unsafe.Offsetof(d.dtype), unsafe.Offsetof(d.shape),
		unsafe.Offsetof(d.strides), unsafe.Offsetof(d.byteOffset),
		unsafe.Offsetof(m.deleter), unsafe.Offsetof(m.flags), unsafe.Offsetof(m.tensor), unsafe.Offsetof(old.deleter),
	}, []uintptr{8, 16, 20, 24, 32, 40, 16, 24, 32, 56})
}

func TestEachElementHasDLPacksCode(t *testing.T) {
	type meters float32
	for value, want := range map[any]dataType{
		true: {6, 8, 1}, int8(0): {0, 8, 1}, int64(0): {0, 64, 1}, uint(0): {1, 64, 1}, uint16(0): {1, 16, 1},
		meters(0): {2, 32, 1}, 0.0: {2, 64, 1}, complex64(0): {5, 64, 1}, 0i: {5, 128, 1},
		gpu.Float16{}: {2, 16, 1}, gpu.BFloat16{}: {4, 16, 1}, gpu.Float8E4M3{}: {10, 8, 1},
		gpu.Float8E5M2{}: {12, 8, 1}, gpu.Float8E8M0{}: {14, 8, 1}, gpu.Float4E2M1x2{}: {17, 4, 2},
	} {
		Equal(t, fmt.Sprintf("%T", value), dataTypeOf(reflect.TypeOf(value)), want)
	}
}

func TestATensorComesBackAsTheSameMemory(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context, s *cuda.Stream) {
		d := Try(cuda.Upload(s, Count(0, 30))).Must(t)
		for _, tt := range []struct {
			in     Tensor[uint32]
			layout string
			n      int
		}{
			{Tensor[uint32]{Data: d.Slice(3, 9)}, "[6] [1]", 6},
			{Tensor[uint32]{Data: d, Shape: []int{2, 3, 5}}, "[2 3 5] [15 5 1]", 30},
			{Tensor[uint32]{Data: d, Shape: []int{5, 3}, Strides: []int{1, 10}}, "[5 3] [1 10]", 25},
			{Tensor[uint32]{Data: d, Shape: []int{1000, 2}, Strides: []int{0, 1}}, "[1000 2] [0 1]", 2},
			{Tensor[uint32]{Data: d.Slice(7, 8), Shape: []int{}}, "[] []", 1},
			{Tensor[uint32]{Shape: []int{3, 0}}, "[3 0] [1 1]", 0},
			{Tensor[uint32]{}, "[0] [1]", 0},
		} {
			for _, f := range []Format{Versioned, Legacy} {
				managed := Try(Try(Export(s, tt.in, f, StreamOf(s))).Must(t).Detach()).Must(t)
				runtime.GC()
				out := Try(ImportStrided[uint32](s, Adopt(managed, f))).Must(t)
				Equal(t, "layout", fmt.Sprint(out.Shape, out.Strides), tt.layout)
				Equal(t, "address", out.Data.Raw(), tt.in.Data.Raw())
				WantElems(t, s, out.Data, Count(uint32(tt.in.Data.Raw()-d.Raw())/4, tt.n))
				OK(t, out.Data.Close())
			}
		}
	})
}

func TestHostAndManagedMemoryKeepTheirKind(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context, s *cuda.Stream) {
		for wantType, d := range map[int32]cuda.Slice[uint32]{
			3:  Try(cuda.AllocHost[uint32](ctx, 8)).Must(t),
			13: Try(cuda.AllocManaged[uint32](ctx, 8, cuda.AttachGlobal)).Must(t),
		} {
			wantKind := d.Kind()
			if ctx.Device().IsCPU() {
				wantType, wantKind = 1, cuda.DeviceMemory
			}
			OK(t, AddSlowly(s, d, 5))
			c := Try(Export(s, Tensor[uint32]{Data: d.Slice(2, 4)}, Versioned, NoStream)).Must(t)
			raw := (*managedVersioned)(c.managed).tensor
			Equal(t, "device", raw.device, Device{Type: wantType})
			Equal(t, "what the host reads at once", *(*uint32)(ffi.Pointer(raw.data)), 5)
			out := Try(Import[uint32](s, c)).Must(t)
			Equal(t, "kind", out.Data.Kind(), wantKind)
			WantElems(t, s, out.Data, []uint32{5, 5})
			OK(t, out.Data.Close())
		}
	})
}

func TestTheConsumersStreamWaits(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context, s *cuda.Stream) {
		writer, consumer, reader := Try(ctx.NewStream()).Must(t), Try(ctx.NewStream()).Must(t), Try(ctx.NewStream()).Must(t)
		d := Try(cuda.Upload(s, Count(0, 16))).Must(t)
		for round := range uint32(2) {
			OK(t, AddSlowly(writer, d, 1))
			// The import is another slice, so only the hand-over orders it after d.
			out := Try(Import[uint32](consumer, Try(Export(s, Tensor[uint32]{Data: d}, Versioned, StreamOf(consumer))).Must(t))).Must(t)
			WantElems(t, reader, out.Data, Count(round+1, 16))
		}
	})
}

func TestTheMemoryStaysUntilTheDeleter(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context, s *cuda.Stream) {
		d, freed := watched(t, s, 8)
		first, second := Try(Export(s, Tensor[uint32]{Data: d}, Legacy, Unordered)).Must(t), Try(Export(s, Tensor[uint32]{Data: d}, Versioned, NoStream)).Must(t)
		OK(t, d.Close())
		var closers sync.WaitGroup
		for range 8 {
			closers.Go(func() { Equal(t, "error", first.Close(), nil) })
		}
		closers.Wait()
		Collect(t, ctx)
		select {
		case <-freed:
			t.Fatal("the memory was freed under a tensor")
		default:
		}
		managed := Try(second.Detach()).Must(t)
		Is(t, Try(second.Detach()).Err, cuda.ErrClosed)
		Versioned.delete(managed)
		Versioned.delete(managed) // a consumer's mistake
		<-freed
	})
}

func TestTheMemoryStaysForTheConsumersWorkInFlight(t *testing.T) {
	needC(t)
	ctx, other := devicetest.GPU(t), devicetest.GPU(t)
	s, theirs := ctx.Stream(), other.Stream()
	d, freed := watched(t, s, 8)
	c := Try(Export(s, Tensor[uint32]{Data: d}, Versioned, StreamOf(theirs))).Must(t)
	alias := Try(cuda.AdoptSlice[uint32](other, d.Raw(), 8, nil)).Must(t)
	OK(t, errors.Join(AddSlowly(theirs, alias, 1), AddSlowly(theirs, alias, 1), d.Close(), c.Close()))
	<-freed
	if !Try(theirs.Finished()).Must(t) {
		t.Error("the memory was freed while the consumer's kernel used it")
	}
}

func TestADeleterMayOutliveTheContext(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context, s *cuda.Stream) {
		d, freed := watched(t, s, 8)
		c := Try(Export(s, Tensor[uint32]{Data: d}, Versioned, NoStream)).Must(t)
		OK(t, ctx.Close())
		<-freed
		OK(t, c.Close())
	})
}

func TestExportRefuses(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context, s *cuda.Stream) {
		d, freed := watched(t, s, 6)
		closed, alien := Try(cuda.Alloc[uint32](s, 1)).Must(t), Try(cuda.Alloc[uint32](devicetest.Open(t, cuda.CPU()).Stream(), 1)).Must(t)
		OK(t, closed.Close())
		for want, tensor := range map[string]Tensor[uint32]{
			"has 8 elements, and the slice has 6":   {Data: d, Shape: []int{2, 4}},
			"has 4 elements, and the slice has 6":   {Data: d, Shape: []int{2, 2}},
			"spans 7 elements, and the slice has 6": {Data: d, Shape: []int{2, 3}, Strides: []int{4, 1}},
			"differ in length":                      {Data: d, Shape: []int{2, 3}, Strides: []int{1}},
			"negative length":                       {Data: d, Shape: []int{-2, -3}},
			"65 dimensions":                         {Data: d, Shape: make([]int, 65)},
			"the legacy format can't say":           {Data: d.ReadOnly()},
			"the slice is closed":                   {Data: closed},
			"another context":                       {Data: alien},
		} {
			Says(t, Try(Export(s, tensor, Legacy, NoStream)).Err, want)
		}
		whole := Tensor[uint32]{Data: d}
		Says(t, Try(Export(s, whole, 2, NoStream)).Err, "no format 2")
		Says(t, Try(Export(s, whole, Versioned, -2)).Err, "-2 is no stream")
		Says(t, Try(Export(nil, whole, Versioned, NoStream)).Err, "the stream is nil")
		Says(t, Try(graph.Capture(ctx, func(s *cuda.Stream) error { return Try(Export(s, whole, Versioned, NoStream)).Err })).Err, "can't capture")
		OK(t, d.Close())
		<-freed // so no refusal has kept a hold
	})
}

func TestOnTheStandIn(t *testing.T) {
	OnStandIn(t, func(driver *standin.Driver, first, second *cuda.Context) {
		s := second.Stream()
		d, freed := watched(t, s, 8)
		whole := Tensor[uint32]{Data: d}
		c := Try(Export(s, whole, Versioned, StreamOf(Try(second.NewStream()).Must(t)))).Must(t)
		raw := &(*managedVersioned)(c.managed).tensor
		Equal(t, "device", raw.device, Device{2, 1})
		Says(t, Try(Import[uint32](first.Stream(), c)).Err, "is in the memory of GPU 1, and the context works on the memory of GPU 0")
		raw.byteOffset = 4
		Says(t, Try(Import[uint32](s, c)).Err, "pass the end of their allocation")
		raw.byteOffset = 0
		out := Try(Import[uint32](s, c)).Must(t)
		WantElems(t, s, out.Data, Count(0, 8))

		for _, call := range []string{"cuEventCreate", "cuEventRecord", "cuStreamWaitEvent"} {
			driver.Fail(call, 1, cu.CUDA_ERROR_INVALID_VALUE)
			Is(t, Try(Export(s, whole, Versioned, NoStream)).Err, cu.CUDA_ERROR_INVALID_VALUE)
		}
		OK(t, errors.Join(d.Close(), out.Data.Close()))
		<-freed

		separate := Try(cuda.Open(cuda.WithSeparateContext())).Must(t)
		adopted, primary := Try(cuda.AdoptContext(separate.Raw(), cuda.Borrowed)).Must(t), Try(cuda.AdoptContext(first.Raw(), cuda.Borrowed)).Must(t)
		for _, ctx := range []*cuda.Context{separate, adopted} {
			Says(t, Try(Export(ctx.Stream(), Tensor[uint32]{}, Versioned, NoStream)).Err, "primary context")
		}
		OK(t, Try(Export(primary.Stream(), Tensor[uint32]{}, Versioned, NoStream)).Must(t).Close())
		OK(t, errors.Join(primary.Close(), adopted.Close(), separate.Close()))
	})
}
