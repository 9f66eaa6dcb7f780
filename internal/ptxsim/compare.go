package ptxsim

import "math"

// The outcomes of a comparison of floats.
const (
	below = 1 << iota
	equal
	above
	unordered
)

var floatTests = map[string]uint64{
	"eq": equal, "ne": below | above, "lt": below, "le": below | equal, "gt": above, "ge": above | equal,
	"equ": equal | unordered, "neu": below | above | unordered, "ltu": below | unordered, "leu": below | equal | unordered,
	"gtu": above | unordered, "geu": above | equal | unordered, "num": below | equal | above, "nan": unordered,
}

var integerTests = map[string]struct {
	op      opcode
	swapped bool
}{
	"eq": {opEqual, false}, "ne": {opNotEqual, false},
	"lt": {opLess, false}, "le": {opLessEqual, false}, "gt": {opLess, true}, "ge": {opLessEqual, true},
	"lo": {opLess, false}, "ls": {opLessEqual, false}, "hi": {opLess, true}, "hs": {opLessEqual, true},
}

func (s *statement) setp() {
	t := s.dataType()
	in := instruction{a: s.src(1, t), b: s.src(2, t)}
	if t.kind == float && !t.packed {
		holds := floatTests[s.need("eq", "ne", "lt", "le", "gt", "ge", "equ", "neu", "ltu", "leu", "gtu", "geu", "num", "nan")]
		read := t.format.reader(s.has("ftz"))
		in.op, in.mask = opApply, 1
		in.f = func(a, b, _ uint64) uint64 { return bit(outcome(read(a), read(b))&holds != 0) }
	} else {
		test := integerTests[s.need("eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs")]
		if in.op = test.op; test.swapped {
			in.a, in.b = in.b, in.a
		}
		switch {
		case t.kind == signed:
			in.mask = 1 << (t.bits - 1)
		case t.kind == float, t.kind == predicate, t.kind == untyped && in.op != opEqual && in.op != opNotEqual:
			s.invalid("it doesn't take that type")
		}
	}
	join := s.take("and", "or", "xor")
	if join == "" && s.arg(0).kind != pairOperand {
		in.d = s.dst(pred)
		s.emit(in)
		return
	}
	in.d = s.temporary()
	s.emit(in)
	op, with := opOr, slot(0)
	if join != "" {
		op, with = logicOps[join], s.compute(opMove, s.src(3, pred), 0, pred)
	}
	p, q := s.dstPair(pred)
	s.emit(instruction{op: op, d: p, a: in.d, b: with})
	s.emit(instruction{op: op, d: q, a: s.compute(opXor, in.d, s.constant(1), pred), b: with})
}

func outcome(x, y float64) uint64 {
	switch {
	case x < y:
		return below
	case x > y:
		return above
	case x == y:
		return equal
	}
	return unordered
}

func (s *statement) selp() {
	t := s.dataType()
	if t.bits < 16 {
		s.invalid("it doesn't take that type")
	}
	s.emit(instruction{op: opSelect, d: s.dst(t), a: s.src(1, t), b: s.src(2, t), c: s.src(3, pred)})
}

func (s *statement) testp() {
	t, test := s.floatType(), s.need("finite", "infinite", "number", "notanumber", "normal", "subnormal")
	s.apply(pred, t, 1, func(a, _, _ uint64) uint64 {
		x := t.format.float(a)
		finite, subnormal := math.Abs(x) <= math.MaxFloat64, t.format.flush(a) != a
		switch test {
		case "finite":
			return bit(finite)
		case "infinite":
			return bit(math.IsInf(x, 0))
		case "normal":
			return bit(finite && !subnormal)
		case "subnormal":
			return bit(subnormal)
		}
		return bit(math.IsNaN(x) == (test == "notanumber"))
	})
}
