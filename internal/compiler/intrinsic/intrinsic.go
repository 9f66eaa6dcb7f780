// Package intrinsic is the table of Go functions that are single operations to the
// passes, whatever their bodies are.
//
// Each stands for a function of package support. If that is a primitive, package ptx
// has its instruction. Otherwise package expand puts its body in place of each call.
//
// A call passes the Go arguments, receiver first, flattened to scalars: a struct gives
// its fields, an array its elements, a string its address and length, a slice its
// address, length and capacity, and a gpu.Thread nothing. The function of package
// support must take and return the same scalars. Pointers have been checked against
// nil, and are not kept.
package intrinsic

import "github.com/weft-gpu/weft/internal/abi"

// Intrinsic says how to compile calls of one Go function.
type Intrinsic struct {
	// Func names a function of package support. One such as "Number.WarpSum" is a method
	// of a generic type, which takes the call's type argument, or else that of its result
	// or last argument.
	Func string

	Effects Effects
	// Uses is added to the Uses of each kernel that calls the function.
	Uses abi.Uses
	// MinArch is the lowest compute capability that has the function, or zero.
	MinArch int
	// If Min < Max, they bound an integer result, inclusively.
	Min, Max int64
	// Cheap marks a pure function that costs no more than arithmetic.
	Cheap bool
	// Exits marks a function that may end its thread.
	Exits bool
	// EachScalar is for a func[T any](Warp, T, int) T, which is called for each scalar of the value.
	EachScalar bool
	// Collective marks an operation of package tile that hangs or goes wrong unless the whole block is alive and makes it.
	Collective bool
}

// Effects says what an intrinsic does besides computing its result. One with
// none is pure: calls may be merged, moved or dropped.
type Effects uint16

const (
	// Reads and Writes apply to the memory behind every pointer argument.
	Reads Effects = 1 << iota
	Writes
	// WritesFirst is Writes for the first pointer argument alone.
	WritesFirst
	// Ordered calls stay in place, like fences and reads of the clock.
	Ordered
	// Observes marks a result that other threads can influence, as with atomics
	// and shuffles. A loop that depends on one may be waiting for them.
	Observes
	// WarpSync needs the lanes of a warp to call together, and BlockSync the
	// threads of a block, or more. Both imply Ordered.
	WarpSync
	BlockSync
	// Varying marks a result that can differ between the threads of a block
	// even when the arguments don't.
	Varying
	// Uniform marks a result that is the same throughout a block, whatever the
	// arguments are.
	Uniform
	// Fences marks a call that no access to memory may move across.
	Fences
	// WarpUniform marks a result that is the same in all the lanes that take part.
	WarpUniform
	// Tile marks a WarpSync call that takes no lanes as its first argument: all must be at one instruction.
	Tile
)

// The Funcs that passes know.
const (
	// Aligned reports whether an address is a multiple of a power of two.
	Aligned = "IsAligned"
	// Ballot is gpu.Warp.Ballot.
	Ballot = "Ballot"
	// Barrier is gpu.Thread.Sync, and Shuffle gpu.Shuffle.
	Barrier, Shuffle = "Barrier", "Scalar.Shuffle"
	// Sqrt is math.Sqrt.
	Sqrt = "Sqrt64"
	// LoadVector and StoreVector have no function, since their types vary too much.
	LoadVector, StoreVector = "loadVector", "storeVector"
)

// Sqrt32 is the name of math32.Sqrt, for [Lookup].
const Sqrt32 = math32Package + ".Sqrt"

// Lookup returns the entry for a function, or nil. The name is that of
// types.Func.FullName for the generic origin, as in "math.Sqrt" or
// "(github.com/weft-gpu/weft/gpu.Thread).Sync".
func Lookup(name string) *Intrinsic { return table[name] }

// Primitive returns the entry for a primitive of package support, or nil.
func Primitive(name string) *Intrinsic { return table[SupportPath+"."+name] }

// SupportPath is the import path under which package support joins a program.
const SupportPath = "weft/support"
