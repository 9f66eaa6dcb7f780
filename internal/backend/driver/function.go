package driver

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/sys/cu"
)

// Function is a kernel: one entry point, or one for each of its variants.
type Function struct {
	c *Context
	// entries has nil for a variant that has not been needed yet.
	entries []atomic.Pointer[entry]
	// whole is the module of all the entries. Without it, each variant of program gets
	// a module of its own, which is cut from text.
	whole     *Module
	program   *backend.Program
	text      string
	loadMu    sync.Mutex
	dependent bool // see waitsFirst
}

// Function finds a kernel's entry points.
func (m *Module) Function(names ...string) (f *Function, err error) {
	err = m.c.WhenIdle(func() (err error) {
		f, err = m.function(names...)
		return err
	})
	return f, err
}

func (m *Module) function(names ...string) (*Function, error) {
	f := &Function{c: m.c, whole: m, entries: make([]atomic.Pointer[entry], len(names))}
	for i, name := range names {
		e, err := m.entry(name)
		if err != nil {
			return nil, err
		}
		f.entries[i].Store(e)
	}
	return f, nil
}

// each visits the entry points from one variant up to another, and loads any that it must.
func (f *Function) each(from, to int, visit func(*entry) error) error {
	for variant := from; variant < to; variant++ {
		e, err := f.entry(variant)
		if err == nil {
			err = visit(e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Raw returns the fastest entry point, or zero if it can't be loaded.
func (f *Function) Raw() cu.CUfunction {
	e, err := f.entry(0)
	if err != nil {
		return 0
	}
	return e.raw
}

// least returns a variant's answer about g, or for backend.AnyPlain the least of theirs.
func (f *Function) least(variant int, g *backend.Grid, name string, ask func(*int32, cu.CUfunction) error) (int, error) {
	from, to := variant, variant+1
	if variant == backend.AnyPlain {
		from, to = 0, max(len(f.entries)-1, 1)
	}
	least := int32(math.MaxInt32)
	err := f.each(from, to, func(e *entry) error {
		if err := e.allow(g); err != nil {
			return err
		}
		var n int32
		err := f.c.Call(name, func() error { return ask(&n, e.raw) })
		least = min(least, n)
		return err
	})
	if err != nil {
		return 0, err
	}
	return int(least), nil
}

// Context returns the owner.
func (f *Function) Context() *Context { return f.c }

// Attribute reads an attribute of Raw.
func (f *Function) Attribute(attr cu.CUfunction_attribute) (int, error) {
	e, err := f.entry(0)
	if err != nil {
		return 0, err
	}
	return e.attribute(attr)
}

// Each makes a call for each entry point.
func (f *Function) Each(name string, call func(cu.CUfunction) error) error {
	return f.each(0, len(f.entries), func(e *entry) error { return f.c.Call(name, func() error { return call(e.raw) }) })
}

// SetAttribute sets an attribute of each entry point.
func (f *Function) SetAttribute(attr cu.CUfunction_attribute, value int) error {
	return f.each(0, len(f.entries), func(e *entry) error {
		e.grantMu.Lock()
		defer e.grantMu.Unlock()
		return e.set(attr, value)
	})
}

func count(d [3]int) int { return d[0] * d[1] * d[2] }

// Params returns the offset and size of each parameter, or nil if the driver is
// too old to say and the module's image doesn't.
func (f *Function) Params() ([]backend.Param, error) {
	e, err := f.entry(0)
	if err != nil {
		return nil, err
	}
	return e.params()
}

// MaxThreads implements backend.Function. A variant that is loaded later may lower it.
func (f *Function) MaxThreads() int {
	n := f.c.limits.BlockThreads
	for i := range f.entries {
		if e := f.entries[i].Load(); e != nil {
			n = min(n, e.maxThreads)
		}
	}
	return n
}

// SharedBytes implements backend.Function.
func (f *Function) SharedBytes() (n int) {
	for i := range f.entries {
		if e := f.entries[i].Load(); e != nil {
			n = max(n, e.sharedBytes)
		} else {
			n = max(n, f.program.SharedBytes)
		}
	}
	return n
}

// Load implements backend.Function.
func (f *Function) Load(variant int) (stackBytes int, err error) {
	e, err := f.entry(variant)
	if err != nil {
		return 0, err
	}
	return e.stackBytes, nil
}

// Symbol implements backend.Function. The compiler drops a variable whose uses
// it has all removed.
func (f *Function) Symbol(name string) (addr uint64, bytes int, err error) {
	if f.whole == nil {
		return 0, 0, nil
	}
	if addr, bytes, err = f.whole.Global(name); errors.Is(err, cu.CUDA_ERROR_NOT_FOUND) {
		return 0, 0, nil
	}
	return addr, bytes, err
}

// Unload implements backend.Function.
func (f *Function) Unload() (err error) {
	if f.whole != nil {
		return f.whole.Unload()
	}
	for i := range f.entries {
		if e := f.entries[i].Load(); e != nil {
			err = errors.Join(err, e.module.Unload())
		}
	}
	return err
}

// Resident implements backend.Function.
func (f *Function) Resident(variant int, g *backend.Grid) (int, error) {
	if g.Cluster != [3]int{} {
		clusters, err := f.ActiveClusters(variant, g)
		return clusters * count(g.Cluster), err
	}
	blocks, err := f.ActiveBlocks(variant, g)
	return blocks * f.c.multiprocessors, err
}

// ActiveBlocks returns how many of g's blocks one multiprocessor runs at once.
func (f *Function) ActiveBlocks(variant int, g *backend.Grid) (int, error) {
	return f.least(variant, g, "cuOccupancyMaxActiveBlocksPerMultiprocessor", func(n *int32, entry cu.CUfunction) error {
		return cu.OccupancyMaxActiveBlocksPerMultiprocessor(n, entry, int32(count(g.Block)), uint64(g.SharedBytes))
	})
}

// ActiveBlocksWithFlags is ActiveBlocks of [backend.AnyPlain], with flags for the driver.
func (f *Function) ActiveBlocksWithFlags(g *backend.Grid, flags cu.CUoccupancy_flags) (int, error) {
	return f.least(backend.AnyPlain, g, "cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags", func(n *int32, entry cu.CUfunction) error {
		return cu.OccupancyMaxActiveBlocksPerMultiprocessorWithFlags(n, entry, int32(count(g.Block)), uint64(g.SharedBytes), uint32(flags))
	})
}

// ActiveClusters returns how many of g's clusters the device runs at once.
func (f *Function) ActiveClusters(variant int, g *backend.Grid) (int, error) {
	one := *g
	one.Blocks, one.Cooperative = g.Cluster, false
	return f.askClusters("cuOccupancyMaxActiveClusters", cu.OccupancyMaxActiveClusters, variant, &one)
}

// MaxClusterSize returns the most blocks like g's that can be a cluster.
func (f *Function) MaxClusterSize(g *backend.Grid) (int, error) {
	free := *g
	free.Cluster, free.Cooperative = [3]int{}, false
	// The answer stops at what the kernel has asked for, and a launch would ask for more.
	if f.c.limits.Clusters {
		large := &backend.Grid{Cluster: [3]int{plainClusterBlocks + 1, 1, 1}}
		if err := f.each(0, len(f.entries), func(e *entry) error { return e.allow(large) }); err != nil {
			return 0, err
		}
	}
	return f.askClusters("cuOccupancyMaxPotentialClusterSize", cu.OccupancyMaxPotentialClusterSize, backend.AnyPlain, &free)
}

func (f *Function) askClusters(name string, ask func(*int32, cu.CUfunction, *cu.CUlaunchConfig) error, variant int, g *backend.Grid) (int, error) {
	if !f.c.limits.Clusters {
		return 0, fmt.Errorf("clusters need compute capability 9.0: %w", errors.ErrUnsupported)
	}
	call := new(launchCall)
	call.configure(g)
	return f.least(variant, g, name, func(n *int32, entry cu.CUfunction) error { return ask(n, entry, &call.config) })
}

// launchCall is the memory that a launch shows the driver. A stream keeps one,
// so that launching does not allocate.
type launchCall struct {
	config cu.CUlaunchConfig
	// extra is the list that passes arguments as one buffer.
	extra struct {
		bufferKey uintptr
		buffer    *byte
		sizeKey   uintptr
		size      *uint64
		end       uintptr
	}
	size  uint64
	only  unsafe.Pointer // the list of a kernel's one parameter
	attrs [5]cu.CUlaunchAttribute
}

// pass returns the list that passes an argument buffer.
func (call *launchCall) pass(params []byte) *unsafe.Pointer {
	if len(params) == 0 {
		return nil
	}
	if x := &call.extra; x.buffer != &params[0] {
		x.bufferKey, x.buffer, x.sizeKey, x.size = cu.CU_LAUNCH_PARAM_BUFFER_POINTER, &params[0], cu.CU_LAUNCH_PARAM_BUFFER_SIZE, &call.size
	}
	call.size = uint64(len(params))
	return (*unsafe.Pointer)(unsafe.Pointer(&call.extra))
}

func (call *launchCall) setShape(g *backend.Grid) {
	c := &call.config
	c.GridDimX, c.GridDimY, c.GridDimZ = uint32(g.Blocks[0]), uint32(g.Blocks[1]), uint32(g.Blocks[2])
	c.BlockDimX, c.BlockDimY, c.BlockDimZ = uint32(g.Block[0]), uint32(g.Block[1]), uint32(g.Block[2])
	c.SharedMemBytes = uint32(g.SharedBytes)
}

func (call *launchCall) configure(g *backend.Grid) {
	call.setShape(g)
	call.config.NumAttrs = 0
	if g.Window != nil {
		setWindow(call.add(cu.CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW), g.Window)
	}
	if g.Cooperative {
		*call.add(cu.CU_LAUNCH_ATTRIBUTE_COOPERATIVE).Cooperative() = 1
	}
	if g.Priority != 0 {
		*call.add(cu.CU_LAUNCH_ATTRIBUTE_PRIORITY).Priority() = int32(g.Priority)
	}
	if g.Cluster[0] != 0 {
		dim := call.add(cu.CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).ClusterDim()
		dim.X, dim.Y, dim.Z = uint32(g.Cluster[0]), uint32(g.Cluster[1]), uint32(g.Cluster[2])
	}
}

func (call *launchCall) add(id cu.CUlaunchAttributeID) *cu.CUlaunchAttributeValue {
	c := &call.config
	a := &call.attrs[c.NumAttrs]
	*a = cu.CUlaunchAttribute{Id: id}
	c.Attrs, c.NumAttrs = &call.attrs[0], c.NumAttrs+1
	return &a.Value
}

// Launch implements backend.Stream.
func (s *Stream) Launch(function backend.Function, l *backend.Launch) error {
	f, call := function.(*Function), &s.call
	e, c := f.entries[l.Variant].Load(), &call.config
	// Most launches have nothing to ask for, and no attributes.
	if e != nil && l.Block[0]*l.Block[1]*l.Block[2] <= e.maxThreads && !f.dependent &&
		l.SharedBytes|l.Cluster[0]|int(l.Priority) == 0 && !l.Cooperative && l.Window == nil {
		call.setShape(&l.Grid)
		c.NumAttrs = 0
	} else {
		var err error
		if e, err = f.entryFor(l); err != nil {
			return err
		}
		if call.configure(&l.Grid); f.isDependent(&l.Grid) {
			*call.add(cu.CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION).ProgrammaticStreamSerializationAllowed() = 1
		}
	}
	c.HStream = s.Raw
	// A Go kernel has one parameter. If that is aligned for tensor maps a GPU has padding ahead of it, so a buffer won't do.
	var params, extra *unsafe.Pointer
	if l.Kernel != nil {
		call.only, params = unsafe.Pointer(&l.Params[0]), &call.only
	} else {
		extra = call.pass(l.Params)
	}

	// A stream of its own tells the driver the context, so the launch usually
	// works whichever is current. One that is refused for that has done nothing.
	const name = "cuLaunchKernelEx"
	if s.Raw > cu.CU_STREAM_PER_THREAD && s.c.lost.Load() == nil {
		s.enter()
		err := cu.LaunchKernelEx(c, e.raw, params, extra)
		if s.leave(); err == nil {
			return nil
		} else if !blamesContext(err) {
			return s.c.check(name, err)
		}
	}
	entry := e.raw
	return s.Queue(name, func(cu.CUstream) error { return cu.LaunchKernelEx(c, entry, params, extra) })
}

//nolint:errorlint // straight from package cu
func blamesContext(err error) bool {
	return err == cu.CUDA_ERROR_INVALID_CONTEXT || err == cu.CUDA_ERROR_INVALID_HANDLE || fatal(err)
}
