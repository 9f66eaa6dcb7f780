package memory

import (
	"math"
	"runtime"
	"slices"
	"sync"
	"unsafe"
	"weak"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/core/order"
	"github.com/weft-gpu/weft/internal/interval"
)

// The collector can't see a Go slice of memory that isn't Go's, so nothing could say when
// that is safe to free, and the driver gives its addresses to later allocations. View.Host
// therefore returns a mirror of such memory: Go memory with the same bytes.
//
// What the host has changed in the mirror is pushed to the memory before work uses it.
// What work has written is pulled back by the first wait that finds the work finished.
// That stops once the collector shows that no Go slice of the mirror is left.

// mirror is the order.Mirror of one allocation.
type mirror struct {
	store *Store
	res   *order.Resource
	place

	mu sync.Mutex
	// away has the uses that no wait has found finished. The host leaves their bytes alone.
	away  interval.Tree[order.Point]
	count uint64 // of uses, to tell their keys apart
	// kept is the mirror's first byte, while the host may have changed any.
	kept *byte
	// cost counts the bytes of finished uses. The next collection is due at collectAt.
	cost, collectAt int

	// bytesMu is never held across a call to the device, so a host function can take it.
	// It is enough for reading the next fields, and both locks are needed to set them.
	bytesMu sync.Mutex
	first   weak.Pointer[byte]
	// twin is the mirror as of the last push or pull, and shows what has changed since.
	twin  []byte
	shown *interval.Set // the bytes that Host has returned
}

// leastCollectAt is about what can be compared in the time of a collection.
const leastCollectAt = 64 << 20

func mirrorOf(h *order.Handle) *mirror {
	m, _ := h.Resource().Mirror().(*mirror)
	return m
}

// mirrorFor is like mirrorOf, but makes one for held memory that should have one.
func mirrorFor(h *order.Handle) *mirror {
	r := h.Resource()
	offered := &mirror{store: Of(h.Context()), res: r, place: place{h.Kind(), h.Addr(), h.Host()}, shown: new(interval.Set)}
	m, _ := r.OfferMirror(offered).(*mirror)
	return m
}

// Close implements order.Mirror. It leaves the last results in the Go slices.
func (m *mirror) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	defer m.reset(nil)
	return m.update(interval.Span{})
}

// reset starts afresh with the given memory, which is zero, or with none.
func (m *mirror) reset(mem []byte) {
	m.bytesMu.Lock()
	defer m.bytesMu.Unlock()
	m.kept, m.twin, m.shown = unsafe.SliceData(mem), make([]byte, len(mem)), new(interval.Set)
	m.first, m.away = weak.Make(m.kept), interval.Tree[order.Point]{}
	m.cost, m.collectAt = 0, leastCollectAt
	m.store.ctx.Refreshes(m, false)
}

// show brings a span up to date, and returns its place in the mirror. No work writes it.
func (m *mirror) show(s interval.Span) (unsafe.Pointer, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.kept = m.first.Value(); m.kept == nil {
		m.reset(alignedLike(m.host, m.res.Size()))
	}
	if m.shown.NextOut(s.Lo) < s.Hi {
		m.bytesMu.Lock()
		m.shown = interval.NewSet(append(slices.Clone(m.shown.Spans()), s))
		m.bytesMu.Unlock()
	}
	return unsafe.Add(unsafe.Pointer(m.kept), s.Lo), m.update(s)
}

// exchange pushes and then pulls a span that no work writes.
func (m *mirror) exchange(s interval.Span) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.update(s)
}

// Refresh implements order.Mirror.
func (m *mirror) Refresh() error { return m.exchange(interval.Span{}) }

// Use implements order.Mirror.
func (m *mirror) Use(p order.Point, spans []interval.Span, write bool) (polls bool, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range spans {
		if m.shown.NextIn(s.Lo) >= s.Hi {
			continue
		}
		if err := m.push(m.shownOutside(s, anyUse), m.copyByDevice); err != nil {
			return polls, err
		}
		m.count++
		key := interval.Key{Span: s, Tag: [2]uint64{reads, m.count}}
		if write {
			key.Tag[0] = writes
		}
		m.away.Filter(s.Lo, s.Hi, func(old interval.Key, at *order.Point) bool {
			return old.Span != s || old.Tag[0] != key.Tag[0] || !at.SameStream(p)
		})
		*m.away.At(key), polls = p, true
		m.store.ctx.Refreshes(m, true)
		if s.Lo <= m.shown.NextIn(0) && m.shown.NextIn(s.Hi) == math.MaxInt {
			m.kept = nil
		}
	}
	return polls, nil
}

// The kinds of use, of which the first tag of a key in mirror.away has one.
const (
	reads = 1 << iota
	writes
	anyUse = reads | writes
)

// shownOutside returns the parts of s that are shown, and that no use of these kinds has.
func (m *mirror) shownOutside(s interval.Span, kinds uint64) (parts []interval.Span) {
	if s.Lo >= s.Hi {
		return nil
	}
	from := s.Lo
	upTo := func(end int) {
		if from < end {
			parts = slices.AppendSeq(parts, m.shown.Within(from, end))
		}
	}
	m.away.Filter(s.Lo, s.Hi, func(use interval.Key, _ *order.Point) bool {
		if use.Tag[0]&kinds != 0 {
			upTo(use.Lo)
			from = max(from, use.Hi)
		}
		return true
	})
	upTo(s.Hi)
	return parts
}

// update pulls what finished uses have written. It exchanges a span too, since foreign
// code may have written that.
func (m *mirror) update(also interval.Span) (err error) {
	changed, written, finished := m.shownOutside(also, anyUse), []interval.Span{also}, false
	m.away.Filter(0, math.MaxInt, func(use interval.Key, p *order.Point) bool {
		done, failed := p.Poll()
		if failed != nil {
			err = failed
		} else if done {
			finished, m.cost = true, m.cost+min(use.Hi, m.res.Size())-use.Lo
			if use.Tag[0] == writes {
				written = append(written, use.Span)
			}
		}
		return !done && failed == nil
	})
	// Other waits must go on coming here until the pull has ended.
	defer func() { m.store.ctx.Refreshes(m, m.away.Len() > 0) }()
	if !finished && also.Lo >= also.Hi {
		return err
	}
	if m.kept == nil && m.cost >= m.collectAt {
		runtime.GC()
		m.collectAt = 2 * m.cost
	}
	if m.kept = m.first.Value(); m.kept == nil {
		m.reset(nil)
		return err
	}
	if failed := m.push(changed, m.copyByDevice); failed != nil {
		return backend.Join(err, failed)
	}
	for _, s := range interval.NewSet(written).Spans() {
		err = backend.Join(err, m.pull(m.shownOutside(s, writes), m.copyByDevice))
	}
	return err
}

// OnHost returns f for a host function with the given accesses, so that it can use the Go
// slices that View.Host has returned.
func OnHost(accesses []order.Access, f func() error) func() error {
	return func() (err error) {
		for _, a := range accesses {
			m := mirrorOf(a.Handle)
			if m == nil || a.Lo >= a.Hi {
				continue
			}
			m.bytesMu.Lock()
			first, spans := m.first.Value(), slices.Collect(m.shown.Within(a.Lo, a.Hi))
			m.bytesMu.Unlock()
			if first == nil {
				continue
			}
			if err := m.pull(spans, m.copyByHost); err != nil {
				return err
			}
			defer func() {
				if a.Write {
					err = backend.Join(err, m.push(spans, m.copyByHost))
				}
				runtime.KeepAlive(first)
			}()
		}
		return f()
	}
}
