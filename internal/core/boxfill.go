package core

import "bytes"

// FillBox sets each element to a value. It fills dense memory, and copies that
// to each piece.
func (s *Stream) FillBox(dst Box, value []byte) error {
	switch err := s.Check(dst.View); {
	case err != nil:
		return err
	case dst.View.IsReadOnly():
		return ErrReadOnly
	case dst.Go != nil && s.Captured():
		return errCapturedDownload
	case dst.Go != nil:
		fillInGo(&dst, value)
		return nil
	case dst.flat():
		return s.Fill(dst.Spanned(), value)
	}
	// A new array is filled, and must not need as much memory again.
	const leastPiece, parts = 256 << 10, 16
	piece := min(max(dst.Len()*dst.Elem/parts, leastPiece), boxPieceBytes)
	var first Box
	for at, size := range dst.pieces(piece) {
		first = dst.part(at, size)
		break
	}
	return s.withDense(&first, func(pattern Box) error {
		if err := s.Fill(pattern.View, value); err != nil {
			return err
		}
		// As one operation, it leaves nothing between the rows spoilt.
		_, err := s.submit(opDerives, []Access{pattern.View.Access(false), dst.write()}, func(uint64) error {
			for at, size := range dst.pieces(piece) {
				to, from := dst.part(at, size), pattern.part([3]int{}, size)
				if err := s.queueBox(&to, &from); err != nil {
					return err
				}
			}
			return nil
		})
		return err
	})
}

func fillInGo(dst *Box, value []byte) {
	row := bytes.Repeat(value, dst.Size[0])
	for z := range dst.Size[2] {
		for y := range dst.Size[1] {
			copy(dst.Go[dst.index(0, y, z)*dst.Elem:], row)
		}
	}
}
