package ranges

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// number is drawn near the places where arithmetic changes its behaviour.
func number(r *rand.Rand, t ir.Type) int64 {
	edges := []int64{0, 0, 0, 32, 64, 1 << 7, 1 << 15, 1 << 31, 1 << 32, 1 << 62, math.MinInt64}
	x := edges[r.IntN(len(edges))] + r.Int64N(7) - 3
	if r.IntN(3) == 0 {
		x = -x
	}
	return t.Wrap(x)
}

// sample returns a number and an interval around it.
func sample(r *rand.Rand, t ir.Type) (int64, Interval) {
	x := number(r, t)
	z := Interval{x, x}
	for range r.IntN(3) {
		y := number(r, t)
		z = z.Union(Interval{y, y})
	}
	return x, z
}

func TestIntervalsHoldEveryResult(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	unbounded := map[ir.Op]func(z, x, y *big.Int) *big.Int{ir.Add: (*big.Int).Add, ir.Sub: (*big.Int).Sub, ir.Mul: (*big.Int).Mul}
	exacts := 0
	for range 200_000 {
		typ, op := ir.I8+ir.Type(r.IntN(8)), ir.Add+ir.Op(r.IntN(int(ir.Max-ir.Add)+1))
		x, xs := sample(r, typ)
		y, ys := sample(r, typ)
		operand := &ir.Value{Type: typ}
		got, ok := ir.Eval(&ir.Value{Op: op, Type: typ, Args: []*ir.Value{operand, operand}}, []int64{x, y})
		z, exact := Apply(op, typ, xs, ys)
		if ok && (got < z.Lo || got > z.Hi) {
			t.Fatalf("%s %s of %d in %v and %d in %v is %d, outside %v", typ, op, x, xs, y, ys, got, z)
		}
		if f := unbounded[op]; f != nil && exact {
			exacts++
			if want := f(new(big.Int), big.NewInt(x), big.NewInt(y)); want.Cmp(big.NewInt(got)) != 0 {
				t.Fatalf("%s %s of %d and %d is called exact, but wraps from %v to %d", typ, op, x, y, want, got)
			}
		}
	}
	if exacts < 10_000 {
		t.Errorf("only %d results were exact", exacts)
	}
}

func TestPolynomialsNoticeOverflow(t *testing.T) {
	x := atom(&ir.Value{ID: 1})
	huge := poly{}.plus(math.MaxInt64, x)
	if huge.lost || !huge.plus(1, x).lost || !huge.times(poly{constant: 2}).lost || !x.times(x).times(x).lost {
		t.Error("a polynomial that can't be represented isn't marked as lost, or one that can is")
	}
	if zero := huge.plus(-1, huge); zero.lost || len(zero.terms) != 0 {
		t.Errorf("p - p is %+v", zero)
	}
}
