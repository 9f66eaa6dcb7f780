package graph

import (
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/internal/report"
	coregraph "github.com/weft-gpu/weft/internal/core/graph"
	"github.com/weft-gpu/weft/internal/core/memory"
	"github.com/weft-gpu/weft/internal/core/order"
	"github.com/weft-gpu/weft/internal/cpu"
)

func viewOf[T any](d cuda.Slice[T]) memory.View { return memory.Slice[T](d).View() }

func sliceOf[T any](v memory.View) cuda.Slice[T] { return cuda.Slice[T](memory.SliceOf[T](v)) }

// bytesOf is sound for a T that holds no pointers, as a Slice's doesn't.
func bytesOf[T any](v *T) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(v)), unsafe.Sizeof(*v)) }

// transferOf returns what a copy or a fill does. It is empty for any other operation.
func transferOf(op *order.Op) *memory.Transfer {
	if t, ok := op.Work.(*memory.Transfer); ok {
		return t
	} else if box, ok := op.Work.(*memory.BoxTransfer); ok && box.Flat != nil {
		return box.Flat
	}
	return new(memory.Transfer)
}

// nodesWriting returns the nodes of a kind whose destination lies within d, in
// whole elements.
func nodesWriting[T any](g *Graph, kind Kind, d cuda.Slice[T]) (found []Node) {
	v := viewOf(d)
	if g == nil || v.Bytes() == 0 {
		return nil
	}
	size := v.Bytes() / v.Len()
	for _, n := range g.Nodes() {
		op := n.op()
		t := transferOf(op)
		dst, off := t.Dst, t.Dst.Offset()-v.Offset()
		if Kind(op.Kind) == kind && dst.Handle() == v.Handle() && off >= 0 && off+dst.Bytes() <= v.Bytes() &&
			off%size == 0 && dst.Bytes() == dst.Len()*size && t.Src.Addr()%uint64(reflect.TypeFor[T]().Align()) == 0 {
			found = append(found, n)
		}
	}
	return found
}

// CopyNode copies between slices.
type CopyNode[T any] struct{ Node }

// AddCopy adds what dst.Copy does with src. Either may be in host memory, which is
// how each replay takes new input from the host, or leaves results there.
func AddCopy[T any](g *Graph, dst, src cuda.Slice[T], after ...AnyNode) (CopyNode[T], error) {
	n, err := g.add("copy", after, copyOf(dst, src))
	return CopyNode[T]{n}, err
}

// Copies returns the nodes that copy to dst or to a part of it, in order, whether
// captured or added.
func Copies[T any](g *Graph, dst cuda.Slice[T]) (found []CopyNode[T]) {
	for _, n := range nodesWriting(g, Copy, dst) {
		found = append(found, CopyNode[T]{n})
	}
	return found
}

// Params returns the slices. The source of a captured upload is the graph's own,
// and is closed to all but this node.
func (n CopyNode[T]) Params() (dst, src cuda.Slice[T]) {
	t := transferOf(n.op())
	return sliceOf[T](t.Dst), sliceOf[T](t.Src)
}

// Set changes the slices.
func (n CopyNode[T]) Set(dst, src cuda.Slice[T]) error { return n.set("copy", copyOf(dst, src)) }

func copyOf[T any](dst, src cuda.Slice[T]) maker {
	return func(c *order.Context) (*order.Op, error) {
		if dst.Len() != src.Len() {
			return nil, fmt.Errorf("the destination has %d elements, and the source %d", dst.Len(), src.Len())
		}
		return memory.CopyOf(viewOf(dst), viewOf(src)).Op(c)
	}
}

// FillNode sets every element of a slice.
type FillNode[T any] struct{ Node }

// AddFill adds what dst.Fill does with v.
func AddFill[T any](g *Graph, dst cuda.Slice[T], v T, after ...AnyNode) (FillNode[T], error) {
	n, err := g.add("fill", after, fillOf(dst, v))
	return FillNode[T]{n}, err
}

// Fills returns the nodes that fill dst or a part of it, in order, whether captured
// or added. A captured [cuda.Alloc] has one.
func Fills[T any](g *Graph, dst cuda.Slice[T]) (found []FillNode[T]) {
	for _, n := range nodesWriting(g, Fill, dst) {
		found = append(found, FillNode[T]{n})
	}
	return found
}

// Params returns the slice and the value.
func (n FillNode[T]) Params() (dst cuda.Slice[T], v T) {
	t := transferOf(n.op())
	t.Value(bytesOf(&v))
	return sliceOf[T](t.Dst), v
}

// Set changes the slice and the value.
func (n FillNode[T]) Set(dst cuda.Slice[T], v T) error { return n.set("fill", fillOf(dst, v)) }

func fillOf[T any](dst cuda.Slice[T], v T) maker {
	return func(c *order.Context) (*order.Op, error) {
		if err := memory.CheckPointerFree(reflect.TypeFor[T]()); err != nil {
			return nil, err
		}
		return memory.FillOf(viewOf(dst), bytesOf(&v)).Op(c)
	}
}

// AddAlloc adds a node that allocates n elements of device memory, whose contents
// are undefined there in each replay. Nodes that use the slice run after it. If T
// holds a bool, a second node zeroes the elements.
//
// The slice has the same address in every replay, and holds what the last one left
// until it is closed. It may take the memory of one whose [AddFree] is among the
// given nodes, or among those that they were added after.
func AddAlloc[T any](g *Graph, n int, after ...AnyNode) (cuda.Slice[T], Node, error) {
	const op = "add alloc node"
	bytes, err := memory.BytesFor(reflect.TypeFor[T](), n)
	if err != nil {
		return cuda.Slice[T]{}, Node{}, report.Fail(op, err)
	}
	if n == 0 {
		node, err := g.add("alloc", after, func(*order.Context) (*order.Op, error) {
			return &order.Op{Kind: order.AllocOp, Work: coregraph.Region{}}, nil
		})
		return cuda.Slice[T]{}, node, err
	}
	indices, err := g.indices(after)
	if err != nil {
		return cuda.Slice[T]{}, Node{}, report.Fail(op, err)
	}
	h, node, err := g.core().Alloc(memory.Source{}, max(bytes, 1), indices)
	if err != nil {
		return cuda.Slice[T]{}, Node{}, report.Fail(op, err)
	}
	v := memory.Whole(h, n, bytes)
	if cpu.BoolsOf(reflect.TypeFor[T]()) == nil {
		return sliceOf[T](v), Node{node}, nil
	}
	zero := func(c *order.Context) (*order.Op, error) { return memory.FillOf(v, []byte{0}).Op(c) }
	if _, err := g.add("alloc", []AnyNode{Node{node}}, zero); err != nil {
		return cuda.Slice[T]{}, Node{}, errors.Join(err, h.Close())
	}
	return sliceOf[T](v), Node{node}, nil
}

// AddFree adds a node that runs after every use of d, and closes d, which is what
// [AddAlloc] returned for this graph.
func AddFree[T any](g *Graph, d cuda.Slice[T], after ...AnyNode) (Node, error) {
	var n coregraph.Node
	indices, err := g.indices(after)
	if err == nil {
		n, err = g.core().Free(viewOf(d), indices)
	}
	if err != nil {
		return Node{}, report.Fail("add free node", err)
	}
	return Node{n}, nil
}
