package tile

// Stream gives a series of regions as factors. It has a ring of buffers in shared memory, and
// fetches the next few regions while the block works on one.
type Stream[T Element] struct {
	first Region[T]
	// down and across lead from one region to the next.
	down, across int
	count, taken int
	copies       copier[T]
	room
	tensorMap
	// halves is the offset of the map by which a pair of blocks fetches.
	halves int
}

// room is shared memory that the compiler has set aside for one place in the kernel.
type room struct {
	site int
	// There are so many stages, each of so many bytes.
	address       uint32
	stages, bytes int
	// On Hopper, each also has a slot. This is the address of the first.
	slots uint32
	ring  *ring
}

// ring is the state of a room. It starts as zero, and outlasts the streams that use the room.
type ring struct {
	// next is the stage that is taken next.
	next uint32
	// serial changes whenever a factor's memory may be filled again.
	serial uint32
	// parity and pending are for Hopper. The first changes with each round of the
	// stages, and the second counts those that have been asked for and not taken.
	parity, pending uint32
}

// Across returns a stream of n regions: r, and those to its right.
func (r Region[T]) Across(n int) *Stream[T] { return r.stream(n, 0, r.cols, true) }

// Down returns a stream of n regions: r, and those below it.
func (r Region[T]) Down(n int) *Stream[T] { return r.stream(n, r.rows, 0, true) }

// Factor copies the region to shared memory. In a loop, a [Stream] is faster.
func (r Region[T]) Factor() Factor[T] {
	s := r.stream(1, 0, 0, false)
	if !onHopper() {
		return s.Next()
	}
	// A product waits for it, so that other copies can start meanwhile.
	f := s.factor()
	f.address, f.slot, f.parity, f.arriving = s.address, s.slots, s.ring.parity, true
	return f
}

func (r *Region[T]) stream(n, down, across int, ahead bool) *Stream[T] {
	s := &Stream[T]{first: *r, down: down, across: across, room: roomFor[T](r.shape, ahead)}
	if onHopper() {
		if s.tensorMap = loadMap(r.m, r.rows, s.stage(0).width, false); s.isShared() {
			s.halves = loadMap(r.m, r.rows/2, s.stage(0).width, true).offset
		}
	}
	s.Restart(r.top, r.left, n)
	return s
}

// maxSide is the most that the copy engine and the tensor cores take.
const maxSide = 256

func roomFor[T Element](s shape, ahead bool) room {
	size := sizeOf[T]()
	need(s.rows > 0 && s.rows%8 == 0 && s.cols > 0 && s.cols*size%minPanel == 0 && max(s.rows, s.cols) <= maxSide,
		"a factor can't be %[1]v: its rows must be a multiple of 8 and its columns of %[3]d, and neither above %[4]d", s, shape{minPanel / size, maxSide})
	return reserve(s.rows*s.cols*size, ahead)
}

// Restart makes s a stream of n regions again, of which the first is at top and left. A kernel that works
// on several tiles can so have the next one's factors on their way while it finishes one.
func (s *Stream[T]) Restart(top, left, n int) {
	agree(s.first.m, top, left, n)
	if left*sizeOf[T]()&(piece-1) != 0 {
		panic("tile: a factor must start at a column that is a multiple of 16 bytes")
	}
	s.first.top, s.first.left, s.count, s.taken = top, left, max(n, 0), 0
	s.ring.serial++
	switch {
	case onHost():
	case onHopper():
		s.startEngine()
	default:
		s.startCopies()
	}
}

// Next waits for the next region. The factor that it returned before can no longer be used.
// It panics if the stream has ended.
func (s *Stream[T]) Next() Factor[T] {
	together()
	if onHost() || onHopper() {
		s.checkEnd()
	}
	f := s.factor()
	switch {
	case onHost():
		f.host = hostFetch(s.region(s.taken))
	case onHopper():
		f.address = s.nextByEngine().address
	default:
		f.address = s.nextByCopies().address
	}
	s.taken++
	return f
}

func (s *Stream[T]) checkEnd() {
	if s.taken >= s.count {
		panic("tile: the stream has ended")
	}
}

func (s *Stream[T]) factor() Factor[T] {
	s.ring.serial++
	return Factor[T]{t: s.first.t, shape: s.first.shape, site: s.site, ring: s.ring, serial: s.ring.serial}
}

func (s *Stream[T]) region(i int) Region[T] {
	r := s.first
	r.top, r.left = r.top+i*s.down, r.left+i*s.across
	return r
}

func (s *Stream[T]) stage(i uint32) panels {
	return panels{s.address + i*uint32(s.bytes), s.first.rows, panelWidth(s.first.cols * sizeOf[T]())}
}

// after returns the stage that is n after the next one, for an n of at most all the stages.
func (r *room) after(n int) uint32 {
	i, stages := r.ring.next+uint32(n), uint32(r.stages)
	if stages&(stages-1) == 0 {
		return i & (stages - 1)
	}
	return choose(i < stages, i, i-stages)
}
