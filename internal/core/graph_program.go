package core

import (
	"bytes"
	"fmt"
	"unsafe"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/backend"
)

// program is a script on a device, with the memory that its kernels report through.
// Each replay counts as a write of it, so replays take turns on whatever streams.
type program struct {
	ctx    *Context
	handle *Handle
	dev    backend.Graph
	needs  needs
	held   holdings

	state   uint64 // the lanes, and then the count of replays
	page    *Handle
	settle  backend.Function
	outputs []uint64

	launched uint64
	replays  replays
	// flow is room for the script's and a write of the program, which shows whether
	// a replay is spoilt.
	flow []target
}

// newProgram binds the script's steps.
func (c *Context) newProgram(s *script) (*program, error) {
	if len(s.steps) > maxSteps {
		return nil, fmt.Errorf("%d steps exceed the limit of %d", len(s.steps), maxSteps)
	}
	if err := c.Enter(); err != nil {
		return nil, err
	}
	defer c.Leave()
	p := &program{ctx: c, needs: s.needs, held: holdings{}}
	err := p.provide(len(s.printers))
	if err == nil {
		steps := make([]backend.Step, len(s.steps))
		for i := range s.steps {
			p.bind(i, &s.steps[i])
			steps[i] = s.steps[i].Step
		}
		err = c.WithRoom(func() (err error) {
			p.dev, err = c.dev.NewGraph(steps)
			return err
		})
	}
	if err != nil {
		return nil, join(err, p.free())
	}
	p.handle = &Handle{res: &Resource{ctx: c, what: "graph", free: p.free, ordered: true}}
	return p, c.own(p.handle.res)
}

// provide makes all that the steps refer to but a user doesn't.
func (p *program) provide(printers int) (err error) {
	c := p.ctx
	if p.needs.lanes > 0 {
		if p.state, err = p.zeroed(p.needs.lanes*laneBytes+8, nil); err != nil {
			return err
		}
	}
	for range printers {
		header := abi.OutputHeader{Capacity: uint64(c.cfg.OutputBytes / 8)}
		addr, err := p.zeroed(p.outputBytes(), bytesOf(&header))
		if err != nil {
			return fmt.Errorf("make a buffer for printing: %w", err)
		}
		p.outputs = append(p.outputs, addr)
	}
	if !p.needs.settles {
		return nil
	}
	b, err := settleKernel().in(c)
	if err != nil {
		return err
	}
	p.settle = b.dev
	if p.page, err = c.ticketPage(); err != nil {
		return err
	}
	return p.held.admit(c, &Op{accesses: []Access{p.page.Use()}}, nil)
}

func (p *program) outputBytes() int { return outputHeaderBytes + p.ctx.cfg.OutputBytes/8*8 }

// zeroed returns memory that lives as long as p, and is zero after its front.
func (p *program) zeroed(bytes int, front []byte) (uint64, error) {
	v, err := p.ctx.allocAside(Source{}, bytes, func(s *Stream, v View) error {
		return join(s.Fill(v, zeroWord[:1]), s.Upload(v.Part(0, len(front), len(front)), front))
	})
	if err != nil {
		return 0, err
	}
	return v.Addr(), join(p.held.admit(p.ctx, &Op{accesses: []Access{v.Access(true)}}, nil), v.Close())
}

func (p *program) free() (err error) {
	if p.dev != nil {
		err = p.dev.Destroy()
	}
	if p.page != nil {
		p.ctx.returnTicketPage(p.page)
	}
	p.held.dropAll()
	return err
}

func (p *program) use() Access { return Access{Handle: p.handle, Hi: 1, Write: true} }

// bind completes step i with what is this program's.
func (p *program) bind(i int, st *step) {
	lane := p.state + uint64(st.lane*laneBytes)
	switch {
	case st.role == forBarrier:
		st.Transfer = backend.Transfer{Dst: lane + uint64(unsafe.Offsetof(abi.Status{}.Arrived)), Bytes: 8, Width: 4}
	case st.role == forSettling:
		st.Function, st.Launch = p.settle, p.settleLaunch()
	case st.role == forReporting:
		st.Call = p.replays.report
	case st.Kind == backend.CallStep:
		call := st.op.Call
		st.Call = func() { p.replays.call(i, call) }
	case st.Kind != backend.LaunchStep:
	case p.ctx.limits.Host:
		k := st.op.kernel
		st.Launch.Host = k.hostWork(nil, 0, k.run)
		st.Launch.Host.Failed = func(fault *backend.Panic) { p.replays.fail(i, p.ctx.cfg.PanicError(k.name, fault)) }
	case st.op.kernel.code != nil:
		k := st.op.kernel
		h := abi.Header{
			Status: lane, Faults: lane + laneFaults, ID: nodeID(i, st.lane, k.index),
			Heap: k.heap, Stack: uint64(p.ctx.cfg.StackBytes),
		}
		if k.uses&abi.Print != 0 {
			h.Output = p.outputs[st.output]
		}
		st.Launch.Params = bytes.Clone(k.launch.Params)
		copy(st.Launch.Params, bytesOf(&h))
	}
}

// replay queues one run on s, which is held. Something holds the accesses too.
func (p *program) replay(s *Stream, sc *script, accesses []Access) (err error) {
	q, n := s.q, p.launched
	slot := q.slot.Load()
	if slot == nil && p.needs.settles {
		if slot, err = s.needSlot(); err != nil {
			return err
		}
	}
	if old := p.replays.at(n); old.q != nil { // whose ticket this one takes
		if err := old.q.await(old.seq); err != nil {
			return err
		}
	}
	if len(sc.records) > 0 {
		q.seal()
	}
	flow, result := sc.flow, View{h: p.handle, bytes: 1}
	if sc.exports {
		p.flow = append(append(p.flow[:0], flow...), target{res: p.handle.res, hi: 1, write: true})
		flow = p.flow
	}
	seq, err := s.submitFlow(opKernel|opHeld|opReplay, accesses, flow, func(seq uint64) error {
		r := replay{point: point{q, seq}}
		if sc.exports {
			r.result = result.watch()
		}
		p.replays.set(n, r)
		if p.needs.settles {
			if slot.unread() {
				q.harvest() // makes room in the ring
			}
			(*[maxReplays]ticket)(p.page.res.host)[n%maxReplays] = ticket{slot.faultsAddr, slot.id(seq, 0)}
		}
		if err := p.dev.Launch(q.dev); err != nil {
			r.result.drop()
			return err
		}
		p.launched++
		for _, e := range sc.records {
			// That the event is done shows only that the work before the replay is.
			e.setPoint(point{q, seq - 1})
		}
		return nil
	})
	if err == nil && n%(maxReplays/4) == maxReplays/4-1 {
		err = q.markAt(seq) // so that waiting for a ticket leaves the stream work to do
	}
	for i := 0; i < len(sc.printers) && err == nil; i++ {
		err = p.handOver(s, sc.printers[i], p.outputs[i])
	}
	for i := 0; i < len(sc.callbacks) && err == nil; i++ {
		err = s.AfterFunc(sc.callbacks[i])
	}
	return err
}

// handOver moves what f has printed to a buffer of the stream's, for its next wait.
func (p *program) handOver(s *Stream, f *Function, addr uint64) error {
	q := s.q
	o, err := s.lockOutput(f)
	for err == nil && o.launches > 0 {
		o.sealed = true
		q.printMu.Unlock()
		o, err = s.lockOutput(f)
	}
	if err != nil {
		return err
	}
	defer q.printMu.Unlock()
	o.sealed = true
	_, err = s.submit(opHeld, []Access{p.use()}, func(seq uint64) error {
		return join(q.dev.Copy(o.use(seq), addr, p.outputBytes()),
			q.dev.Fill(addr+uint64(unsafe.Offsetof(abi.OutputHeader{}.Used)), zeroWord[:], 2),
			q.dev.Fill(addr+uint64(outputHeaderBytes), zeroWord[:1], p.outputBytes()-outputHeaderBytes))
	})
	return err
}

func (e *Event) setPoint(p point) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.last = p
}
