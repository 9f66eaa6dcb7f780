package randprog

// This file also becomes part of the program that runs kernels as plain Go, so
// it stands alone.

// Mode says how a kernel divides its work.
type Mode uint8

const (
	// Serial kernels run on one thread, and their arguments may overlap.
	Serial Mode = iota
	// Grid kernels work on the elements at their thread's position.
	Grid
	// Each kernels are one loop over Thread.Each, of at most OutWords iterations.
	Each
	// Cooperative kernels have several warps to a block, which work together through
	// shared and device memory, barriers, warp operations and atomics. They never panic.
	Cooperative
)

// OutWords is the length of the parameter out, unless the kernel is Cooperative.
const OutWords = 128

// Input is one launch of a kernel.
type Input struct {
	N, M int
	// Signed, Unsigned and Dims are further sizes, which only a Sized program uses.
	Signed   int32
	Unsigned uint32
	Dims     Dims
	// Memory holds x, y, z and out, with gaps that must stay as they are. It
	// starts at a multiple of 16 bytes.
	Memory       []byte
	X, Y, Z, Out Span
	// BigLen is the length of big, a prefix of the bytes that BigWindows defines.
	BigLen      int
	Grid, Block [3]int
	// If Blocks is not zero, only that many run, starting at FirstBlock. This
	// reaches high thread indices quickly, but no real device can do it.
	FirstBlock, Blocks int
}

// Dims is a parameter whose fields are sizes.
type Dims struct {
	Rows  int
	Cols  int32
	Depth uint16
	Halo  int8
}

// Span places a slice in Input.Memory.
type Span struct {
	Offset int // in bytes
	Len    int // in elements
}

// BigBytes is the greatest length of the parameter big, which kernels only read.
const BigBytes = 1<<32 + 64

// BigWindows returns, by offset, the parts of big that are not zero.
func BigWindows() map[int][]byte {
	windows := map[int][]byte{}
	for i, start := range []int{0, 1<<30 - 64, 1<<31 - 64, 1<<32 - 64} {
		w := make([]byte, 128)
		for j := range w {
			w[j] = byte(j*(2*i+3) + 61*i + 1)
		}
		windows[start] = w
	}
	return windows
}

// Outcome is what a launch did.
type Outcome struct {
	// Endless says that the launch was stopped for looping too long.
	Endless bool
	Memory  []byte
	// Panics has one entry for each thread that panicked, or for an Each kernel,
	// each iteration.
	Panics []Panic
}

// Panic is a thread's panic.
type Panic struct {
	Block, Thread [3]int
	File          string // without its folder
	Line          int
	Message       string
}
