package dlpack

import (
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/ffi"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	. "github.com/weft-gpu/weft/internal/testing/sharetest"
)

// made is another library's tensor: 2×3, and counting from zero.
type made struct {
	managedVersioned
	shape, strides [2]int
	memory         cuda.Slice[uint32]
	deleted        atomic.Int32
}

var countDeletion = sync.OnceValue(func() uintptr {
	return ffi.NewCallback(func(managed uintptr) uintptr {
		(*made)(ffi.Pointer(managed)).deleted.Add(1)
		return 0
	})
})

func produce(t *testing.T, on cuda.Device) (*made, *Capsule) {
	s := devicetest.Open(t, on).Stream()
	m := &made{shape: [2]int{2, 3}, strides: [2]int{3, 1}, memory: Try(cuda.Upload(s, Count(0, 6))).Must(t)}
	OK(t, s.Sync())
	m.major, m.deleter = 1, countDeletion()
	m.tensor = dlTensor{
		data: uintptr(m.memory.Raw()), device: DeviceOf(on, cuda.DeviceMemory), ndim: 2, dtype: dataType{1, 32, 1},
		shape: ffi.Addr(unsafe.Pointer(&m.shape)), strides: ffi.Addr(unsafe.Pointer(&m.strides)),
	}
	return m, Adopt(unsafe.Pointer(m), Versioned)
}

func TestImportRefusesAndLeavesTheCapsule(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context, s *cuda.Stream) {
		m, c := produce(t, ctx.Device())
		good, raw := m.managedVersioned, &m.tensor
		for want, spoil := range map[string]func(){
			"of DLPack 2.0":                     func() { m.major = 2 },
			"holds int32, not uint32":           func() { raw.dtype.code = 0 },
			"holds uint64, not uint32":          func() { raw.dtype.bits = 64 },
			"holds gpu.BFloat16":                func() { raw.dtype = dataType{4, 16, 1} },
			"type 1 with 4 lanes of 32 bits":    func() { raw.dtype.lanes = 4 },
			"a device of DLPack's type 10":      func() { raw.device.Type = 10 },
			"is in the memory of GPU 99":        func() { raw.device = Device{2, 99} },
			"has -1 dimensions":                 func() { raw.ndim = -1 },
			"has 1000000 dimensions":            func() { raw.ndim = 1e6 },
			"no shape":                          func() { raw.shape = 0 },
			"negative length":                   func() { m.shape[1] = -3 },
			"exceeds the limit":                 func() { m.shape = [2]int{1 << 32, 1 << 32} },
			"spans more than the limit":         func() { m.strides[0] = math.MaxInt },
			"run backwards":                     func() { m.strides[1] = -1 },
			"[1 2] is not contiguous":           func() { m.strides = [2]int{1, 2} },
			"[0 1] is not contiguous":           func() { m.strides[0] = 0 },
			"no address":                        func() { raw.data = 0 },
			"not a multiple of 4":               func() { raw.byteOffset = 2 },
			"pass the end of the address space": func() { raw.byteOffset = math.MaxUint64 - 3 },
		} {
			spoil()
			Says(t, Try(Import[uint32](s, c)).Err, want)
			m.managedVersioned, m.shape, m.strides = good, [2]int{2, 3}, [2]int{3, 1}
		}
		if !ctx.Device().IsCPU() {
			m.shape[0] = 1 << 45
			Says(t, Try(Import[uint32](s, c)).Err, "pass the end of their allocation")
			m.shape[0], raw.data = 2, raw.shape
			Says(t, Try(Import[uint32](s, c)).Err, "unknown to the device")
		} else {
			raw.dtype, raw.byteOffset = dataType{codeBool, 8, 1}, 4
			Says(t, Try(Import[bool](s, c)).Err, "element 4 has a bool whose byte is 2")
		}
		raw.dtype, m.flags = dataType{17, 4, 2}, flagPadded
		Says(t, Try(Import[gpu.Float4E2M1x2](s, c)).Err, "a byte for each value")
		closed := Try(ctx.NewStream()).Must(t)
		OK(t, closed.Close())
		Is(t, Try(Import[uint32](closed, c)).Err, cuda.ErrClosed)
		Says(t, Try(Import[uint32](s, nil)).Err, "the capsule is empty")
		Says(t, Try(Import[uint32](s, Adopt(nil, Legacy))).Err, "the capsule is empty")

		Equal(t, "deletions after refusals", m.deleted.Load(), 0)
		m.major = 2
		OK(t, errors.Join(c.Close(), c.Close()))
		Equal(t, "deletions", m.deleted.Load(), 1)
	})
}

func TestImportTakesWhatProducersSend(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context, s *cuda.Stream) {
		for _, tt := range []struct {
			change func(*made)
			want   []uint32
		}{
			{func(m *made) { m.minor = 99 }, Count(0, 6)},
			{func(m *made) { m.tensor.strides = 0 }, Count(0, 6)},
			{func(m *made) { m.shape[0], m.strides[0], m.tensor.byteOffset = 1, -77, 12 }, Count(3, 3)},
			{func(m *made) { m.tensor.ndim, m.tensor.shape = 0, 0 }, Count(0, 1)},
			{func(m *made) { m.shape[1], m.strides, m.tensor.data = 0, [2]int{}, 0 }, nil},
		} {
			m, c := produce(t, ctx.Device())
			tt.change(m)
			x := Try(Import[uint32](s, c)).Must(t)
			WantElems(t, s, x.Data, tt.want)
			Says(t, Try(Import[uint32](s, c)).Err, "the capsule is empty")
			OK(t, errors.Join(x.Data.Close(), x.Data.Close(), c.Close()))
			eventually(t, "one deletion", func() bool { return m.deleted.Load() == 1 })
		}

		m, c := produce(t, ctx.Device())
		m.flags, m.deleter = flagReadOnly, 0
		x := Try(Import[uint32](s, c)).Must(t)
		Is(t, x.Data.Set(s, 0, 1), cuda.ErrReadOnly)
		again := Try(Export(s, x, Versioned, NoStream)).Must(t)
		Equal(t, "flags", (*managedVersioned)(again.managed).flags, flagReadOnly)
		OK(t, errors.Join(again.Close(), x.Data.Close()))
	})
}

func TestTheProducersDeleterIsCalledOnceTheSliceIsDone(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context, s *cuda.Stream) {
		m, c := produce(t, ctx.Device())
		x := Try(Import[uint32](s, c)).Must(t)
		OK(t, errors.Join(AddSlowly(s, x.Data, 10), x.Data.Close()))
		eventually(t, "deletion after Close", func() bool { return m.deleted.Load() == 1 })
		WantElems(t, m.memory.Context().Stream(), m.memory, Count(10, 6))

		forgotten, c := produce(t, ctx.Device())
		OK(t, Try(Import[uint32](s, c)).Err)
		eventually(t, "deletion by the collector", func() bool { runtime.GC(); return forgotten.deleted.Load() == 1 })

		last, c := produce(t, ctx.Device())
		x = Try(Import[uint32](s, c)).Must(t)
		OK(t, errors.Join(ctx.Close(), x.Data.Close()))
		Same(t, "deletions", []int32{m.deleted.Load(), forgotten.deleted.Load(), last.deleted.Load()}, []int32{1, 1, 1})
	})
}

func TestASpanIsExactOrRefused(t *testing.T) {
	random, accepted := rand.New(rand.NewPCG(1, 2)), 0
	for range 5000 {
		shape, strides := make([]int, random.IntN(5)), []int{}
		count, span := big.NewInt(1), big.NewInt(1)
		for i := range shape {
			shape[i] = 1 + random.Int()>>(1+random.IntN(63))
			strides = append(strides, random.Int()>>random.IntN(64))
			count.Mul(count, big.NewInt(int64(shape[i])))
			span.Add(span, new(big.Int).Mul(big.NewInt(int64(shape[i]-1)), big.NewInt(int64(strides[i]))))
		}
		limit := big.NewInt(maxElements)
		l, err := newLayout(shape, strides)
		if fits := count.Cmp(limit) <= 0 && span.Cmp(limit) <= 0; fits != (err == nil) || fits && int64(l.span) != span.Int64() {
			t.Fatalf("shape %v, strides %v: got a span of %d and error %v, want %v", shape, strides, l.span, err, span)
		}
		if err == nil && len(shape) > 1 {
			accepted++
		}
	}
	if accepted < 50 {
		t.Errorf("only %d layouts were accepted", accepted)
	}
}
