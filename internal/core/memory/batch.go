package memory

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/core/order"
)

// CopyBatch does what a Copy for each of the transfers would, and queues none if it refuses
// one. They are one operation unless some depend on others, or the stream records.
func CopyBatch(s *order.Stream, copies []Transfer) error {
	if err := s.Check(); err != nil {
		return err
	}
	for i := range copies {
		t, err := &copies[i], ErrReadOnly
		if !t.Dst.IsReadOnly() {
			err = s.Check(t.Dst.h, t.Src.h)
		}
		if err != nil {
			return fmt.Errorf("pair %d: %w", i, err)
		}
	}
	copies = slices.DeleteFunc(copies, func(t Transfer) bool { return t.idle() })
	if len(copies) < 2 || s.Captured() || !independent(copies) {
		for i := range copies {
			if err := copies[i].queue(s); err != nil {
				return err
			}
		}
		return nil
	}
	accesses, moves := make([]order.Access, 0, 2*len(copies)), make([]backend.Transfer, len(copies))
	for i := range copies {
		t := &copies[i]
		accesses, moves[i] = t.appendAccesses(accesses), backend.Transfer{Dst: t.Dst.Addr(), Src: t.Src.Addr(), Bytes: t.Dst.bytes}
	}
	_, err := s.SubmitAs(order.Copies, accesses, func(uint64) error { return s.Backend().CopyBatch(moves) })
	return err
}

// independent reports whether no byte that a copy writes is read, or written by another.
func independent(copies []Transfer) bool {
	type use struct {
		start, end uint64
		write      bool
	}
	uses := make([]use, 0, 2*len(copies))
	for i := range copies {
		dst, src, n := copies[i].Dst.Addr(), copies[i].Src.Addr(), uint64(copies[i].Dst.bytes)
		uses = append(uses, use{dst, dst + n, true}, use{src, src + n, false})
	}
	slices.SortFunc(uses, func(a, b use) int { return cmp.Compare(a.start, b.start) })
	var used, written uint64 // the furthest ends so far
	for _, u := range uses {
		if u.start < written || u.write && u.start < used {
			return false
		}
		if used = max(used, u.end); u.write {
			written = u.end
		}
	}
	return true
}
