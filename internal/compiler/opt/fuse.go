package opt

import (
	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// fuseProducts makes one instruction of a product and the sum that it goes into, as Go
// allows unless the source converts the product. The assembler is left no such choice,
// so a kernel gives the same bits with every driver.
func fuseProducts(k *kernel, f *ir.Func) {
	if k.Strict {
		return
	}
	externs := map[ir.Type]*ir.Extern{}
	for t, name := range map[ir.Type]string{ir.F32: "FMA32", ir.F64: "FMA64"} {
		externs[t] = &ir.Extern{Intrinsic: *intrinsic.Primitive(name), Name: name, Results: []ir.Type{t}}
	}
	loops, uses := f.Loops(), f.Uses()
	// One that a loop doesn't repeat is cheaper left outside it.
	product := func(sum *ir.Value, i int) *ir.Value {
		x := sum.Args[i]
		if x.Op == ir.Neg {
			x = x.Args[0]
		}
		if x.Op != ir.Mul || uses[x.ID] > 1 && loops.Of(x.Block) != loops.Of(sum.Block) {
			return nil
		}
		return x
	}
	for _, block := range f.Blocks {
		values := block.Values
		block.Values = nil
		for _, v := range values {
			if (v.Op == ir.Add || v.Op == ir.Sub) && v.Type.IsFloat() {
				// Of two products, the one with fewer uses is likelier to go.
				i := 0
				if x, y := product(v, 0), product(v, 1); x == nil || y != nil && uses[y.ID] < uses[x.ID] {
					i = 1
				}
				if p := product(v, i); p != nil {
					fuse(&ir.Builder{Func: f, Block: block, Loc: v.Loc}, v, i, p, externs[v.Type])
				}
			}
			block.Values = append(block.Values, v)
		}
	}
	removeDeadValues(f)
}

// fuse rewrites a sum whose operand i is the product, or its negation.
func fuse(b *ir.Builder, sum *ir.Value, i int, product *ir.Value, fma *ir.Extern) {
	x, addend := product.Args[0], sum.Args[1-i]
	if (sum.Args[i] != product) != (sum.Op == ir.Sub && i == 1) {
		x = b.Emit(ir.Neg, x.Type, x)
	}
	if sum.Op == ir.Sub && i == 0 {
		addend = b.Emit(ir.Neg, addend.Type, addend)
	}
	sum.Rewrite(ir.Result, b.EmitAux(ir.External, fma, x, product.Args[1], addend))
}
