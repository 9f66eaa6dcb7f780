package opt

import (
	"math"
	"slices"

	"github.com/weft-gpu/weft/internal/abi"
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
		block.Values, s.rows = nil, nil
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
	// rows are the block's latest addresses.
	rows []row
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
	isSmall := index.Type == ir.I32 && room >= math.MaxInt32-abi.FastLimit && -abi.FastLimit/4 < constant && constant < abi.FastLimit/4
	if constant < -room || constant > room {
		total, constant = s.Binary(ir.Add, total, s.Const(total.Type, constant)), 0
	}
	base, offset := v.Args[0].Base()
	p := s.index(base, s.Convert(ir.I64, total), v.Int)
	if isSmall {
		p = s.step(row{base, v.Int, sum, p})
	}
	v.Args, v.Int = []*ir.Value{p, s.Int(offset + constant*v.Int)}, 1
}

// index offsets a pointer. In shared memory, what a loop changes goes last, as when it swaps two buffers.
func (s *splitter) index(base, i *ir.Value, size int64) *ir.Value {
	if root := base.Root(); base.Op == ir.Offset && root.Op == ir.Address && root.Symbol().Space == ir.Shared && s.depth(base.Args[1]) > s.depth(i) {
		return s.Index(s.index(base.Args[0], i, size), base.Args[1], base.Int)
	}
	return s.Index(base, i, size)
}

// row is an address whose index is small enough that its distance from another such fits 32 bits.
type row struct {
	base    *ir.Value
	size    int64
	index   []monomial
	address *ir.Value
}

const maxRows = 16

// step returns an address as the next row after an earlier one, where it is that.
// Walking down a column then takes one instruction for each element, and not two.
func (s *splitter) step(r row) *ir.Value {
	for _, earlier := range slices.Backward(s.rows[max(0, len(s.rows)-maxRows):]) {
		if earlier.base != r.base || earlier.size != r.size {
			continue
		}
		if by := collected(slices.Concat(r.index, scaled(earlier.index, -1, false))); len(by) == 0 {
			r.address = earlier.address
			break
		} else if len(by) == 1 && s.isStride(by[0]) {
			r.address = s.Index(earlier.address, s.Convert(ir.I64, s.product(by[0])), r.size)
			break
		}
	}
	s.rows = append(s.rows, r)
	return r.address
}

// isStride reports whether m tells neighbours apart, and costs nothing here.
func (s *splitter) isStride(m monomial) bool {
	l := s.loops.Of(s.Block)
	return m.last && len(m.factors) == 1 && (m.times == 1 || m.times > 0 && l != nil && !l.Contains(unconverted(m.factors[0]).Block))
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
		if i := slices.IndexFunc(out, func(o monomial) bool { return o.last == m.last && slices.EqualFunc(o.factors, m.factors, isSameFactor) }); i >= 0 {
			out[i].times += m.times
		} else {
			out = append(out, m)
		}
	}
	return slices.DeleteFunc(out, func(m monomial) bool { return m.times == 0 })
}

// isSameFactor sees through the conversions that narrowing has made for each use.
func isSameFactor(x, y *ir.Value) bool {
	return x == y || x.Op == ir.Convert && y.Op == ir.Convert && x.Type == y.Type && isSameFactor(x.Args[0], y.Args[0])
}

// depth counts the loops that v changes in.
func (s *splitter) depth(v *ir.Value) (n int) {
	if v.Op == ir.Convert || v.Op == ir.Mul && v.Args[1].IsConst() {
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
