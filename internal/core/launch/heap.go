package launch

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/core/memory"
	"github.com/weft-gpu/weft/internal/core/order"
)

const heapHeaderBytes = int(unsafe.Sizeof(abi.HeapHeader{}))

// heapHeader returns the header of the heap from which kernels allocate, which stands for
// all of that in ordering. It is nil if they use Go's heap.
func (l *library) heapHeader() (*order.Handle, error) {
	if h := l.heap.Load(); h != nil {
		return h, nil
	}
	if err := l.ctx.Enter(); err != nil {
		return nil, err
	}
	defer l.ctx.Leave()
	l.heapMu.Lock()
	defer l.heapMu.Unlock()
	if h := l.heap.Load(); h != nil {
		return h, nil
	}
	addr, err := l.ctx.Runtime().Heap()
	if addr == 0 {
		return nil, err
	}
	h, err := l.ctx.Own(order.Spec{What: "heap", Kind: order.DeviceMemory, Addr: addr, Size: heapHeaderBytes, Uncollected: true})
	l.heap.Store(h)
	return h, err
}

func heapCounts(s *order.Stream) (memory.View, error) {
	h, err := libraryKey.Of(s.Context()).heapHeader()
	if h == nil && err == nil {
		err = fmt.Errorf("kernels on the CPU device use Go's heap: %w", errors.ErrUnsupported)
	}
	return memory.Whole(h, 1, heapHeaderBytes), err
}

// headerBytes is sound because a HeapHeader holds no pointers.
func headerBytes(h *abi.HeapHeader) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(h)), heapHeaderBytes)
}

// CountHeap sets the heap's counts to zero, and switches counting on or off.
func CountHeap(s *order.Stream, on bool) error {
	v, err := heapCounts(s)
	if err != nil {
		return err
	}
	var h abi.HeapHeader
	if on {
		h.Counting = 1
	}
	from, to := unsafe.Offsetof(h.Counting), unsafe.Offsetof(h.Returned)
	return s.Submit([]order.Access{v.Access(true)}, func() error {
		return s.Backend().Write(v.Addr()+uint64(from), headerBytes(&h)[from:to])
	})
}

// HeapStats is what the device has counted.
type HeapStats struct{ Allocs, Frees, BytesInUse int }

// ReadHeap waits for the launches that use the heap, and reads its counts.
func ReadHeap(s *order.Stream) (HeapStats, error) {
	v, err := heapCounts(s)
	if err == nil {
		_, err = s.Note(0, v.Access(true))
	}
	if err != nil {
		return HeapStats{}, err
	}
	var h abi.HeapHeader
	err = memory.Download(s, headerBytes(&h), v)
	return HeapStats{int(h.Allocs), int(h.Frees), int(h.InUse) * abi.HeapPageBytes}, err
}
