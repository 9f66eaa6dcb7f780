package core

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
)

// Function is a kernel that is loaded in a context.
type Function struct {
	ctx        *Context
	name       string
	dev        backend.Function
	maxThreads int
	occupancy  [2]atomic.Pointer[occupancy]

	// For CUDA C++.
	module  *Handle
	cParams []backend.Param // nil if the driver can't tell
	// For Go.
	code  *abi.Kernel
	index int
	block [3]int
	uses  abi.Uses
	fast  bool
	vars  []boundVar
	// variables is nil if the kernel reads no ordinary package-level variable.
	variables *hostVariables
	// constMu is held from refreshing the module's constants to launching.
	constMu sync.Mutex
}

// NewFunction describes a CUDA C++ kernel of a module.
func NewFunction(module *Handle, name string, dev backend.Function, params []backend.Param) *Function {
	return &Function{ctx: module.Context(), name: name, dev: dev, maxThreads: dev.MaxThreads(), module: module, cParams: params}
}

// Name returns the kernel's name.
func (f *Function) Name() string { return f.name }

// Context returns the owner.
func (f *Function) Context() *Context { return f.ctx }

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
	f.occupancy[0].Store(nil)
	f.occupancy[1].Store(nil)
}

// bound is a Function with the way from a struct of arguments to its buffer.
type bound struct {
	*Function
	params []param
	bytes  int
}

// param is one field of a struct of arguments.
type param struct {
	name          string
	field         uintptr // offset in the struct
	offset, size  int     // in the buffer
	slice         bool
	reads, writes bool
	small         bool
	object        bool // its address is a handle
}

// kernelTable holds the Go kernels that a context has loaded.
type kernelTable struct {
	byDescriptor sync.Map // *descriptor → *loading

	mu      sync.Mutex
	byIndex []*Function
}

type loading struct {
	mu    sync.Mutex
	ready atomic.Pointer[bound]
}

func (t *kernelTable) at(index int) *Function {
	t.mu.Lock()
	defer t.mu.Unlock()
	if index >= len(t.byIndex) { // only a kernel that has damaged its own Header
		return &Function{name: "?", code: new(abi.Kernel)}
	}
	return t.byIndex[index]
}

func (t *kernelTable) add(f *Function) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if f.index = len(t.byIndex); f.index == 1<<kernelBits {
		return fmt.Errorf("the context has reached its limit of %d kernels", 1<<kernelBits)
	}
	t.byIndex = append(t.byIndex, f)
	return nil
}

func (t *kernelTable) unload() error {
	var errs []error
	for _, f := range t.byIndex {
		errs = append(errs, f.dev.Unload())
	}
	return join(errs...)
}

// in returns the kernel as c has it, and loads it at the first call.
func (d *descriptor) in(c *Context) (*bound, error) {
	if d.foreign != nil {
		return d.foreign, nil
	}
	if b := d.last.Load(); b != nil && b.ctx == c {
		return b, nil
	}
	entry, ok := c.kernels.byDescriptor.Load(d)
	if !ok {
		entry, _ = c.kernels.byDescriptor.LoadOrStore(d, new(loading))
	}
	l := entry.(*loading)
	if b := l.ready.Load(); b != nil {
		d.last.Store(b)
		return b, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if b := l.ready.Load(); b != nil {
		return b, nil
	}
	b, err := d.load(c)
	l.ready.Store(b)
	return b, err
}

func (d *descriptor) load(c *Context) (*bound, error) {
	code, err := d.findCode()
	if err != nil {
		return nil, err
	}
	k := &code.Kernel
	params, err := goParams(d.args, k)
	if err != nil {
		return nil, fmt.Errorf("%w: run weft gen", err)
	}
	addresses, err := code.varAddresses()
	if err != nil {
		return nil, err
	}
	if err := c.Enter(); err != nil {
		return nil, err
	}
	defer c.Leave()
	var dev backend.Function
	err = c.WithRoom(func() (err error) {
		dev, err = c.dev.Load(&backend.Program{Kernel: k, PTX: code.PTX, Vars: addresses})
		return err
	})
	if err != nil {
		return nil, err
	}
	f := &Function{ctx: c, name: k.Name, dev: dev, maxThreads: dev.MaxThreads(), code: k, uses: k.Uses, fast: k.General() > 0}
	if k.Block != [3]int{} {
		f.block = [3]int{max(k.Block[0], 1), max(k.Block[1], 1), max(k.Block[2], 1)}
	}
	if err = f.bindVars(addresses); err == nil {
		err = f.bindVariables(code.Variables)
	}
	if err == nil && k.Uses&abi.Recursive != 0 {
		err = c.WithRoom(func() error { return c.dev.ReserveStack(dev.StackBytes() + c.cfg.StackBytes + k.FrameBytes) })
	}
	if err == nil {
		err = c.kernels.add(f)
	}
	if err != nil {
		return nil, join(err, dev.Unload())
	}
	return &bound{f, params, k.ParamBytes}, nil
}

// goParams matches the fields of args with a Go kernel's parameters.
func goParams(args reflect.Type, k *abi.Kernel) ([]param, error) {
	if args.Kind() != reflect.Struct || args.NumField() != len(k.Params) {
		return nil, fmt.Errorf("%v does not hold the %d arguments that were compiled", args, len(k.Params))
	}
	if k.ParamBytes < abi.HeaderBytes || k.ParamBytes > abi.MaxParamBytes {
		return nil, fmt.Errorf("%d bytes of arguments are outside the limit of %d to %d", k.ParamBytes, abi.HeaderBytes, abi.MaxParamBytes)
	}
	if len(k.Variants) == 0 {
		return nil, errors.New("the kernel has no entry")
	}
	params := make([]param, len(k.Params))
	for i, p := range k.Params {
		field := args.Field(i)
		slice, size := isSlice(field.Type), int(field.Type.Size())
		shaped, object := shapedKind(field.Type)
		if shaped {
			slice, size = true, min(max(p.Size, sliceParamBytes+8), maxShapedBytes)
		} else if slice {
			size = sliceParamBytes
		} else if err := CheckPointerFree(field.Type); err != nil {
			return nil, argumentError(p.Name, err)
		}
		outside := size > 0 && (p.Offset < abi.HeaderBytes || p.Offset+size > k.ParamBytes)
		if slice != (p.Kind == abi.SliceParam) || size != p.Size || outside || p.Small && size != 8 {
			return nil, fmt.Errorf("argument %s, a %v, is not what was compiled", p.Name, field.Type)
		}
		params[i] = param{p.Name, field.Offset, p.Offset, size, slice, p.Reads, p.Writes, p.Small, object}
		if size == 0 {
			params[i].offset = 0
		}
	}
	return params, nil
}

const (
	pointerBytes    = 8
	sliceParamBytes = 16
	// maxCParamBytes is the most that any driver takes.
	maxCParamBytes = 32764
)

// cLayout places arguments of the given types for a CUDA C++ kernel, and checks
// them against its parameters where those are known.
type cLayout struct {
	f      *Function
	params []param
	bytes  int
}

func (f *Function) layout(count int) (cLayout, error) {
	if f.module == nil {
		return cLayout{}, errors.New("a Go kernel is launched through its launcher")
	}
	if f.cParams != nil && count != len(f.cParams) {
		return cLayout{}, fmt.Errorf("the kernel takes %d arguments, not %d", len(f.cParams), count)
	}
	return cLayout{f: f, params: make([]param, 0, count)}, nil
}

func (l *cLayout) add(name string, t reflect.Type, field uintptr) error {
	shaped, _ := shapedKind(t)
	p := param{name: name, field: field, size: int(t.Size()), slice: shaped || isSlice(t), reads: true}
	align := t.Align()
	if p.slice {
		p.size, align = pointerBytes, pointerBytes
	} else if err := CheckPointerFree(t); err != nil {
		return argumentError(name, err)
	}
	p.offset = (l.bytes + align - 1) / align * align
	if known := l.f.cParams; known != nil {
		want := known[len(l.params)]
		if p.offset = want.Offset; p.size != want.Size {
			return argumentError(name, fmt.Errorf("a %v is passed as %d bytes, and the kernel takes %d", t, p.size, want.Size))
		}
	}
	if l.bytes = max(l.bytes, p.offset+p.size); l.bytes > maxCParamBytes {
		return fmt.Errorf("%d bytes of arguments exceed the limit of %d", l.bytes, maxCParamBytes)
	}
	l.params = append(l.params, p)
	return nil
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
	return &Kernel[A]{descriptor: descriptor{name: f.name, args: args, foreign: &bound{f, l.params, l.bytes}}}, nil
}

// Launch launches a CUDA C++ kernel with listed arguments.
func (f *Function) Launch(s *Stream, shape *Shape, args []any) error {
	l, err := f.layout(len(args))
	if err != nil {
		return err
	}
	// Each argument is copied to memory of its own, where the collector knows its type.
	values := make([]unsafe.Pointer, len(args))
	for i, arg := range args {
		name := strconv.Itoa(i + 1)
		if arg == nil {
			return argumentError(name, errors.New("nil has no type: pass an empty Slice for a null pointer"))
		}
		value := reflect.New(reflect.TypeOf(arg))
		value.Elem().Set(reflect.ValueOf(arg))
		values[i] = value.UnsafePointer()
		if err := l.add(name, value.Type().Elem(), 0); err != nil {
			return err
		}
	}
	b := bound{f, l.params, l.bytes}
	if s.Captured() {
		return s.q.capture.add(b.op(s.q.ctx, *shape, arguments{list: values}))
	}
	return b.launch(s, shape, arguments{list: values}, nil)
}
