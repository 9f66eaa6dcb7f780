package graph

import (
	"errors"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/internal/report"
	coregraph "github.com/weft-gpu/weft/internal/core/graph"
	"github.com/weft-gpu/weft/internal/core/order"
)

// Graph describes work, as nodes and the order between them.
type Graph coregraph.Graph

func (g *Graph) core() *coregraph.Graph { return (*coregraph.Graph)(g) }

var (
	errNilGraph  = errors.New("the graph is nil")
	errNilKernel = errors.New("the kernel is nil")
	errNilEvent  = errors.New("the event is nil")
	errNilFunc   = errors.New("the function is nil")
)

// New makes an empty graph.
func New(c *cuda.Context) (*Graph, error) {
	if c == nil {
		return nil, report.Fail("new graph", report.ErrNilContext)
	}
	g, err := coregraph.New((*order.Context)(c))
	return (*Graph)(g), report.Fail("new graph", err)
}

// Context returns the graph's owner.
func (g *Graph) Context() *cuda.Context { return (*cuda.Context)(g.core().Context()) }

// Nodes returns the nodes, in the order in which they were added.
func (g *Graph) Nodes() []Node {
	nodes := make([]Node, g.core().Len())
	for i := range nodes {
		nodes[i] = Node{coregraph.Node{Graph: g.core(), Index: i}}
	}
	return nodes
}

// Close lets go of what the nodes use. Its instances, and graphs that have it as
// a child, go on working.
func (g *Graph) Close() error { return report.Fail("close graph", g.core().Close()) }

// indices checks that the nodes are g's.
func (g *Graph) indices(nodes []AnyNode) ([]int, error) {
	if g == nil {
		return nil, errNilGraph
	}
	inner := make([]coregraph.Node, len(nodes))
	for i, n := range nodes {
		if n != nil {
			inner[i] = n.node()
		}
	}
	return g.core().Indices(inner)
}

func (g *Graph) nodesAt(indices []int) []Node {
	nodes := make([]Node, len(indices))
	for i, index := range indices {
		nodes[i] = Node{coregraph.Node{Graph: g.core(), Index: index}}
	}
	return nodes
}

// maker describes a node's work, for a graph of the given context.
type maker func(*order.Context) (*order.Op, error)

func (g *Graph) add(what string, after []AnyNode, describe maker) (Node, error) {
	var (
		op *order.Op
		n  coregraph.Node
	)
	indices, err := g.indices(after)
	if err == nil {
		op, err = describe(g.core().Context())
	}
	if err == nil {
		n, err = g.core().Add(op, indices)
	}
	if err != nil {
		return Node{}, report.Fail("add "+what+" node", err)
	}
	return Node{n}, nil
}
