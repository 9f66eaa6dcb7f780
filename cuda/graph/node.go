package graph

import (
	"errors"
	"fmt"

	"github.com/weft-gpu/weft/cuda/internal/report"
	coregraph "github.com/weft-gpu/weft/internal/core/graph"
	"github.com/weft-gpu/weft/internal/core/launch"
	"github.com/weft-gpu/weft/internal/core/memory"
	"github.com/weft-gpu/weft/internal/core/order"
)

// Node is a piece of a graph's work. Nodes can be compared. Those that have
// parameters have types of their own, such as [KernelNode], which embed a Node.
type Node struct{ n coregraph.Node }

// AnyNode is a [Node], or a type that embeds one.
type AnyNode interface{ node() coregraph.Node }

func (n Node) node() coregraph.Node { return n.n }

// Kind says what a node does.
type Kind uint8

// The kinds of node.
const (
	Empty  = Kind(order.EmptyOp)
	Kernel = Kind(order.KernelOp)
	Copy   = Kind(order.CopyOp)
	Fill   = Kind(order.FillOp)
	Host   = Kind(order.HostOp)
	Record = Kind(order.RecordOp)
	Wait   = Kind(order.WaitOp)
	Child  = Kind(order.ChildOp)
	Alloc  = Kind(order.AllocOp)
	Free   = Kind(order.FreeOp)
	// Foreign is captured work that has no parameters here, such as a library's.
	Foreign = Kind(order.ForeignOp)
	// Callback is a captured [cuda.Stream.AfterFunc].
	Callback = Kind(order.CallbackOp)
	// Conditional is a node from [If] or [Graph.AddIf].
	Conditional = Kind(order.IfOp)
	// Loop is a node from [While] or [Graph.AddWhile].
	Loop = Kind(order.WhileOp)
)

var kindNames = [...]string{
	Empty: "empty", Kernel: "kernel", Copy: "copy", Fill: "fill", Host: "host", Record: "record", Wait: "wait",
	Child: "child", Alloc: "alloc", Free: "free", Foreign: "foreign", Callback: "callback", Conditional: "conditional", Loop: "loop",
}

// String returns the constant's name in lower case.
func (k Kind) String() string {
	if int(k) < len(kindNames) {
		return kindNames[k]
	}
	return fmt.Sprintf("Kind(%d)", uint8(k))
}

// op is empty for the zero Node.
func (n Node) op() *order.Op {
	if n.n.Graph == nil {
		return new(order.Op)
	}
	return n.n.Op()
}

// Kind says what the node does.
func (n Node) Kind() Kind { return Kind(n.op().Kind) }

// Dependencies returns the nodes that this one was added after. Automatic ordering
// may make it wait for others too, which [Graph.WriteDOT] shows.
func (n Node) Dependencies() []Node {
	if n.n.Graph == nil {
		return nil
	}
	return (*Graph)(n.n.Graph).nodesAt(n.n.After())
}

// String describes the node's work, as in "kernel Saxpy" or "copy 4096 bytes".
func (n Node) String() string { return describe(n.op()) }

func describe(op *order.Op) string {
	kind := Kind(op.Kind)
	switch work := op.Work.(type) {
	case *launch.Call:
		return "kernel " + work.Name()
	case *memory.Transfer:
		return fmt.Sprintf("%v %d bytes", kind, work.Dst.Bytes())
	case *memory.BoxTransfer:
		return fmt.Sprintf("%v %d×%d×%d", kind, work.Dst.Size[0], work.Dst.Size[1], work.Dst.Size[2])
	case coregraph.Region:
		return fmt.Sprintf("%v %d bytes", kind, work.Bytes())
	}
	return kind.String()
}

func (n Node) set(what string, describe maker) error {
	err := errors.New("the node is in no graph")
	if g := n.n.Graph; g != nil {
		var op *order.Op
		if op, err = describe(g.Context()); err == nil {
			if err = n.n.Set(op); err == nil {
				return nil
			}
		}
	}
	return report.Fail("set "+what+" node", err)
}

// AddEmpty adds a node that does nothing, for many nodes to follow many others by.
func (g *Graph) AddEmpty(after ...AnyNode) (Node, error) {
	return g.add("empty", after, func(*order.Context) (*order.Op, error) { return new(order.Op), nil })
}

// ChildNode runs another graph.
type ChildNode struct{ Node }

// AddChild adds a node that runs child, as that is now.
func (g *Graph) AddChild(child *Graph, after ...AnyNode) (ChildNode, error) {
	n, err := g.add("child", after, child.asChild)
	return ChildNode{n}, err
}

// Set makes the node run child, as that is now.
func (n ChildNode) Set(child *Graph) error { return n.set("child", child.asChild) }

func (g *Graph) asChild(c *order.Context) (*order.Op, error) {
	if g == nil {
		return nil, errNilGraph
	}
	return g.core().ChildOp(c)
}
