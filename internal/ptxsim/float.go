package ptxsim

import "math"

// floatMode is what modifiers say about an instruction's operands and result.
type floatMode struct {
	rounding        rounding
	flush, saturate bool
}

func (s *statement) floatMode() floatMode {
	return floatMode{roundings[s.take("rn", "rz", "rm", "rp")], s.has("ftz"), s.has("sat")}
}

func (s *statement) floatType() dataType {
	t := s.dataType()
	if t.kind != float {
		s.invalid("it doesn't take that type")
	}
	return t
}

func (m floatMode) encode(f *format, x float64) uint64 {
	if m.saturate {
		if x = min(x, 1); !(x > 0) {
			x = 0
		}
	}
	if m.flush {
		return f.flush(f.round(x, m.rounding))
	}
	return f.round(x, m.rounding)
}

// lift turns a function of numbers into one of their encodings.
func (m floatMode) lift(t dataType, g func(a, b, c float64) float64) operation {
	f := t.format
	return perElement(t, func(a, b, c uint64) uint64 {
		if m.flush {
			a, b, c = f.flush(a), f.flush(b), f.flush(c)
		}
		return m.encode(f, g(f.float(a), f.float(b), f.float(c)))
	})
}

func perElement(t dataType, f operation) operation {
	if !t.packed {
		return f
	}
	return func(a, b, c uint64) uint64 { return f(a>>16, b>>16, c>>16)<<16 | f(a&0xffff, b&0xffff, c&0xffff) }
}

func (s *statement) floatArithmetic(t dataType) {
	f, m := t.format, s.floatMode()
	switch s.name {
	case "add", "sub", "mul":
		s.apply(t, t, 2, floatOperation(s.name, t, m))
	case "fma", "mad":
		s.apply(t, t, 3, m.lift(t, func(a, b, c float64) float64 { return f.fma(a, b, c, m.rounding) }))
	case "div":
		approximate := s.take("approx", "full") == "approx"
		s.apply(t, t, 2, m.lift(t, func(a, b, _ float64) float64 {
			if approximate && math.Abs(b) > 0x1p126 {
				return a * math.Copysign(0, b) // the reciprocal is flushed
			}
			return f.divide(a, b, m.rounding)
		}))
	case "neg", "abs":
		negate := s.name == "neg"
		s.apply(t, t, 1, perElement(t, func(a, _, _ uint64) uint64 {
			if m.flush {
				a = f.flush(a)
			}
			if negate {
				return a ^ f.sign()
			}
			return a &^ f.sign()
		}))
	case "min", "max":
		s.apply(t, t, 2, m.lift(t, extreme(s.name == "max", s.has("NaN"))))
	default:
		s.invalid("it doesn't take that type")
	}
}

func floatOperation(name string, t dataType, m floatMode) operation {
	f := t.format
	if m == (floatMode{}) && f == single {
		return singleOperation(name)
	}
	// The zero that leaves each product as it is.
	zero := math.Copysign(0, -1)
	if m.rounding == down {
		zero = 0
	}
	switch name {
	case "add":
		return m.lift(t, func(a, b, _ float64) float64 { return f.fma(a, 1, b, m.rounding) })
	case "sub":
		return m.lift(t, func(a, b, _ float64) float64 { return f.fma(b, -1, a, m.rounding) })
	}
	return m.lift(t, func(a, b, _ float64) float64 { return f.fma(a, b, zero, m.rounding) })
}

// singleOperation is a short cut for the commonest operations.
func singleOperation(name string) operation {
	in := func(x uint64) float32 { return math.Float32frombits(uint32(x)) }
	out := func(x float32) uint64 {
		if x != x {
			return single.nan()
		}
		return uint64(math.Float32bits(x))
	}
	switch name {
	case "add":
		return func(a, b, _ uint64) uint64 { return out(in(a) + in(b)) }
	case "sub":
		return func(a, b, _ uint64) uint64 { return out(in(a) - in(b)) }
	}
	return func(a, b, _ uint64) uint64 { return out(in(a) * in(b)) }
}

func extreme(greatest, keepNaN bool) func(a, b, _ float64) float64 {
	return func(a, b, _ float64) float64 {
		switch {
		case math.IsNaN(a) && !keepNaN:
			return b
		case math.IsNaN(b) && !keepNaN:
			return a
		case math.IsNaN(a) || math.IsNaN(b):
			return math.NaN()
		case greatest:
			return max(a, b)
		}
		return min(a, b)
	}
}

var approximations = map[string]func(float64) float64{
	"rsqrt": func(x float64) float64 { return 1 / math.Sqrt(x) },
	"ex2":   math.Exp2, "lg2": log2, "sin": math.Sin, "cos": math.Cos, "tanh": math.Tanh,
}

// log2 keeps its relative accuracy near 1, which math.Log2 doesn't.
func log2(x float64) float64 { return math.Log(x) / math.Ln2 }

func (s *statement) floatFunction() {
	t, m := s.floatType(), s.floatMode()
	g, approximate := approximations[s.name], s.has("approx")
	switch {
	case s.name == "sqrt":
		g = func(x float64) float64 { return t.format.sqrt(x, m.rounding) }
	case s.name == "rcp":
		g = func(x float64) float64 { return t.format.divide(1, x, m.rounding) }
	case !approximate:
		s.invalid("it needs .approx")
	}
	f := m.lift(t, func(a, _, _ float64) float64 { return g(a) })
	if t.format == double && approximate && m.flush {
		// These see and give only the upper word.
		whole := f
		f = func(a, _, _ uint64) uint64 { return whole(a&^ones(32), 0, 0) &^ ones(32) }
	}
	s.apply(t, t, 1, f)
}

func (s *statement) copysign() {
	t := s.floatType()
	sign := t.format.sign()
	s.apply(t, t, 2, func(a, b, _ uint64) uint64 { return a&sign | b&^sign })
}
