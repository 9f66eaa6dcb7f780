package tile

// This is how a stream works on any GPU. All threads make the copies, and a barrier at each step says
// both that the next stage has arrived and that the one before it is free.

// copier has what a thread needs for its share of the next region.
type copier[T Element] struct {
	// inside counts the regions from there on that are aligned and need no mask.
	inside int32
	// from is the thread's first piece, and to its place in a stage.
	from *T
	to   uint32
}

func (s *Stream[T]) startCopies() {
	r := &s.first
	row, byte, _, _ := r.share()
	own, _ := s.stage(0).split(row, byte, 0, 0)
	s.copier = copier[T]{from: advance(addressOf(r.m.elems), r.m.start+(r.top+row)*r.m.down+r.left+byte/sizeOf[T]()), to: keep(own)}
	if both(r.isInside(), r.isAligned(piece)) {
		room, step := r.m.cols-r.left, r.cols
		if s.down > 0 {
			room, step = r.m.rows-r.top, r.rows
		}
		s.inside = int32(min(s.count, int(uint(room)/uint(step)), 1<<30))
	}
	if s.stages == 1 {
		return
	}
	awaitCopies(s.site, 0)
	r.t.Sync()
	s.ring.next = 0
	for i := 0; rolled(i < s.stages-1); i++ {
		s.copy(i, uint32(i), false)
	}
	// A wait counts the groups that follow its own. Empty ones make that as many in the first steps as in later ones, with up to three streams.
	for i := range s.stages - 1 + 2*(s.stages-2) {
		commitCopies(int(choose(i < s.stages-1, uint32(s.site), 0)))
	}
}

func (s *Stream[T]) nextByCopies() panels {
	t, stage := s.first.t, s.stage(s.ring.next)
	if s.stages > 1 {
		awaitCopies(s.site, s.stages-2)
	}
	t.Sync()
	s.copy(s.taken+s.stages-1, s.after(s.stages-1), true)
	if commitCopies(s.site); s.stages == 1 {
		awaitCopies(s.site, 0)
		t.Sync()
	}
	s.ring.next = s.after(1)
	return stage
}

// copy starts the thread's share of region i, if there is one.
func (s *Stream[T]) copy(i int, stage uint32, forNext bool) {
	r, to := s.region(i), s.stage(stage)
	if s.inside == 0 {
		if forNext {
			s.checkEnd()
		}
		switch {
		case i >= s.count:
		case both(r.top|r.left >= 0, r.isAligned(piece)):
			s.copyPieces(&r, to, true, true)
		default:
			r.copyAny(to)
		}
	}
	// With no branch around these, the compiler can move them into the next product.
	s.copyPieces(&r, to, s.inside > 0, false)
	s.inside, s.from = max(s.inside-1, 0), advance(s.from, s.down*r.m.down+s.across)
}

// share returns the thread's first piece, and the rows and bytes that the block copies at once.
func (r *Region[T]) share() (row, byte, rows, bytes int) {
	rank, width := r.t.Local().X, panelWidth(r.cols*sizeOf[T]())
	return rank / (width / piece), rank % (width / piece) * piece, r.t.BlockSize().X / (width / piece), width
}

// copyPieces copies an aligned region, if ok. If masked is set, that may pass the tensor's last row or column.
func (c *copier[T]) copyPieces(r *Region[T], to panels, ok, masked bool) {
	row, byte, atOnce, span := r.share()
	size := sizeOf[T]()
	rows := int32(min(max(r.m.rows-r.top, 0), r.rows)) - int32(row)
	bytes := int32(min(max(r.m.cols-r.left, 0), r.cols)*size) - int32(byte)
	for down := 0; down < r.rows; down += atOnce {
		for across := 0; across < r.cols*size; across += span {
			n, dst := uint32(piece), to.address+c.to+uint32(to.offset(down, across))
			if masked {
				n = choose(int32(down) < rows, uint32(min(max(bytes-int32(across), 0), piece)), 0)
			}
			if down%8 != 0 {
				dst = to.at(row, byte, down, across)
			}
			startCopy(both(ok, !both(down+atOnce > r.rows, row >= r.rows-down)), dst, advance(advance(c.from, down*r.m.down), across/size), n)
		}
	}
}

// copyAny takes any strides, an element at a time.
func (r *Region[T]) copyAny(to panels) {
	size := sizeOf[T]()
	perRow := uint32(r.cols * size / piece)
	for i := uint32(r.t.Local().X); rolled(i < uint32(r.rows)*perRow); i += uint32(r.t.BlockSize().X) {
		// Neighboring threads take neighboring elements of a transposed tensor too.
		turned := r.m.down == 1
		row, byte := int(choose(turned, i%uint32(r.rows), i/perRow)), int(choose(turned, i/uint32(r.rows), i%perRow)*piece)
		dst, src := to.at(row, byte, 0, 0), advance(addressOf(r.m.elems), r.index(row, byte/size))
		elems := make([]T, piece/size)
		for e := range elems {
			elems[e] = loadIf(r.holds(row, byte/size+e), advance(src, e*r.m.across))
		}
		for e := 0; e < len(elems); e += 2 {
			storeSharedPair(dst+uint32(e*size), elems[e], elems[e+1])
		}
	}
}
