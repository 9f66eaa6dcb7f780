package tile

// This is how a stream works on any GPU. All threads make the copies, and a barrier at each step says
// both that the next stage has arrived and that the one before it is free.

// copier has what a thread needs for its share of the next region.
type copier[T Element] struct {
	// inPieces says that the regions are copied in the background, but for pieces that the tensor's last column cuts.
	// plain counts the first regions, which have none of those.
	inPieces bool
	plain    int
	// coming counts the regions that have yet to be copied so.
	coming int32
	// from is the thread's first piece, at row and col of the tensor, and to is its place in a stage.
	from     *T
	row, col int32
	to       uint32
	// askew says that rows start in the middle of sectors, each of which would be fetched twice but for the L1 cache.
	askew bool
}

// maxCoordinate keeps the places of pieces within 32 bits.
const maxCoordinate = 1 << 29

func (s *Stream[T]) startCopies() {
	r, size := &s.first, sizeOf[T]()
	row, byte := r.ownPiece()
	own, _ := s.stage(0).split(row, byte, 0, 0)
	c := &s.copies
	*c = copier[T]{
		from: advance(addressOf(r.m.elems), r.m.start+(r.top+row)*r.m.down+r.left+byte/size),
		row:  int32(r.top + row), col: int32(r.left + byte/size), to: keep(own),
	}
	c.askew = !r.isAligned(2 * piece)
	c.inPieces = both(r.isAligned(piece), both(s.count < maxCoordinate/maxSide,
		uint(r.top+maxCoordinate)|uint(r.left+maxCoordinate) < 2*maxCoordinate))
	if c.inPieces {
		c.plain, c.coming = s.count, int32(s.count)
		if before := r.m.cols - r.left; r.m.cols*size%piece != 0 && before > 0 && (s.across > 0 || before < r.cols) {
			c.plain = min(s.count, int(uint(before)/uint(r.cols)))
		}
	}
	if s.stages == 1 {
		return
	}
	awaitCopies(s.site, 0)
	r.t.Sync()
	s.ring.next = 0
	for i := 0; rolled(i < s.stages-1); i++ {
		s.copyPieces(uint32(i))
	}
	// A wait counts the groups that follow its own. Empty ones make that as many in the first steps as in later ones, with up to three streams.
	for i := range s.stages - 1 + 2*(s.stages-2) {
		commitCopies(int(choose(i < s.stages-1, uint32(s.site), 0)))
	}
}

// nextByCopies has no branch after its barrier, so that the compiler can move the copies into the next product.
func (s *Stream[T]) nextByCopies() panels {
	t, stage := s.first.t, s.stage(s.ring.next)
	if s.stages == 1 {
		t.Sync()
	}
	if seldom(s.taken >= s.copies.plain) {
		s.checkEnd()
		s.copyRest(stage)
	}
	if s.stages > 1 {
		awaitCopies(s.site, s.stages-2)
		changeStage()
	}
	s.copyPieces(s.after(s.stages - 1))
	if commitCopies(s.site); s.stages == 1 {
		awaitCopies(s.site, 0)
		t.Sync()
	}
	s.ring.next = s.after(1)
	return stage
}

// maxSpan is how much of a row the threads copy at once: a piece for each lane of a warp.
const maxSpan = 32 * piece

// share returns the rows and bytes that the block copies at once.
func (r *Region[T]) share() (rows, bytes int) {
	all := r.cols * sizeOf[T]()
	span := min(all&-all, maxSpan)
	return r.t.BlockSize().X / (span / piece), span
}

// ownPiece returns the place of the thread's first.
func (r *Region[T]) ownPiece() (row, byte int) {
	_, span := r.share()
	rank := r.t.Local().X
	return rank / (span / piece), rank % (span / piece) * piece
}

// copyPieces starts the thread's share of the next region. What lies outside the tensor becomes zero.
func (s *Stream[T]) copyPieces(stage uint32) {
	r, c, to, size := &s.first, &s.copies, s.stage(stage), sizeOf[T]()
	atOnce, span := r.share()
	row, byte := r.ownPiece()
	rows, cols, from := uint32(min(r.m.rows, 2*maxCoordinate)), uint32(min(r.m.cols, 2*maxCoordinate)), c.from
	for down := 0; down < r.rows; down += atOnce {
		for across := 0; across < r.cols*size; across += span {
			col, dst := uint32(c.col+int32(across/size)), to.address+c.to+uint32(to.offset(down, across))
			if down%8 != 0 {
				dst = to.at(row, byte, down, across)
			}
			ok := both(both(c.coming > 0, !both(col < cols, col+uint32(piece/size) > cols)), !both(down+atOnce > r.rows, row >= r.rows-down))
			zeros := uint32(c.row+int32(down)) >= choose(col < cols, rows, 0)
			startCopy(both(ok, !c.askew), dst, advance(from, across/size), zeros, false)
			startCopy(both(ok, c.askew), dst, advance(from, across/size), zeros, true)
		}
		from = advance(from, atOnce*r.m.down)
	}
	c.from, c.coming = advance(c.from, s.down*r.m.down+s.across), max(c.coming-1, 0)
	c.row, c.col = c.row+int32(s.down), c.col+int32(s.across)
}

// copyRest copies what copyPieces leaves of the region that is taken next. It takes any strides, an element at a time.
func (s *Stream[T]) copyRest(to panels) {
	r, c, size := s.region(s.taken), &s.copies, sizeOf[T]()
	first, pieces := 0, uint32(r.rows*r.cols*size/piece)
	if before := r.m.cols - r.left; c.inPieces {
		first, pieces = before*size&^(piece-1), choose(uint(before) < uint(r.cols), uint32(r.rows), 0)
	}
	// Neighboring threads take neighboring elements of a transposed tensor too.
	perRow, turned := uint32(r.cols*size/piece), !both(!c.inPieces, r.m.down != 1)
	for i := uint32(r.t.Local().X); rolled(i < pieces); i += uint32(r.t.BlockSize().X) {
		row, byte := int(choose(turned, i%uint32(r.rows), i/perRow)), first+int(choose(turned, i/uint32(r.rows), i%perRow)*piece)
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
