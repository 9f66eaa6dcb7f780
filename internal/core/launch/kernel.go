package launch

import (
	"cmp"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/bundle"
	"github.com/weft-gpu/weft/internal/cpu"
	"github.com/weft-gpu/weft/internal/stale"
)

// Code is a compiled Go kernel, as a generated file holds it. Package cudaimpl
// describes its fields.
type Code struct {
	Kernel    abi.Kernel
	PTX       bundle.Code
	Vars      []VarAddress
	Origin    stale.Origin
	Replaces  bool
	Variables []VarAddress
	Heap      HeapSupport
	Tiles     TileSupport
}

// VarAddress identifies a package-level variable.
type VarAddress struct {
	p       unsafe.Pointer
	support variableSupport
	// fill, if not nil, gives the variable its value. It may be called many times. A pointer keeps the struct comparable.
	fill *func()
}

// AddressOf identifies the variable at p.
func AddressOf(p unsafe.Pointer) VarAddress { return VarAddress{p, supportedVariables{}, nil} }

// Computed identifies a variable of its own, which compute sets before a kernel first needs it.
func Computed[T any](compute func() T) VarAddress {
	v := new(T)
	return VarAddress{unsafe.Pointer(v), supportedVariables{}, new(sync.OnceFunc(func() { *v = compute() }))}
}

// Kernel is a kernel whose arguments are the fields of A. It has no methods, since Go
// would compile them all for each instance, in each package that has it.
type Kernel[A any] struct {
	d   Descriptor
	run func(*cpu.Worker, *A)
}

// Describe returns what doesn't depend on A.
func Describe[A any](k *Kernel[A]) *Descriptor { return &k.d }

// Descriptor is the part of a Kernel that is the same for all argument types.
type Descriptor struct {
	name    string
	args    reflect.Type
	code    *Code                 // nil for an instance of a generic kernel
	last    atomic.Pointer[bound] // as the context that last used it has it
	foreign *bound                // set in place of code for CUDA C++
	// runGrid is nil if the kernel has no CPU body. A program with no such body then links none of what runs one.
	runGrid func(*cpu.Launch) *cpu.Panic
}

// NewKernel describes a Go kernel.
func NewKernel[A any](code *Code, run func(*cpu.Worker, *A)) *Kernel[A] {
	return &Kernel[A]{Descriptor{name: code.Kernel.Name, args: reflect.TypeFor[A](), code: code, runGrid: cpu.Run}, run}
}

// NewGPUKernel describes a Go kernel that has no CPU body.
func NewGPUKernel[A any](code *Code) *Kernel[A] {
	return &Kernel[A]{d: Descriptor{name: code.Kernel.Name, args: reflect.TypeFor[A](), code: code}}
}

type registry struct {
	mu   sync.Mutex
	code map[string][]*Code // by instanceKey
}

// What generated files register as their packages are initialised.
var (
	registered   registry
	instances    sync.Map // reflect.Type of A → *Kernel[A]
	varAddresses sync.Map // import path, dot, name → VarAddress
)

// RegisterVar gives the address of a variable.
func RegisterVar(pkg, name string, v VarAddress) { varAddresses.Store(pkg+"."+name, v) }

// RegisterCode gives code for an instance of a generic kernel, or in place of a library's.
func RegisterCode(key string, code *Code) {
	key = instanceKey(key)
	registered.mu.Lock()
	defer registered.mu.Unlock()
	if registered.code == nil {
		registered.code = map[string][]*Code{}
	}
	registered.code[key] = append(registered.code[key], code)
}

// LoadedInstance returns what Instance has returned for A, or nil.
func LoadedInstance[A any]() *Kernel[A] {
	k, _ := instances.Load(reflect.TypeFor[A]())
	typed, _ := k.(*Kernel[A])
	return typed
}

// Instance describes an instance of a generic kernel. Its code is looked up at
// first use, since the package that registers it is initialised later.
func Instance[A any](name string, run func(*cpu.Worker, *A)) *Kernel[A] {
	args := reflect.TypeFor[A]()
	k, _ := instances.LoadOrStore(args, &Kernel[A]{Descriptor{name: name, args: args, runGrid: cpu.Run}, run})
	return k.(*Kernel[A])
}

// GPUInstance is like Instance, for a kernel that has no CPU body.
func GPUInstance[A any](name string) *Kernel[A] {
	args := reflect.TypeFor[A]()
	k, _ := instances.LoadOrStore(args, &Kernel[A]{d: Descriptor{name: name, args: args}})
	return k.(*Kernel[A])
}

// candidates returns all the code that the program has for a kernel, the best first. A
// replacement was made for this very build, and the one registered last is the main module's.
func (d *Descriptor) candidates() []*Code {
	registered.mu.Lock()
	defer registered.mu.Unlock()
	var list []*Code
	if d.code != nil {
		list = append(list, d.code)
	}
	list = append(list, registered.code[instanceKey(d.args.PkgPath()+"."+d.args.Name())]...)
	slices.Reverse(list)
	var replacements, others []*Code
	for _, code := range list {
		if code.Replaces {
			replacements = append(replacements, code)
		} else {
			others = append(others, code)
		}
	}
	return append(replacements, others...)
}

// findCode returns the best code that isn't stale.
func (d *Descriptor) findCode() (*Code, error) {
	var first error
	for _, code := range d.candidates() {
		err := stale.Check(code.Origin)
		if err == nil {
			return code, nil
		}
		first = cmp.Or(first, err)
	}
	if first != nil {
		return nil, first
	}
	_, typeArgs, _ := strings.Cut(d.args.Name(), "[")
	return nil, fmt.Errorf("the instance %s[%s has not been compiled: run weft gen on the package that uses it", d.name, typeArgs)
}

// instanceKey removes what only the linker puts in a type's name: escapes in
// import paths, and the numbers of types declared in functions.
func instanceKey(name string) string {
	if plain, err := url.PathUnescape(name); err == nil {
		name = plain
	}
	parts := strings.Split(name, "·")
	for i := 1; i < len(parts); i++ {
		parts[i] = strings.TrimLeft(parts[i], "0123456789")
	}
	return strings.ReplaceAll(strings.Join(parts, ""), " ", "")
}
