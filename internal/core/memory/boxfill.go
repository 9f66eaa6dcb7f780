package memory

import (
	"bytes"
	"iter"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/core/order"
)

// FillBox sets each element to a value. It fills dense memory, and copies that
// to each piece.
func FillBox(s *order.Stream, dst Box, value []byte) error {
	switch err := s.Check(dst.View.h); {
	case err != nil:
		return err
	case dst.View.IsReadOnly():
		return ErrReadOnly
	case dst.Go != nil && s.Captured():
		return errCapturedDownload
	case dst.Go != nil:
		fillInGo(&dst, value)
		return nil
	case s.Captured() && !dst.Empty():
		return s.Record(FillBoxOp(s.Context(), dst, bytes.Clone(value)))
	case dst.flat():
		return Fill(s, dst.Spanned(), value)
	}
	first := dst.firstFillPiece()
	return withDense(s, &first, func(pattern Box) error {
		if err := Fill(s, pattern.View, value); err != nil {
			return err
		}
		// As one operation, it leaves nothing between the rows spoilt.
		_, err := s.SubmitAs(order.Derives, []order.Access{pattern.View.Access(false), dst.write()}, func(uint64) error {
			return queueFill(s.Backend(), &dst, &pattern)
		})
		return err
	})
}

// fillPieces are small, since a new array is filled and must not need as much memory again.
func (b *Box) fillPieces() iter.Seq2[[3]int, [3]int] {
	const leastPiece, parts = 256 << 10, 16
	return b.pieces(min(max(b.Len()*b.Elem/parts, leastPiece), boxPieceBytes))
}

func (b *Box) firstFillPiece() Box {
	for at, size := range b.fillPieces() {
		return b.part(at, size)
	}
	return Box{}
}

// queueFill copies dense memory of the first piece's size to each piece.
func queueFill(s backend.Stream, dst, pattern *Box) error {
	for at, size := range dst.fillPieces() {
		to, from := dst.part(at, size), pattern.part([3]int{}, size)
		if err := queueBox(s, &to, &from); err != nil {
			return err
		}
	}
	return nil
}

func fillInGo(dst *Box, value []byte) {
	row := bytes.Repeat(value, dst.Size[0])
	for z := range dst.Size[2] {
		for y := range dst.Size[1] {
			copy(dst.Go[dst.index(0, y, z)*dst.Elem:], row)
		}
	}
}
