package core

import (
	"cmp"
	"fmt"

	"github.com/weft-gpu/weft/internal/backend"
)

// boxPieceBytes bounds the dense copies through which a box reaches Go memory.
const boxPieceBytes = 16 << 20

func checkCopy(dst, src *Box) error {
	for i, name := range DimensionNames {
		if dst.Size[i] != src.Size[i] {
			return fmt.Errorf("the destination has a %s of %d, and the source %d", name, dst.Size[i], src.Size[i])
		}
	}
	if dst.View.IsReadOnly() {
		return ErrReadOnly
	}
	return nil
}

// CopyBox copies between boxes of one size, which may overlap. It is like Upload
// from Go memory, and like Download to it.
func (s *Stream) CopyBox(dst, src Box) error {
	if err := cmp.Or(checkCopy(&dst, &src), s.Check(dst.View, src.View)); err != nil || dst.Empty() {
		return err
	}
	switch {
	case dst.Go != nil && s.Captured():
		return errCapturedDownload
	case dst.Go != nil && src.Go != nil:
		between := denseInGo(&src)
		copyRows(&between, &src)
		copyRows(&dst, &between)
		return nil
	case src.Go != nil:
		return s.uploadBox(dst, src)
	case dst.Go != nil:
		return s.downloadBox(dst, src)
	case dst.flat() && src.flat():
		return s.Copy(dst.Spanned(), src.Spanned())
	case dst.mayClash(&src):
		return s.withDense(&src, func(between Box) error {
			if err := s.copyBox(between, src); err != nil {
				return err
			}
			return s.copyBox(dst, between)
		})
	}
	return s.copyBox(dst, src)
}

// copyBox is for boxes that share no element.
func (s *Stream) copyBox(dst, src Box) error {
	accesses := []Access{src.View.Access(false), dst.write()}
	_, err := s.submit(opDerives, accesses, func(uint64) error { return s.queueBox(&dst, &src) })
	return err
}

func (s *Stream) queueBox(dst, src *Box) error {
	size := dst.Size
	size[0] *= dst.Elem
	return s.q.dev.CopyBox(backend.BoxCopy{Dst: dst.place(), Src: src.place(), Size: size})
}

// withDense lends f dense device memory of the same size as b.
func (s *Stream) withDense(b *Box, f func(Box) error) error {
	h, err := s.Alloc(Source{}, b.Len()*b.Elem)
	if err != nil {
		return err
	}
	err = f(Dense(b.Size, b.Elem).In(Whole(h, b.Len(), b.Len()*b.Elem)))
	return join(err, h.Close())
}

// denseInGo returns dense Go memory of the same size as b.
func denseInGo(b *Box) Box {
	dense := Dense(b.Size, b.Elem)
	dense.Go = make([]byte, b.Len()*b.Elem)
	return dense
}

func copyRows(dst, src *Box) {
	for z := range dst.Size[2] {
		for y := range dst.Size[1] {
			copy(dst.Go[dst.index(0, y, z)*dst.Elem:][:dst.Size[0]*dst.Elem], src.Go[src.index(0, y, z)*src.Elem:])
		}
	}
}

// beforePieces counts as a write of all of dst. The gaps between its pieces would
// otherwise stay spoilt.
func (s *Stream) beforePieces(dst *Box) error {
	if dst.Len()*dst.Elem <= boxPieceBytes || s.Captured() {
		return nil
	}
	_, err := s.submit(opDerives, []Access{dst.write()}, func(uint64) error { return nil })
	return err
}

// uploadBox leaves the way to the device to Upload, which is faster than the
// driver's own from Go memory, and lets the device spread the rows.
func (s *Stream) uploadBox(dst, src Box) error {
	if err := s.beforePieces(&dst); err != nil {
		return err
	}
	for at, size := range dst.pieces(boxPieceBytes) {
		dst, src := dst.part(at, size), src.part(at, size)
		if !src.flat() {
			dense := denseInGo(&src)
			copyRows(&dense, &src)
			src = dense
		}
		var err error
		if dst.flat() {
			err = s.Upload(dst.View, src.Go)
		} else {
			err = s.withDense(&dst, func(between Box) error {
				if err := s.Upload(between.View, src.Go); err != nil {
					return err
				}
				return s.copyBox(dst, between)
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// downloadBox goes on after an error, since that may be an unrelated launch's panic.
func (s *Stream) downloadBox(dst, src Box) (err error) {
	for at, size := range dst.pieces(boxPieceBytes) {
		dst, src := dst.part(at, size), src.part(at, size)
		if dst.flat() {
			err = cmp.Or(err, s.downloadDense(dst.Go, src))
			continue
		}
		dense := denseInGo(&dst)
		err = cmp.Or(err, s.downloadDense(dense.Go, src))
		copyRows(&dst, &dense)
	}
	return err
}

func (s *Stream) downloadDense(dst []byte, src Box) error {
	if src.flat() {
		return s.Download(dst, src.View)
	}
	return s.withDense(&src, func(between Box) error {
		if err := s.copyBox(between, src); err != nil {
			return err
		}
		return s.Download(dst, between.View)
	})
}

// TransferBox is to CopyBox what Transfer is to Copy.
func (s *Stream) TransferBox(dst Box, from *Stream, src Box) error {
	if err := cmp.Or(checkCopy(&dst, &src), s.Check(dst.View), from.Check(src.View)); err != nil || dst.Empty() {
		return err
	}
	switch {
	case s.q.ctx == from.q.ctx || src.Go != nil:
		return s.CopyBox(dst, src)
	case s.Captured() || from.Captured():
		return errCapturedTransfer
	case dst.Go != nil:
		return from.CopyBox(dst, src)
	case s.q.ctx.limits.Host != from.q.ctx.limits.Host:
		return s.transferBoxByHost(dst, from, src)
	}
	return s.fromPeer(dst.write(), from, src.View, func() error { return s.queueBox(&dst, &src) })
}

func (s *Stream) transferBoxByHost(dst Box, from *Stream, src Box) error {
	if err := s.beforePieces(&dst); err != nil {
		return err
	}
	for at, size := range dst.pieces(boxPieceBytes) {
		piece := src.part(at, size)
		between := denseInGo(&piece)
		if err := from.downloadBox(between, piece); err != nil {
			return s.abandon(dst.View, src.View, err)
		}
		if err := s.uploadBox(dst.part(at, size), between); err != nil {
			return err
		}
	}
	return nil
}
