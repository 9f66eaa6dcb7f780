package support

import "unsafe"

// No pointer leaves its thread, so a thread allocates from arenas of its own, and only
// runs of whole pages come from the pool that all share. The pool has a bit for each
// page, in groups of 64.

const (
	pageBytes = 256
	noPage    = ^uint64(0)
)

type heap struct {
	bitmap           *uint64
	pages            unsafe.Pointer
	groups, counting uint64
	allocs, frees    uint64
	returned, inUse  uint64
}

// chunk starts a run of pages.
type chunk struct {
	older *chunk
	pages uint64
}

const chunkBytes = 16

// Arena is memory that is freed all at once.
type Arena struct {
	next    unsafe.Pointer
	left    uint64
	chunks  *chunk
	objects uint64
	outer   *Arena
}

// ArenaBytes and ThreadBytes are for the compiler, which gives these their memory.
const (
	ArenaBytes  = int64(unsafe.Sizeof(Arena{}))
	ThreadBytes = int64(unsafe.Sizeof(Thread{}))
)

func (h *heap) group(g uint64) *uint64 { return at(h.bitmap, int(g)) }

func runMask(pages uint64) uint64 { return ^uint64(0) >> (64 - pages) }

// takeShort takes from the top of the pool, so as not to break up the room for long
// runs. The more pages are in use, the wider threads scatter.
func (h *heap) takeShort(pages, inUse uint64, random uint32) uint64 {
	g := h.groups - 1 - uint64(random%uint32(min(inUse/32+1, h.groups)))
	for range h.groups {
		for taken := VolatileLoad(h.group(g)); ; {
			starts := ^taken
			for have := uint64(1); have < pages; have += min(have, pages-have) {
				starts &= starts >> min(have, pages-have)
			}
			if starts == 0 {
				break
			}
			if later := starts & (^uint64(0) << (random >> 26)); later != 0 {
				starts = later
			}
			bit := uint64(TrailingZeros64(starts))
			mask := runMask(pages) << bit
			if taken = AtomOr(h.group(g), mask); taken&mask == 0 {
				return g*64 + bit
			}
			AtomAnd(h.group(g), ^mask|taken)
		}
		if g == 0 {
			g = h.groups
		}
		g--
	}
	return noPage
}

// takeLong takes whole groups, from the bottom.
func (h *heap) takeLong(groups uint64) uint64 {
	for g, idle := uint64(0), uint64(0); g < h.groups; g++ {
		if idle++; VolatileLoad(h.group(g)) != 0 {
			idle = 0
		}
		if idle < groups {
			continue
		}
		first, got := g+1-groups, uint64(0)
		for got < groups && AtomCompareSwap(h.group(first+got), 0, ^uint64(0)) == 0 {
			got++
		}
		if got == groups {
			return first * 64
		}
		for i := range got {
			AtomAnd(h.group(first+i), 0)
		}
		g, idle = first+got, 0
	}
	return noPage
}

// take returns a run of pages, or nil if the heap is exhausted.
//
// A GPU runs so many threads that they could share out the whole heap and all be short.
// So a thread that holds nothing waits while an eighth is in use. Any wait lasts only
// while others give pages back, since they may be at a barrier.
func take(pages uint64) *chunk {
	const patience = 32
	h, t := Header().heap, State()
	total, returned := h.groups*64, VolatileLoad(&h.returned)
	if pages > total {
		return nil
	}
	random := uint32(Register(blockX)+977*(Register(blockY)+977*Register(blockZ)))*1024 + rank()
	for quiet, tries := uint32(0), uint32(0); ; tries++ {
		random = (random^random>>15)*0x9e3779b1 + 1
		if polite := t.pages == 0 && quiet < patience; !polite || VolatileLoad(&h.inUse) <= total/8 {
			inUse, page := AtomAdd(&h.inUse, pages), noPage
			switch {
			case polite && inUse > total/8:
			case pages <= 64:
				page = h.takeShort(pages, inUse, random)
			default:
				page = h.takeLong(pages / 64)
			}
			if page != noPage {
				Fence()
				t.pages += pages
				return (*chunk)(unsafe.Add(h.pages, page*pageBytes))
			}
			AtomAdd(&h.inUse, -pages)
		}
		if quiet >= 2*patience || t.pages > 0 && tries >= 1000 || hasFailed() {
			return nil
		}
		Sleep(1000 << min(tries, 8))
		now := VolatileLoad(&h.returned)
		if quiet++; now != returned {
			quiet = 0
		}
		returned = now
	}
}

// give returns a list of chunks to the pool.
//
//go:noinline
func give(c *chunk) {
	for h := Header().heap; c != nil; {
		page, pages := uint64(uintptr(unsafe.Pointer(c))-uintptr(h.pages))/pageBytes, c.pages
		c = c.older
		Fence()
		for done := uint64(0); done < pages; done += 64 {
			AtomAnd(h.group((page+done)/64), ^(runMask(min(pages, 64)) << (page % 64)))
		}
		AtomAdd(&h.inUse, -pages)
		AtomAdd(&h.returned, 1)
		State().pages -= pages
	}
}

//go:noinline
func (a *Arena) grow(size uint64) bool {
	pages := (size + chunkBytes + pageBytes - 1) / pageBytes
	if a.chunks != nil {
		pages = max(pages, min(2*a.chunks.pages, 16))
	}
	if pages > 64 {
		pages = (pages + 63) / 64 * 64
	}
	c := take(pages)
	if c == nil {
		return false
	}
	*c = chunk{a.chunks, pages}
	a.chunks = c
	a.rewind()
	return true
}

func (a *Arena) rewind() {
	a.next, a.left = unsafe.Pointer(at(a.chunks, 1)), a.chunks.pages*pageBytes-chunkBytes
}

// Allocate returns memory that is aligned to 16 bytes, and panics if the heap is exhausted.
func Allocate(bytes int, a *Arena, site uint32) unsafe.Pointer {
	size := (max(uint64(bytes), 1) + 15) &^ 15
	if Unlikely(size > a.left) {
		Check(a.grow(size), site, uint64(bytes), 0)
	}
	p := a.next
	a.next, a.left = unsafe.Add(p, size), a.left-size
	a.objects++
	State().allocs++
	return p
}

// Open makes a the thread's innermost arena.
func Open(a *Arena) *Arena {
	*a = Arena{outer: State().arenas}
	State().arenas = a
	return a
}

// Reset frees an arena's objects. It keeps a small chunk for the next iteration.
func Reset(a *Arena) {
	if a.objects == 0 {
		return
	}
	State().frees += a.objects
	a.objects = 0
	switch c := a.chunks; {
	case c.pages > 16:
		give(c)
		a.chunks, a.left = nil, 0
		return
	case c.older != nil:
		give(c.older)
		c.older = nil
	}
	a.rewind()
}

// Close frees the innermost arena.
func Close() {
	t := State()
	a := t.arenas
	t.frees, t.arenas = t.frees+a.objects, a.outer
	if a.chunks != nil {
		give(a.chunks)
	}
}

// FreeAll frees what a thread has as it ends.
//
//go:noinline
func FreeAll() {
	t, h := State(), Header().heap
	for t.arenas != nil {
		Close()
	}
	if t.allocs != 0 && VolatileLoad(&h.counting) != 0 {
		AtomAdd(&h.allocs, t.allocs)
		AtomAdd(&h.frees, t.frees)
	}
}
