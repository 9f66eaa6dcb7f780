package ptxsim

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

func halfword(v value, i int) value {
	return value{v.bits >> (16 * i) & 0xffff, v.undefined >> (16 * i) & 0xffff}
}

func (s *statement) mma() {
	depth := 8
	if s.need("m16n8k8", "m16n8k16") == "m16n8k16" {
		depth = 16
	}
	s.need("row")
	s.need("col")
	out, in, inB, sum := s.floatType(), s.floatType(), s.floatType(), s.floatType()
	if out != f32 || sum != f32 || in != inB || in.bits != 16 {
		s.unsupported("its types")
	}
	var posts []slot
	for _, o := range append(s.vector(1, depth/4), s.vector(2, depth/8)...) {
		posts = append(posts, s.read(o, b32))
	}
	var c, d [4]slot
	for i := range 4 {
		d[i], c[i] = s.register(s.vector(0, 4)[i], f32).slot, s.read(s.vector(3, 4)[i], f32)
	}
	s.wholeWarp(posts, func(t *thread, r []value) {
		var results [4]value
		for i := range results {
			row, column := t.lane()/4, t.lane()%4*2+i%2
			total, undefined := single.float(r[c[i]].bits), r[c[i]].undefined
			for k := range depth {
				a := halfword(t.warp.threads[4*row+k%8/2].posted[i/2+k/8*2], k%2)
				b := halfword(t.warp.threads[4*column+k%8/2].posted[depth/4+k/8], k%2)
				total += in.format.float(a.bits) * in.format.float(b.bits)
				undefined |= a.undefined | b.undefined
			}
			results[i] = tainted(single.round(total, nearest), undefined, f32.mask())
		}
		for i, v := range results {
			r[d[i]] = v
		}
	})
}
