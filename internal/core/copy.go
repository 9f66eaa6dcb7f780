package core

import (
	"bytes"
	"errors"

	"github.com/weft-gpu/weft/internal/backend"
)

// Check does for an operation with nothing to do what submit would.
func (s *Stream) Check(views ...View) error {
	if err := s.usable(); err != nil {
		return err
	}
	c := s.q.ctx
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, v := range views {
		if v.h != nil {
			if err := v.h.res.usableIn(c); err != nil {
				return err
			}
		}
	}
	return nil
}

// Copy copies between views of one size, which may overlap.
func (s *Stream) Copy(dst, src View) error {
	switch {
	case dst.IsReadOnly():
		return ErrReadOnly
	case dst.bytes == 0 || dst.h == src.h && dst.off == src.off:
		return s.Check(dst, src)
	case s.Captured():
		return s.q.capture.add(s.q.ctx.CopyOp(dst, src))
	case dst.overlaps(src):
		h, err := s.Alloc(Source{}, src.bytes)
		if err != nil {
			return err
		}
		between := Whole(h, src.Len(), src.bytes)
		if err = s.Copy(between, src); err == nil {
			err = s.Copy(dst, between)
		}
		return join(err, h.Close())
	}
	_, err := s.copy(opCopy, dst, src)
	return err
}

func (s *Stream) copy(flags opFlags, dst, src View) (seq uint64, err error) {
	return s.submit(flags, []Access{src.Access(false), dst.Access(true)}, func(uint64) error {
		return s.q.dev.Copy(dst.Addr(), src.Addr(), dst.bytes)
	})
}

// Transfer copies between contexts. The work of from is the source's side of it.
func (s *Stream) Transfer(dst View, from *Stream, src View) error {
	switch {
	case dst.IsReadOnly():
		return ErrReadOnly
	case dst.bytes == 0:
		return join(s.Check(dst), from.Check(src))
	case s.q.ctx == from.q.ctx:
		return s.Copy(dst, src)
	case s.Captured() || from.Captured():
		return errCapturedTransfer
	case s.q.ctx.limits.Host != from.q.ctx.limits.Host:
		return s.transferByHost(dst, from, src)
	case s.q.ctx.limits.Device == from.q.ctx.limits.Device:
		return s.fromPeer(dst.Access(true), from, src, func() error { return s.q.dev.Copy(dst.Addr(), src.Addr(), dst.bytes) })
	case dst.Kind() != DeviceMemory || src.Kind() != DeviceMemory: // which another GPU may not know
		return s.transferByHost(dst, from, src)
	}
	return s.fromPeer(dst.Access(true), from, src, func() error { return s.q.dev.CopyPeer(dst.Addr(), from.q.ctx.dev, src.Addr(), dst.bytes) })
}

// fromPeer queues a copy on s whose source belongs to the context of from.
func (s *Stream) fromPeer(dst Access, from *Stream, src View, queue func() error) error {
	return from.lend([]Access{src.Access(false)}, true, func() error {
		if err := s.Join(from); err != nil {
			return err
		}
		err := s.deriveAbroad(0, dst, src, queue)
		if failed := from.Join(s); failed != nil {
			s.q.drain()
			return join(err, failed)
		}
		return err
	})
}

func (s *Stream) transferByHost(dst View, from *Stream, src View) error {
	buffer := make([]byte, min(dst.bytes, 64<<20))
	for off := 0; off < dst.bytes; off += len(buffer) {
		n := min(len(buffer), dst.bytes-off)
		if err := from.Download(buffer[:n], src.Part(off, n, n)); err != nil {
			return s.abandon(dst, src, err)
		}
		if err := s.Upload(dst.Part(off, n, n), buffer[:n]); err != nil {
			return err
		}
	}
	return nil
}

// abandon ends a transfer whose download failed. If src is spoilt, so is dst.
func (s *Stream) abandon(dst, src View, err error) error {
	if src.Spoilt() == nil {
		return err
	}
	return join(err, s.deriveAbroad(0, dst.Access(true), src, func() error { return nil }))
}

// Fill repeats a value, whose size divides the view's.
func (s *Stream) Fill(dst View, value []byte) error {
	switch {
	case dst.IsReadOnly():
		return ErrReadOnly
	case dst.bytes == 0:
		return s.Check(dst)
	case s.Captured():
		return s.q.capture.add(s.q.ctx.FillOp(dst, value))
	}
	accesses, dev := []Access{dst.Access(true)}, s.q.dev
	for _, n := range [...]int{4, 2, 1} {
		if pattern, ok := period(value, n); ok && dst.bytes%n == 0 && dst.Addr()%uint64(n) == 0 {
			return s.Submit(accesses, func() error { return dev.Fill(dst.Addr(), pattern[:n], dst.bytes/n) })
		}
	}
	// Write a few copies, and keep doubling them.
	seed := bytes.Repeat(value, max(min(dst.bytes, backend.MaxWrite/4)/len(value), 1))
	if err := s.Upload(dst.Part(0, len(seed), len(seed)), seed); err != nil {
		return err
	}
	return s.Submit(accesses, func() error {
		for have := len(seed); have < dst.bytes; have *= 2 {
			if err := dev.Copy(dst.Addr()+uint64(have), dst.Addr(), min(have, dst.bytes-have)); err != nil {
				return err
			}
		}
		return nil
	})
}

// period returns the n bytes whose repetition is that of value, if there are any.
func period(value []byte, n int) (pattern [4]byte, ok bool) {
	for i := range n {
		pattern[i] = value[i%len(value)]
	}
	// Two cycles that agree over the sum of their lengths agree for ever.
	for i := range len(value) + n {
		if value[i%len(value)] != pattern[i%n] {
			return pattern, false
		}
	}
	return pattern, true
}

// Upload copies src, which the caller may reuse when it returns.
func (s *Stream) Upload(dst View, src []byte) error {
	switch {
	case dst.IsReadOnly():
		return ErrReadOnly
	case dst.bytes == 0:
		return s.Check(dst)
	case s.Captured():
		return s.q.capture.add(s.q.ctx.uploadOp(dst, src))
	case s.q.ctx.limits.ReadsInPlace: // so only a stage saves waiting
	case dst.bytes <= backend.MaxWrite:
		return s.write(dst, src)
	case dst.bytes <= maxDirect:
		var written bool
		err := s.Submit([]Access{dst.Access(true)}, func() (err error) {
			written, err = s.q.dev.TryWrite(dst.Addr(), src)
			return err
		})
		if written || err != nil {
			return err
		}
	}
	if err := s.Check(dst); err != nil {
		return err
	}
	return s.inPieces(len(src), func(t *transfer) error { return t.upload(dst, src) })
}

func (s *Stream) write(dst View, src []byte) error {
	return s.Submit([]Access{dst.Access(true)}, func() error { return s.q.dev.Write(dst.Addr(), src) })
}

// Download fills dst, and counts as a wait on the stream.
func (s *Stream) Download(dst []byte, src View) error {
	if err := s.Check(src); err != nil || src.bytes == 0 {
		return err
	}
	if s.Captured() {
		return errCapturedDownload
	}
	q := s.q
	began, seq, watch := q.now(), q.seal(), src.watch()
	err := s.download(dst, src)
	spoilt := watch.end(err == nil)
	if err != nil {
		return join(spoilt, err)
	}
	if spoilt == nil {
		spoilt = src.Spoilt() // by what another goroutine has queued meanwhile
	}
	if err = q.report(seq, began, byWait); errors.Is(err, spoilt) {
		return err
	}
	return join(spoilt, err)
}

func (s *Stream) download(dst []byte, src View) error {
	if len(dst) >= minDirectDownload && len(dst) <= maxDirect {
		return s.downloadUnstaged(dst, src)
	}
	return s.inPieces(len(dst), func(t *transfer) error { return t.download(dst, src) })
}

// Table returns a read-only copy of n elements that point to targets.
func (s *Stream) Table(elems []byte, n int, targets []Access) (View, error) {
	c := s.q.ctx
	h, err := s.Alloc(Source{}, len(elems))
	if err != nil {
		return View{}, err
	}
	v := Whole(h, n, len(elems))
	if err = s.Upload(v, elems); err == nil {
		c.mu.Lock()
		if err = h.res.usableIn(c); err == nil {
			h.res.cacheable = false
			err = h.res.tie(targets)
		}
		c.mu.Unlock()
	}
	if err != nil {
		return View{}, join(err, h.Close())
	}
	return v.Protect(), nil
}
