package tile

import "github.com/weft-gpu/weft/gpu"

// This is how tiles move on Hopper, where one thread tells the copy engine (TMA) to move a whole box. No
// warp waits for another: each gives back a stage when it has done with it, and the last to do so has it filled again.

// tensorMap is a hidden argument that describes a tensor to the engine.
type tensorMap struct {
	// offset is its place among the arguments, and origin the start of the tensor that the kernel was given.
	offset, origin int
}

// plane is the engine's third coordinate, which counts the pieces to a matrix within a tensor of more dimensions.
func plane[T Element](m *matrix[T], tm tensorMap) int32 {
	return int32(uint(m.start-tm.origin) / uint(piece/sizeOf[T]()))
}

// coordinate brings a row or a column within 32 bits. One that is beyond them lies outside any tensor that has a map.
func coordinate(i int) int32 { return int32(min(max(i, -1<<30), 1<<30)) }

func (s *Stream[T]) startEngine() {
	retireAll(s.site)
	for rolled(s.ring.pending > 0) {
		s.take(false)
	}
	s.first.t.Sync()
	n, shared := min(s.stages, s.count), s.isShared()
	if s.ring.pending = uint32(n); warpIndex() == 0 {
		for i := 0; rolled(i < n); i++ {
			s.fetch(s.after(i), i, shared)
		}
	}
	// If the lanes met only after a branch of the caller's, all that it sets would seem to differ between them.
	convene()
}

// nextByEngine must take a warp less time than the tensor cores need for a step, and each branch or trip to shared memory counts.
func (s *Stream[T]) nextByEngine() panels {
	lag := retire(s.site)
	i, free := s.taken-lag+s.stages, s.after(s.stages-lag)
	more := both(s.taken >= lag, i < s.count)
	shared := s.isShared()
	convene()
	filled := isFilled(s.slots, s.ring.next, s.ring.parity)
	if releaseSlot(more, s.slots, free, uint32(s.first.t.BlockSize().X/gpu.WarpSize)) {
		s.fetch(free, i, shared)
	}
	s.ring.pending += choose(more, 1, 0)
	return s.take(filled)
}

func (s *Stream[T]) take(filled bool) panels {
	i := s.ring.next
	awaitSlot(filled, s.slots, i, s.ring.parity)
	s.ring.next = s.after(1)
	s.ring.parity ^= choose(s.ring.next == 0, 1, 0)
	s.ring.pending--
	return s.stage(i)
}

// fetch is for a whole warp. It has region i brought to a stage, a panel at a time.
func (s *Stream[T]) fetch(stage uint32, i int, shared bool) {
	r, to, size := s.region(i), s.stage(stage), sizeOf[T]()
	parity := s.ring.parity ^ choose(stage < s.ring.next, 1, 0)
	barrier := expectInSlot(s.slots, stage, parity, uint32(r.rows*r.cols*size))
	col, row, plane := coordinate(r.left), coordinate(r.top), plane(&r.m, s.tensorMap)
	if shared && *pairing() && meetPartner(s.slots, stage, parity) {
		if own := r.t.Block().X & 1 * r.rows / 2; isElected() {
			for byte := 0; byte < r.cols*size; byte += to.width {
				loadBoxForPair(to.address+uint32(own*to.width+to.offset(0, byte)), barrier, s.halves, col+int32(byte/size), row+int32(own), plane)
			}
		}
	} else if isElected() {
		for byte := 0; byte < r.cols*size; byte += to.width {
			loadBox(to.address+uint32(to.offset(0, byte)), barrier, s.offset, col+int32(byte/size), row, plane)
		}
	}
}

// boxBytes is the room for one band of a panel, on its way out.
const boxBytes = band * maxPanel

// storeByEngine has each warp put its part in shared memory, from where it leaves while the block goes on. It returns
// false, which is a constant, if the compiler can't allow that.
func (r *Region[T]) storeByEngine(l *layout, in []T) bool {
	size := sizeOf[T]()
	if r.rows == 1 || r.cols*size%minPanel != 0 {
		return false
	}
	width := panelWidth(r.cols * size)
	across := r.cols * size / width
	tm, usable, address, buffers := storeMap(r.m, band, width, l.height/2*across)
	if buffers == 0 {
		return false
	}
	usable = both(both(usable, r.left*size&(piece-1) == 0), r.top|r.left >= 0)
	warp, perBox := warpIndex(), l.width/across
	for n := range l.height / 2 * across {
		box := panels{address + (warp*uint32(buffers)+uint32(n%buffers))*boxBytes, band, width}
		if n == 0 {
			awaitStores()
		} else if n >= buffers {
			awaitStoreReads(buffers - 1)
		}
		convene()
		for i := 0; i < 2*perBox; i += 2 {
			half, c := i/perBox, i%perBox
			pair := in[(n/across*2+half)*l.width+n%across*perBox+c:]
			storeSharedPair(box.at(l.lane/lanesPerRow, l.lane%lanesPerRow*2*size, half*8, colStep(c)*size), pair[0], pair[1])
		}
		publish()
		convene()
		row, col := int(warp)*band+l.rowStep(n/across*2), n%across*width/size
		if !usable {
			r.copyOut(box, row, col)
		} else if isElected() {
			storeBox(box.address, tm.offset, coordinate(r.left)+int32(col), coordinate(r.top)+int32(row), plane(&r.m, tm))
		}
	}
	convene()
	return true
}

// copyOut does the engine's work where that can't: the warp moves a box to a place in the region.
func (r *Region[T]) copyOut(box panels, top, left int) {
	size := sizeOf[T]()
	cols := uint32(box.width / size)
	for i := uint32(r.t.Local().X % gpu.WarpSize); rolled(i < band*cols); i += gpu.WarpSize {
		row, col := int(i/cols), int(i%cols)
		storeIf(r.holds(top+row, left+col), advance(addressOf(r.m.elems), r.index(top+row, left+col)), loadShared[T](box.at(row, col*size, 0, 0)))
	}
}
