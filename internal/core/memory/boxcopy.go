package memory

import (
	"cmp"
	"fmt"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/core/order"
)

// boxPieceBytes bounds the dense copies through which a box reaches Go memory. They take
// the staged path of any slice, so the driver never has a Go pointer.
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
func CopyBox(s *order.Stream, dst, src Box) error {
	if err := cmp.Or(checkCopy(&dst, &src), s.Check(dst.View.h, src.View.h)); err != nil || dst.Empty() {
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
		return uploadBox(s, dst, src)
	case dst.Go != nil:
		return downloadBox(s, dst, src)
	case s.Captured():
		return s.Record(CopyBoxOp(s.Context(), dst, src))
	case dst.flat() && src.flat():
		return Copy(s, dst.Spanned(), src.Spanned())
	case dst.mayClash(&src):
		return withDense(s, &src, func(between Box) error {
			if err := copyBox(s, between, src); err != nil {
				return err
			}
			return copyBox(s, dst, between)
		})
	}
	return copyBox(s, dst, src)
}

// copyBox is for boxes that share no element.
func copyBox(s *order.Stream, dst, src Box) error {
	accesses := []order.Access{src.View.Access(false), dst.write()}
	_, err := s.SubmitAs(order.Derives, accesses, func(uint64) error { return queueBox(s.Backend(), &dst, &src) })
	return err
}

func queueBox(s backend.Stream, dst, src *Box) error {
	size := dst.Size
	size[0] *= dst.Elem
	return s.CopyBox(backend.BoxCopy{Dst: dst.place(), Src: src.place(), Size: size})
}

// withDense lends f dense device memory of the same size as b.
func withDense(s *order.Stream, b *Box, f func(Box) error) error {
	h, err := Alloc(s, Source{}, b.Len()*b.Elem)
	if err != nil {
		return err
	}
	err = f(Dense(b.Size, b.Elem).In(Whole(h, b.Len(), b.Len()*b.Elem)))
	return backend.Join(err, h.Close())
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
func beforePieces(s *order.Stream, dst *Box) error {
	if dst.Len()*dst.Elem <= boxPieceBytes || s.Captured() {
		return nil
	}
	_, err := s.Note(order.Derives, dst.write())
	return err
}

// uploadBox leaves the way to the device to Upload, which is faster than the
// driver's own from Go memory, and lets the device spread the rows.
func uploadBox(s *order.Stream, dst, src Box) error {
	if err := beforePieces(s, &dst); err != nil {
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
			err = Upload(s, dst.View, src.Go)
		} else {
			err = withDense(s, &dst, func(between Box) error {
				if err := Upload(s, between.View, src.Go); err != nil {
					return err
				}
				return copyBox(s, dst, between)
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// downloadBox goes on after an error, since that may be an unrelated launch's panic.
func downloadBox(s *order.Stream, dst, src Box) (err error) {
	for at, size := range dst.pieces(boxPieceBytes) {
		dst, src := dst.part(at, size), src.part(at, size)
		if dst.flat() {
			err = cmp.Or(err, downloadDense(s, dst.Go, src))
			continue
		}
		dense := denseInGo(&dst)
		err = cmp.Or(err, downloadDense(s, dense.Go, src))
		copyRows(&dst, &dense)
	}
	return err
}

func downloadDense(s *order.Stream, dst []byte, src Box) error {
	if src.flat() {
		return Download(s, dst, src.View)
	}
	return withDense(s, &src, func(between Box) error {
		if err := copyBox(s, between, src); err != nil {
			return err
		}
		return Download(s, dst, between.View)
	})
}

// CopyBoxAcross is to CopyBox what CopyAcross is to Copy.
func CopyBoxAcross(s *order.Stream, dst Box, from *order.Stream, src Box) error {
	if err := cmp.Or(checkCopy(&dst, &src), s.Check(dst.View.h), from.Check(src.View.h)); err != nil || dst.Empty() {
		return err
	}
	switch {
	case s.Context() == from.Context() || src.Go != nil:
		return CopyBox(s, dst, src)
	case s.Captured() || from.Captured():
		return errCapturedTransfer
	case dst.Go != nil:
		return CopyBox(from, dst, src)
	case s.Context().Backend().Reach(from.Context().Backend()) == backend.Apart:
		return copyBoxByHost(s, dst, from, src)
	}
	return s.SubmitFrom(dst.write(), from, src.View.Access(false), func() error { return queueBox(s.Backend(), &dst, &src) })
}

func copyBoxByHost(s *order.Stream, dst Box, from *order.Stream, src Box) error {
	if err := beforePieces(s, &dst); err != nil {
		return err
	}
	for at, size := range dst.pieces(boxPieceBytes) {
		piece := src.part(at, size)
		between := denseInGo(&piece)
		if err := downloadBox(from, between, piece); err != nil {
			return abandon(s, dst.View, src.View, err)
		}
		if err := uploadBox(s, dst.part(at, size), between); err != nil {
			return err
		}
	}
	return nil
}
