package ptxsim

import "fmt"

// A productGroup is wgmma that are waited for together. Until then their registers are undefined.
type productGroup struct {
	// pages has a bit for each KiB of shared memory that they read.
	pages   [4]uint64
	results map[slot]value
}

const pageBytes = 1 << 10

// checkUnread is for bytes of dynamic shared memory that are about to change.
func (t *thread) checkUnread(b *block, offset, size int) {
	for i := range b.threads {
		for _, g := range b.threads[i].products {
			for page := offset / pageBytes; page*pageBytes < offset+size; page++ {
				if g.pages[page/64]>>(page%64)&1 != 0 {
					t.trap(Illegal, "thread %d has not waited for a product that reads offset %d of shared memory", i, page*pageBytes)
				}
			}
		}
	}
}

func (s *statement) wgmma() {
	switch s.need("fence", "commit_group", "wait_group", "mma_async") {
	case "fence":
		s.need("sync")
		s.need("aligned")
		s.control(func(t *thread, _ []value) {
			t.reduction = nil
			t.block.arrive(t, uint64(namedBarriers+t.index/groupThreads), groupThreads)
		})
	case "commit_group":
		s.wholeWarp(nil, func(t *thread, _ []value) { t.products = append(withOpenGroup(t.products), productGroup{}) })
	case "wait_group":
		s.need("sync")
		s.need("aligned")
		recent := s.count(0)
		// Lanes that come to another such instruction, or to a barrier, never meet these.
		s.meet(fmt.Sprint("wgmma at line ", s.source.ptxLine), s.constant(allLanes), nil, func(t *thread, r []value, _ uint32) {
			for ; len(t.products) > recent+1; t.products = t.products[1:] {
				for d, v := range t.products[0].results {
					r[d] = v
				}
			}
		})
	default:
		s.groupProduct()
	}
}

func (s *statement) groupProduct() {
	in, sum := s.factors()
	depth, columns := 256/in.bits, 0
	for n := 8; n <= 256 && columns == 0; n += 8 {
		if s.has(fmt.Sprintf("m64n%dk%d", n, depth)) {
			columns = n
		}
	}
	var d, posts []slot
	for _, o := range s.vector(0, columns/2) {
		d = append(d, s.register(o, sum).slot)
	}
	var left slot
	if s.arg(1).kind != vectorOperand {
		left = s.src(1, b64)
	} else {
		for _, o := range s.vector(1, 4) {
			posts = append(posts, s.read(o, b32))
		}
	}
	right, adds, next := s.src(2, b64), s.count(3) != 0, 4
	if !in.integer {
		if next = 6; s.count(4) != 1 || s.count(5) != 1 {
			s.unsupported("a negated factor")
		}
	}
	var leftTurned, rightTurned bool
	if in.bits == 16 {
		if posts == nil {
			leftTurned, next = s.count(next) != 0, next+1
		}
		rightTurned = s.count(next) != 0
	}
	s.wholeWarp(posts, func(t *thread, r []value) {
		t.products = withOpenGroup(t.products)
		group := &t.products[len(t.products)-1]
		if group.results == nil {
			group.results = map[slot]value{}
		}
		var rows [2]line
		for i := range rows {
			if posts != nil {
				rows[i] = t.postedLine(in, depth, t.lane()/4, i, 2)
			} else {
				rows[i] = t.describedLine(in, r[left], t.index%groupThreads/warpSize*16+t.lane()/4+8*i, leftTurned)
			}
		}
		for c := range columns / 4 {
			column := t.describedLine(in, r[right], c/2*8+t.lane()%4*2+c%2, rightTurned)
			for i := range rows {
				own := d[c/2*4+i*2+c%2]
				sum := t.takeOver(own, r)
				if !adds {
					sum = value{}
				}
				group.results[own] = in.dot(&rows[i], &column, depth, sum)
			}
		}
	})
}

// takeOver returns a register's value for a product that adds to it, as that may before an earlier one has been waited for.
func (t *thread) takeOver(d slot, r []value) value {
	v := r[d]
	for _, g := range t.products {
		if pending, ok := g.results[d]; ok {
			v = pending
			delete(g.results, d)
		}
	}
	r[d] = undefinedValue(b32.mask())
	return v
}

// describedLine reads a line of the matrix in dynamic shared memory that a descriptor gives. If that is turned, a line runs across its rows.
func (t *thread) describedLine(in factorType, descriptor value, index int, turned bool) (l line) {
	bits := t.defined(descriptor, "the descriptor")
	distance := func(at int) uint64 { return bits >> at & ones(14) * pieceBytes }
	memory, size, width := t.grid.module.dynamic, uint64(in.bits/8), uint64(256)>>(bits>>62)
	if memory == nil || width > 128 {
		t.trap(Illegal, "the simulator takes only a swizzled matrix in dynamic shared memory")
	}
	memory = t.block.sharedRegion(memory.base / slotBytes)
	pages := &t.products[len(t.products)-1].pages
	for k := range 256 / in.bits {
		row, column := uint64(index), uint64(k)*size
		if turned {
			row, column = uint64(k), uint64(index)*size
		}
		offset := swizzle(distance(0)+column/width*distance(16)+row/8*distance(32)+row%8*width+column%width, width) - memory.base%slotBytes
		if offset >= uint64(len(memory.data)) {
			t.trap(OutOfBounds, "a factor is out of bounds%s", memory.describe(memory.base+offset))
		}
		pages[offset/pageBytes/64] |= 1 << (offset / pageBytes % 64)
		l.set(k, in, memory.load(int(offset), int(size)))
	}
	return l
}
