package opt

import (
	"math"
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// These bound the sums that an index is multiplied out into.
const (
	maxMonomials = 8
	maxFactors   = 4
)

// splitAddresses multiplies out each index, and adds it up again with what a loop doesn't
// change first. Its constant goes last, into the offset that a load or store has for free.
// Neighbouring accesses then share one address, and loops compute little of it.
//
// The arithmetic wraps, so any order gives the same index. One of 32 bits only has to
// fit them still without its constant, which the limit from narrowing shows.
func splitAddresses(_ *kernel, f *ir.Func) {
	s := &splitter{loops: f.Loops(), shared: usedOutsideIndices(f)}
	for _, block := range f.Blocks {
		values := block.Values
		block.Values = nil
		for _, v := range values {
			if v.Op == ir.Offset && !v.Args[1].IsConst() && !block.Cold {
				s.Builder = ir.Builder{Func: f, Block: block, Loc: v.Loc}
				s.split(v)
			}
			block.Values = append(block.Values, v)
		}
	}
	for v := range f.Values() {
		if v.Op == ir.Convert {
			v.Limit = 0 // Values may now be merged with others that stand elsewhere.
		}
	}
	simplify(f)
}

type splitter struct {
	ir.Builder
	loops *ir.Loops
	// shared are the integers that have to be computed anyway.
	shared []bool
}

// usedOutsideIndices ignores assumptions, and cold blocks, which can compute what they need themselves.
func usedOutsideIndices(f *ir.Func) []bool {
	shared := make([]bool, f.NumValues)
	for _, b := range slices.Backward(f.Blocks) {
		for _, v := range slices.Backward(b.Values) {
			isPart := v.Op == ir.Add || v.Op == ir.Sub || v.Op == ir.Mul || v.Op == ir.Convert || v.Type == ir.Bool && v.Op.IsArithmetic()
			for _, a := range v.Args {
				shared[a.ID] = shared[a.ID] || !b.Cold && v.Op != ir.Offset && v.Op != ir.Assume && (!isPart || shared[v.ID])
			}
		}
	}
	return shared
}

// monomial is a constant times some values.
type monomial struct {
	times   int64
	factors []*ir.Value
	// last marks what a constant was multiplied into. It tells neighbours apart, so it is added last.
	last bool
}

func (s *splitter) split(v *ir.Value) {
	index, room := v.Args[1], int64(math.MaxInt64)
	if index.Op == ir.Convert && index.Args[0].Type == ir.I32 {
		if room = 0; index.Limit > 0 {
			room = math.MaxInt32 - index.Limit
		}
		index = index.Args[0]
	}
	sum, constant := s.expand(index, maxTrendDepth)
	if constant = index.Type.Wrap(constant); len(sum) == 0 {
		return
	}
	slices.SortStableFunc(sum, func(a, b monomial) int { return s.rank(a) - s.rank(b) })
	total := s.product(sum[0])
	for _, m := range sum[1:] {
		if m.times < 0 {
			m.times = -m.times
			total = s.Binary(ir.Sub, total, s.product(m))
		} else {
			total = s.Binary(ir.Add, total, s.product(m))
		}
	}
	if constant < -room || constant > room {
		total, constant = s.Binary(ir.Add, total, s.Const(total.Type, constant)), 0
	}
	base, offset := v.Args[0].Base()
	v.Args, v.Int = []*ir.Value{s.Index(base, s.Convert(ir.I64, total), v.Int), s.Int(offset + constant*v.Int)}, 1
}

// expand returns v as a sum and a constant.
func (s *splitter) expand(v *ir.Value, depth int) (sum []monomial, constant int64) {
	whole := []monomial{{times: 1, factors: []*ir.Value{v}}}
	switch {
	case v.IsConst():
		return nil, v.Int
	case depth == 0 || v.Op != ir.Add && v.Op != ir.Sub && v.Op != ir.Mul:
		return whole, 0
	case v.ID < len(s.shared) && s.shared[v.ID] && (v.Op != ir.Add || !v.Args[1].IsConst()):
		return whole, 0
	}
	x, c := s.expand(v.Args[0], depth-1)
	y, d := s.expand(v.Args[1], depth-1)
	switch v.Op {
	case ir.Add:
		sum, constant = slices.Concat(x, y), c+d
	case ir.Sub:
		sum, constant = slices.Concat(x, scaled(y, -1, false)), c-d
	default:
		if len(x) > 1 && len(y) > 1 {
			return whole, 0
		}
		for _, a := range x {
			for _, b := range y {
				sum = append(sum, monomial{a.times * b.times, slices.Concat(a.factors, b.factors), a.last || b.last})
			}
		}
		sum, constant = slices.Concat(sum, scaled(x, d, len(y) > 0), scaled(y, c, len(x) > 0)), c*d
	}
	if sum = collected(sum); len(sum) > maxMonomials || slices.ContainsFunc(sum, func(m monomial) bool { return len(m.factors) > maxFactors }) {
		return whole, 0
	}
	return sum, constant
}

func scaled(sum []monomial, by int64, last bool) []monomial {
	sum = slices.Clone(sum)
	for i := range sum {
		sum[i].times, sum[i].last = sum[i].times*by, sum[i].last || last
	}
	return sum
}

// collected adds up the monomials that differ only in their constant.
func collected(sum []monomial) (out []monomial) {
	for _, m := range sum {
		if i := slices.IndexFunc(out, func(o monomial) bool { return o.last == m.last && slices.Equal(o.factors, m.factors) }); i >= 0 {
			out[i].times += m.times
		} else {
			out = append(out, m)
		}
	}
	return slices.DeleteFunc(out, func(m monomial) bool { return m.times == 0 })
}

// depth counts the loops that v changes in.
func (s *splitter) depth(v *ir.Value) (n int) {
	if v.Op == ir.Convert {
		return s.depth(v.Args[0])
	}
	for l := s.loops.Of(v.Block); l != nil; l = l.Parent {
		n++
	}
	return n
}

func (s *splitter) rank(m monomial) (rank int) {
	for _, v := range m.factors {
		rank = max(rank, s.depth(v))
	}
	if m.last {
		rank += math.MaxInt16
	}
	return rank
}

// product multiplies in the constant while no factor of a loop's has been.
func (s *splitter) product(m monomial) *ir.Value {
	factors := slices.Clone(m.factors)
	slices.SortStableFunc(factors, func(a, b *ir.Value) int { return s.depth(a) - s.depth(b) })
	at := len(factors)
	for at > 1 && !m.last && s.depth(factors[at-1]) > s.depth(factors[0]) {
		at--
	}
	p := factors[0]
	for _, v := range slices.Insert(factors, at, s.Const(p.Type, m.times))[1:] {
		p = s.Binary(ir.Mul, p, v)
	}
	return p
}
