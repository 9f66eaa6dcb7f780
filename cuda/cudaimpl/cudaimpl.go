package cudaimpl

import (
	"unsafe"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/backend/driver"
	"github.com/weft-gpu/weft/internal/bundle"
	"github.com/weft-gpu/weft/internal/core/launch"
	"github.com/weft-gpu/weft/internal/core/memory"
	"github.com/weft-gpu/weft/internal/cpu"
	"github.com/weft-gpu/weft/internal/stale"
)

// Version2 is named by generated files of format 2, so that one that is newer
// than the module fails to build at a line that says why.
const Version2 = true

// Version1 stops the build of a file of format 1, which takes it for a constant.
// The compiler's message quotes the tag.
var Version1 struct {
	_ struct{} `weft:"an earlier Weft wrote this file: run weft gen"`
}

// The description of a compiled kernel.
type (
	// Kernel is what the compiler says about a kernel.
	Kernel = abi.Kernel
	// Param places one argument.
	Param = abi.Param
	// Variant is one of a kernel's entries.
	Variant = abi.Variant
	// Condition is what a Variant assumes of a launch.
	Condition = abi.Condition
	// Step is a piece of the arithmetic for conditions.
	Step = abi.Step
	// Reciprocal is a hidden argument that stands for a divisor.
	Reciprocal = abi.Reciprocal
	// Locals describes the local variables that are outside frames.
	Locals = abi.Locals
	// Site is a place that panics or prints.
	Site = abi.Site
	// Var is a gpu.Constant or gpu.Global that a kernel uses.
	Var = abi.Var
	// Variable is any other package-level variable that a kernel reads.
	Variable = abi.Variable
	// Type describes the values of a Variable.
	Type = abi.Type
	// Part is a piece of a Type.
	Part = abi.Part
	// Case is a function or a dynamic type that a Variable may hold.
	Case = abi.Case
	// MapField places the key or the value in a map's entry.
	MapField = abi.MapField
	// Capture is a variable of a closure.
	Capture = abi.Capture
	// SharedLine is a line that calls gpu.Shared more than once.
	SharedLine = abi.SharedLine
	// Tiles is what a kernel's tiles need from a launch.
	Tiles = abi.Tiles
	// TensorMap is a hidden argument that describes a tensor to the copy engine.
	TensorMap = abi.TensorMap
	// Uses is the set of facilities that a kernel needs.
	Uses = abi.Uses
)

// The kinds of Param.
const (
	ValueParam = abi.ValueParam
	SliceParam = abi.SliceParam
)

// The kinds of Site.
const (
	PanicSite  = abi.PanicSite
	PrintfSite = abi.PrintfSite
	StderrSite = abi.StderrSite
)

// The members of Uses.
const (
	Barriers      = abi.Barriers
	Atomics       = abi.Atomics
	Heap          = abi.Heap
	Print         = abi.Print
	Recursive     = abi.Recursive
	GridSync      = abi.GridSync
	ClusterSync   = abi.ClusterSync
	DynamicShared = abi.DynamicShared
	Dependent     = abi.Dependent
)

// Code is a compiled kernel. Its fields are Kernel; [PTX]; and Vars, the [Address] of each
// of Kernel.Vars. An address that is missing or zero is looked up among those given to [RegisterVar].
// Variables has the Address of each of Kernel.Variables.
// A kernel is refused if the program has other Go code than its [Origin]. Replaces
// is set in code that stands in for a library's; see [Register]. Heap is [DeviceHeap] if Kernel.Uses has [Heap].
// Tiles is [BlockTiles] if Kernel.Tiles has shared memory.
type Code = launch.Code

// HeapSupport is the host's part of the device heap.
type HeapSupport = launch.HeapSupport

// DeviceHeap returns it. A program that never calls this doesn't link it.
func DeviceHeap() HeapSupport { return launch.DeviceHeap() }

// TileSupport is the host's part of package tile.
type TileSupport = launch.TileSupport

// BlockTiles returns it. A program that never calls this doesn't link it.
func BlockTiles() TileSupport { return launch.BlockTiles() }

// PTX leads to a kernel's code for GPUs. The zero value has none.
type PTX = bundle.Code

// Bundle takes the content of a generated .bin file, its hash, and the lines of Go that
// it refers to. It returns the PTX of each of the file's kernels, and inflates nothing.
func Bundle(data, sum string, lines ...string) func(kernel int) PTX {
	return bundle.Embed(data, sum, lines...)
}

// WithNVRTC returns the code of a kernel that calls CUDA C++, which NVRTC compiles at the
// first launch if the bundle has no PTX for it that the driver takes.
func WithNVRTC(code PTX) PTX {
	code.Compile = driver.CompileCUDA
	return code
}

// WithLinker returns the code of a large kernel, whose functions the driver assembles one by one.
func WithLinker(code PTX) PTX {
	code.Link = driver.LinkPTX
	return code
}

// Origin says what Go code something was generated from. The zero value says nothing.
type Origin = stale.Origin

// Origins takes a generated file's record of hashes, and returns the origin of each of
// the record's entries. The caller must be in that file.
func Origins(record string) func(entry int) Origin { return stale.Embed(record, 1) }

// Address identifies a package-level variable.
type Address = launch.VarAddress

// AddressOf identifies a package-level variable.
func AddressOf[V any](v *V) Address { return launch.AddressOf(unsafe.Pointer(v)) }

// RegisterVar identifies a variable to kernels whose generated files can't name
// it. The result means nothing; it lets a variable's initialiser make the call.
func RegisterVar(pkg, name string, v Address) bool {
	launch.RegisterVar(pkg, name, v)
	return true
}

// Worker deals out threads on the CPU device. A CPU body is
//
//	for w.Next() {
//		Saxpy(gpu.Thread(w.Thread()), a, x, y)
//	}
type Worker = cpu.Worker

// NewKernel returns the descriptor of a kernel whose arguments are the fields of
// A. The CPU device calls run on each of its workers.
func NewKernel[A any](code *Code, run func(*Worker, *A)) *cuda.Kernel[A] {
	return (*cuda.Kernel[A])(launch.NewKernel(code, run))
}

// NewGPUKernel is like [NewKernel], for a kernel that the CPU device doesn't run.
func NewGPUKernel[A any](code *Code) *cuda.Kernel[A] {
	return (*cuda.Kernel[A])(launch.NewGPUKernel[A](code))
}

// Register supplies the code of one instance of a generic kernel. The key is
// the instance's argument struct: import path, dot, name and type arguments, as
// package reflect spells them. That is go/types' spelling with full import
// paths, aliases resolved, and uint8 and int32 for byte and rune. Spaces don't
// count. A main package is "main" in a program and has its import path in a
// test, so a key that mentions one is registered both ways.
//
// The key may also be the argument struct of a library's kernel, whose own code is
// stale in this build. Of all the code for a kernel, a launch takes some that is not stale.
//
// The result means nothing; it lets a variable's initialiser make the call.
func Register(key string, code *Code) bool {
	launch.RegisterCode(key, code)
	return true
}

// Loaded returns what [Instance] has returned for A, or nil. It doesn't allocate.
func Loaded[A any]() *cuda.Kernel[A] { return (*cuda.Kernel[A])(launch.LoadedInstance[A]()) }

// Instance returns the descriptor of an instance of the named generic kernel.
// If no package has registered its code, using it is an error on both devices.
func Instance[A any](name string, run func(*Worker, *A)) *cuda.Kernel[A] {
	return (*cuda.Kernel[A])(launch.Instance(name, run))
}

// GPUInstance is like [Instance], for a kernel that the CPU device doesn't run.
func GPUInstance[A any](name string) *cuda.Kernel[A] {
	return (*cuda.Kernel[A])(launch.GPUInstance[A](name))
}

// Elems returns the elements of an argument of a CPU body. An empty slice is nil.
func Elems[T any](d cuda.Slice[T]) []T { return memory.Slice[T](d).Elems() }

// Scratch is like [cuda.AllocUninit], for memory that only s will use. That spares the
// event that would otherwise come between a fill of it and a kernel.
func Scratch[T any](s *cuda.Stream, n int) (cuda.Slice[T], error) {
	d, err := cuda.AllocUninit[T](s, n)
	if h := memory.Slice[T](d).View().Handle(); h != nil {
		h.MarkScratch()
	}
	return d, err
}

// Bytes returns a view of d's bytes, for code that moves whole elements. Unlike one
// from [cuda.Reinterpret], it can be written even if T holds a bool.
func Bytes[T any](d cuda.Slice[T]) cuda.Slice[byte] {
	v := memory.Slice[T](d).View()
	return cuda.Slice[byte](memory.SliceOf[byte](v.Part(0, v.Bytes(), v.Bytes())))
}
