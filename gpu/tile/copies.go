package tile

// This is how a stream works on any GPU. All threads make the copies, and a barrier at each step says
// both that the next stage has arrived and that the one before it is free.

func (s *Stream[T]) startCopies() {
	r := &s.first
	if s.inside = 0; both(r.isInside(), r.isAligned(piece)) {
		room, step := r.m.cols-r.left, r.cols
		if s.down > 0 {
			room, step = r.m.rows-r.top, r.rows
		}
		s.inside = min(s.count, int(uint(room)/uint(step)))
	}
	if s.stages == 1 {
		return
	}
	awaitCopies(s.site, 0)
	r.t.Sync()
	s.ring.next = 0
	for i := 0; rolled(i < s.stages-1); i++ {
		s.copy(i, uint32(i))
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
	s.copy(s.taken+s.stages-1, s.after(s.stages-1))
	if commitCopies(s.site); s.stages == 1 {
		awaitCopies(s.site, 0)
		t.Sync()
	}
	s.ring.next = s.after(1)
	return stage
}

// copy starts the thread's share of region i, if there is one.
func (s *Stream[T]) copy(i int, stage uint32) {
	r, to := s.region(i), s.stage(stage)
	switch {
	case i < s.inside:
		r.copyPieces(to, false)
	case i >= s.count:
	case both(r.top|r.left >= 0, r.isAligned(piece)):
		r.copyPieces(to, true)
	default:
		r.copyAny(to)
	}
}

// copyPieces is for an aligned region. If masked is set, that may pass the tensor's last row or column.
func (r *Region[T]) copyPieces(to panels, masked bool) {
	size, rank, perRow := sizeOf[T](), r.t.Local().X, to.width/piece
	row, byte, atOnce := rank/perRow, rank%perRow*piece, r.t.BlockSize().X/perRow
	rows := int32(min(max(r.m.rows-r.top, 0), r.rows)) - int32(row)
	bytes := int32(min(max(r.m.cols-r.left, 0), r.cols)*size) - int32(byte)
	first := advance(addressOf(r.m.elems), r.m.start+(r.top+row)*r.m.down+r.left+byte/size)
	for down := 0; down < r.rows; down += atOnce {
		if down+atOnce > r.rows && row >= r.rows-down {
			continue
		}
		for across := 0; across < r.cols*size; across += to.width {
			n := uint32(piece)
			if masked {
				n = choose(int32(down) < rows, uint32(min(max(bytes-int32(across), 0), piece)), 0)
			}
			startCopy(to.at(row, byte, down, across), advance(advance(first, down*r.m.down), across/size), n)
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
