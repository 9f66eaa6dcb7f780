package opt

import "github.com/weft-gpu/weft/internal/compiler/ir"

// What package expand needs to make plain code of the functions that it brings in.

// Inline puts the callee's body in place of each chosen call in f, and tidies up.
func Inline(f *ir.Func, opts Options, chosen func(callee *ir.Func) bool) {
	replaceCalls(f, func(v *ir.Value) bool { return v.Op == ir.Call && chosen(v.Callee()) }, copyBody)
	Tidy(f, opts)
}

// Tidy folds constants, merges equal values, removes dead code and keeps what it can out of memory.
func Tidy(f *ir.Func, opts Options) { (&kernel{Options: opts}).tidy(f) }

// Straighten runs the passes that a function of package support gains from.
func Straighten(f *ir.Func, opts Options) {
	k := &kernel{Options: opts}
	if !opts.skips("unroll") {
		unroll(k, f)
	}
	if !opts.skips("select") {
		makeSelects(k, f)
	}
	if !opts.skips("divide") {
		multiplyByInverses(k, f)
	}
}

// FixBlockSize turns what a block's size settles into constants, unless that size is zero.
func FixBlockSize(f *ir.Func, block [3]int) {
	for v := range f.Values() {
		for i, a := range v.Args {
			if a.Op != ir.Special || block == [3]int{} {
				continue
			}
			switch r := ir.Register(a.Int); {
			case r < ir.BlockX && block[r] == 1:
				v.Args[i] = f.Int(0)
			case ir.BlockSizeX <= r && r < ir.GridSizeX:
				v.Args[i] = f.Int(int64(block[r-ir.BlockSizeX]))
			}
		}
	}
}
