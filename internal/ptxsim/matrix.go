package ptxsim

import (
	"math"
	"strconv"
	"strings"
)

// A warp holds an 8×8 matrix of 16-bit elements in one register: lane 4*row+column/2
// has two neighbors of a row. Larger matrices are several of these.

// wholeWarp adds an operation that needs all 32 lanes.
func (s *statement) wholeWarp(posts []slot, finish func(t *thread, r []value)) {
	s.need("sync")
	s.need("aligned")
	s.meet(s.source.text, s.constant(allLanes), posts, func(t *thread, r []value, lanes uint32) {
		if lanes != allLanes {
			t.trap(Illegal, "it needs a whole warp, and has the lanes %#x", lanes)
		}
		finish(t, r)
	})
}

func (s *statement) ldmatrix() {
	s.need("m8n8")
	s.need("b16")
	n, transposed := int(s.need("x1", "x2", "x4")[1]-'0'), s.has("trans")
	row := s.address(1, s.space(), 16)
	var to []slot
	for _, o := range s.vector(0, n) {
		to = append(to, s.register(o, b32).slot)
	}
	// Each of the first lanes reads a row, and posts its halves.
	lo, hi := s.temporary(), s.temporary()
	s.meet("ldmatrix", s.constant(allLanes), nil, func(t *thread, r []value, _ uint32) {
		if t.lane() < 8*n {
			reg, offset := t.locate(row, r)
			r[lo], r[hi] = reg.load(offset, 8), reg.load(offset+8, 8)
		}
	})
	s.wholeWarp([]slot{lo, hi}, func(t *thread, r []value) {
		for i, d := range to {
			var pair value
			for k := range 2 {
				y, x := t.lane()/4, t.lane()%4*2+k
				if transposed {
					x, y = y, x
				}
				e := halfword(t.warp.threads[8*i+y].posted[x/4], x%4)
				pair = value{pair.bits | e.bits<<(16*k), pair.undefined | e.undefined<<(16*k)}
			}
			r[d] = pair
		}
	})
}

func halfword(v value, i int) value { return field(v, i, 16) }

// field returns element i of those of so many bits in v.
func field(v value, i, bits int) value {
	return value{v.bits >> (bits * i) & ones(bits), v.undefined >> (bits * i) & ones(bits)}
}

// A factorType is an element that tensor cores multiply.
type factorType struct {
	bits    int
	number  func(bits uint64) float64
	integer bool
}

var factorTypes = map[string]factorType{
	"f16": {16, half.float, false}, "bf16": {16, bfloat.float, false},
	"tf32": {32, func(x uint64) float64 { return single.float(x &^ ones(13)) }, false},
	"e5m2": {8, func(x uint64) float64 { return half.float(x << 8) }, false},
	"e4m3": {8, func(x uint64) float64 {
		if x&0x7f == 0x7f {
			return math.NaN()
		}
		return half.float(x&0x80<<8|x&0x7f<<7) * 256
	}, false},
	"s8": {8, func(x uint64) float64 { return float64(int8(x)) }, true},
	"u8": {8, func(x uint64) float64 { return float64(x) }, true},
}

// factors takes the types of a product's result and of both its factors.
func (s *statement) factors() (in factorType, sum dataType) {
	name := s.need("f16", "bf16", "tf32", "e5m2", "e4m3", "s8", "u8")
	s.need(name)
	if in = factorTypes[name]; in.integer {
		return in, dataTypes[s.need("s32")]
	}
	return in, dataTypes[s.need("f32")]
}

// A line is a row of a left factor or a column of a right one.
type line struct {
	numbers   [32]float64
	undefined uint64
}

func (l *line) set(k int, in factorType, v value) {
	l.numbers[k], l.undefined = in.number(v.bits), l.undefined|v.undefined
}

// postedLine gathers a line from the four lanes that have posted it. Each 16 bytes of it are in one of their words.
func (t *thread) postedLine(in factorType, depth, index, firstWord, wordStep int) (l line) {
	perWord := 32 / in.bits
	for k := range depth {
		word := t.warp.threads[4*index+k/perWord%4].posted[firstWord+k/perWord/4*wordStep]
		l.set(k, in, field(word, k%perWord, in.bits))
	}
	return l
}

// dot returns sum + a·b.
func (in factorType) dot(a, b *line, depth int, sum value) value {
	total := 0.0
	for k := range depth {
		total += a.numbers[k] * b.numbers[k]
	}
	bits := sum.bits + uint64(int64(total))
	if !in.integer {
		bits = single.round(single.float(sum.bits)+total, nearest)
	}
	return tainted(bits, sum.undefined|a.undefined|b.undefined, b32.mask())
}

func (s *statement) mma() {
	depth, _ := strconv.Atoi(strings.TrimPrefix(s.need("m16n8k8", "m16n8k16", "m16n8k32"), "m16n8k"))
	s.need("row")
	s.need("col")
	in, sum := s.factors()
	words := depth * in.bits / 128
	if s.dataType() != sum || words < 1 || words > 2 {
		s.unsupported("its types")
	}
	var posts []slot
	for _, o := range append(s.vector(1, 2*words), s.vector(2, words)...) {
		posts = append(posts, s.read(o, b32))
	}
	var c, d [4]slot
	for i := range 4 {
		d[i], c[i] = s.register(s.vector(0, 4)[i], sum).slot, s.read(s.vector(3, 4)[i], sum)
	}
	s.wholeWarp(posts, func(t *thread, r []value) {
		var rows, columns [2]line
		for i := range 2 {
			rows[i], columns[i] = t.postedLine(in, depth, t.lane()/4, i, 2), t.postedLine(in, depth, t.lane()%4*2+i, 2*words, 1)
		}
		var results [4]value
		for i := range results {
			results[i] = in.dot(&rows[i/2], &columns[i%2], depth, r[c[i]])
		}
		for i, v := range results {
			r[d[i]] = v
		}
	})
}
