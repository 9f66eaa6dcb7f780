package ptxsim

import "math"

// A byteFormat is a float of 8 bits.
type byteFormat struct {
	fraction, bias int
	// largest encodes the largest finite number. If infinite is set, the next encoding is infinity. Others are NaN.
	largest  uint64
	infinite bool
}

var byteFormats = map[string]byteFormat{"e4m3x2": {3, 7, 0x7e, false}, "e5m2x2": {2, 15, 0x7b, true}}

func (f byteFormat) float(x uint64) float64 {
	sign, magnitude := 1-2*float64(x>>7&1), x&0x7f
	switch {
	case f.infinite && magnitude == f.largest+1:
		return math.Inf(int(sign))
	case magnitude > f.largest:
		return math.NaN()
	}
	exponent, digits := int(magnitude>>f.fraction), magnitude&ones(f.fraction)
	digits |= bit(exponent > 0) << f.fraction
	return sign * math.Ldexp(float64(digits), max(exponent, 1)-f.bias-f.fraction)
}

// saturate finds the nearest finite number by going up through them all.
func (f byteFormat) saturate(x float64) (bits uint64) {
	if math.IsNaN(x) {
		return 0x7f
	}
	for ; bits < f.largest; bits++ {
		if tie := (f.float(bits) + f.float(bits+1)) / 2; math.Abs(x) < tie || math.Abs(x) == tie && bits%2 == 0 {
			break
		}
	}
	return bit(math.Signbit(x))<<7 | bits
}

// convertBytes decodes a cvt to or from a pair of 8-bit floats.
func (s *statement) convertBytes(f byteFormat) {
	s.need("rn")
	pair := dataTypes["b16"]
	if s.need("f32", "f16x2") == "f16x2" {
		s.apply(b32, pair, 1, func(a, _, _ uint64) uint64 {
			return half.round(f.float(a>>8), nearest)<<16 | half.round(f.float(a), nearest)
		})
		return
	}
	s.need("satfinite")
	s.apply(pair, f32, 2, func(a, b, _ uint64) uint64 { return f.saturate(single.float(a))<<8 | f.saturate(single.float(b)) })
}

func (s *statement) dp4a() {
	element := func() dataType { return dataTypes[s.need("s32", "u32")[:1]+"8"] }
	x, y := element(), element()
	s.apply(b32, b32, 3, func(a, b, sum uint64) uint64 {
		for ; a != 0; a, b = a>>8, b>>8 {
			sum += x.extend(a) * y.extend(b)
		}
		return sum
	})
}

// lop3 is decoded as an exclusive or of products, so that a mask hides the undefined bits that it clears.
func (s *statement) lop3() {
	t := s.dataType()
	table, operands := uint64(s.count(4)), [3]slot{s.src(3, t), s.src(2, t), s.src(1, t)}
	table ^= table & 0x55 << 1
	table ^= table & 0x33 << 2
	table ^= table & 0x0f << 4
	sum := s.constant(0)
	for term := range 8 {
		if table>>term&1 == 0 {
			continue
		}
		product := s.constant(t.mask())
		for i, x := range operands {
			if term>>i&1 != 0 {
				product = s.compute(opAnd, product, x, t)
			}
		}
		sum = s.compute(opXor, sum, product, t)
	}
	s.emit(instruction{op: opMove, d: s.dst(t), a: sum, mask: t.mask()})
}
