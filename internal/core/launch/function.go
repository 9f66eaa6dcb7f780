package launch

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/core/memory"
	"github.com/weft-gpu/weft/internal/core/order"
	"github.com/weft-gpu/weft/internal/cpu"
)

// Function is a kernel that is loaded in a context.
type Function struct {
	// What every launch reads comes first, in few lines of the cache.
	ctx    *order.Context
	dev    backend.Function
	kernel *backend.Kernel // nil for CUDA C++
	module *order.Handle   // nil for Go
	// ready has a bit for each variant that is loaded, and whose launches need only their arguments.
	ready    atomic.Uint64
	uses     abi.Uses
	direct   bool // some variant may become ready
	fast     bool // it has more than one
	hasSteps bool
	runsBody bool                         // as the kernel says
	runGrid  func(*cpu.Launch) *cpu.Panic // as its descriptor has it
	block    [3]int
	// The most threads of a block, and the most threads and blocks in X.
	maxThreads, maxLine, maxBlocks int

	limits    *backend.Limits
	name      string
	occupancy [16]atomic.Pointer[occupancy] // by variant
	stacks    []atomic.Int64                // by variant: see stackOf. Zero until it is loaded.

	// For CUDA C++.
	cParams []backend.Param // nil if the driver can't tell
	// For Go.
	library *library
	code    *abi.Kernel
	support variableSupport
	heap    HeapSupport
	tiles   *tilePlanner // nil unless its tiles take a GPU's shared memory
	vars    []boundVar
	// varAddresses has the address of each of their values.
	varAddresses []uint64
	// variables is nil if the kernel reads no ordinary package-level variable.
	variables *hostVariables
	// constMu is held from refreshing the module's constants to launching.
	constMu sync.Mutex
}

// NewFunction describes a CUDA C++ kernel of a module.
func NewFunction(module *order.Handle, name string, dev backend.Function, params []backend.Param) *Function {
	f := newFunction(module.Context(), name, dev, 1)
	f.direct, f.module, f.cParams = true, module, params
	return f
}

func newFunction(c *order.Context, name string, dev backend.Function, variants int) *Function {
	f := &Function{ctx: c, limits: c.Backend().Limits(), name: name, dev: dev, maxThreads: dev.MaxThreads(), stacks: make([]atomic.Int64, variants)}
	f.maxLine, f.maxBlocks = min(f.maxThreads, f.limits.Block[0]), f.limits.Grid[0]
	return f
}

// Name returns the kernel's name.
func (f *Function) Name() string { return f.name }

// Context returns the owner.
func (f *Function) Context() *order.Context { return f.ctx }

// Backend returns the device's function, whose methods belong within Do.
func (f *Function) Backend() backend.Function { return f.dev }

// Do calls job while the function is loaded and its context current.
func (f *Function) Do(job func(backend.Function) error) error {
	call := func() error { return job(f.dev) }
	if f.module != nil {
		return f.module.Do(call)
	}
	return f.ctx.Do(call)
}

// Changed forgets what depends on the function's attributes.
func (f *Function) Changed() {
	for i := range f.occupancy {
		f.occupancy[i].Store(nil)
	}
}

type loading struct {
	mu    sync.Mutex
	ready atomic.Pointer[bound]
}

// in returns the kernel as c has it, and loads it at the first call.
func (d *Descriptor) in(c *order.Context) (*bound, error) {
	if d.foreign != nil {
		return d.foreign, nil
	}
	if b := d.last.Load(); b != nil && b.ctx == c {
		return b, nil
	}
	lib := libraryKey.Of(c)
	entry, ok := lib.byDescriptor.Load(d)
	if !ok {
		entry, _ = lib.byDescriptor.LoadOrStore(d, new(loading))
	}
	l := entry.(*loading)
	if b := l.ready.Load(); b != nil {
		lib.remember(d, b)
		return b, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if b := l.ready.Load(); b != nil {
		return b, nil
	}
	b, err := d.load(lib)
	l.ready.Store(b)
	return b, err
}

func (d *Descriptor) load(lib *library) (*bound, error) {
	c := lib.ctx
	code, err := d.findCode()
	if err != nil {
		return nil, err
	}
	k := &code.Kernel
	params, err := goParams(d.args, k)
	if err == nil && k.Uses&abi.Heap != 0 && code.Heap.hold == nil {
		err = errors.New("the kernel's code has no heap")
	}
	if err != nil {
		return nil, fmt.Errorf("%w: run weft gen", err)
	}
	addresses, support, err := code.varAddresses()
	if err != nil {
		return nil, err
	}
	if err := c.Enter(); err != nil {
		return nil, err
	}
	defer c.Leave()
	var dev backend.Function
	err = memory.Of(c).WithRoom(func() (err error) {
		dev, err = c.Backend().Load(&backend.Program{Kernel: k, PTX: code.PTX, Vars: addresses})
		return err
	})
	if err != nil {
		return nil, err
	}
	f := newFunction(c, k.Name, dev, len(k.Variants))
	f.library, f.heap, f.code, f.uses, f.fast, f.hasSteps = lib, code.Heap, k, k.Uses, k.General() > 0, len(k.Steps) > 0
	if k.Block != [3]int{} {
		f.block = [3]int{max(k.Block[0], 1), max(k.Block[1], 1), max(k.Block[2], 1)}
	}
	if f.support = support; support != nil {
		err = support.bind(f, addresses, code.Variables)
	}
	if err == nil {
		f.kernel, err = c.Runtime().Register(k)
	}
	if err != nil {
		return nil, backend.Join(err, dev.Unload())
	}
	lib.keep(dev)
	f.runsBody, f.runGrid = f.kernel.RunsBody, d.runGrid
	if code.Tiles.planner != nil && !f.runsBody {
		f.tiles = code.Tiles.planner(f)
	}
	f.direct = !f.runsBody && f.tiles == nil && support == nil && k.Uses&(abi.Heap|abi.Print) == 0
	return &bound{f, params, k.ParamBytes, simplify(params)}, nil
}

// Bind describes a CUDA C++ kernel whose arguments are the fields of A.
func Bind[A any](f *Function) (*Kernel[A], error) {
	args := reflect.TypeFor[A]()
	if args.Kind() != reflect.Struct {
		return nil, fmt.Errorf("%v is not a struct of arguments", args)
	}
	l, err := f.layout(args.NumField())
	for i := 0; err == nil && i < args.NumField(); i++ {
		field := args.Field(i)
		err = l.add(field.Name, field.Type, field.Offset)
	}
	if err != nil {
		return nil, err
	}
	return &Kernel[A]{d: Descriptor{name: f.name, args: args, foreign: &bound{Function: f, params: l.params, bytes: l.bytes}}}, nil
}

// Launch launches a CUDA C++ kernel with listed arguments.
func (f *Function) Launch(s *order.Stream, shape *Shape, args []any) error {
	l, err := f.layout(len(args))
	if err != nil {
		return err
	}
	// Each argument is copied to memory of its own, where the collector knows its type.
	values := make([]unsafe.Pointer, len(args))
	for i, arg := range args {
		name := strconv.Itoa(i + 1)
		if arg == nil {
			return order.ArgumentError(name, errors.New("nil has no type: pass an empty Slice for a null pointer"))
		}
		value := reflect.New(reflect.TypeOf(arg))
		value.Elem().Set(reflect.ValueOf(arg))
		values[i] = value.UnsafePointer()
		if err := l.add(name, value.Type().Elem(), 0); err != nil {
			return err
		}
	}
	b := bound{Function: f, params: l.params, bytes: l.bytes}
	return b.launch(s, shape, arguments{list: &values}, nil)
}
