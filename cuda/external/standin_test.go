package external_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/external"
	"github.com/weft-gpu/weft/cuda/texture"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	. "github.com/weft-gpu/weft/internal/testing/sharetest"
	"github.com/weft-gpu/weft/internal/testing/standin"
	"github.com/weft-gpu/weft/sys/cu"
)

func tempFile(t *testing.T) *os.File {
	t.Helper()
	path := filepath.Join(t.TempDir(), "f")
	OK(t, os.WriteFile(path, []byte("mine"), 0o600))
	return Try(os.Open(path)).Must(t)
}

var sciObject uint64

// forms returns a handle of each form, by a letter, and how the stand-in describes it.
func forms(t *testing.T) (map[rune]external.Handle, map[rune]string) {
	t.Helper()
	return map[rune]external.Handle{
			'f': external.File(tempFile(t)), 'h': external.Win32(0xabc), 'n': external.Named("é😀"), 'o': external.NvSci(unsafe.Pointer(&sciObject)),
		}, map[rune]string{
			'f': "file mine", 'h': "handle abc", 'n': "name e9 d83d de00", 'o': fmt.Sprintf("handle %x", uintptr(unsafe.Pointer(&sciObject))),
		}
}

// eachForm wants just the listed forms to be taken.
func eachForm(t *testing.T, d *standin.Driver, takes, format string, open func(external.Handle) error) {
	t.Helper()
	handles, texts := forms(t)
	for _, form := range takes {
		OK(t, open(handles[form]))
		WantCall(t, d, fmt.Sprintf(format, texts[form]))
		delete(handles, form)
	}
	for _, h := range handles {
		WantError(t, open(h), nil, "needs a handle from external.")
	}
}

func TestEachKindOfMemoryReachesTheDriver(t *testing.T) {
	OnStandIn(t, func(d *standin.Driver, c, _ *cuda.Context) {
		for i, tt := range []struct { // in the order of the driver's numbers
			kind  external.MemoryKind
			takes string
			flags int
		}{
			{external.OpaqueFD, "f", 0}, {external.OpaqueWin32, "hn", 0}, {external.OpaqueKMT, "h", 0},
			{external.D3D12Heap, "hn", 0}, {external.D3D12Resource, "hn", 1}, {external.D3D11Resource, "hn", 1},
			{external.D3D11ResourceKMT, "h", 1}, {external.NvSciBuf, "o", 0}, {external.DMABuf, "f", 0},
		} {
			eachForm(t, d, tt.takes, fmt.Sprintf("type %d %%s size 4096 flags %d", i+1, tt.flags), func(h external.Handle) error {
				return Try(external.ImportMemory(c, tt.kind, h, 4096)).Err
			})
		}
		Try(external.ImportMemory(c, external.OpaqueKMT, external.Win32(1), 8, external.WithDedicated())).Must(t)
		WantCall(t, d, "type 3 handle 1 size 8 flags 1")
	})
}

func TestEachKindOfSemaphoreReachesTheDriver(t *testing.T) {
	OnStandIn(t, func(d *standin.Driver, c, _ *cuda.Context) {
		const binary, timeline, keyed = "value 0 fence 0 key 0", "value 77 fence 0 key 0", "value 0 fence 0 key 77"
		s, fence := c.Stream(), external.Fence{Pointer: unsafe.Pointer(new(uint64(55))), SkipMemorySync: true}
		for i, tt := range []struct { // in the order of the driver's numbers
			kind          external.SemaphoreKind
			takes, params string
		}{
			{external.BinaryFD, "f", binary}, {external.BinaryWin32, "hn", binary}, {external.BinaryKMT, "h", binary},
			{external.D3D12Fence, "hn", timeline}, {external.D3D11Fence, "hn", timeline}, {external.NvSciSync, "o", ""},
			{external.KeyedMutex, "hn", keyed}, {external.KeyedMutexKMT, "h", keyed},
			{external.TimelineFD, "f", timeline}, {external.TimelineWin32, "hn", timeline},
		} {
			var sem *external.Semaphore
			eachForm(t, d, tt.takes, fmt.Sprintf("type %d %%s", i+1), func(h external.Handle) error {
				got, err := external.ImportSemaphore(c, tt.kind, h)
				if err == nil {
					sem = got
				}
				return err
			})
			value, timeout := uint64(77), uint32(0)
			switch tt.params {
			case "":
				WantError(t, sem.Signal(s, 0), nil, "SignalFence")
				WantError(t, sem.WaitFence(s, external.Fence{}), nil, "fence is nil")
				OK(t, sem.SignalFence(s, fence))
				WantCall(t, d, "signal value 0 fence 55 key 0 timeout 0 flags 1")
				OK(t, sem.WaitFence(s, fence))
				WantCall(t, d, "wait value 0 fence 55 key 0 timeout 0 flags 2")
				continue
			case binary:
				WantError(t, sem.Wait(s, value), nil, "has no value")
				WantError(t, sem.WaitTimeout(s, 0, time.Second), nil, "only a keyed mutex")
				value = 0
			case keyed:
				OK(t, sem.WaitTimeout(s, value, time.Second))
				WantCall(t, d, "wait "+keyed+" timeout 1000 flags 0")
				timeout = math.MaxUint32
			}
			OK(t, sem.Signal(s, value))
			WantCall(t, d, "signal "+tt.params+" timeout 0 flags 0")
			OK(t, sem.Wait(s, value))
			WantCall(t, d, fmt.Sprintf("wait %s timeout %d flags 0", tt.params, timeout))
			WantError(t, sem.SignalFence(s, fence), nil, "only NvSciSync")
			OK(t, sem.Close())
			WantError(t, sem.Signal(s, value), cuda.ErrClosed)
		}
	})
}

func TestTheCallersFileStaysOpenAndNoOtherDoes(t *testing.T) {
	OnStandIn(t, func(d *standin.Driver, c, _ *cuda.Context) {
		f := tempFile(t)
		open := func() (n int) {
			for _, fd := range Try(os.ReadDir("/proc/self/fd")).Must(t) {
				if file, _ := os.Readlink("/proc/self/fd/" + fd.Name()); strings.HasSuffix(file, "/"+filepath.Base(f.Name())) {
					n++
				}
			}
			return n
		}
		Equal(t, "descriptors at first", open(), 1)
		Try(external.ImportMemory(c, external.OpaqueFD, external.File(f), 8)).Must(t)
		Try(external.ImportMemory(c, external.DMABuf, external.File(f), 8)).Must(t)
		d.Fail("cuImportExternalSemaphore", 1, cu.CUDA_ERROR_UNKNOWN)
		WantError(t, Try(external.ImportSemaphore(c, external.BinaryFD, external.File(f))).Err, cu.CUDA_ERROR_UNKNOWN, "exported as BinaryFD")
		Equal(t, "descriptors", open(), 1)
		OK(t, f.Close())
		WantError(t, Try(external.ImportMemory(c, external.OpaqueFD, external.File(f), 8)).Err, os.ErrClosed)
	})
}

func TestSlicesShareOneMappingAndKeepTheMemory(t *testing.T) {
	OnStandIn(t, func(d *standin.Driver, c, _ *cuda.Context) {
		s, mem := c.Stream(), Try(external.ImportMemory(c, external.OpaqueKMT, external.Win32(1), 64)).Must(t)
		for _, bad := range [][2]int{{-4, 1}, {0, -1}, {0, 17}, {64, 1}, {68, 0}, {4, math.MaxInt}} {
			WantError(t, Try(external.Slice[uint32](mem, bad[0], bad[1])).Err, nil, "don't fit in 64 bytes")
		}
		WantError(t, Try(external.Slice[uint32](mem, 2, 1)).Err, nil, "multiple of 4")
		WantError(t, Try(external.Slice[string](mem, 0, 1)).Err, nil, "holds a pointer")
		d.Fail("cuExternalMemoryGetMappedBuffer", 1, cu.CUDA_ERROR_UNKNOWN)
		WantError(t, Try(external.Slice[uint32](mem, 0, 1)).Err, cu.CUDA_ERROR_UNKNOWN)

		whole, tail := Try(external.Slice[uint32](mem, 0, 16)).Must(t), Try(external.Slice[uint32](mem, 40, 6)).Must(t)
		WantCall(t, d, "offset 0 size 64")
		Collect(t, c) // nothing refers to mem now
		OK(t, whole.CopyFrom(s, Count(0, 16)))
		WantElems(t, s, tail, Count(10, 6))
		for start := time.Now(); d.Live()["share"] > 0; Collect(t, c) {
			if time.Since(start) > 10*time.Second {
				t.Fatal("forgotten memory was never released")
			}
		}
	})
}

func TestBadImportsAreNamed(t *testing.T) {
	OnStandIn(t, func(_ *standin.Driver, c, other *cuda.Context) {
		h := external.Win32(1)
		WantError(t, Try(external.ImportMemory(c, 0, h, 8)).Err, nil, "not a kind of memory")
		WantError(t, Try(external.ImportSemaphore(c, 99, h)).Err, nil, "not a kind of semaphore")
		WantError(t, Try(external.ImportMemory(c, external.OpaqueKMT, h, 0)).Err, nil, "not positive")
		WantError(t, Try(external.ImportMemory(c, external.OpaqueFD, external.File(nil), 8)).Err, nil, "empty")
		WantError(t, Try(external.ImportMemory(c, external.OpaqueFD, external.Handle{}, 8)).Err, nil, "external.File")
		WantError(t, Try(external.ImportMemory(c, external.D3D12Heap, external.Named("a\x00b"), 8)).Err, nil, "zero character")
		WantError(t, Try(external.ImportMemory(nil, external.OpaqueKMT, h, 8)).Err, nil, "context is nil")
		WantError(t, Try(external.ImportMemory(devicetest.Open(t, cuda.CPU()), external.OpaqueKMT, h, 8)).Err, errors.ErrUnsupported)
		sem := Try(external.ImportSemaphore(c, external.BinaryKMT, h)).Must(t)
		WantError(t, sem.Signal(other.Stream(), 0), nil, "another context")
		WantError(t, sem.Signal(nil, 0), nil, "stream is nil")
	})
}

func TestAnArrayKeepsItsMemory(t *testing.T) {
	OnStandIn(t, func(d *standin.Driver, c, _ *cuda.Context) {
		mem := Try(external.ImportMemory(c, external.OpaqueKMT, external.Win32(1), 1024)).Must(t)
		image := external.Image{Layout: texture.Layout{Width: 8, Height: 4, Levels: 2}, Offset: 512, ColorTarget: true}
		WantError(t, Try(external.Array[uint32](mem, external.Image{Layout: image.Layout, Offset: 1000})).Err, nil, "doesn't fit")
		WantError(t, Try(external.Array[uint32](mem, external.Image{Layout: image.Layout, Offset: -1})).Err, nil, "outside")
		WantError(t, Try(external.Array[uint32](mem, external.Image{})).Err, nil, "map external image")
		for _, symbol := range []string{"cuExternalMemoryGetMappedMipmappedArray", "cuMipmappedArrayGetLevel"} {
			d.Fail(symbol, 1, cu.CUDA_ERROR_UNKNOWN)
			WantError(t, Try(external.Array[uint32](mem, image)).Err, cu.CUDA_ERROR_UNKNOWN)
		}
		a := Try(external.Array[uint32](mem, image)).Must(t)
		WantCall(t, d, "offset 512 size 8 4 0 format 3 channels 1 flags 32 levels 2")
		Equal(t, "layout", a.Layout(), image.Layout)
		OK(t, mem.Close())
		Equal(t, "live shares", d.Live()["share"], 2)
		WantError(t, Try(external.Array[uint32](mem, image)).Err, cuda.ErrClosed)
		runtime.KeepAlive(a)
	})
}
