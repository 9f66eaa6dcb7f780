package tensor

import (
	"math"
	"unsafe" // only for sizes and alignments

	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/raw"
)

// A kernel fetches all its operands before it takes any apart, so that their loads overlap.

// column returns that of an item, from the lane's first.
func (at *spot) column(item int32) int32 { return item/run*int32(at.gap) + item%run*int32(at.step) }

func (at *spot) has(item int32) bool { return at.column(item) < at.room }

// place is column for an item that the lane has. For any other it gives one of those, so
// that no load needs a branch, and an operation sees only values that it would see anyway.
func (at *spot) place(item int32) (column int) {
	if at.has(item % run) {
		column = int(at.column(item % run))
	}
	if at.has(item) {
		column = int(at.column(item))
	}
	return column
}

// secondRun is place(run) for a lane that has the first.
func (at *spot) secondRun() int {
	if gap := int32(at.gap); gap < at.room {
		return int(uint32(gap))
	}
	return 0
}

// byRuns reports whether an operand can have wide accesses here.
func (at *spot) byRuns(slot int) bool {
	// The row must end within neither run. As one test, that makes one branch.
	first, second := uint32(at.room-1), uint32(at.room-1-int32(at.gap))
	return min(first, second) >= run-1 && at.tracks[slot].access == byRun
}

type word interface {
	uint8 | uint16 | uint32 | uint64
}

// packed has a lane's items as they lie in memory. A run takes a word for each byte of an item.
type packed [2 * items]uint32

func unpack[W word](p *packed, item int) W {
	size := sizeOf[W]()
	if size == 8 {
		return W(uint64(p[2*item]) | uint64(p[2*item+1])<<32)
	}
	return W(p[item*size/4] >> (item * size % 4 * 8))
}

func pack[W word](p *packed, item int, v W) {
	if size := sizeOf[W](); size == 8 {
		p[2*item], p[2*item+1] = uint32(v), uint32(uint64(v)>>32)
	} else {
		p[item*size/4] |= uint32(v) << (item * size % 4 * 8)
	}
}

func fetch[W word](at *spot, slot int, memory []byte) (p packed) {
	k, offset, size := &at.tracks[slot], at.offsets[slot], sizeOf[W]()
	switch {
	case at.byRuns(slot):
		return fetchRuns[W](at, slot, memory)
	case k.access == byConstant:
		for i := range 2 * size {
			p[i] = uint32(k.start >> (i % 2 * 32))
		}
	default:
		for item := range items {
			pack(&p, item, raw.Load[W](memory, offset+at.place(int32(item))*k.stride))
		}
	}
	return p
}

func fetchRuns[W word](at *spot, slot int, memory []byte) (p packed) {
	loadRun[W](&p, 0, memory, at.offsets[slot])
	loadRun[W](&p, sizeOf[W](), memory, at.offsets[slot]+at.secondRun()*sizeOf[W]())
	return p
}

func loadRun[W word](p *packed, first int, memory []byte, offset int) {
	switch size := sizeOf[W](); size {
	case 1:
		p[first] = raw.Load[uint32](memory, offset)
	case 2:
		pack(p, first/2, raw.Load[uint64](memory, offset))
	default:
		for i := range size / 4 {
			v := raw.LoadVector(memory, offset+16*i)
			p[first+4*i], p[first+4*i+1], p[first+4*i+2], p[first+4*i+3] = v[0], v[1], v[2], v[3]
		}
	}
}

func storeRun[W word](p *packed, first int, memory []byte, offset int) {
	switch size := sizeOf[W](); size {
	case 1:
		raw.Store(memory, offset, p[first])
	case 2:
		raw.Store(memory, offset, unpack[uint64](p, first/2))
	default:
		for i := range size / 4 {
			raw.StoreVector(memory, offset+16*i, raw.Vector{p[first+4*i], p[first+4*i+1], p[first+4*i+2], p[first+4*i+3]})
		}
	}
}

// put stores the low bytes of each item in the destination.
func put[W word](at *spot, memory []byte, bits *[items]uint64) {
	var words [items]W
	for item := range items {
		words[item] = W(bits[item])
	}
	if !at.byRuns(0) {
		putEach(at, memory, &words)
		return
	}
	var p packed
	for item := range items {
		pack(&p, item, words[item])
	}
	storeRun[W](&p, 0, memory, at.offsets[0])
	if at.has(run) {
		storeRun[W](&p, sizeOf[W](), memory, at.offsets[0]+at.gap*sizeOf[W]())
	}
}

func putEach[T any](at *spot, memory []byte, v *[items]T) {
	for item := range int32(items) {
		if at.has(item) {
			raw.Store(memory, at.offsets[0]+int(at.column(item))*at.tracks[0].stride, v[item])
		}
	}
}

func loadEach[T any](at *spot, slot int, memory []byte) (v [items]T) {
	for item := range int32(items) {
		v[item] = raw.Load[T](memory, at.offsets[slot]+at.place(item)*at.tracks[slot].stride)
	}
	return v
}

// fetched has a lane's items of a type that the kernel knows. They are packed if it is like a word.
type fetched[T any] struct {
	packed packed
	others [items]T
}

// wordSize is zero for a type that is not like a word.
func wordSize[T any]() int {
	var v T
	if unsafe.Sizeof(v) != unsafe.Alignof(v) {
		return 0
	}
	return int(unsafe.Sizeof(v))
}

func (f *fetched[T]) fetch(at *spot, slot int, memory []byte) {
	switch wordSize[T]() {
	case 1:
		f.packed = fetch[uint8](at, slot, memory)
	case 2:
		f.packed = fetch[uint16](at, slot, memory)
	case 4:
		f.packed = fetch[uint32](at, slot, memory)
	case 8:
		f.packed = fetch[uint64](at, slot, memory)
	default:
		f.others = loadEach[T](at, slot, memory)
	}
}

func (f *fetched[T]) item(item int) T {
	switch wordSize[T]() {
	case 1:
		return raw.Cast[T](unpack[uint8](&f.packed, item))
	case 2:
		return raw.Cast[T](unpack[uint16](&f.packed, item))
	case 4:
		return raw.Cast[T](unpack[uint32](&f.packed, item))
	case 8:
		return raw.Cast[T](unpack[uint64](&f.packed, item))
	}
	return f.others[item]
}

func store[T any](at *spot, memory []byte, v *[items]T) {
	switch wordSize[T]() {
	case 1:
		storeAs[uint8](at, memory, v)
	case 2:
		storeAs[uint16](at, memory, v)
	case 4:
		storeAs[uint32](at, memory, v)
	case 8:
		storeAs[uint64](at, memory, v)
	default:
		putEach(at, memory, v)
	}
}

func storeAs[W word, T any](at *spot, memory []byte, v *[items]T) {
	var bits [items]uint64
	for item := range items {
		bits[item] = uint64(raw.Cast[W](v[item]))
	}
	put[W](at, memory, &bits)
}

// fetchNumbers is for an operand in any format that widens to C.
func fetchNumbers[C wide](at *spot, slot int, memory []byte) packed {
	switch size := int32(at.tracks[slot].size); {
	case sizeOf[C]() == 8 && (isFloat[C]() || size == 8):
		return fetch[uint64](at, slot, memory)
	case size == 4:
		return fetch[uint32](at, slot, memory)
	case isFloat[C]() || size == 2:
		return fetch[uint16](at, slot, memory)
	}
	return fetch[uint8](at, slot, memory)
}

// fetchBoth is fetchNumbers for the first two sources. In the usual case no branch comes between
// their loads. After one, ptxas copies the first's registers, and so waits for them.
func fetchBoth[C wide](at *spot, x, y []byte) (packed, packed) {
	switch size := int32(at.tracks[1].size); {
	case !at.byRuns(1) || !at.byRuns(2) || size != int32(at.tracks[2].size):
		return fetchNumbers[C](at, 1, x), fetchNumbers[C](at, 2, y)
	case sizeOf[C]() == 8 && (isFloat[C]() || size == 8):
		return fetchRuns[uint64](at, 1, x), fetchRuns[uint64](at, 2, y)
	case size == 4:
		return fetchRuns[uint32](at, 1, x), fetchRuns[uint32](at, 2, y)
	case isFloat[C]() || size == 2:
		return fetchRuns[uint16](at, 1, x), fetchRuns[uint16](at, 2, y)
	}
	return fetchRuns[uint8](at, 1, x), fetchRuns[uint8](at, 2, y)
}

func widen[C wide](p *packed, f format) (v [items]C) {
	switch {
	case sizeOf[C]() == 8 && (isFloat[C]() || int32(f.size) == 8):
		unpackAll(&v, p, raw.Cast[C, uint64])
	case isFloat[C]() && int32(f.size) == 4:
		unpackAll(&v, p, func(w uint32) C { return C(math.Float32frombits(w)) })
	case isFloat[C]() && f.kind == bfloatKind:
		unpackAll(&v, p, func(w uint16) C { return C(gpu.BFloat16FromBits(w).Float32()) })
	case isFloat[C]():
		unpackAll(&v, p, func(w uint16) C { return C(gpu.Float16FromBits(w).Float32()) })
	default:
		switch int32(f.size) {
		case 4:
			unpackAll(&v, p, func(w uint32) C { return C(w) })
		case 2:
			unpackAll(&v, p, func(w uint16) C { return C(w) })
		default:
			unpackAll(&v, p, func(w uint8) C { return C(w) })
		}
		if sign := int64(1) << (uint(8*f.size-1) & 63); f.kind == signedKind {
			for item := range items {
				v[item] = C(int64(v[item]) ^ sign - sign)
			}
		}
	}
	return v
}

func unpackAll[W word, C wide](v *[items]C, p *packed, convert func(W) C) {
	for item := range items {
		v[item] = convert(unpack[W](p, item))
	}
}

func loadNumbers[C wide](at *spot, slot int, memory []byte) [items]C {
	p := fetchNumbers[C](at, slot, memory)
	return widen[C](&p, at.tracks[slot].format)
}

// loadRuns is for a lane that has all its items, of an operand that holds C and is accessed by runs.
func loadRuns[C wide](at *spot, slot int, memory []byte) [items]C {
	var p packed
	size := sizeOf[C]()
	for i := range 2 {
		if offset := at.offsets[slot] + i*at.gap*size; size == 4 {
			loadRun[uint32](&p, i*size, memory, offset)
		} else {
			loadRun[uint64](&p, i*size, memory, offset)
		}
	}
	return widen[C](&p, format{size: size})
}

// narrow returns the bits of items in a format that widens to C, or as bools.
func narrow[C wide](v *[items]C, f format) (bits [items]uint64) {
	all := func(convert func(C) uint64) {
		for item := range items {
			bits[item] = convert(v[item])
		}
	}
	switch {
	case f.kind == boolKind:
		all(func(v C) uint64 { return oneIf[uint64](v != 0) })
	case sizeOf[C]() == 8:
		all(raw.Cast[uint64, C])
	case int32(f.size) == 4:
		all(func(v C) uint64 { return uint64(math.Float32bits(float32(v))) })
	case f.kind == bfloatKind:
		all(func(v C) uint64 { return uint64(gpu.ToBFloat16(float32(v)).Bits()) })
	default:
		all(func(v C) uint64 { return uint64(gpu.ToFloat16(float32(v)).Bits()) })
	}
	return bits
}

// putNumbers has code only for the sizes that narrow can give for C.
func putNumbers[C wide](at *spot, memory []byte, bits *[items]uint64) {
	switch size := int32(at.tracks[0].size); {
	case size == 1:
		put[uint8](at, memory, bits)
	case sizeOf[C]() == 8 && (isFloat[C]() || size == 8):
		put[uint64](at, memory, bits)
	case size == 4:
		put[uint32](at, memory, bits)
	default:
		put[uint16](at, memory, bits)
	}
}

func storeNumbers[C wide](at *spot, memory []byte, v *[items]C) {
	bits := narrow(v, at.tracks[0].format)
	putNumbers[C](at, memory, &bits)
}

func oneIf[N wide | uint64](b bool) N {
	if b {
		return 1
	}
	return 0
}

// inRounds has f replace a few of x's items at a time, in a loop that the compiler can't unroll. A long
// function is then in the kernel only so many times. The items move, so that they can stay in registers.
func inRounds[C wide](at *spot, few int, x, y *[items]C, f func(x, y []C)) {
	for done := int32(0); done < min(int32(at.items), items); done += int32(few) {
		f(x[:few], y[:few])
		rotate(x, few)
		rotate(y, few)
	}
}

func rotate[T any](v *[items]T, by int) {
	var moved [items]T
	for item := range items {
		moved[item] = v[(item+by)%items]
	}
	*v = moved
}
