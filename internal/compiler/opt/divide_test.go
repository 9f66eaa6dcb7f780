package opt

import (
	"math/bits"
	"math/rand/v2"
	"testing"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// A multiplier that is slightly off shows first next to the greatest multiples of its divisor.
func TestInversesGiveWhatDivisionDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var edges []int64
	for shift := range 64 {
		edges = append(edges, 1<<shift-1, 1<<shift, 1<<shift+1, -1<<shift, -1<<shift+1, int64(shift), random.Int64()>>shift, -random.Int64()>>shift)
	}
	for typ := ir.I8; typ <= ir.U64; typ++ {
		top := int64(1) << (typ.Bits() - 1)
		for _, d := range edges {
			if d = typ.Wrap(d); d == 0 {
				continue
			}
			f := &ir.Func{}
			b := &ir.Builder{Func: f, Block: f.NewBlock()}
			x, y := f.AddParam(typ), f.Const(typ, d)
			exact := []*ir.Value{f.NewValue(ir.Div, typ, x, y), f.NewValue(ir.Rem, typ, x, y)}
			end := b.Emit(ir.Return, ir.Void, b.Binary(ir.Div, x, y), b.Binary(ir.Rem, x, y))
			multiplyByInverses(nil, f)
			for _, n := range []int64{0, -1, top - 1, top, int64(random.Uint64())} {
				rest, _ := compute(exact[1], typ.Wrap(n))
				for _, n := range []int64{n, n - rest - 1, n - rest, n - rest + 1} {
					for i, v := range end.Args {
						got, ok := compute(v, typ.Wrap(n))
						if want, _ := compute(exact[i], typ.Wrap(n)); !ok || got != want || v.Op == exact[i].Op {
							t.Fatalf("%s %s of %d and %d gives %d, want %d without dividing:\n%s", typ, exact[i].Op, typ.Wrap(n), d, got, want, f.Text(nil))
						}
					}
				}
			}
		}
	}
}

// compute evaluates v for a value of its function's one parameter.
func compute(v *ir.Value, param int64) (int64, bool) {
	return evaluate(v, func(v *ir.Value) (int64, bool) {
		if v.Op != ir.Result {
			return param, v.Op == ir.Param
		}
		x, _ := compute(v.Args[0].Args[0], param)
		high, low := bits.Mul64(uint64(x), uint64(v.Args[0].Args[1].Int))
		return int64([]uint64{high, low}[v.Int]), true
	}, 20)
}
