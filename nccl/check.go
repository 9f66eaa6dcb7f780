package nccl

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/weft-gpu/weft/cuda"
)

// prepare checks a group. It returns the operations that move anything, each with
// only the slices that this rank writes and reads.
func (c *Comm) prepare(group []Op) ([]Op, error) {
	ops, spans := make([]Op, 0, len(group)), make([]span, 0, 2*len(group))
	for i, op := range group {
		if err := c.check(&op); err != nil {
			if len(group) > 1 {
				err = fmt.Errorf("operation %d (%v): %w", i+1, op.kind, err)
			}
			return nil, err
		}
		if op.dst.Len()+op.src.Len() > 0 {
			ops, spans = append(ops, op), op.appendSpans(spans, i)
		}
	}
	return ops, cmp.Or(checkApart(spans), c.checkOwnMessages(ops))
}

func (c *Comm) check(op *Op) error {
	switch {
	case op.kind == 0:
		return errors.New("it describes nothing")
	case op.kind.hasPeer() && (op.peer < 0 || op.peer >= c.size):
		return fmt.Errorf("there is no rank %d among %d", op.peer, c.size)
	case op.kind.reduces() && op.how > Average:
		return fmt.Errorf("there is no %v", op.how)
	}
	var none cuda.Slice[byte]
	switch root := op.peer == c.rank; {
	case op.kind == broadcast && root, op.kind == reduce && !root:
		op.dst = none
	case op.kind == broadcast:
		op.src = none
	}
	if op.src = op.src.ReadOnly(); op.dst.IsReadOnly() {
		return fmt.Errorf("dst: %w", cuda.ErrReadOnly)
	}
	op.dst = op.dst.WriteOnly() // in place, src is what is read
	dst, src := op.count(op.dst.Len()), op.count(op.src.Len())
	switch {
	case op.kind == allReduce, op.kind == reduce && op.peer == c.rank:
		if dst != src {
			return fmt.Errorf("dst has %d elements, and src has %d", dst, src)
		}
		return checkInPlace(op.dst, op.src, 0)
	case op.kind == allGather:
		if dst%c.size != 0 || dst/c.size != src {
			return fmt.Errorf("dst has %d elements, and needs src's %d from each of %d ranks", dst, src, c.size)
		}
		return checkInPlace(op.dst, op.src, c.rank)
	case op.kind == reduceScatter:
		if src%c.size != 0 || src/c.size != dst {
			return fmt.Errorf("src has %d elements, and needs dst's %d for each of %d ranks", src, dst, c.size)
		}
		return checkInPlace(op.src, op.dst, c.rank)
	}
	return nil
}

// checkInPlace wants part to be apart from whole, or to be its ith part.
func checkInPlace(whole, part cuda.Slice[byte], i int) error {
	if overlap(whole, part) && part.Raw() != whole.Raw()+cuda.DevicePtr(i*part.Len()) {
		return errors.New("dst and src overlap, and not in the one way that the operation allows")
	}
	return nil
}

func end(d cuda.Slice[byte]) cuda.DevicePtr { return d.Raw() + cuda.DevicePtr(d.Len()) }

func overlap(a, b cuda.Slice[byte]) bool { return a.Raw() < end(b) && b.Raw() < end(a) }

// span is memory that an operation of a group uses.
type span struct {
	lo, hi cuda.DevicePtr
	write  bool
	op     int
}

func (op *Op) appendSpans(spans []span, i int) []span {
	dst, src := span{op.dst.Raw(), end(op.dst), true, i}, span{op.src.Raw(), end(op.src), false, i}
	if overlap(op.dst, op.src) {
		return append(spans, span{min(dst.lo, src.lo), max(dst.hi, src.hi), true, i})
	}
	return append(spans, dst, src)
}

// checkApart refuses a race, since a group's operations run in no set order.
func checkApart(spans []span) error {
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Compare(a.lo, b.lo) })
	var used, written span // those that reach furthest so far
	for _, s := range spans {
		other := written
		if s.write {
			other = used
		}
		if s.lo < other.hi {
			return fmt.Errorf("operations %d and %d use the same elements, and one of them writes", min(s.op, other.op)+1, max(s.op, other.op)+1)
		}
		if s.hi > used.hi {
			used = s
		}
		if s.write {
			written = s
		}
	}
	return nil
}

// messages returns a group's sends to a rank, or its receives from one.
func messages(ops []Op, k kind, peer int) (found []Op) {
	for _, op := range ops {
		if op.kind == k && op.peer == peer {
			found = append(found, op)
		}
	}
	return found
}

func (c *Comm) checkOwnMessages(ops []Op) error {
	if !slices.EqualFunc(messages(ops, send, c.rank), messages(ops, recv, c.rank), func(s, r Op) bool { return s.src.Len() == r.dst.Len() }) {
		return fmt.Errorf("each send from rank %d to itself needs a receive of its size in the same group", c.rank)
	}
	return nil
}
