package launch

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/core/memory"
	"github.com/weft-gpu/weft/internal/core/order"
	"github.com/weft-gpu/weft/internal/cpu"
)

// Name returns the kernel's name.
func (d *Descriptor) Name() string {
	if d.code != nil || d.foreign != nil {
		return d.name
	}
	if list := d.candidates(); len(list) > 0 {
		return list[0].Kernel.Name
	}
	return d.name
}

// Function returns the kernel as c has it.
func (d *Descriptor) Function(c *order.Context) (*Function, error) {
	b, err := d.in(c)
	if err != nil {
		return nil, err
	}
	if b.ctx != c {
		return nil, errOtherContext
	}
	return b.Function, nil
}

// Launch queues the kernel, or records it. [Descriptor.LaunchDirect] is quicker where it applies.
// On a GPU neither allocates, unless it records.
func Launch[A any](k *Kernel[A], s *order.Stream, shape *Shape, args *A) error {
	b, err := k.d.in(s.Context())
	if err != nil {
		return err
	}
	var kept values
	if b.runsBody || s.Captured() {
		kept = &typedValues[A]{k, *args}
	}
	return b.launch(s, shape, arguments{base: unsafe.Pointer(args)}, kept)
}

// values are a copy of a launch's arguments, for work that needs them after the call.
type values interface{ run(*cpu.Worker) }

type typedValues[A any] struct {
	kernel *Kernel[A]
	args   A
}

func (v *typedValues[A]) run(w *cpu.Worker) { v.kernel.run(w, &v.args) }

// launch has the stream run the kernel, or record it.
func (b *bound) launch(s *order.Stream, shape *Shape, args arguments, kept values) error {
	if s.Captured() {
		return s.Record(b.op(s.Context(), shape, args, kept))
	}
	var (
		d        description
		room     [8]order.Access
		argsRoom [abi.MaxParamBytes]byte
	)
	params := slices.Grow(argsRoom[:0], b.bytes)[:b.bytes]
	accesses, err := b.describe(&d, room[:0], s.Context(), shape, args, params)
	switch {
	case err != nil:
		return err
	case d.idle:
		_, err = s.Note(0, accesses...)
		return err
	}
	return b.run(s, &d, accesses, args, kept, params)
}

// description is the choices that are made for a launch.
type description struct {
	grid       backend.Grid
	variant    int
	idle       bool // there are no threads, and the accesses are empty
	stackBytes int
	// What provide has found. They are held, apart from the locals of a launch that runs.
	heap, stack *order.Handle
	locals      locals
}

// describe checks a launch in c, makes its choices, packs its arguments and appends their
// accesses. It loads the variant, which may wait, and so comes before any lock.
func (b *bound) describe(d *description, accesses []order.Access, c *order.Context, shape *Shape, args arguments, params []byte) ([]order.Access, error) {
	accesses, variant, err := b.take(accesses, params, args)
	if err != nil {
		return nil, err
	}
	if b.ctx != c {
		return nil, errOtherContext
	}
	if b.tiles != nil {
		err = b.decideForTiles(d, variant, *shape, params)
	} else {
		err = b.decideAndLoad(d, variant, shape, params)
	}
	if err == nil && !d.idle && b.tiles == nil && d.stackBytes > backend.FreeStackBytes && b.hasSmallFrames() && !b.usesLocals(d.variant) && !b.takeStack(d) {
		err = b.decideAndLoad(d, b.code.General(), shape, params)
	}
	if d.idle || err != nil {
		for i := range accesses {
			accesses[i].Hi = accesses[i].Lo
		}
		return accesses, err
	}
	if b.runsBody && b.runGrid == nil {
		return nil, errGPUOnly
	}
	if p := shape.Persistence; p != nil {
		d.grid.Window, accesses = p.Window(), append(accesses, p.Handle().Use())
	}
	return accesses, nil
}

var (
	errOtherContext = errors.New("the module belongs to another context")
	errGPUOnly      = fmt.Errorf("the kernel is marked gpuonly, and this is the CPU device: %w", errors.ErrUnsupported)
)

func (b *bound) decideAndLoad(d *description, from int, shape *Shape, params []byte) (err error) {
	for {
		var some bool
		d.variant, some, err = b.decide(&d.grid, from, shape, params)
		unloaded := errors.Is(err, errUnloaded)
		if d.idle = !some; unloaded || some && err == nil {
			d.stackBytes, err = b.stackOf(d.variant)
		}
		if !unloaded || err != nil {
			return err
		}
	}
}

// provide appends the accesses of what a launch needs beside its arguments, and makes what
// is missing. With no stream it is for a graph. Whatever its result, d.release follows.
func (b *bound) provide(s *order.Stream, d *description, accesses []order.Access, params []byte) (_ []order.Access, err error) {
	if b.variables != nil && b.variables.symbol != nil {
		accesses = append(accesses, order.Access{Handle: b.variables.symbol, Hi: pointerBytes})
	}
	for i := range b.vars {
		accesses = append(accesses, b.vars[i].access())
	}
	if b.runsBody {
		return accesses, nil
	}
	if d.stackBytes > backend.FreeStackBytes && d.stack == nil {
		if d.stack, err = b.holdStack(d.stackBytes); err != nil {
			return nil, err
		}
	}
	if d.stack != nil {
		accesses = append(accesses, d.stack.Use())
	}
	if b.uses&abi.Heap != 0 {
		if d.heap, err = b.heap.hold(b.library); err != nil {
			return nil, err
		}
		// Launches share it safely, so for ordering they only read it.
		accesses = append(accesses, d.heap.Use())
	}
	if b.usesLocals(d.variant) {
		if err := b.provideLocals(s, d, params); err != nil {
			return nil, err
		}
		accesses = append(accesses, d.locals.access())
	}
	return accesses, nil
}

func (d *description) release() {
	for _, h := range [...]*order.Handle{d.heap, d.stack, d.locals.held} {
		if h != nil {
			h.Release()
		}
	}
}

// run first readies what the launch needs, which can't be done with the stream locked.
func (b *bound) run(s *order.Stream, d *description, accesses []order.Access, args arguments, kept values, params []byte) (err error) {
	defer d.release()
	if accesses, err = b.provide(s, d, accesses, params); err != nil {
		return err
	}
	if d.locals.slots > 0 {
		defer func() { err = backend.Join(err, d.locals.Close()) }()
	}
	if err = b.submit(s, d, accesses, args, kept, params); err == nil && b.ReadsInPlace() {
		err = s.Last().Await()
	}
	return err
}

func (b *bound) submit(s *order.Stream, d *description, accesses []order.Access, args arguments, kept values, params []byte) error {
	if len(b.vars) > 0 {
		b.constMu.Lock()
		defer b.constMu.Unlock()
		if err := b.support.refreshConstants(b.Function, s); err != nil {
			return err
		}
	}
	if b.variables != nil {
		if err := b.support.refreshVariables(b.Function, s); err != nil {
			return err
		}
	}
	launcher := s.Launcher()
	if b.kernel != nil {
		done, err := launcher.Prepare(b.kernel)
		if err != nil {
			return err
		}
		if done != nil {
			defer done()
		}
	}
	_, err := s.SubmitAs(order.Kernel, accesses, func(seq uint64) error {
		if d.locals.slots > 0 {
			clearing := d.locals.clearing()
			if err := clearing.Queue(s.Backend()); err != nil {
				return err
			}
		}
		l := s.LaunchRoom()
		b.fill(l, d, args, kept, params)
		err := launcher.Sign(l, seq)
		if err == nil {
			err = s.Backend().Launch(b.dev, l)
		}
		if l.Host != nil {
			l.Host = nil // which would keep the arguments from being collected
		}
		return err
	})
	return err
}

// fill writes a launch as the device takes it, apart from a Header.
func (b *bound) fill(l *backend.Launch, d *description, args arguments, kept values, params []byte) {
	l.Grid, l.Kernel = d.grid, b.kernel
	if b.runsBody {
		l.Host = &backend.HostWork{RunGrid: b.runGrid, Run: kept.run, Vars: b.varAddresses}
		return
	}
	if l.Params, l.Variant = append(l.Params[:0], params...), d.variant; b.code != nil && backend.Tracing() {
		b.trace(l, args)
	}
}

func (b *bound) trace(l *backend.Launch, args arguments) {
	view := func(i int) *memory.View { return args.view(i, &b.params[i]) }
	backend.TraceVariant(b.code, l, abi.Slices{
		Len: func(i int) int { return view(i).Len() }, Overlap: func(i, j int) bool { return view(i).Overlaps(*view(j)) },
	})
}

// Call is a launch that is kept for a graph. It is the order.Work of a KernelOp.
type Call struct {
	*Function
	// Shape is as the user gave it.
	Shape Shape
	// Idle says that it has no threads.
	Idle   bool
	Launch backend.Launch

	values values // nil for listed arguments
	locals locals
}

// op describes a launch for a graph of c.
func (b *bound) op(c *order.Context, shape *Shape, args arguments, kept values) (*order.Op, error) {
	var d description
	defer d.release()
	params := make([]byte, b.bytes)
	accesses, err := b.describe(&d, nil, c, shape, args, params)
	if err == nil && !d.idle {
		accesses, err = b.provide(nil, &d, accesses, params)
	}
	if err != nil {
		return nil, err
	}
	call := &Call{Function: b.Function, Shape: *shape, Idle: d.idle, values: kept, locals: d.locals}
	op := &order.Op{Kind: order.KernelOp, Work: call}
	for _, a := range accesses {
		if h := a.Handle; h == d.heap || h == d.stack || h == d.locals.held {
			op.Hold(c, []order.Access{a}) // against trimming
		} else {
			op.Accesses = append(op.Accesses, a)
		}
	}
	if !d.idle {
		b.fill(&call.Launch, &d, args, kept, params)
		op.Accesses = b.appendConstants(op.Accesses)
	}
	return op, nil
}

// Op describes a launch of the kernel for a graph of c.
func Op[A any](k *Kernel[A], c *order.Context, shape Shape, args A) (*order.Op, error) {
	b, err := k.d.in(c)
	if err != nil {
		return nil, err
	}
	return b.op(c, &shape, arguments{base: unsafe.Pointer(&args)}, &typedValues[A]{k, args})
}

// ArgsOf returns the arguments with which op launches k, if it does.
func ArgsOf[A any](k *Kernel[A], op *order.Op) (args A, ok bool) {
	if call, ok := op.Work.(*Call); ok {
		if v, ok := call.values.(*typedValues[A]); ok && v.kernel == k {
			return v.args, true
		}
	}
	return args, false
}

// AppendSteps implements order.Work.
func (c *Call) AppendSteps(steps []backend.Step) []backend.Step {
	if c.Idle {
		return steps
	}
	if c.locals.slots > 0 {
		steps = append(steps, c.locals.clearing().Step())
	}
	return append(steps, backend.Step{Kind: backend.LaunchStep, Function: c.dev, Launch: c.Launch})
}
