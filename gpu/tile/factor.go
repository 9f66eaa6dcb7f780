package tile

import "github.com/weft-gpu/weft/gpu"

// Factor is a matrix that tensor cores can multiply. Its rows are a multiple of 8, and
// its columns of 32 bytes. Neither is above 256.
//
// Most lie in shared memory, of which each call in the kernel that makes one has its own. So
// a factor lasts until that call runs again, and using it later is a panic.
type Factor[T Element] struct {
	t gpu.Thread
	// shape is as it is stored.
	shape
	transposed bool

	// If inRegisters is set, each of pairs has two neighbors of a tile.
	inRegisters bool
	pairs       registers[uint32]

	// Otherwise it is at an address in the room of a site, for as long as the ring has this serial.
	address, serial uint32
	site            int
	ring            *ring
	host            *hostMatrix

	// If arriving is set, it is there once a phase of a slot has ended.
	arriving     bool
	slot, parity uint32
}

// T returns the transpose, and moves nothing.
func (f Factor[T]) T() Factor[T] {
	f.transposed = !f.transposed
	return f
}

// Factor returns x as a factor. One of 16-bit floats stays in registers if it is the left factor of
// its product. Any other goes through shared memory.
func (x Tile[T]) Factor() Factor[T] {
	need(x.rows > 1 && x.cols > 1, "a vector of %[1]v can't be a factor", x.shape, x.shape)
	l, in := x.open()
	f := Factor[T]{t: x.t, shape: x.shape}
	switch {
	case onHost():
		f.host = hostGather(x.t, &l, in)
	case sizeOf[T]() == 2:
		pairs := make([]uint32, len(in)/2)
		for i := range pairs {
			pairs[i] = join(in[2*i], in[2*i+1])
		}
		f.inRegisters, f.pairs = true, pack(pairs)
	default:
		f.share(&l, func(i int, address uint32) { storeSharedPair(address, in[i], in[i+1]) })
	}
	return f
}

// leaveRegisters moves f to shared memory, if it isn't there.
func (f *Factor[T]) leaveRegisters() {
	if f.inRegisters {
		l := layoutOf(f.t, f.shape)
		pairs := unpack(f.pairs, l.size()/2)
		f.share(&l, func(i int, address uint32) { storeShared(address, pairs[i/2]) })
	}
}

// share finds room for f, and calls store for every other one of the thread's elements.
func (f *Factor[T]) share(l *layout, store func(i int, address uint32)) {
	r, size := roomFor[T](f.shape, false), sizeOf[T]()
	r.ring.serial++
	f.inRegisters, f.address, f.site, f.ring, f.serial = false, r.address, r.site, r.ring, r.ring.serial
	retireAll(r.site)
	f.t.Sync()
	for i := 0; i < l.size(); i += 2 {
		store(i, f.panels().at(l.row(0), l.col(0)*size, l.rowStep(i/l.width), colStep(i%l.width)*size))
	}
	if onHopper() {
		publish()
	}
	f.t.Sync()
}

func (f *Factor[T]) panels() panels {
	return panels{f.address, f.rows, panelWidth(f.cols * sizeOf[T]())}
}

// seen returns the shape that a product sees.
func (f *Factor[T]) seen() shape {
	needConstant(f.transposed, f.inRegisters)
	if f.transposed {
		return shape{f.cols, f.rows}
	}
	return f.shape
}

// ready comes before each use.
func (f *Factor[T]) ready() {
	if f.ring != nil && f.ring.serial != f.serial {
		panic("tile: the factor's memory has been used again, by a later call of Next or Factor")
	}
	if onHopper() && f.arriving {
		awaitFactor(f.slot, f.parity, f.serial)
	}
}
