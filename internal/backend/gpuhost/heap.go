package gpuhost

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/weft-gpu/weft/internal/abi"
)

// heap is the memory from which Go kernels allocate.
type heap struct {
	mu   sync.Mutex
	addr atomic.Uint64 // zero until it is made
}

func (r *runtime) Heap() (uint64, error) {
	h := &r.heap
	h.mu.Lock()
	defer h.mu.Unlock()
	if addr := h.addr.Load(); addr != 0 {
		return addr, nil
	}
	// The header has a page, and the bitmap and the pages follow.
	groups := (r.HeapBytes-1)/abi.HeapGroupBytes + 1
	front := abi.HeapPageBytes + 8*groups
	b, err := r.provide(r.Memory.Alloc, front+abi.HeapPageBytes+groups*abi.HeapGroupBytes, front, func(addr uint64) []byte {
		return bytesOf(&abi.HeapHeader{
			Bitmap: addr + abi.HeapPageBytes,
			Pages:  (addr + uint64(front) + abi.HeapPageBytes - 1) &^ (abi.HeapPageBytes - 1),
			Groups: uint64(groups),
		})
	})
	if err != nil {
		return 0, fmt.Errorf("make the device heap: %w", err)
	}
	r.keep(b)
	h.addr.Store(b.Addr)
	return b.Addr, nil
}
