package driver

import (
	"errors"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/sys/cu"
)

// CopyBatch implements backend.Stream. The legacy stream takes no batches, and a driver
// has the call from CUDA 12.8, with one parameter fewer from 13.0.
func (s *Stream) CopyBatch(copies []backend.Transfer) error {
	if s.Raw != cu.CU_STREAM_LEGACY {
		if err := s.copyBatch(copies); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	return backend.QueueEach(s, copies)
}

func (s *Stream) copyBatch(copies []backend.Transfer) error {
	n := uint64(len(copies))
	dsts, srcs, sizes := make([]cu.CUdeviceptr, n), make([]cu.CUdeviceptr, n), make([]uint64, n)
	for i, t := range copies {
		dsts[i], srcs[i], sizes[i] = cu.CUdeviceptr(t.Dst), cu.CUdeviceptr(t.Src), uint64(t.Bytes)
	}
	attrs, first := &cu.CUmemcpyAttributes{SrcAccessOrder: cu.CU_MEMCPY_SRC_ACCESS_ORDER_STREAM}, new(uint64)
	return s.Queue("cuMemcpyBatchAsync", func(raw cu.CUstream) error {
		if cu.Has("cuMemcpyBatchAsync_v2") {
			return cu.MemcpyBatchAsync_v2(&dsts[0], &srcs[0], &sizes[0], n, attrs, first, 1, raw)
		}
		return cu.MemcpyBatchAsync(&dsts[0], &srcs[0], &sizes[0], n, attrs, first, 1, new(uint64), raw)
	})
}
