package memory

import (
	"errors"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/core/order"
)

// upload takes the quickest way from Go memory to a view that is not empty.
func upload(s *order.Stream, dst View, src []byte) error {
	switch {
	case s.Context().Backend().Limits().ReadsInPlace: // so only a stage saves waiting
	case dst.bytes <= backend.MaxWrite:
		return write(s, dst, src)
	case dst.bytes <= maxDirect:
		var written bool
		err := s.Submit([]order.Access{dst.Access(true)}, func() (err error) {
			written, err = s.Backend().TryWrite(dst.Addr(), src)
			return err
		})
		if written || err != nil {
			return err
		}
	}
	if err := s.Check(dst.h); err != nil {
		return err
	}
	return stagedCopy{s: s, host: src, device: dst}.run()
}

func write(s *order.Stream, dst View, src []byte) error {
	return s.Submit([]order.Access{dst.Access(true)}, func() error { return s.Backend().Write(dst.Addr(), src) })
}

// Download fills dst, and counts as a wait on the stream.
func Download(s *order.Stream, dst []byte, src View) error {
	if err := s.Check(src.h); err != nil || src.bytes == 0 {
		return err
	}
	if s.Captured() {
		return errCapturedDownload
	}
	report, watch := s.BeginWait(), order.NewWatch(src.Access(false))
	err := download(s, dst, src)
	spoilt := watch.End(err == nil)
	if err != nil {
		return backend.Join(spoilt, err)
	}
	if spoilt == nil {
		spoilt = src.Spoilt() // by what another goroutine has queued meanwhile
	}
	if err = report.Deliver(); errors.Is(err, spoilt) {
		return err
	}
	return backend.Join(spoilt, err)
}

func download(s *order.Stream, dst []byte, src View) error {
	if len(dst) >= minDirectDownload && len(dst) <= maxDirect {
		return downloadUnstaged(s, dst, src)
	}
	return stagedCopy{s: s, host: dst, device: src, toHost: true}.run()
}

// CopyAcross copies between contexts. The work of from is the source's side of it.
func CopyAcross(s *order.Stream, dst View, from *order.Stream, src View) error {
	switch {
	case dst.IsReadOnly():
		return ErrReadOnly
	case dst.bytes == 0:
		return backend.Join(s.Check(dst.h), from.Check(src.h))
	case s.Context() == from.Context():
		return Copy(s, dst, src)
	case s.Captured() || from.Captured():
		return errCapturedTransfer
	}
	other := from.Context().Backend()
	reach := s.Context().Backend().Reach(other)
	// Another GPU may not know host or managed memory.
	if reach == backend.Apart || reach == backend.Peers && (dst.Kind() != order.DeviceMemory || src.Kind() != order.DeviceMemory) {
		return copyByHost(s, dst, from, src)
	}
	return s.SubmitFrom(dst.Access(true), from, src.Access(false), func() error {
		if reach == backend.Same {
			return s.Backend().Copy(dst.Addr(), src.Addr(), dst.bytes)
		}
		return s.Backend().CopyPeer(dst.Addr(), other, src.Addr(), dst.bytes)
	})
}

func copyByHost(s *order.Stream, dst View, from *order.Stream, src View) error {
	buffer := make([]byte, min(dst.bytes, 64<<20))
	for off := 0; off < dst.bytes; off += len(buffer) {
		n := min(len(buffer), dst.bytes-off)
		if err := Download(from, buffer[:n], src.Part(off, n, n)); err != nil {
			return abandon(s, dst, src, err)
		}
		if err := Upload(s, dst.Part(off, n, n), buffer[:n]); err != nil {
			return err
		}
	}
	return nil
}

// abandon ends a copy across contexts whose download failed. If src is spoilt, so is dst.
func abandon(s *order.Stream, dst, src View, err error) error {
	if src.Spoilt() == nil {
		return err
	}
	return backend.Join(err, s.Inherit(0, dst.Access(true), src.Access(false)))
}

// Table returns a read-only copy of n elements that point to targets.
func Table(s *order.Stream, elems []byte, n int, targets []order.Access) (View, error) {
	h, err := Alloc(s, Source{}, len(elems))
	if err != nil {
		return View{}, err
	}
	v := Whole(h, n, len(elems))
	if err = Upload(s, v, elems); err == nil {
		err = h.Tie(targets)
	}
	if err != nil {
		return View{}, backend.Join(err, h.Close())
	}
	return v.Protect(), nil
}
