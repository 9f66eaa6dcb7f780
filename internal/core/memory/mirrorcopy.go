package memory

import (
	"bytes"
	"errors"
	"iter"
	"os"
	"runtime"
	"unsafe"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/core/order"
	"github.com/weft-gpu/weft/internal/interval"
)

// place is where mirrored memory is. The slices that this file makes of it are sound
// because mirror.Close comes before it is freed, and a host function is one of its uses.
type place struct {
	kind order.Kind
	addr uint64
	host unsafe.Pointer
}

// alignedLike returns Go memory that is as well aligned as p, up to a huge page.
func alignedLike(p unsafe.Pointer, size int) []byte {
	align := min(uintptr(p)&-uintptr(p), 2<<20)
	mem := make([]byte, size+int(align))
	return mem[-uintptr(unsafe.Pointer(&mem[0]))&(align-1):][:size]
}

// A copier copies between a buffer and the mirrored memory at an offset.
type copier func(buffer []byte, off int, toMemory bool) error

func (m *mirror) copyByHost(buffer []byte, off int, toMemory bool) error {
	if mem := unsafe.Slice((*byte)(unsafe.Add(m.host, off)), len(buffer)); toMemory {
		copy(mem, buffer)
	} else {
		copy(buffer, mem)
	}
	return nil
}

// copyByDevice leaves managed pages where they are, and is allowed while kernels run on a
// GPU that takes turns at them with the host.
func (m *mirror) copyByDevice(buffer []byte, off int, toMemory bool) error {
	if m.kind != order.ManagedMemory {
		return m.copyByHost(buffer, off, toMemory)
	}
	// The driver copies attached memory from the host's side, which must have its turn.
	if to := m.res.Attached(); to != nil && to.Stream != nil {
		if err := to.Stream.Handle().Do(to.Stream.Backend().Sync); err != nil && !errors.Is(err, backend.ErrClosed) {
			return err
		}
	}
	dst, src := uint64(uintptr(unsafe.Pointer(&buffer[0]))), m.addr+uint64(off)
	if toMemory {
		dst, src = src, dst
	}
	defer runtime.KeepAlive(buffer)
	return m.store.Do(func(s backend.Stream) error { return s.Copy(dst, src, len(buffer)) })
}

// mirrorPiece is how much is compared, and then copied if it differs.
const mirrorPiece = 1 << 20

// pieces cuts up the spans, and yields the offset of each piece with a buffer of its size.
func pieces(spans []interval.Span) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		var buffer []byte
		for _, s := range spans {
			for off := s.Lo; off < s.Hi; off += mirrorPiece {
				n := min(s.Hi-off, mirrorPiece)
				if page := os.Getpagesize(); n > len(buffer) {
					// The driver may refuse memory that shares a page with some that is registered.
					buffer = make([]byte, page+n+page)[page:][:n]
				}
				if !yield(off, buffer[:n]) {
					return
				}
			}
		}
	}
}

// withPiece calls f with n bytes of the mirror and of its twin. The caller keeps the mirror alive.
func (m *mirror) withPiece(off, n int, f func(mirror, twin []byte)) {
	m.bytesMu.Lock()
	defer m.bytesMu.Unlock()
	f(unsafe.Slice(m.first.Value(), len(m.twin))[off:][:n], m.twin[off:][:n])
}

// push copies the host's changes to the memory.
func (m *mirror) push(spans []interval.Span, move copier) error {
	for off, buffer := range pieces(spans) {
		changed := false
		m.withPiece(off, len(buffer), func(mirror, twin []byte) {
			if changed = !bytes.Equal(mirror, twin); changed {
				copy(buffer, mirror)
			}
		})
		if changed {
			if err := move(buffer, off, true); err != nil {
				return err
			}
			m.withPiece(off, len(buffer), func(_, twin []byte) { copy(twin, buffer) })
		}
	}
	return nil
}

// pull copies the memory's changes to the mirror.
func (m *mirror) pull(spans []interval.Span, move copier) error {
	for off, buffer := range pieces(spans) {
		if err := move(buffer, off, false); err != nil {
			return err
		}
		m.withPiece(off, len(buffer), func(mirror, twin []byte) {
			if !bytes.Equal(buffer, twin) {
				copy(mirror, buffer)
				copy(twin, buffer)
			}
		})
	}
	return nil
}
