package ptxsim

import (
	"encoding/binary"
	"fmt"
	"sort"
	"sync/atomic"
	"unsafe"
)

// Buffer is one allocation in global memory. Its address is below 1<<52.
type Buffer struct {
	Name     string
	Address  uint64
	Data     []byte
	ReadOnly bool
}

// Memory is the global memory of a launch, apart from its module's variables.
type Memory interface {
	// Find returns the buffer that holds an address.
	Find(address uint64) (Buffer, bool)
}

// Buffers is a Memory whose buffers don't overlap.
type Buffers []Buffer

// Find implements Memory.
func (bs Buffers) Find(address uint64) (Buffer, bool) {
	for _, b := range bs {
		if address-b.Address < uint64(len(b.Data)) {
			return b, true
		}
	}
	return Buffer{}, false
}

// A space is a state space.
type space uint8

const (
	global space = iota
	shared
	local
	constant
	param
	generic
	spaces
)

var spaceNames = map[string]space{
	"global": global, "shared": shared, "shared::cta": shared, "local": local, "const": constant, "param": param, "": generic,
}

func (s space) String() string {
	return [...]string{"global", "shared", "local", "constant", "parameter", "generic"}[s]
}

// A generic address has its space in its top byte.
const windowShift = 56

func (s space) window() uint64 { return uint64(s) << windowShift }

func spaceOf(address uint64) space {
	if s := address >> windowShift; s < uint64(generic) {
		return space(s)
	}
	return global
}

// A module's variables lie far apart, so that an overrun finds nothing.
const (
	slotBytes       = 1 << 20
	globalSlotBytes = 1 << 32
	moduleGlobals   = 1 << 52
)

// variableAddress places a variable with no more alignment than it asks for.
// As on a GPU, the first in shared or constant memory has the address 0.
func variableAddress(in space, index, align int) uint64 {
	switch {
	case in == global:
		return moduleGlobals + uint64(index)*globalSlotBytes + uint64(align)
	case index == 0:
		return 0
	}
	return uint64(index)*slotBytes + uint64(align)
}

// A region is a variable or a buffer. No access may reach outside one.
type region struct {
	name string
	base uint64
	data []byte
	// undefined marks bits of data. Only shared and local memory have it.
	undefined []byte
	readOnly  bool
	// uses is set for global memory, if the module has an ld.global.nc.
	uses *useMap
}

func (r *region) holds(address uint64) bool { return r != nil && address-r.base < uint64(len(r.data)) }

func newScratch(name string, base uint64, size int) *region {
	bytes := make([]byte, 2*size)
	return &region{name: name, base: base, data: bytes[:size], undefined: bytes[size:]}
}

// forget makes n bytes undefined.
func (r *region) forget(offset, n int) {
	fill(r.data[offset:offset+n], poison&0xff)
	fill(r.undefined[offset:offset+n], 0xff)
}

func fill(b []byte, x byte) {
	for n := copy(b, []byte{x}); n < len(b); {
		n += copy(b[n:], b[:n])
	}
}

func (r *region) load(offset, size int) value {
	v := value{bits: loadBytes(r.data[offset:], size)}
	if r.undefined != nil {
		v.undefined = loadBytes(r.undefined[offset:], size)
	}
	return v
}

// loadAtomically is for 8 bytes that the host may be writing, as it does to cancel a launch.
func (r *region) loadAtomically(offset int) value {
	p := unsafe.Pointer(&r.data[offset:][:8][0])
	if r.undefined != nil || uintptr(p)%8 != 0 {
		return r.load(offset, 8)
	}
	return value{bits: atomic.LoadUint64((*uint64)(p))}
}

func (r *region) store(offset, size int, v value) {
	storeBytes(r.data[offset:], size, v.bits)
	if r.undefined != nil {
		storeBytes(r.undefined[offset:], size, v.undefined)
	}
}

func loadBytes(b []byte, size int) uint64 {
	switch size {
	case 8:
		return binary.LittleEndian.Uint64(b)
	case 4:
		return uint64(binary.LittleEndian.Uint32(b))
	case 2:
		return uint64(binary.LittleEndian.Uint16(b))
	}
	return uint64(b[0])
}

func storeBytes(b []byte, size int, x uint64) {
	switch size {
	case 8:
		binary.LittleEndian.PutUint64(b, x)
	case 4:
		binary.LittleEndian.PutUint32(b, uint32(x))
	case 2:
		binary.LittleEndian.PutUint16(b, uint16(x))
	default:
		b[0] = byte(x)
	}
}

// An access is what an instruction does to memory.
type access struct {
	// anyBlock is set for an address of 32 bits that may lead to another block of the cluster.
	anyBlock bool
	space    space
	base     slot
	// The address is base plus offset, cut to mask.
	offset, mask       uint64
	size               int
	write, nonCoherent bool
}

// locate checks an access, and returns where it falls.
func (t *thread) locate(a *access, r []value) (*region, int) {
	address, in := (t.defined(r[a.base], "the address")+a.offset)&a.mask, a.space
	if in == generic {
		in = spaceOf(address)
		address -= in.window()
	}
	if a.anyBlock {
		address = widenPeer(address)
	}
	var reg *region
	if in == shared && peerOf(address) != 0 {
		reg, address = t.peerRegion(address)
	} else {
		reg = t.region(in, address)
	}
	if reg == nil || address-reg.base >= uint64(len(reg.data)) || int(address-reg.base)+a.size > len(reg.data) {
		t.trap(OutOfBounds, "%s is out of bounds%s", a.describe(in, address), reg.describe(address))
	}
	offset := int(address - reg.base)
	switch {
	case address&uint64(a.size-1) != 0:
		t.trap(Unaligned, "%s is not aligned%s", a.describe(in, address), reg.describe(address))
	case a.write && reg.readOnly:
		t.trap(ReadOnly, "%s is to read-only memory%s", a.describe(in, address), reg.describe(address))
	case reg.uses != nil && (a.write || a.nonCoherent) && !reg.uses.add(address, a.size, a.write):
		t.trap(NonCoherent, "%s is to bytes that the launch both writes and reads with ld.global.nc%s", a.describe(in, address), reg.describe(address))
	}
	return reg, offset
}

func (a *access) describe(in space, address uint64) string {
	verb := "read"
	if a.write {
		verb = "write"
	}
	return fmt.Sprintf("a %s of %d bytes at %v address %#x", verb, a.size, in, address)
}

func (r *region) describe(address uint64) string {
	if r == nil {
		return ""
	}
	return fmt.Sprintf(" (offset %d of %s, which has %d bytes)", int64(address-r.base), r.name, len(r.data))
}

// region returns the region that holds an address, or else one near it or nil.
func (t *thread) region(in space, address uint64) *region {
	g := t.grid
	switch in {
	case global:
		recent := &g.recent[t.frame.pc%len(g.recent)]
		if !(*recent).holds(address) {
			*recent = g.findGlobal(address)
		}
		return *recent
	case shared:
		return t.block.sharedRegion(address / slotBytes)
	case local:
		i := &g.recentLocals[t.frame.pc%len(g.recentLocals)]
		if *i >= len(t.locals) || !t.locals[*i].holds(address) {
			*i = sort.Search(len(t.locals), func(i int) bool { return t.locals[i].base <= address })
		}
		if *i < len(t.locals) {
			return t.locals[*i]
		}
	case constant:
		if all := g.module.variables[constant]; address/slotBytes < uint64(len(all)) {
			return all[address/slotBytes]
		}
	case param:
		return g.params
	}
	return nil
}

func (g *grid) findGlobal(address uint64) *region {
	for _, r := range g.regions {
		if r.holds(address) {
			return r
		}
	}
	var r region
	if all, i := g.module.variables[global], (address-moduleGlobals)/globalSlotBytes; i < uint64(len(all)) {
		r = *all[i]
	} else if b, ok := g.Memory.Find(address); ok {
		r = region{name: b.Name, base: b.Address, data: b.Data, readOnly: b.ReadOnly}
	} else {
		return g.regionBefore(address)
	}
	if g.module.nonCoherent {
		r.uses = &useMap{}
	}
	g.regions = append(g.regions, &r)
	return &r
}

// regionBefore guesses which of the buffers in use an address has overrun.
func (g *grid) regionBefore(address uint64) *region {
	for _, r := range g.regions {
		if address-r.base < uint64(len(r.data))+4096 {
			return r
		}
	}
	return nil
}

// sharedRegion returns the block's copy of a variable. Most blocks use few of the module's.
func (b *block) sharedRegion(i uint64) *region {
	if i >= uint64(len(b.shared)) {
		return nil
	}
	if b.shared[i] == nil {
		v := b.grid.module.variables[shared][i]
		size := len(v.data)
		if v == b.grid.module.dynamic {
			size = b.grid.SharedBytes
		}
		b.shared[i] = newScratch(v.name, v.base, size)
		b.shared[i].forget(0, size)
	}
	return b.shared[i]
}
