package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/escape"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

var writesVariable = &ir.Message{Check: "variable", Format: "a kernel can't write to a package-level variable"}

// runsOnce takes its place in the function that stands for the first call of a sync.Once's Do.
var runsOnce = &ir.Message{Check: "variable", Format: "a kernel can't write to a package-level variable: the host must run this sync.Once before the launch"}

// protectVariables checks each write that may go to the copy of the host's
// variables, which would never see it. Those that surely do have been refused.
func protectVariables(k *kernel) {
	if k.Image == nil {
		return
	}
	suspect, passedOn := map[*ir.Value]bool{}, false
	for _, w := range escape.Analyze(k.Funcs()).SymbolWrites() {
		if w.Symbol.Space == ir.HostVar {
			suspect[w.By], passedOn = true, passedOn || w.By.Op == ir.Call
		}
	}
	for _, f := range k.Funcs() {
		anyPointer := passedOn && !slices.Contains(k.Entries(), f)
		for _, block := range f.Blocks {
			values := block.Values
			block.Values = nil
			for _, v := range values {
				_, written := escape.Accesses(v)
				for _, p := range written {
					// A foreign function is only assumed to write.
					if (suspect[v] || anyPointer && p.Root().Op != ir.Alloc) && !v.IsOpaque() {
						k.checkOutsideImage(&ir.Builder{Func: f, Block: block, Loc: v.Loc}, v, p)
					}
				}
				block.Values = append(block.Values, v)
			}
		}
	}
}

func (k *kernel) checkOutsideImage(b *ir.Builder, write, p *ir.Value) {
	start := b.Address(k.Image)
	distance := b.Binary(ir.Sub, b.Convert(ir.U64, p), b.Convert(ir.U64, start))
	ok := b.Binary(ir.Le, b.Emit(ir.Load, ir.U64, start), distance)
	if write.Op == ir.Move || write.Op == ir.Zero {
		ok = b.Binary(ir.Or, ok, b.Not(b.IsSet(write.Args[len(write.Args)-1])))
	}
	if b.Name == "support.doFirst" {
		b.EmitAux(ir.Check, runsOnce, ok)
	} else {
		b.EmitAux(ir.Check, writesVariable, ok)
	}
}
