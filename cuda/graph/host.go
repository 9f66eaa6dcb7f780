package graph

import (
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/core/memory"
	"github.com/weft-gpu/weft/internal/core/order"
)

// HostNode calls a Go function.
type HostNode struct{ Node }

// AddHost adds a node that calls f in each replay, on a goroutine of its own. Later
// nodes wait for it. Its error or panic fails the replay, as a kernel's panic does.
//
// It may use the Go slices that [cuda.Slice.Host] has returned earlier for uses, and
// is taken to write those that are not read-only. The device waits for f, so f must
// not call package cuda or wait for anything that does: for that, capture
// [cuda.Stream.AfterFunc].
//
// If the graph reads spoilt elements, f still runs, and the replay fails with their
// panic. Pass a [cuda.Slice.WriteOnly] view of what f only writes.
func (g *Graph) AddHost(f func() error, uses []cuda.AnySlice, after ...AnyNode) (HostNode, error) {
	n, err := g.add("host", after, callOf(f, uses))
	return HostNode{n}, err
}

// Func returns the node's function.
func (n HostNode) Func() func() error {
	if call, ok := n.op().Work.(*order.HostCall); ok {
		return call.Func
	}
	return nil
}

// Set changes the function, and what it uses.
func (n HostNode) Set(f func() error, uses []cuda.AnySlice) error {
	return n.set("host", callOf(f, uses))
}

func callOf(f func() error, uses []cuda.AnySlice) maker {
	return func(*order.Context) (*order.Op, error) {
		if f == nil {
			return nil, errNilFunc
		}
		accesses, err := memory.Updates(uses)
		return order.NewHostOp(order.HostCall{Func: f}, accesses), err
	}
}

// EventNode records an event, or waits for one.
type EventNode struct{ Node }

// AddRecord adds a node that records e in each replay. From the launch on, e stands
// for the nodes that this one follows. A wait for e leaves the replay's panics to a
// wait for its stream.
func (g *Graph) AddRecord(e *cuda.Event, after ...AnyNode) (EventNode, error) {
	n, err := g.add("record", after, eventOf(e, order.RecordOp))
	return EventNode{n}, err
}

// AddWait adds a node that waits for e: for an earlier node that records it, or else
// for what it stands for as each replay is launched.
func (g *Graph) AddWait(e *cuda.Event, after ...AnyNode) (EventNode, error) {
	n, err := g.add("wait", after, eventOf(e, order.WaitOp))
	return EventNode{n}, err
}

// Event returns the node's event.
func (n EventNode) Event() *cuda.Event {
	use, _ := n.op().Work.(order.EventUse)
	return (*cuda.Event)(use.Event)
}

// Set changes the node's event.
func (n EventNode) Set(e *cuda.Event) error { return n.set("event", eventOf(e, n.op().Kind)) }

func eventOf(e *cuda.Event, kind order.OpKind) maker {
	return func(*order.Context) (*order.Op, error) {
		if e == nil {
			return nil, errNilEvent
		}
		return (*order.Event)(e).Op(kind), nil
	}
}
