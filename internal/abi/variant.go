package abi

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// Variant is an entry of a kernel. All take the same arguments. The last of a
// kernel's is right for any launch, and the others are for plain ones, in which:
//   - each slice has at most FastLimit elements;
//   - no slice that the kernel writes overlaps another slice argument;
//   - each parameter marked Small is between 0 and FastLimit;
//   - the grid has at most FastLimit threads in all.
type Variant struct {
	// Entry names the function in the compiled module.
	Entry string
	// Conditions are what else it assumes.
	Conditions []Condition
}

// FastLimit bounds a plain launch. The sum of two values below it still fits an int32.
const FastLimit = 1<<30 - 1

// Condition relates the results of two of a kernel's Steps, by index.
type Condition = struct {
	Test Test
	X, Y int
	N    int64
}

// Test is what a Condition says of its X, Y and N.
type Test uint8

const (
	AtMost   Test = iota // X+N <= Y
	Multiple             // X is a multiple of N, which is a power of two
	Equal                // X == N
)

// Step is a piece of the arithmetic that a launcher does on a launch's arguments and shape.
type Step = struct {
	Op   Op
	X, Y int64
}

// MaxSteps bounds a kernel's Steps, and with them the cost of a launch.
const MaxSteps = 96

// Op is what a Step computes.
type Op uint8

const (
	Number Op = iota // X

	// The integer of Y bytes at offset X of the argument buffer.
	Signed
	Unsigned

	// The launch's shape. X is 0, 1 or 2, for a dimension.
	Blocks
	Threads
	SharedBytes

	// X and Y are the indices of earlier steps.
	Add
	Sub
	Mul
	Div
	Min
	Max

	// AllThreads counts the threads of the whole grid.
	AllThreads
)

// IsBinary reports whether the op works on two earlier steps.
func (op Op) IsBinary() bool { return Add <= op && op <= Max }

// Reciprocal is a hidden argument, by which a kernel multiplies to divide. It is
// the greatest uint64 over a step's result, or zero if that isn't positive.
type Reciprocal struct{ Step, Offset int }

// Shape is what steps know of a launch's grid.
type Shape struct {
	Blocks, Threads [3]int
	SharedBytes     int
	// Grows says that the grid is the least that the launch may get, and so says nothing of a thread's work.
	Grows bool
}

func (s *Shape) threads() int64 {
	return int64(s.Blocks[0]*s.Blocks[1]*s.Blocks[2]) * int64(s.Threads[0]*s.Threads[1]*s.Threads[2])
}

// General returns the index of the variant that is right for any launch.
func (k *Kernel) General() int { return len(k.Variants) - 1 }

// Choose returns the index of the first variant, from a given one on, that suits a plain
// launch. It writes the hidden arguments into the argument buffer.
func (k *Kernel) Choose(from int, args []byte, shape *Shape) int {
	const few = 24 // Clearing room for the most would be a good part of the cost.
	switch n := len(k.Steps); {
	case n == 0:
		return from
	case n <= few:
		return k.choose(from, args, shape, make(results, few))
	}
	return k.choose(from, args, shape, make(results, MaxSteps))
}

func (k *Kernel) choose(from int, args []byte, shape *Shape, results results) int {
	exact := results.compute(k.Steps, args, shape)
	for _, r := range k.Reciprocals {
		var m uint64
		if d := results[r.Step]; d > 0 {
			m = math.MaxUint64 / uint64(d)
		}
		binary.LittleEndian.PutUint64(args[r.Offset:], m)
	}
	if k.Watch != 0 && shape.Grows {
		results[k.Work] = 0
	} else if k.Watch != 0 {
		var watch uint32
		if !exact || Watches(results[k.Work], shape.threads()) {
			watch = 1
		}
		binary.LittleEndian.PutUint32(args[k.Watch:], watch)
	}
	for from < k.General() {
		if conditions := k.Variants[from].Conditions; len(conditions) == 0 || exact && results.firstFailure(conditions) == nil {
			break
		}
		from++
	}
	return from
}

type results []int64

// compute returns false if a step overflows or divides by what isn't positive. Those that don't depend on it are still right.
func (r results) compute(steps []Step, args []byte, shape *Shape) bool {
	allExact := true
	for i, s := range steps {
		switch s.Op {
		case Number:
			r[i] = s.X
		case Signed, Unsigned:
			r[i] = argument(s, args)
		case Blocks:
			r[i] = int64(shape.Blocks[s.X])
		case Threads:
			r[i] = int64(shape.Threads[s.X])
		case SharedBytes:
			r[i] = int64(shape.SharedBytes)
		case AllThreads:
			r[i] = shape.threads()
		default:
			var exact bool
			r[i], exact = s.Op.Apply(r[s.X], r[s.Y])
			allExact = allExact && exact
		}
	}
	return allExact
}

func argument(s Step, args []byte) int64 {
	if s.Y == 8 {
		return int64(binary.LittleEndian.Uint64(args[s.X:]))
	}
	var word [8]byte
	copy(word[8-s.Y:], args[s.X:])
	high, shift := binary.LittleEndian.Uint64(word[:]), 64-8*s.Y
	if s.Op == Signed {
		return int64(high) >> shift
	}
	return int64(high >> shift)
}

// Apply does a binary op, and reports whether its result is that of unbounded integers.
func (op Op) Apply(x, y int64) (z int64, exact bool) {
	switch op {
	case Add:
		return x + y, (x+y > x) == (y > 0)
	case Sub:
		return x - y, (x-y < x) == (y > 0)
	case Mul:
		high, _ := bits.Mul64(uint64(x), uint64(y))
		return x * y, int64(high)-x>>63&y-y>>63&x == x*y>>63
	case Div:
		if y > 0 && uint64(x|y) <= math.MaxUint32 { // which many processors do much faster
			return int64(uint32(x) / uint32(y)), true
		}
		return x / max(y, 1), y > 0
	case Min:
		return min(x, y), true
	default:
		return max(x, y), true
	}
}

func (r results) firstFailure(conditions []Condition) *Condition {
	for i := range conditions {
		c := &conditions[i]
		var holds bool
		switch x := r[c.X]; c.Test {
		case AtMost:
			sum, exact := Add.Apply(x, c.N)
			holds = exact && sum <= r[c.Y]
		case Multiple:
			holds = x&(c.N-1) == 0
		default:
			holds = x == c.N
		}
		if !holds {
			return c
		}
	}
	return nil
}
