package memory

import (
	"bytes"
	"fmt"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/core/order"
)

// Transfer is a copy, a fill or an upload. It is the order.Work of a CopyOp or a FillOp.
type Transfer struct {
	// Src has no handle in a fill, or in an upload that hasn't been recorded.
	Dst, Src View

	kind order.OpKind
	// A fill repeats the first width bytes of pattern, if a device can do that.
	pattern [4]byte
	width   int
	// data goes to the front of Dst, and copies of it then fill the rest.
	data []byte
	// via is where a recorded transfer keeps its data, or its source if that overlaps Dst.
	via uint64
}

// CopyOf describes a copy between views of one size, which may overlap.
func CopyOf(dst, src View) Transfer { return Transfer{Dst: dst, Src: src, kind: order.CopyOp} }

// FillOf describes the repetition of a value, whose size divides the view's.
func FillOf(dst View, value []byte) Transfer {
	t := Transfer{Dst: dst, kind: order.FillOp}
	if len(value) == 0 {
		return t
	}
	for _, n := range [...]int{4, 2, 1} {
		if pattern, ok := period(value, n); ok && dst.bytes%n == 0 && dst.Addr()%uint64(n) == 0 {
			t.pattern, t.width = pattern, n
			return t
		}
	}
	t.data = bytes.Repeat(value, max(min(dst.bytes, backend.MaxWrite/4)/len(value), 1))
	return t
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

// Value sets an element to what a fill would.
func (t *Transfer) Value(elem []byte) {
	cycle := t.data
	if t.width > 0 {
		cycle = t.pattern[:t.width]
	}
	for len(elem) > 0 && len(cycle) > 0 {
		elem = elem[copy(elem, cycle):]
	}
}

// Copy queues CopyOf.
func Copy(s *order.Stream, dst, src View) error {
	t := CopyOf(dst, src)
	return t.queue(s)
}

// Fill queues FillOf.
func Fill(s *order.Stream, dst View, value []byte) error {
	t := FillOf(dst, value)
	return t.queue(s)
}

// Upload copies src, which the caller may reuse when it returns.
func Upload(s *order.Stream, dst View, src []byte) error {
	t := Transfer{Dst: dst, kind: order.CopyOp, data: src}
	return t.queue(s)
}

// queue has the stream run the transfer, or record it.
func (t *Transfer) queue(s *order.Stream) error {
	switch {
	case t.Dst.IsReadOnly():
		return ErrReadOnly
	case t.idle():
		return s.Check(t.Dst.h, t.Src.h)
	case s.Captured():
		return s.Record(t.Op(s.Context()))
	case t.Dst.Overlaps(t.Src):
		return t.runThroughCopy(s)
	}
	if n := len(t.data); n > 0 {
		if err := upload(s, t.Dst.Part(0, n, n), t.data); err != nil || n == t.Dst.bytes {
			return err
		}
	}
	_, err := t.submit(s, order.Copies)
	return err
}

func (t *Transfer) idle() bool {
	return t.Dst.bytes == 0 || t.Dst.h == t.Src.h && t.Dst.off == t.Src.off
}

// appendAccesses has the source first.
func (t *Transfer) appendAccesses(list []order.Access) []order.Access {
	if t.Src.h != nil {
		list = append(list, t.Src.Access(false))
	}
	if t.Dst.h != nil {
		list = append(list, t.Dst.Access(!t.idle()))
	}
	return list
}

// appendMoves appends what the device must do, once the data is in place.
func (t *Transfer) appendMoves(list []backend.Transfer) []backend.Transfer {
	dst, size := t.Dst.Addr(), t.Dst.bytes
	switch {
	case t.width > 0:
		return append(list, backend.Transfer{Dst: dst, Bytes: size, Pattern: t.pattern, Width: t.width})
	case t.kind == order.CopyOp:
		return append(list, backend.Transfer{Dst: dst, Src: t.Src.Addr(), Bytes: size})
	}
	for have := len(t.data); have < size; have *= 2 {
		list = append(list, backend.Transfer{Dst: dst + uint64(have), Src: dst, Bytes: min(have, size-have)})
	}
	return list
}

func (t *Transfer) submit(s *order.Stream, flags order.Flags) (order.Point, error) {
	var room [2]order.Access
	return s.SubmitAs(flags, t.appendAccesses(room[:0]), func(uint64) error {
		return backend.QueueEach(s.Backend(), t.appendMoves(make([]backend.Transfer, 0, 1)))
	})
}

func (t *Transfer) runThroughCopy(s *order.Stream) error {
	h, err := Alloc(s, Source{}, t.Src.bytes)
	if err != nil {
		return err
	}
	between := Whole(h, t.Src.Len(), t.Src.bytes)
	if err = Copy(s, between, t.Src); err == nil {
		err = Copy(s, t.Dst, between)
	}
	return backend.Join(err, h.Close())
}

// Op returns the transfer for a graph of c. What Go memory holds now is kept on the device.
func (t Transfer) Op(c *order.Context) (*order.Op, error) {
	if t.Dst.IsReadOnly() {
		return nil, ErrReadOnly
	}
	op := &order.Op{Kind: t.kind, Accesses: t.appendAccesses(nil), Work: &t}
	if t.idle() || len(t.data) == 0 && !t.Dst.Overlaps(t.Src) {
		return op, nil
	}
	size, init := t.Src.bytes, (func(*order.Stream, View) error)(nil)
	if n := len(t.data); n > 0 {
		const leastSeed = 256 << 10 // each doubling beyond it is a step
		if n < t.Dst.bytes {
			t.data = bytes.Repeat(t.data, (min(leastSeed, t.Dst.bytes)+n-1)/n)
			t.data = t.data[:min(len(t.data), t.Dst.bytes)]
		}
		size, init = len(t.data), func(s *order.Stream, v View) error { return Upload(s, v, t.data) }
	}
	kept, err := Of(c).AllocAside(Source{}, size, init)
	if err != nil {
		return nil, err
	}
	if t.kind == order.CopyOp && init != nil { // an upload becomes a plain copy
		t.Src, t.data = kept.Part(0, size, t.Dst.Len()).Protect(), nil
	} else {
		t.via = kept.Addr()
	}
	if err := op.Own(kept.Access(init == nil)); err != nil {
		op.Release()
		return nil, err
	}
	return op, nil
}

// AppendSteps implements order.Work.
func (t *Transfer) AppendSteps(steps []backend.Step) []backend.Step {
	add := func(move backend.Transfer) { steps = append(steps, move.Step()) }
	switch {
	case t.idle():
		return steps
	case t.via != 0 && t.kind == order.CopyOp:
		add(backend.Transfer{Dst: t.via, Src: t.Src.Addr(), Bytes: t.Dst.bytes})
		add(backend.Transfer{Dst: t.Dst.Addr(), Src: t.via, Bytes: t.Dst.bytes})
		return steps
	case t.via != 0:
		add(backend.Transfer{Dst: t.Dst.Addr(), Src: t.via, Bytes: len(t.data)})
	}
	for _, move := range t.appendMoves(nil) {
		add(move)
	}
	return steps
}

// What a graph can't do with memory.
var (
	errCapturedDownload = fmt.Errorf("%w: copy to a slice from cuda.AllocHost, or download after a replay", order.ErrCaptured)
	errCapturedTransfer = fmt.Errorf("%w: a graph stays within one context, so transfer around a replay", order.ErrCaptured)
)
