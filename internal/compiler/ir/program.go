package ir

import (
	"go/token"
	"strconv"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
)

// Program is one kernel with all that it reaches.
type Program struct {
	Fset *token.FileSet
	// Entry takes the kernel's arguments, and is right for any.
	Entry *Func
	// Variants are the same code for plain launches (see abi.Variant), the fastest last.
	Variants []*Func
	// Kernel is filled in as the compiler learns about the kernel.
	Kernel abi.Kernel
	// Inputs says where each parameter of an entry comes from.
	Inputs []Input
	// Image, if not nil, is the start of the memory that holds each HostVar.
	Image *Symbol
	// TablesLeadOut is set if a ReadOnly symbol points to one that isn't.
	TablesLeadOut bool
	// Collects is set if threads collect their garbage.
	Collects bool
	// Peers is set if threads can reach the shared memory of other blocks. That takes PeerBytes more of it.
	Peers bool
	// Waits is set if the end of some loop may depend on other threads.
	Waits bool
	// Doubts are what threads must check as they meet.
	Doubts Doubts
	// Large is set if so much of the code is in called functions that the assembler's time matters. See opt/large.go.
	Large bool
	// General asks for no variants.
	General bool
	// Strict forbids fusing floating-point operations.
	Strict, FastMath bool
	// Slots counts the stages of tiles that the variant for Hopper has.
	Slots int64
	// Resident, if set, is how many blocks must fit in a multiprocessor's registers.
	Resident int
}

// Doubts say where the compiler can't prove that threads come to the same barrier or warp operation.
type Doubts struct {
	// Warp, Block and Grid are for the threads of each.
	Warp, Block, Grid bool
	// Subsets is set, with Warp, if some operation may be for only a part of a warp.
	Subsets bool
	// Tiles is set if lanes may be absent from a product of tiles.
	Tiles bool
}

// Apart reports whether the threads of a block may wait for each other at different instructions.
func (d Doubts) Apart() bool { return d.Warp || d.Block }

// Input places a parameter of an entry within a kernel's argument.
type Input struct {
	// Param is an index into Kernel.Params.
	Param int
	// Offset is within the argument buffer.
	Offset int
	// Indirect marks the address of an argument too large to be split up.
	Indirect bool
	// Member marks a part of a parameter that holds slices.
	Member bool
	// Invariant marks the address of a slice whose elements stay as they are in a plain launch.
	Invariant bool
	// ElemBytes is set for the address of a slice whose length is the next input.
	ElemBytes int64
	// Listed are the values of an integer that get variants of their own.
	Listed []int64
	// Usual has the value, if any, that the fast variants may assume.
	Usual []int64
}

// Entries returns Entry and then the Variants.
func (p *Program) Entries() []*Func { return append([]*Func{p.Entry}, p.Variants...) }

// Funcs returns the functions that the entries reach, callees first as far as
// recursion allows.
func (p *Program) Funcs() []*Func { return Reachable(p.Entries()...) }

// Reachable returns the roots and what they can call, in postorder.
func Reachable(roots ...*Func) []*Func {
	var order []*Func
	seen := map[*Func]bool{}
	var visit func(*Func)
	visit = func(f *Func) {
		if seen[f] {
			return
		}
		seen[f] = true
		for v := range f.Values() {
			switch v.Op {
			case Call:
				visit(v.Callee())
			case Dispatch:
				for _, t := range v.Table().Targets {
					visit(t.Func)
				}
			}
		}
		order = append(order, f)
	}
	for _, f := range roots {
		visit(f)
	}
	return order
}

// Space is where a Symbol lives.
type Space uint8

const (
	ReadOnly      Space = iota // strings and package-level tables
	Shared                     // gpu.Shared
	DynamicShared              // gpu.DynamicShared
	ConstantVar                // gpu.Constant
	GlobalVar                  // gpu.Global
	HostVar                    // a package-level variable in the image that the host makes
	Arguments                  // the launch's argument buffer
)

// IsReadOnly reports whether memory there stays as it is while a kernel runs.
func (s Space) IsReadOnly() bool {
	return s == ReadOnly || s == ConstantVar || s == HostVar || s == Arguments
}

// Symbol is memory that exists before the kernel starts.
type Symbol struct {
	// Name is for people, and for a variable it is the Go name in Package.
	Name, Package string
	Space         Space
	Size          int64
	// Data is the contents of ReadOnly memory, apart from its Pointers. It may
	// be shorter than Size, and then the rest is zero.
	Data     []byte
	Pointers []Pointer
	// Offset places a HostVar in the image.
	Offset int64
	// Written is set for a GlobalVar that the kernel may change.
	Written bool
}

// HoldsPointers reports whether s may hold pointers. They lead to memory of its own space.
func (s *Symbol) HoldsPointers() bool { return s.Space == ReadOnly || s.Space == HostVar }

// Pointer is a word of a Symbol that holds the address of another.
type Pointer struct {
	At     int64
	To     *Symbol
	Offset int64
}

func (s *Symbol) String() string { return "@" + quoteName(s.Name) }

// Table holds the functions that a function value or a method call can select.
// They all have its Results.
type Table struct {
	Name    string
	Results []Type
	Targets []Target
}

// Target is the function for a tag. Tags are not zero.
type Target struct {
	Tag  int64
	Func *Func
}

func (t *Table) String() string { return quoteName(t.Name) }

// Lookup returns the function for a tag, or nil.
func (t *Table) Lookup(tag int64) *Func {
	for _, target := range t.Targets {
		if target.Tag == tag {
			return target.Func
		}
	}
	return nil
}

// Extern is a function that the target provides.
type Extern struct {
	intrinsic.Intrinsic
	// Name is the Go function's.
	Name              string
	TypeArgs, Results []Type
	// Foreign is set for a user's function, which is no intrinsic.
	Foreign *Foreign
	// Instructions is set for a user's PTX.
	Instructions *Instructions
	// Agreed marks a barrier that needs no check, though Doubts.Block is set.
	Agreed bool
}

// Foreign is a device function in a user's own file.
type Foreign struct {
	// File is named as in abi.Site, and Text is what it holds.
	File, Text string
	PTX        bool
}

func (e *Extern) String() string { return quoteName(e.Name) }

// Message is the text of a panic or a print, as in abi.Site. A string argument
// is two values, its address and length, and a complex one is its two parts.
type Message struct {
	Kind         abi.SiteKind
	Format, Args string
	// Negative, if set, is the format to use when the first argument is below zero.
	Negative string
	// Check names the kind of run-time check, for people.
	Check string
}

func (m *Message) String() string {
	if m.Check != "" {
		return quoteName(m.Check)
	}
	return strconv.Quote(m.Format)
}

// SymbolAlign is the alignment of each Symbol.
const SymbolAlign = 16

// Room returns the bytes that s takes, which are some even if its Size is zero.
func (s *Symbol) Room() int64 { return (max(s.Size, 1) + SymbolAlign - 1) / SymbolAlign * SymbolAlign }

// PeerBytes is the shared memory in which a block counts who has left its cluster.
const PeerBytes = SymbolAlign
