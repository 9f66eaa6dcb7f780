package tensor

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/cudaimpl"
	"github.com/weft-gpu/weft/internal/core/memory"
)

var errNilStream = errors.New("the stream is nil")

func (n *node) set(s *cuda.Stream, dst operand) error {
	if err := cmp.Or(dst.err, n.err); err != nil {
		return err
	}
	var err error
	switch {
	case s == nil:
		err = errNilStream
	case !fitsIn(n.shape, dst.shape):
		err = fmt.Errorf("can't broadcast the result %v to %v", n.shape, dst.shape)
	default:
		err = dst.writable()
	}
	switch {
	case err != nil:
	case n.canWrite(dst.array):
		err = n.evaluate(s, dst)
	default:
		err = dst.byWayOf(s, n.shape, func(scratch array) error { return n.evaluate(s, operand{array: scratch, kind: dst.kind}) })
	}
	return named(n.name, err)
}

// canWrite reports whether run may have dst. An input that is an expression is in memory of its own by then.
func (n *node) canWrite(dst array) bool {
	if !n.broadcasts && !slices.Equal(n.shape, dst.shape) || n.dense && !dst.contiguous() {
		return false
	}
	for i := range n.inputs {
		if in := &n.inputs[i]; dst.view.Overlaps(in.view) && (!n.inPlace || !dst.coincides(in.array)) {
			return false
		}
	}
	return true
}

// coincides reports whether b, broadcast, has each element just where a has.
func (a array) coincides(b array) bool {
	return a.elem == b.elem && a.view.Addr() == b.view.Addr() && a.stridesMatch(b)
}

func (n *node) eval(s *cuda.Stream, alloc allocator) array {
	return alloc.assemble(s, n.name, &n.layout, n.result.size, func(dst array) error { return n.set(s, operand{array: dst, kind: n.result.kind}) })
}

func (n *node) download(s *cuda.Stream, dst []byte) error {
	switch {
	case n.err != nil:
		return n.err
	case n.len != 1:
		return n.refuse(fmt.Errorf("the result has the shape %v, and Value is for one element", n.shape)).err
	}
	return named(n.name, withScratch(s, n.shape, n.result.size, func(result array) error {
		if err := n.set(s, operand{array: result, kind: n.result.kind}); err != nil {
			return err
		}
		return result.bytes().Download(s, dst)
	}))
}

// evaluation has the results within an expression. One that is used twice is computed once.
type evaluation struct {
	s       *cuda.Stream
	results map[*node]*result
}

type result struct {
	// array owns its memory, and has no layout until it has been computed.
	array
	usesLeft int
}

func (n *node) evaluate(s *cuda.Stream, dst operand) error {
	if !slices.ContainsFunc(n.inputs, func(in operand) bool { return in.node != nil }) {
		return n.run(s, dst, n.inputs)
	}
	e := evaluation{s, map[*node]*result{}}
	e.countUses(n)
	inputs, err := e.inputsOf(n)
	if err == nil {
		err = n.run(s, dst, inputs)
	}
	for _, r := range e.results {
		err = cmp.Or(err, r.view.Close())
	}
	return err
}

func (e evaluation) countUses(n *node) {
	for _, in := range n.inputs {
		if in.node == nil {
			continue
		}
		if e.results[in.node] == nil {
			e.results[in.node] = &result{}
			e.countUses(in.node)
		}
		e.results[in.node].usesLeft++
	}
}

func (e evaluation) inputsOf(n *node) ([]operand, error) {
	inputs := slices.Clone(n.inputs)
	for i, in := range inputs {
		if r := e.results[in.node]; r != nil {
			if r.layout == nil {
				if err := e.compute(in.node, r); err != nil {
					return nil, named(in.node.name, err)
				}
			}
			inputs[i].array = r.array
		}
	}
	return inputs, nil
}

// compute takes over the memory of an input that is used for the last time, if it can, and frees that of the others.
func (e evaluation) compute(n *node, r *result) error {
	inputs, err := e.inputsOf(n)
	if err != nil {
		return err
	}
	spent := make([]*result, 0, slots)
	for _, in := range inputs {
		from := e.results[in.node]
		if from == nil {
			continue
		}
		switch from.usesLeft--; {
		case from.usesLeft > 0:
		case r.layout == nil && n.inPlace && from.elem == n.result.size && slices.Equal(from.shape, n.shape):
			r.array, from.array = from.array, array{}
		default:
			spent = append(spent, from)
		}
	}
	if r.layout == nil {
		r.array, err = newScratch(e.s, n.shape, n.result.size)
	}
	if err == nil {
		err = n.run(e.s, operand{array: r.array, kind: n.result.kind}, inputs)
	}
	for _, from := range spent {
		err, from.array = cmp.Or(err, from.view.Close()), array{}
	}
	return err
}

// newScratch returns a row-major tensor that only s will use. The shape has been checked.
func newScratch(s *cuda.Stream, shape []int, elem int) (array, error) {
	n, _ := count(shape)
	d, err := cudaimpl.Scratch[byte](s, min(n, memory.MaxBytes/elem)*elem)
	if err != nil {
		return array{}, err
	}
	return rowMajorOf(memory.ViewOf(d), elem, shape), nil
}

// withScratch lends f such a tensor, which outlives the work that f queues.
func withScratch(s *cuda.Stream, shape []int, elem int, f func(scratch array) error) error {
	scratch, err := newScratch(s, shape, elem)
	if err != nil {
		return err
	}
	err = f(scratch)
	return cmp.Or(err, scratch.view.Close())
}
