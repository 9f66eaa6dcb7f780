package graph

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/core/order"
)

// Graph is a list of nodes, each an operation and the earlier nodes that it was
// told to follow. No device sees it before it is instantiated.
type Graph struct {
	_ [0]func() // not comparable, so that it can gain any field

	ctx    *order.Context
	handle *order.Handle
	held   *order.Holds // all that the nodes use, until the graph is released

	mu     sync.Mutex
	nodes  []node
	chains backend.Chains // by what the nodes were told to follow
	allocs allocations
}

type node struct {
	op    *order.Op
	after []int // ascending
}

// Node is a user's reference to a node.
type Node struct {
	Graph *Graph
	Index int
}

// New makes an empty graph.
func New(c *order.Context) (*Graph, error) {
	if err := c.Enter(); err != nil {
		return nil, err
	}
	defer c.Leave()
	held := c.NewHolds()
	h, err := c.Own(order.Spec{What: "graph", Keeps: held})
	if err != nil {
		return nil, err
	}
	allocs := allocations{map[*order.Resource]*allocation{}, map[int][]*allocation{}}
	return &Graph{ctx: c, handle: h, held: held, allocs: allocs}, nil
}

// Context returns the owner.
func (g *Graph) Context() *order.Context { return g.ctx }

// Close lets go of all that the nodes use. They can still be read.
func (g *Graph) Close() error { return g.handle.Close() }

// locked calls f while the graph is open and locked.
func (g *Graph) locked(f func() error) error {
	if err := g.handle.Hold(); err != nil {
		return err
	}
	defer runtime.KeepAlive(g)
	defer g.handle.Release()
	g.mu.Lock()
	defer g.mu.Unlock()
	return f()
}

// Indices checks that the nodes are g's, and returns their places in order.
func (g *Graph) Indices(nodes []Node) ([]int, error) {
	indices := make([]int, len(nodes))
	for i, n := range nodes {
		if indices[i] = n.Index; n.Graph != g {
			return nil, fmt.Errorf("dependency %d is not a node of this graph", i+1)
		}
	}
	return sortedSet(indices), nil
}

func sortedSet(list []int) []int {
	slices.Sort(list)
	return slices.Compact(list)
}

// Add appends a node. The graph takes over op, even on failure.
func (g *Graph) Add(op *order.Op, after []int) (n Node, err error) {
	defer op.Release()
	err = g.locked(func() (err error) {
		n, err = g.append(op, after)
		return err
	})
	return n, err
}

func (g *Graph) append(op *order.Op, after []int) (Node, error) {
	if err := g.held.AdmitOp(op, nil); err != nil {
		return Node{}, err
	}
	n := Node{g, len(g.nodes)}
	g.nodes = append(g.nodes, node{op, after})
	g.chains.Add(after)
	g.allocs.note(op, n.Index)
	return n, nil
}

// Len counts the nodes.
func (g *Graph) Len() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.nodes)
}

func (n Node) read() node {
	n.Graph.mu.Lock()
	defer n.Graph.mu.Unlock()
	return n.Graph.nodes[n.Index]
}

// Op returns what the node does now.
func (n Node) Op() *order.Op { return n.read().op }

// After returns the places of the nodes that it was told to follow.
func (n Node) After() []int { return n.read().after }

// Set replaces what the node does. The graph takes over op, even on failure.
func (n Node) Set(op *order.Op) error {
	defer op.Release()
	g := n.Graph
	return g.locked(func() error {
		for _, a := range op.Accesses {
			if own := g.allocs.of[a.Handle.Resource()]; own != nil && own.node > n.Index {
				return errors.New("a slice is allocated by a later node")
			}
		}
		old := g.nodes[n.Index].op
		if err := g.held.AdmitOp(op, old); err != nil {
			return err
		}
		g.nodes[n.Index].op = op
		g.allocs.note(op, n.Index)
		g.held.Drop(old.Accesses)
		return nil
	})
}
