package ir

import "github.com/weft-gpu/weft/internal/compiler/intrinsic"

// Instructions is a user's PTX, which takes the place of a call.
type Instructions struct {
	// Arch is the lowest compute capability that has them. With Exact it is the only one.
	Arch  int
	Exact bool
	// Version is that of PTX, as in 81 for 8.1.
	Version int
	// Params and Results name a register for each scalar.
	Params, Results []string
	Lines           []InstructionLine
	// AllLanes is set if no lane of the warp may be absent.
	AllLanes bool
}

// InstructionLine is a line of the user's text, and where it was written.
type InstructionLine struct {
	Text string
	Loc  *Loc
}

// Instructions returns those that v stands for, or nil.
func (v *Value) Instructions() *Instructions {
	if v.Op != External {
		return nil
	}
	return v.Extern().Instructions
}

// IsOpaque reports whether v runs a user's code that isn't Go, whose effects are only assumed.
func (v *Value) IsOpaque() bool {
	return v.Op == External && (v.Extern().Foreign != nil || v.Instructions() != nil && !v.IsPure())
}

// NeedsAllLanes reports whether v is a warp operation that goes wrong if a lane is absent, and doesn't check that.
func (v *Value) NeedsAllLanes() bool {
	if in := v.Instructions(); in != nil {
		return in.AllLanes
	}
	return v.Has(intrinsic.Tile) && !v.Has(intrinsic.Reads)
}
