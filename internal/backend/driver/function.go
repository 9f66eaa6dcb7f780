package driver

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/ffi"
	"github.com/weft-gpu/weft/sys/cu"
)

// Function is a kernel: one entry point, or one for each of its variants.
type Function struct {
	module  *Module
	entries []cu.CUfunction
	symbol  string // of the first

	maxThreads, sharedBytes, stackBytes int

	// The driver wants to be asked before a launch with much shared memory or a
	// large cluster. These say what it has granted.
	grantMu      sync.Mutex
	dynamicBytes atomic.Int64
	largeCluster atomic.Bool
}

const (
	plainSharedBytes   = 48 << 10
	plainClusterBlocks = 8
)

// Function finds a kernel's entry points.
func (m *Module) Function(names ...string) (*Function, error) {
	f := &Function{module: m, symbol: names[0], maxThreads: m.c.limits.BlockThreads, entries: make([]cu.CUfunction, len(names))}
	for i, name := range names {
		err := m.c.Call("cuModuleGetFunction", func() error { return cu.ModuleGetFunction(&f.entries[i], m.Raw, ffi.CString(name)) })
		get := func(attr cu.CUfunction_attribute) (v int) {
			if err == nil {
				v, err = f.attribute(f.entries[i], attr)
			}
			return v
		}
		f.maxThreads = min(f.maxThreads, get(cu.CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK))
		f.sharedBytes = max(f.sharedBytes, get(cu.CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES))
		f.stackBytes = max(f.stackBytes, get(cu.CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES))
		if err != nil {
			return nil, err
		}
	}
	f.dynamicBytes.Store(int64(max(plainSharedBytes-f.sharedBytes, 0)))
	return f, nil
}

// Raw returns the entry point that launches most often use.
func (f *Function) Raw() cu.CUfunction { return f.entries[0] }

// least returns the least answer of the entry points for plain launches, or else that of the general one.
func (f *Function) least(fast bool, name string, ask func(*int32, cu.CUfunction) error) (int, error) {
	general := len(f.entries) - 1
	entries := f.entries[general:]
	if fast && general > 0 {
		entries = f.entries[:general]
	}
	least := int32(math.MaxInt32)
	for _, entry := range entries {
		var n int32
		if err := f.module.c.Call(name, func() error { return ask(&n, entry) }); err != nil {
			return 0, err
		}
		least = min(least, n)
	}
	return int(least), nil
}

// Context returns the owner.
func (f *Function) Context() *Context { return f.module.c }

func (f *Function) attribute(entry cu.CUfunction, attr cu.CUfunction_attribute) (int, error) {
	var v int32
	err := f.module.c.Call("cuFuncGetAttribute", func() error { return cu.FuncGetAttribute(&v, attr, entry) })
	return int(v), err
}

// Attribute reads an attribute of Raw.
func (f *Function) Attribute(attr cu.CUfunction_attribute) (int, error) {
	return f.attribute(f.Raw(), attr)
}

// Each makes a call for each entry point.
func (f *Function) Each(name string, call func(cu.CUfunction) error) error {
	for _, entry := range f.entries {
		if err := f.module.c.Call(name, func() error { return call(entry) }); err != nil {
			return err
		}
	}
	return nil
}

// SetAttribute sets an attribute of each entry point.
func (f *Function) SetAttribute(attr cu.CUfunction_attribute, value int) error {
	f.grantMu.Lock()
	defer f.grantMu.Unlock()
	return f.set(attr, value)
}

func (f *Function) set(attr cu.CUfunction_attribute, value int) error {
	err := f.Each("cuFuncSetAttribute", func(entry cu.CUfunction) error { return cu.FuncSetAttribute(entry, attr, int32(value)) })
	switch {
	case err != nil:
	case attr == cu.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
		f.dynamicBytes.Store(int64(value))
	case attr == cu.CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
		f.largeCluster.Store(value != 0)
	}
	return err
}

// Allow asks the driver for what g needs beyond the defaults.
func (f *Function) Allow(g *backend.Grid) error {
	needsShared := func() bool { return int64(g.SharedBytes) > f.dynamicBytes.Load() }
	needsCluster := count(g.Cluster) > plainClusterBlocks && !f.largeCluster.Load()
	if !needsShared() && !needsCluster {
		return nil
	}
	f.grantMu.Lock()
	defer f.grantMu.Unlock()
	if needsShared() {
		if err := f.set(cu.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, g.SharedBytes); err != nil {
			return err
		}
	}
	if needsCluster {
		return f.set(cu.CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1)
	}
	return nil
}

func count(d [3]int) int { return d[0] * d[1] * d[2] }

// Params returns the offset and size of each parameter, or nil if the driver is
// too old to say and the module's image doesn't.
func (f *Function) Params() ([]backend.Param, error) {
	params := []backend.Param{}
	for {
		var offset, size uint64
		err := f.module.c.Call("cuFuncGetParamInfo", func() error {
			return cu.FuncGetParamInfo(f.Raw(), uint64(len(params)), &offset, &size)
		})
		switch {
		case errors.Is(err, cu.CUDA_ERROR_INVALID_VALUE): // past the last
			return params, nil
		case errors.Is(err, errors.ErrUnsupported):
			return f.listedParams(), nil
		case err != nil:
			return nil, err
		}
		params = append(params, backend.Param{Offset: int(offset), Size: int(size)})
	}
}

func (f *Function) listedParams() []backend.Param {
	listed, err := f.module.image.Params(f.symbol)
	if err != nil {
		return nil
	}
	params := make([]backend.Param, len(listed))
	for i, p := range listed {
		params[i] = backend.Param(p)
	}
	return params
}

// MaxThreads implements backend.Function.
func (f *Function) MaxThreads() int { return f.maxThreads }

// SharedBytes implements backend.Function.
func (f *Function) SharedBytes() int { return f.sharedBytes }

// StackBytes implements backend.Function.
func (f *Function) StackBytes() int { return f.stackBytes }

// Symbol implements backend.Function. The compiler drops a variable whose uses
// it has all removed.
func (f *Function) Symbol(name string) (addr uint64, bytes int, err error) {
	if addr, bytes, err = f.module.Global(name); errors.Is(err, cu.CUDA_ERROR_NOT_FOUND) {
		return 0, 0, nil
	}
	return addr, bytes, err
}

// Unload implements backend.Function.
func (f *Function) Unload() error { return f.module.Unload() }

// Resident implements backend.Function.
func (f *Function) Resident(fast bool, g *backend.Grid) (int, error) {
	if g.Cluster != [3]int{} {
		clusters, err := f.ActiveClusters(fast, g)
		return clusters * count(g.Cluster), err
	}
	blocks, err := f.ActiveBlocks(fast, g)
	return blocks * f.module.c.multiprocessors, err
}

// ActiveBlocks returns how many of g's blocks one multiprocessor runs at once.
func (f *Function) ActiveBlocks(fast bool, g *backend.Grid) (int, error) {
	if err := f.Allow(g); err != nil {
		return 0, err
	}
	return f.least(fast, "cuOccupancyMaxActiveBlocksPerMultiprocessor", func(n *int32, entry cu.CUfunction) error {
		return cu.OccupancyMaxActiveBlocksPerMultiprocessor(n, entry, int32(count(g.Block)), uint64(g.SharedBytes))
	})
}

// ActiveClusters returns how many of g's clusters the device runs at once.
func (f *Function) ActiveClusters(fast bool, g *backend.Grid) (int, error) {
	one := *g
	one.Blocks, one.Cooperative = g.Cluster, false
	return f.askClusters("cuOccupancyMaxActiveClusters", cu.OccupancyMaxActiveClusters, fast, &one)
}

// MaxClusterSize returns the most blocks like g's that can be a cluster.
func (f *Function) MaxClusterSize(g *backend.Grid) (int, error) {
	free := *g
	free.Cluster, free.Cooperative = [3]int{}, false
	// The answer stops at what the kernel has asked for, and a launch would ask for more.
	if f.module.c.limits.Clusters {
		if err := f.Allow(&backend.Grid{Cluster: [3]int{plainClusterBlocks + 1, 1, 1}}); err != nil {
			return 0, err
		}
	}
	return f.askClusters("cuOccupancyMaxPotentialClusterSize", cu.OccupancyMaxPotentialClusterSize, true, &free)
}

func (f *Function) askClusters(name string, ask func(*int32, cu.CUfunction, *cu.CUlaunchConfig) error, fast bool, g *backend.Grid) (int, error) {
	c := f.module.c
	if !c.limits.Clusters {
		return 0, fmt.Errorf("clusters need compute capability 9.0: %w", errors.ErrUnsupported)
	}
	if err := f.Allow(g); err != nil {
		return 0, err
	}
	call := new(launchCall)
	call.configure(g, 0)
	return f.least(fast, name, func(n *int32, entry cu.CUfunction) error { return ask(n, entry, &call.config) })
}

// launchCall is the memory that a launch shows the driver. A stream keeps one,
// so that launching does not allocate.
type launchCall struct {
	config cu.CUlaunchConfig
	attrs  [2]cu.CUlaunchAttribute
	// extra is the list that passes arguments as one buffer.
	extra struct {
		bufferKey uintptr
		buffer    *byte
		sizeKey   uintptr
		size      *uint64
		end       uintptr
	}
	size uint64
}

func (call *launchCall) configure(g *backend.Grid, s cu.CUstream) {
	c := &call.config
	c.GridDimX, c.GridDimY, c.GridDimZ = uint32(g.Blocks[0]), uint32(g.Blocks[1]), uint32(g.Blocks[2])
	c.BlockDimX, c.BlockDimY, c.BlockDimZ = uint32(g.Block[0]), uint32(g.Block[1]), uint32(g.Block[2])
	c.SharedMemBytes, c.HStream, c.Attrs, c.NumAttrs = uint32(g.SharedBytes), s, nil, 0
	add := func(id cu.CUlaunchAttributeID) *cu.CUlaunchAttributeValue {
		a := &call.attrs[c.NumAttrs]
		*a = cu.CUlaunchAttribute{Id: id}
		c.Attrs, c.NumAttrs = &call.attrs[0], c.NumAttrs+1
		return &a.Value
	}
	if g.Cooperative {
		*add(cu.CU_LAUNCH_ATTRIBUTE_COOPERATIVE).Cooperative() = 1
	}
	if g.Cluster[0] != 0 {
		dim := add(cu.CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).ClusterDim()
		dim.X, dim.Y, dim.Z = uint32(g.Cluster[0]), uint32(g.Cluster[1]), uint32(g.Cluster[2])
	}
}

// Launch implements backend.Stream.
func (s *Stream) Launch(function backend.Function, l *backend.Launch) error {
	f := function.(*Function)
	if err := f.Allow(&l.Grid); err != nil {
		return err
	}
	if s.call == nil {
		s.call = new(launchCall)
		s.call.extra.bufferKey, s.call.extra.sizeKey = cu.CU_LAUNCH_PARAM_BUFFER_POINTER, cu.CU_LAUNCH_PARAM_BUFFER_SIZE
		s.call.extra.size = &s.call.size
	}
	call := s.call
	call.configure(&l.Grid, s.Raw)
	var extra *unsafe.Pointer
	if len(l.Params) > 0 {
		call.extra.buffer, call.size = &l.Params[0], uint64(len(l.Params))
		extra = (*unsafe.Pointer)(unsafe.Pointer(&call.extra))
	}
	entry := f.entries[l.Variant]
	const name = "cuLaunchKernelEx"

	// A stream of its own tells the driver the context, so the launch usually
	// works whichever is current. One that is refused for that has done nothing.
	if s.Raw > cu.CU_STREAM_PER_THREAD && s.c.lost.Load() == nil {
		if err := cu.LaunchKernelEx(&call.config, entry, nil, extra); !blamesContext(err) {
			return s.c.check(name, err)
		}
	}
	return s.Queue(name, func(cu.CUstream) error { return cu.LaunchKernelEx(&call.config, entry, nil, extra) })
}

//nolint:errorlint // straight from package cu
func blamesContext(err error) bool {
	return err != nil && (err == cu.CUDA_ERROR_INVALID_CONTEXT || err == cu.CUDA_ERROR_INVALID_HANDLE || fatal(err))
}
