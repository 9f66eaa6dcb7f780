package cuda

import (
	"fmt"

	"github.com/weft-gpu/weft/internal/core/memory"
	"github.com/weft-gpu/weft/internal/core/order"
)

// CopyBatch queues a copy of each src[i] to dst[i], with the results of calling [Slice.Copy]
// for each in turn. If it refuses a pair, it copies none.
//
// A driver for CUDA 12.8 or later gets them in one call, unless a destination overlaps
// another of the slices or s is being captured.
func CopyBatch[T any](s *Stream, dst, src []Slice[T]) error {
	return s.do("copy batch", func(s *order.Stream) error {
		if len(dst) != len(src) {
			return fmt.Errorf("there are %d destinations, and %d sources", len(dst), len(src))
		}
		copies := make([]memory.Transfer, len(dst))
		for i := range copies {
			if err := sameLength(dst[i].Len(), src[i].Len()); err != nil {
				return fmt.Errorf("pair %d: %w", i, err)
			}
			copies[i] = memory.CopyOf(dst[i].view(), src[i].view())
		}
		return memory.CopyBatch(s, copies)
	})
}
