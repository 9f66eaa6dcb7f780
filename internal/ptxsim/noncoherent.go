package ptxsim

// A useMap records which bytes of a region a launch has written, and which it
// has read with ld.global.nc. A GPU may give such a load a stale value.
type useMap struct {
	pages    map[uint64]*usePage
	last     *usePage
	lastPage uint64
}

const usePageBytes = 16 << 10

// A usePage has a bit for each byte. No aligned access spans two elements.
type usePage [usePageBytes / 32]struct{ read, written uint32 }

// add records an access, and reports whether its bytes have had only that kind.
func (m *useMap) add(address uint64, size int, write bool) bool {
	if page := address / usePageBytes; m.last == nil || page != m.lastPage {
		if m.pages == nil {
			m.pages = map[uint64]*usePage{}
		}
		if m.last, m.lastPage = m.pages[page], page; m.last == nil {
			m.last = new(usePage)
			m.pages[page] = m.last
		}
	}
	e, bytes := &m.last[address%usePageBytes/32], uint32(ones(size))<<(address%32)
	if write {
		e.written |= bytes
	} else {
		e.read |= bytes
	}
	return e.read&e.written == 0
}
