package ir

// Op is what a value computes. The comments give its arguments and fields, and
// the table in properties.go says what passes may do with it.
type Op uint8

const (
	// Alias is a replaced value, which stands for its argument until the next
	// sweep. With no argument it is a deleted one.
	Alias Op = iota

	// These belong to no block.
	Const   // Int is the bits, as Type.Wrap leaves them
	Param   // Int is the index
	Address // of the *Symbol in Aux
	Special // Int is a Register

	// Arithmetic. Both operands have the result's type, except for shifts.
	Add
	Sub
	Mul
	Div // an integer divisor is not zero
	Rem
	And
	Or
	Xor
	Shl // the count is any integer, taken modulo the width
	Shr
	Min // as Go's built-in, for floats too
	Max
	Neg
	Not

	Eq
	Ne
	Lt
	Le
	Below // (i, n): 0 <= i && i < n, where n is not negative

	Convert // as in Go, and from Bool or Ptr to an integer
	Bitcast
	Round  // its float argument, which is not to be fused with what follows
	Select // (condition, if true, if false)
	Offset // (p, i): p + i*Int
	Phi    // one argument for each predecessor
	Result // (call): its result number Int
	Part   // (x): the bytes of x from number Int on
	Opaque // (x): x, of which the target is to assume nothing
	Hide   // (x): an integer x, which not even the assembler can relate to it
	Pack   // (parts...): their bytes, one after another

	// Memory. Sizes are in bytes, and Int is the alignment.
	Load  // (p)
	Store // (p, x)
	Move  // (dst, src, size); the two may overlap
	Zero  // (p, size)
	Alloc // (size): fresh memory, not cleared, which becomes Local or Heap
	Local // (constant size): the same memory each time that one call gets here
	Heap  // (size, arena), and then the roots if the kernel collects
	Arena // heap memory that is freed when the function returns
	Reset // (arena): frees its memory now

	Call     // (arguments...) of the *Func in Aux
	Dispatch // (tag, arguments...): calls the tag's function in the *Table in Aux
	External // (arguments...) of the *Extern in Aux
	Check    // (ok, arguments...): unless ok, panics with the *Message in Aux
	Assume   // (ok): a check that is known to pass, kept for what it says until the last pass; Int is zero or AfterChecks
	Site     // the index that the *Message in Aux has here, for a panic that may be recovered
	Print    // (arguments...) of the *Message in Aux
	Poll     // ends the thread if its launch has been canceled, or another thread has panicked
	Watch    // starts to ask the same of a nearer cache, whose answer may be out of date
	EndWatch // (watch): ends the thread if that says so

	// Markers do nothing, and the passes drop them once they have served.
	Each    // (index): the body of a loop over Thread.Each starts
	EndEach // and it is over

	// Each block ends in one of these.
	Jump
	If     // (condition): to the first successor if true; Int is zero, or one of the constants below
	Return // (results...)
	Panic  // (arguments...) of the *Message in Aux
	Unreachable

	numOps
)

// What the Int of an If can say about it.
const (
	// BareReturn is for one that leads to a bare return statement.
	BareReturn = 1
	// Remainder is for the test of a loop that runs a few times, and isn't worth unrolling.
	Remainder = 2
	// Uneven is for that of an unrolled loop whose count may differ from lane to lane. ptxas would unroll it
	// again, with a tail for each power of two, and a warp would then run all the tails.
	Uneven = 3
	// EarlyReturn is like BareReturn, with other statements before the return.
	EarlyReturn = 4
	// Rolled is for the test of a short loop of package tile, which is to stay as it is.
	Rolled = 5
)

// AfterChecks marks an Assume that holds only because the checks before it have passed.
const AfterChecks = 1

// Register is a number that the hardware gives each thread. The first four
// are each followed by their Y and Z.
type Register int64

const (
	ThreadX    Register = 0
	BlockX     Register = 3
	BlockSizeX Register = 6
	GridSizeX  Register = 9
	// DynamicSharedBytes is the size of the block's dynamic shared memory.
	DynamicSharedBytes Register = 12
	// ThreadIndex numbers all the threads of the grid, of which there are ThreadCount.
	ThreadIndex Register = 13
	ThreadCount Register = 14

	numRegisters Register = 15
)

func (r Register) String() string {
	if r >= DynamicSharedBytes {
		return [...]string{"dynamicshared", "threadindex", "threadcount"}[r-DynamicSharedBytes]
	}
	return [...]string{"thread", "block", "blocksize", "gridsize"}[r/3] + "." + "xyz"[r%3:r%3+1]
}
