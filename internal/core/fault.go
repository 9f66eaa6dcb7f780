package core

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/backend"
)

// failure is a panic that a stream reports.
type failure struct {
	err error
	// It belongs to the launch numbered seq, and may belong to those from since.
	since, seq uint64
	// whole says that it does belong to them all, so a wait for any of them gets it.
	whole bool
	// When a wait, and when a callback, first received it; zero if none has.
	waited, called moment
	// told says that some wait, callback or download has had it, so it isn't lost.
	told atomic.Bool
}

// reaches reports whether a wait for the operations up to seq should get f.
func (f *failure) reaches(seq uint64) bool { return f.seq <= seq || f.whole && f.since <= seq }

// moment orders a stream's reports. A wait receives every failure that had not
// been reported when it began, so waits that overlap all hear of one.
type moment = uint64

// audience is who a report is for. Callbacks leave failures for waits too.
type audience bool

const (
	byWait     audience = false
	byCallback audience = true
)

// keptFailures bounds a stream's memory of its failures.
const keptFailures = 256

// faults is a queue's record of its failures.
type faults struct {
	slot   atomic.Pointer[slot]
	failed atomic.Bool   // ever
	clock  atomic.Uint64 // the moment, less one

	faultMu  sync.Mutex
	failures []*failure
	// firstFault is the earliest launch that was harvested ahead of queue.done.
	firstFault uint64
}

func (q *queue) now() moment { return q.clock.Load() + 1 }

func (q *queue) fail(f *failure) {
	q.faultMu.Lock()
	defer q.faultMu.Unlock()
	q.addFailure(f)
}

func (q *queue) addFailure(f *failure) {
	if len(q.failures) >= keptFailures {
		// Forget one that has been reported, or else one behind those that will be.
		i := slices.IndexFunc(q.failures, func(f *failure) bool { return f.waited != 0 })
		if i < 0 {
			i = maxKeptErrors
		}
		q.failures = slices.Delete(q.failures, i, i+1)
	}
	q.failures = append(q.failures, f)
	q.failed.Store(true)
	if f.seq != 0 {
		q.spoil(f, f.since, f.seq)
	}
}

func (q *queue) deliver(seq uint64, began moment, to audience) error {
	if !q.failed.Load() {
		return nil
	}
	q.faultMu.Lock()
	defer q.faultMu.Unlock()
	now := q.clock.Add(1) + 1
	var errs []error
	for _, f := range q.failures {
		heard := &f.waited
		if to == byCallback {
			heard = &f.called
		}
		old := func(m moment) bool { return m != 0 && m <= began }
		if !f.reaches(seq) || old(f.waited) || old(*heard) {
			continue
		}
		if *heard == 0 {
			*heard = now
			f.told.Store(true)
		}
		if len(errs) < maxKeptErrors && !slices.ContainsFunc(errs, func(err error) bool { return errors.Is(err, f.err) }) {
			errs = append(errs, f.err)
		}
	}
	return join(errs...)
}

// leaveStrays passes a closed stream's unreported failures to the context. Other
// streams' waits don't hear of them: work on its own stream fails on its own.
func (q *queue) leaveStrays() {
	q.faultMu.Lock()
	defer q.faultMu.Unlock()
	c := q.ctx
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range q.failures {
		if !f.told.Load() && len(c.strays) < maxKeptErrors {
			c.strays = append(c.strays, f)
		}
	}
}

func (c *Context) takeStrays() error {
	c.mu.Lock()
	strays := c.strays
	c.strays = nil
	c.mu.Unlock()
	var errs []error
	for _, f := range strays {
		if !f.told.Swap(true) {
			errs = append(errs, f.err)
		}
	}
	return join(errs...)
}

// A launch's ID holds its kernel's index in the context below its number, so a
// fault can be read with no record of what was launched.
const kernelBits = 16

// slot is a stream's abi.Status and abi.Faults.
type slot struct {
	status, faultsAddr uint64
	ring               *abi.Faults
	slab               *slab
	// base is added to sequence numbers, so that IDs differ from those of the
	// slot's earlier streams and it needs no clearing.
	base    uint64
	dropped uint64 // the last Faults.Dropped that was harvested
}

func (s *slot) id(seq uint64, kernel int) uint64 { return (s.base+seq)<<kernelBits | uint64(kernel) }

func (s *slot) parse(id uint64) (seq uint64, kernel int) {
	return id>>kernelBits - s.base, int(id % (1 << kernelBits))
}

func (s *slot) unread() bool {
	return atomic.LoadUint64(&s.ring.Written) != atomic.LoadUint64(&s.ring.Taken)
}

// harvest reads what the device has reported.
func (q *queue) harvest() {
	if q.slot.Load() == nil {
		return
	}
	q.faultMu.Lock()
	defer q.faultMu.Unlock()
	s := q.slot.Load()
	if s == nil {
		return
	}
	c, ring := q.ctx, s.ring
	for s.unread() {
		fault := ring.Ring[ring.Taken%abi.FaultRing]
		atomic.StoreUint64(&ring.Taken, ring.Taken+1)
		seq, kernel := s.parse(fault.ID)
		f := c.kernels.at(kernel)
		q.addFailure(&failure{err: c.cfg.PanicError(f.name, describe(f.code, &fault)), since: seq, seq: seq})
		if q.firstFault <= q.done.Load() {
			q.firstFault = seq
		}
	}
	if id := atomic.LoadUint64(&ring.Dropped); id != s.dropped {
		s.dropped = id
		// Only the last launch to find the ring full is known. Any since the ring
		// began to fill may have failed too.
		seq, kernel := s.parse(id)
		since := q.done.Load() + 1
		if q.firstFault >= since && q.firstFault < seq {
			since = q.firstFault
		}
		p := &backend.Panic{Message: fmt.Sprintf("details lost: over %d launches on one stream panicked between waits", abi.FaultRing)}
		q.addFailure(&failure{err: c.cfg.PanicError(c.kernels.at(kernel).name, p), since: since, seq: seq})
	}
}

func describe(k *abi.Kernel, f *abi.Fault) *backend.Panic {
	p := &backend.Panic{Message: "the record of the panic is damaged"}
	for i := range p.Block {
		p.Block[i], p.Thread[i] = int(f.Block[i]), int(f.Thread[i])
	}
	if int(f.Site) < len(k.Sites) {
		site := &k.Sites[f.Site]
		p.File, p.Line, p.Message = site.File, site.Line, abi.Text(site, f.Payload[:min(f.Words, abi.FaultWords)])
	}
	return p
}

// slab is memory for the slots of several streams.
type slab struct{ device, host *Handle }

const (
	slabSlots = 64
	// statusStride keeps one stream's grid barrier off another's cache line.
	statusStride = 128
)

type slotPool struct {
	mu    sync.Mutex
	spare []*slot
}

// needSlot gives the stream a slot, at its first Go kernel.
func (s *Stream) needSlot() (*slot, error) {
	if err := s.handle.Hold(); err != nil {
		return nil, err
	}
	defer s.handle.Release()
	q, p := s.q, &s.q.ctx.slots
	p.mu.Lock()
	defer p.mu.Unlock()
	if have := q.slot.Load(); have != nil {
		return have, nil
	}
	if len(p.spare) == 0 {
		if err := p.grow(q.ctx); err != nil {
			return nil, err
		}
	}
	fresh := p.spare[len(p.spare)-1]
	if err := fresh.slab.device.Hold(); err != nil {
		return nil, err
	}
	if err := fresh.slab.host.Hold(); err != nil {
		fresh.slab.device.Release()
		return nil, err
	}
	p.spare = p.spare[:len(p.spare)-1]
	q.slot.Store(fresh)
	return fresh, nil
}

func (p *slotPool) grow(c *Context) error {
	const faultsBytes = int(unsafe.Sizeof(abi.Faults{}))
	device, err := c.allocInternal(slabSlots*statusStride, slabSlots*statusStride)
	if err != nil {
		return err
	}
	host, err := c.allocStaging(slabSlots * faultsBytes)
	if err != nil {
		return join(err, device.Close())
	}
	rings := unsafe.Slice((*abi.Faults)(host.res.host), slabSlots)
	clear(rings)
	sl := &slab{device, host}
	for i := range rings {
		p.spare = append(p.spare, &slot{
			status:     device.res.addr + uint64(i*statusStride),
			faultsAddr: host.res.addr + uint64(i*faultsBytes),
			ring:       &rings[i], slab: sl,
		})
	}
	return nil
}

func (q *queue) releaseSlot() {
	q.harvest()
	q.faultMu.Lock()
	s := q.slot.Swap(nil)
	q.faultMu.Unlock()
	if s == nil {
		return
	}
	s.base += q.queued.Load()
	s.slab.device.Release()
	s.slab.host.Release()
	p := &q.ctx.slots
	p.mu.Lock()
	defer p.mu.Unlock()
	p.spare = append(p.spare, s)
}
