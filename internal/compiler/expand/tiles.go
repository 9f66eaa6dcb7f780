package expand

import (
	"slices"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

func (t *target) hasTileMemory() bool { return t.Kernel.Tiles.SharedBytes > 0 }

// hasSlots reports whether the code may use the copy engine. The entries share the functions that end
// a thread, so both have slots then.
func (t *target) hasSlots() bool { return t.has(abi.EngineArch, true) && t.Kernel.Tiles.Maps != nil }

// copyOf returns the copy of a function that the target works on. Every module has all the entries, but
// the one for the copy engine is empty where no launch can take it.
func (t *target) copyOf(f *ir.Func) *ir.Func {
	c := f.Clone(f.Name)
	if t.Kernel.Tiles.Maps != nil && !t.hasSlots() && slices.Contains(t.source.Variants, f) {
		c.Blocks[0].Unlink()
		c.Blocks[0].Values = nil
		(&ir.Builder{Func: c, Block: c.Blocks[0]}).Emit(ir.Unreachable, ir.Void)
		c.Order()
	}
	return c
}
