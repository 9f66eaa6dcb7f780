// Package abi is the contract between compiled kernels and the host runtime:
// how a kernel is described, how its arguments are laid out, and how it
// reports panics and output.
//
// Generated files hold values of these types, so a change to a field's name
// or meaning needs a new format. The device's side of the contract is in
// internal/compiler/support.
package abi

// Kernel describes one compiled Go kernel, or one instance of a generic one.
type Kernel struct {
	// Name is the Go name, with type arguments if there are any.
	Name string
	// MinArch is the lowest compute capability that runs the kernel, as in 80
	// for 8.0. Zero means any that Weft supports.
	MinArch int

	// Variants are the kernel's entries, the fastest first. A launch takes the first that suits it.
	Variants []Variant
	// Steps are what the conditions of variants, and Reciprocals, are computed by.
	Steps       []Step
	Reciprocals []Reciprocal
	// Watch, if not zero, is the offset of a hidden argument of 4 bytes. That says whether
	// threads start by asking if their launch has been canceled, and is decided by
	// the result of the step Work. See [Watches].
	Watch, Work int

	// CallRegisters is set for a kernel so large that its functions are assembled one by one, and is how many each may take.
	CallRegisters int

	// Block is the size given by block=, or zero.
	Block [3]int
	// Params has one entry for each parameter after the gpu.Thread. A struct or an array
	// that holds slices has one for each member instead, with a name such as a.Rows[2].
	Params []Param
	// ParamBytes is the size of the argument buffer, which starts with a Header.
	ParamBytes int
	// SharedBytes is the static shared memory of one block.
	SharedBytes int
	Locals      Locals
	Tiles       Tiles
	Uses        Uses

	// Sites are the places that can panic or print. Records refer to them by index.
	Sites []Site
	// Vars are the gpu.Constant and gpu.Global variables that the kernel uses.
	Vars []Var
	// Variables are the other package-level variables that it reads, and Types
	// describes their values.
	Variables []Variable
	Types     []Type
	// Image, if not empty, names 8 bytes of the compiled module that must hold the
	// address of an image of the Variables.
	Image string
	// SharedLines are the lines that call gpu.Shared twice or more for one type.
	SharedLines []SharedLine
}

// SharedLine helps the CPU device, which sees lines but not columns, to tell
// calls of gpu.Shared apart. A thread makes all of the line's calls, in order.
type SharedLine struct {
	// File is as for a Site.
	File string
	// Calls counts the calls for all types.
	Line, Calls int
}

// MaxParamBytes is the largest argument buffer that every supported driver takes.
const MaxParamBytes = 4096

// Param places one argument in the argument buffer.
type Param struct {
	Name string
	Kind ParamKind
	// Offset and Size are in bytes. A value of size zero takes no room.
	Offset, Size int
	// Reads and Writes say what the kernel may do to a slice's elements.
	Reads, Writes bool
	// Small marks a 64-bit integer that is at most FastLimit in a plain launch.
	Small bool
	// Extents names the ints of a handle, with spaces between, for messages.
	Extents string
}

// ParamKind says how an argument travels.
type ParamKind uint8

const (
	// ValueParam is a pointer-free value, copied as Go lays it out.
	ValueParam ParamKind = iota
	// SliceParam is a device address and then a length, 8 bytes each. The
	// capacity is the length. An empty slice is nil, on both devices.
	//
	// For a handle, such as a gpu.Pitched, that type's int fields follow, as Size
	// shows. In a plain launch they too are at most FastLimit. The address of a
	// texture or surface is the driver's name for it.
	SliceParam
)

// Uses is the set of facilities that a kernel needs from a launch.
type Uses uint32

const (
	// Barriers: threads of a block meet, at barriers or warp operations.
	Barriers Uses = 1 << iota
	// Atomics: a thread may wait for another through memory.
	Atomics
	// Heap: Header.Heap must be set.
	Heap
	// Print: Header.Output must be set.
	Print
	// Recursive: Header.Stack must be set. It comes with Heap.
	Recursive
	// GridSync: the launch must be cooperative, and Status.Arrived zero.
	GridSync
	// ClusterSync: threads of a cluster meet.
	ClusterSync
	// DynamicShared: the kernel reads its shape's dynamic shared memory.
	DynamicShared
	// Dependent: from compute capability 9.0, each thread first waits for the kernel ahead of
	// it, so the launch may start before that has ended.
	Dependent
)

// Var is a package-level variable whose value the host sets for each context.
type Var struct {
	// Package is an import path, and Name the variable's name in it.
	Package, Name string
	// Symbol names the variable in the compiled module. For a gpu.Constant it
	// is Size bytes of constant memory that hold the value. For a gpu.Global it
	// is 8 bytes that hold the device address of the value, so that all of a
	// context's kernels share one copy.
	Symbol   string
	Size     int
	Constant bool
	// Writes says whether the kernel may change a gpu.Global.
	Writes bool
}
