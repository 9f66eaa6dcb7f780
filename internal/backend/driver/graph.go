package driver

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/sys/cu"
)

// Graph is an instantiated graph. It keeps the graph that it was made from, whose
// nodes name its own.
type Graph struct {
	Raw       cu.CUgraph
	RawExec   cu.CUgraphExec
	c         *Context
	nodes     []cu.CUgraphNode
	calls     []*hostCall
	dependent map[int]bool // the steps that have a programmatic edge
	// hasFragments says that it shares state with other graphs; see fragment.
	hasFragments bool
	setter       *Function // nil if it has no branches
	stacks       keptStacks
}

// takeTurn waits until no other thread is at a graph that g may be tied to.
func (g *Graph) takeTurn() (leave func()) {
	if !g.hasFragments {
		return func() {}
	}
	g.c.fragmentMu.Lock()
	return g.c.fragmentMu.Unlock
}

// NewGraph implements backend.Grapher.
func (c *Context) NewGraph(steps []backend.Step) (backend.Graph, error) {
	g := &Graph{c: c, nodes: make([]cu.CUgraphNode, len(steps)), dependent: map[int]bool{}}
	g.hasFragments = slices.ContainsFunc(steps, func(s backend.Step) bool { return s.Kind == backend.FragmentStep })
	if err := c.Call("cuGraphCreate", func() error { return cu.GraphCreate(&g.Raw, 0) }); err != nil {
		return nil, err
	}
	if err := g.build(steps); err != nil {
		return nil, errors.Join(err, g.Destroy())
	}
	return g, nil
}

func (g *Graph) build(steps []backend.Step) (err error) {
	if slices.ContainsFunc(steps, func(s backend.Step) bool { return s.Kind == backend.BranchStep }) {
		if g.setter, err = g.c.loadSetter(); err != nil {
			return err
		}
	}
	defer g.takeTurn()()
	if err := g.addSteps(steps); err != nil {
		return err
	}
	var flags uint64
	if slices.ContainsFunc(steps, func(s backend.Step) bool { return s.Launch.Priority != 0 }) {
		flags = uint64(cu.CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY)
	}
	return g.keepingStack("cuGraphInstantiate", func() error { return cu.GraphInstantiateWithFlags(&g.RawExec, g.Raw, flags) })
}

func (g *Graph) add(node *cu.CUgraphNode, in cu.CUgraph, earlier []cu.CUgraphNode, s *backend.Step) error {
	var after *cu.CUgraphNode
	c, n := g.c, uint64(len(earlier))
	if n > 0 {
		after = &earlier[0]
	}
	switch s.Kind {
	case backend.LaunchStep:
		params, err := kernelParams(s)
		if err == nil {
			err = g.keepingStack("cuGraphAddKernelNode", func() error { return cu.GraphAddKernelNode(node, in, after, n, params) })
		}
		if err != nil {
			return err
		}
		return g.setAttributes(*node, &s.Launch.Grid)
	case backend.CopyStep:
		params, err := c.copyParams(s)
		if err != nil {
			return err
		}
		return c.Call("cuGraphAddMemcpyNode", func() error { return cu.GraphAddMemcpyNode(node, in, after, n, params, c.Raw) })
	case backend.FillStep:
		return c.Call("cuGraphAddMemsetNode", func() error { return cu.GraphAddMemsetNode(node, in, after, n, fillParams(s), c.Raw) })
	case backend.CallStep:
		return c.Call("cuGraphAddHostNode", func() error { return cu.GraphAddHostNode(node, in, after, n, g.hostParams(s.Call)) })
	case backend.RecordStep:
		return c.Call("cuGraphAddEventRecordNode", func() error { return cu.GraphAddEventRecordNode(node, in, after, n, s.Event.(*Event).Raw) })
	case backend.WaitStep:
		return c.Call("cuGraphAddEventWaitNode", func() error { return cu.GraphAddEventWaitNode(node, in, after, n, s.Event.(*Event).Raw) })
	case backend.FragmentStep:
		return c.Call("cuGraphAddChildGraphNode", func() error { return cu.GraphAddChildGraphNode(node, in, after, n, s.Fragment.(*fragment).raw) })
	}
	return c.Call("cuGraphAddEmptyNode", func() error { return cu.GraphAddEmptyNode(node, in, after, n) })
}

func (g *Graph) setAttributes(node cu.CUgraphNode, grid *backend.Grid) error {
	call := new(launchCall)
	call.configure(grid)
	for i := range call.config.NumAttrs {
		a := &call.attrs[i]
		if err := g.c.Call("cuGraphKernelNodeSetAttribute", func() error { return cu.GraphKernelNodeSetAttribute(node, a.Id, &a.Value) }); err != nil {
			return err
		}
	}
	return nil
}

// Set implements backend.Graph.
func (g *Graph) Set(i int, s *backend.Step) error {
	c, exec, node := g.c, g.RawExec, g.nodes[i]
	if g.dependent[i] && !isDependentStep(s) {
		return errWouldNotWait
	}
	switch s.Kind {
	case backend.LaunchStep:
		params, err := kernelParams(s)
		if err != nil {
			return err
		}
		return g.keepingStack("cuGraphExecKernelNodeSetParams", func() error { return cu.GraphExecKernelNodeSetParams(exec, node, params) })
	case backend.CopyStep:
		params, err := c.copyParams(s)
		if err != nil {
			return err
		}
		return c.Call("cuGraphExecMemcpyNodeSetParams", func() error { return cu.GraphExecMemcpyNodeSetParams(exec, node, params, c.Raw) })
	case backend.FillStep:
		return c.Call("cuGraphExecMemsetNodeSetParams", func() error { return cu.GraphExecMemsetNodeSetParams(exec, node, fillParams(s), c.Raw) })
	case backend.RecordStep:
		return c.Call("cuGraphExecEventRecordNodeSetEvent", func() error { return cu.GraphExecEventRecordNodeSetEvent(exec, node, s.Event.(*Event).Raw) })
	case backend.WaitStep:
		return c.Call("cuGraphExecEventWaitNodeSetEvent", func() error { return cu.GraphExecEventWaitNodeSetEvent(exec, node, s.Event.(*Event).Raw) })
	case backend.FragmentStep:
		defer g.takeTurn()()
		return g.keepingStack("cuGraphExecChildGraphNodeSetParams", func() error { return cu.GraphExecChildGraphNodeSetParams(exec, node, s.Fragment.(*fragment).raw) })
	}
	return fmt.Errorf("a step of kind %d can't be changed: %w", s.Kind, errors.ErrUnsupported)
}

// Launch implements backend.Graph.
func (g *Graph) Launch(s backend.Stream) error {
	return s.(*Stream).Queue("cuGraphLaunch", func(raw cu.CUstream) error { return cu.GraphLaunch(g.RawExec, raw) })
}

// Destroy implements backend.Graph.
func (g *Graph) Destroy() (err error) {
	if g.setter != nil && g.RawExec != 0 {
		err = g.c.FreeWhenIdle(g.destroy)
	} else {
		err = g.destroy()
	}
	return backend.Join(err, g.stacks.drop(g.c))
}

func (g *Graph) destroy() (err error) {
	defer g.takeTurn()()
	if g.RawExec != 0 {
		err = g.c.Destroy("cuGraphExecDestroy", func() error { return cu.GraphExecDestroy(g.RawExec) })
	}
	for _, call := range g.calls {
		call.forget()
	}
	return errors.Join(err, g.c.Destroy("cuGraphDestroy", func() error { return cu.GraphDestroy(g.Raw) }))
}

func kernelParams(s *backend.Step) (*cu.CUDA_KERNEL_NODE_PARAMS, error) {
	l := &s.Launch
	e, err := s.Function.(*Function).entryFor(l)
	if err != nil {
		return nil, err
	}
	p := &cu.CUDA_KERNEL_NODE_PARAMS{
		Func:     e.raw,
		GridDimX: uint32(l.Blocks[0]), GridDimY: uint32(l.Blocks[1]), GridDimZ: uint32(l.Blocks[2]),
		BlockDimX: uint32(l.Block[0]), BlockDimY: uint32(l.Block[1]), BlockDimZ: uint32(l.Block[2]),
		SharedMemBytes: uint32(l.SharedBytes),
	}
	switch {
	case len(l.Params) == 0:
	case l.Kernel != nil: // See Stream.Launch.
		p.KernelParams = new(unsafe.Pointer(&l.Params[0]))
	case l.Cooperative: // such a node can't take its arguments as one buffer
		params, err := e.params()
		if params == nil {
			return nil, cmp.Or(err, fmt.Errorf("in a graph, a cooperative launch from a fatbin or an adopted module needs a driver for CUDA 12.4: %w", errors.ErrUnsupported))
		}
		pointers := make([]unsafe.Pointer, len(params)+1)
		for i, param := range params {
			pointers[i] = unsafe.Pointer(&l.Params[param.Offset])
		}
		p.KernelParams = &pointers[0]
	default:
		p.Extra = new(launchCall).pass(l.Params)
	}
	return p, nil
}

func (c *Context) copyParams(s *backend.Step) (p *cu.CUDA_MEMCPY3D, err error) {
	p = &cu.CUDA_MEMCPY3D{
		SrcDevice: cu.CUdeviceptr(s.Src), DstDevice: cu.CUdeviceptr(s.Dst),
		WidthInBytes: uint64(s.Bytes), Height: 1, Depth: 1,
	}
	if p.SrcMemoryType, err = c.typeInNode(p.SrcDevice); err == nil {
		p.DstMemoryType, err = c.typeInNode(p.DstDevice)
	}
	return p, err
}

// typeInNode returns what a copy node should call an address. On a machine with an
// Exclusive GPU, it must be told on which side managed memory is.
func (c *Context) typeInNode(addr cu.CUdeviceptr) (cu.CUmemorytype, error) {
	if !c.anyExclusive {
		return cu.CU_MEMORYTYPE_UNIFIED, nil
	}
	var managed uint32
	attr, result := cu.CU_POINTER_ATTRIBUTE_IS_MANAGED, unsafe.Pointer(&managed)
	err := c.Call("cuPointerGetAttributes", func() error { return cu.PointerGetAttributes(1, &attr, &result, addr) })
	if managed != 0 {
		return cu.CU_MEMORYTYPE_DEVICE, err
	}
	return cu.CU_MEMORYTYPE_UNIFIED, err
}

func fillParams(s *backend.Step) *cu.CUDA_MEMSET_NODE_PARAMS {
	return &cu.CUDA_MEMSET_NODE_PARAMS{
		Dst: cu.CUdeviceptr(s.Dst), Value: binary.LittleEndian.Uint32(s.Pattern[:]),
		ElementSize: uint32(s.Width), Width: uint64(s.Bytes / s.Width), Height: 1,
	}
}
