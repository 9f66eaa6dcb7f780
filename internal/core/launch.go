package core

import (
	"encoding/binary"
	"errors"
	"fmt"
	"unsafe"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/cpu"
)

// Name returns the kernel's name.
func (k *Kernel[A]) Name() string {
	if k.code != nil || k.foreign != nil {
		return k.name
	}
	if list := k.candidates(); len(list) > 0 {
		return list[0].Kernel.Name
	}
	return k.name
}

// Function returns the kernel as c has it.
func (k *Kernel[A]) Function(c *Context) (*Function, error) {
	b, err := k.in(c)
	if err != nil {
		return nil, err
	}
	if b.ctx != c {
		return nil, errors.New("the module belongs to another context")
	}
	return b.Function, nil
}

// Launch queues the kernel. On a GPU it does not allocate.
func (k *Kernel[A]) Launch(s *Stream, shape *Shape, args *A) error {
	if s.Captured() {
		return s.q.capture.add(k.Op(s.q.ctx, *shape, *args))
	}
	b, err := k.in(s.q.ctx)
	if err != nil {
		return err
	}
	var run func(*cpu.Worker)
	if s.q.ctx.limits.Host {
		kept := *args
		run = func(w *cpu.Worker) { k.run(w, &kept) }
	}
	if err = b.launch(s, shape, arguments{base: unsafe.Pointer(args)}, run); err != nil || !b.readsInPlace() {
		return err
	}
	return s.q.await(s.q.queued.Load())
}

// arguments are the fields of a struct, or else separate values. A param's
// offset and type were checked against them when it was made.
type arguments struct {
	base unsafe.Pointer
	list []unsafe.Pointer
}

func (a arguments) at(i int, p *param) unsafe.Pointer {
	if a.list != nil {
		return a.list[i]
	}
	return unsafe.Add(a.base, p.field)
}

func (a arguments) view(i int, p *param) *View { return (*View)(a.at(i, p)) }

func (b *bound) launch(s *Stream, shape *Shape, args arguments, run func(*cpu.Worker)) error {
	var room [8]Access
	accesses, err := b.accesses(room[:0], args)
	if err != nil {
		return err
	}
	if b.ctx != s.q.ctx {
		return errors.New("the module belongs to another context")
	}
	fast := b.fast && b.suitsFast(args)
	var grid backend.Grid
	some, err := b.resolve(&grid, shape, fast)
	if err != nil {
		return err
	}
	if !some {
		for i := range accesses {
			accesses[i].Hi = accesses[i].Lo
		}
		return s.Submit(accesses, func() error { return nil })
	}

	q := s.q
	var extra launchExtras
	if b.code != nil {
		if len(b.vars) > 0 {
			b.constMu.Lock()
			defer b.constMu.Unlock()
		}
		if accesses, err = extra.gather(s, b.Function, accesses); err != nil {
			return err
		}
		if b.uses&abi.Print != 0 && run == nil {
			defer q.printMu.Unlock()
		}
	}
	_, err = s.submit(opKernel, accesses, func(seq uint64) error {
		l := &q.launch
		l.Grid = grid
		if run != nil {
			l.Host = b.hostWork(q, seq, run)
			defer func() { l.Host = nil }()
			return q.dev.Launch(b.dev, l)
		}
		l.Params = b.pack(&q.params, args)
		b.chooseVariant(l, args, fast)
		if b.code != nil {
			if err := extra.writeHeader(q, b.Function, seq); err != nil {
				return err
			}
		}
		return q.dev.Launch(b.dev, l)
	})
	return err
}

func (b *bound) accesses(list []Access, args arguments) ([]Access, error) {
	if b.module != nil {
		list = append(list, b.module.Use())
	}
	for i := range b.params {
		p := &b.params[i]
		if !p.slice {
			continue
		}
		v := args.view(i, p)
		if p.writes && v.IsReadOnly() {
			return nil, argumentError(p.name, errKernelWrites)
		}
		if v.h == nil {
			continue
		}
		if p.object && p.reads {
			if err := b.checkSampled(p, v, args); err != nil {
				return nil, err
			}
		}
		// Nothing is known of CUDA C++, so it writes all that it may.
		list = append(list, Access{})
		a := &list[len(list)-1]
		a.Handle, a.Lo, a.Hi, a.Name = v.h, v.off, v.off, p.name
		if a.Write = p.writes || b.module != nil && !v.IsReadOnly(); p.reads || p.writes {
			a.Hi += v.bytes
		}
		if a.Effect = Updates; !p.reads || v.isWriteOnly() {
			a.Effect = Overwrites
		}
	}
	return list, nil
}

var errKernelWrites = fmt.Errorf("%w, and the kernel may write it", ErrReadOnly)

// chooseVariant completes a launch whose arguments are packed.
func (b *bound) chooseVariant(l *backend.Launch, args arguments, fast bool) {
	switch {
	case b.code == nil:
		l.Variant = 0
	case fast && count(l.Blocks)*count(l.Block) <= abi.FastLimit:
		l.Variant = b.code.Choose(0, l.Params, &abi.Shape{Blocks: l.Blocks, Threads: l.Block, SharedBytes: l.SharedBytes})
	default:
		l.Variant = b.code.General()
	}
	if b.code != nil && backend.Tracing() {
		view := func(i int) *View { return args.view(i, &b.params[i]) }
		backend.TraceVariant(b.code, l, abi.Slices{
			Len: func(i int) int { return view(i).Len() }, Overlap: func(i, j int) bool { return view(i).overlaps(*view(j)) },
		})
	}
}

// suitsFast reports whether the arguments are those of a plain launch: see abi.Variant.
func (b *bound) suitsFast(args arguments) bool {
	for i := range b.params {
		p := &b.params[i]
		if !p.slice {
			if p.small && *(*uint64)(args.at(i, p)) > abi.FastLimit {
				return false
			}
			continue
		}
		v := args.view(i, p)
		if v.Len() > abi.FastLimit {
			return false
		}
		for j := range i {
			if o := &b.params[j]; o.slice && (p.writes || o.writes) && v.overlaps(*args.view(j, o)) {
				return false
			}
		}
	}
	return true
}

// pack fills an argument buffer, which it may enlarge, apart from a Header.
func (b *bound) pack(params *[]byte, args arguments) []byte {
	if cap(*params) < b.bytes {
		*params = make([]byte, max(b.bytes, 256))
	}
	buffer := (*params)[:b.bytes]
	for i := range b.params {
		p := &b.params[i]
		dst := buffer[p.offset:][:p.size]
		if !p.slice {
			copy(dst, unsafe.Slice((*byte)(args.at(i, p)), p.size))
			continue
		}
		v := args.view(i, p)
		binary.LittleEndian.PutUint64(dst, v.Addr())
		if p.size == sliceParamBytes {
			binary.LittleEndian.PutUint64(dst[pointerBytes:], uint64(v.Len()))
		} else if p.size > sliceParamBytes {
			copy(dst[sliceParamBytes:], v.extents())
		}
	}
	return buffer
}

// launchExtras is what a Go kernel needs beside its arguments.
type launchExtras struct {
	slot   *slot
	heap   uint64
	output *output
}

// gather makes what is missing, which can't be done with the stream locked. For
// a kernel that prints on a GPU, it succeeds with queue.printMu locked.
func (x *launchExtras) gather(s *Stream, f *Function, accesses []Access) (_ []Access, err error) {
	q := s.q
	if len(f.vars) > 0 {
		if accesses, err = f.useVars(s, accesses); err != nil {
			return nil, err
		}
	}
	if err = f.refreshVariables(s); err != nil || q.ctx.limits.Host {
		return accesses, err
	}
	accesses = f.variables.use(accesses)
	if x.slot = q.slot.Load(); x.slot == nil {
		if x.slot, err = s.needSlot(); err != nil {
			return nil, err
		}
	}
	if f.uses&abi.Heap != 0 {
		h, err := q.ctx.heap.get(q.ctx)
		if err != nil {
			return nil, err
		}
		// Launches share the heap safely, so for ordering they only read it.
		x.heap, accesses = h.res.addr, append(accesses, h.Use())
	}
	if f.uses&abi.Print != 0 {
		if x.output, err = s.lockOutput(f); err != nil {
			return nil, err
		}
	}
	return accesses, nil
}

func (x *launchExtras) writeHeader(q *queue, f *Function, seq uint64) error {
	if x.slot.unread() {
		q.harvest() // makes room in the ring
	}
	h := (*abi.Header)(unsafe.Pointer(&q.params[0]))
	*h = abi.Header{
		Status: x.slot.status, Faults: x.slot.faultsAddr, ID: x.slot.id(seq, f.index),
		Heap: x.heap, Stack: uint64(q.ctx.cfg.StackBytes),
	}
	if x.output != nil {
		h.Output = x.output.use(seq)
	}
	if f.uses&abi.GridSync != 0 {
		return q.dev.Fill(x.slot.status+uint64(unsafe.Offsetof(abi.Status{}.Arrived)), zeroWord[:], 2)
	}
	return nil
}

var zeroWord [4]byte

func (f *Function) hostWork(q *queue, seq uint64, run func(*cpu.Worker)) *backend.HostWork {
	work := &backend.HostWork{Run: run, Failed: func(p *backend.Panic) {
		q.fail(&failure{err: q.ctx.cfg.PanicError(f.name, p), since: seq, seq: seq})
	}}
	for i := range f.vars {
		work.Vars = append(work.Vars, f.vars[i].value.res.addr)
	}
	return work
}
