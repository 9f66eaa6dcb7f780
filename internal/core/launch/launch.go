package launch

import (
	"errors"
	"slices"
	"unsafe"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/core/memory"
	"github.com/weft-gpu/weft/internal/core/order"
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
func (k *Kernel[A]) Function(c *order.Context) (*Function, error) {
	b, err := k.in(c)
	if err != nil {
		return nil, err
	}
	if b.ctx != c {
		return nil, errOtherContext
	}
	return b.Function, nil
}

// Launch queues the kernel. On a GPU it does not allocate, unless it is recorded.
func (k *Kernel[A]) Launch(s *order.Stream, shape *Shape, args *A) error {
	b, err := k.in(s.Context())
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
	var (
		d    description
		room [8]order.Access
	)
	accesses, err := b.describe(&d, room[:0], s.Context(), shape, args)
	switch {
	case err != nil:
	case s.Captured():
		err = s.Record(b.op(&d, accesses, shape, args, kept), nil)
	case d.idle:
		_, err = s.Note(0, accesses...)
	default:
		if err = b.run(s, &d, accesses, args, kept); err == nil && b.ReadsInPlace() {
			err = s.Last().Await()
		}
	}
	return err
}

// description is the choices that are made for a launch.
type description struct {
	grid backend.Grid
	// variant is the fastest that the launch may take.
	variant int
	idle    bool // there are no threads, and the accesses are empty
}

// describe checks a launch in c, makes its choices, and appends its accesses.
func (b *bound) describe(d *description, accesses []order.Access, c *order.Context, shape *Shape, args arguments) ([]order.Access, error) {
	accesses, err := b.appendArguments(accesses, args)
	if err != nil {
		return nil, err
	}
	if b.ctx != c {
		return nil, errOtherContext
	}
	var some bool
	switch {
	case b.fast && !b.suitsFast(args):
		d.variant = b.code.General()
		fallthrough
	case !b.fast || b.runsBody || !b.dependsOnOccupancy(shape):
		some, err = b.resolve(&d.grid, shape, d.variant)
	default:
		some, err = b.resolveWithVariant(d, shape, args)
	}
	if d.idle = !some; d.idle || err != nil {
		for i := range accesses {
			accesses[i].Hi = accesses[i].Lo
		}
		return accesses, err
	}
	if p := shape.Persistence; p != nil {
		d.grid.Window, accesses = p.Window(), append(accesses, p.Handle().Use())
	}
	if b.variables != nil && b.variables.symbol != nil {
		accesses = append(accesses, order.Access{Handle: b.variables.symbol, Hi: pointerBytes})
	}
	if b.uses&abi.Heap != 0 {
		heap, err := b.library.heapHeader()
		if err != nil {
			return nil, err
		}
		if heap != nil { // Launches share it safely, so for ordering they only read it.
			accesses = append(accesses, heap.Use())
		}
	}
	for i := range b.vars {
		accesses = append(accesses, b.vars[i].access())
	}
	return accesses, nil
}

var errOtherContext = errors.New("the module belongs to another context")

// run first readies what the launch needs, which can't be done with the stream locked.
func (b *bound) run(s *order.Stream, d *description, accesses []order.Access, args arguments, kept values) error {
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
		l := s.LaunchRoom()
		b.fill(l, d, args, kept)
		err := launcher.Launch(b.dev, l, seq)
		if l.Host != nil {
			l.Host = nil // which would keep the arguments from being collected
		}
		return err
	})
	return err
}

// fill writes a launch as the device takes it, apart from a Header.
func (b *bound) fill(l *backend.Launch, d *description, args arguments, kept values) {
	l.Grid, l.Kernel = d.grid, b.kernel
	if b.runsBody {
		l.Host = &backend.HostWork{Run: kept.run, Vars: b.varAddresses}
		return
	}
	l.Params = b.pack(&l.Params, args)
	if l.Variant = 0; b.code != nil {
		l.Variant = b.choose(d.variant, l.Params, &l.Grid)
	}
	if b.code != nil && backend.Tracing() {
		view := func(i int) *memory.View { return args.view(i, &b.params[i]) }
		backend.TraceVariant(b.code, l, abi.Slices{
			Len: func(i int) int { return view(i).Len() }, Overlap: func(i, j int) bool { return view(i).Overlaps(*view(j)) },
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
			if o := &b.params[j]; o.slice && (p.writes || o.writes) && v.Overlaps(*args.view(j, o)) {
				return false
			}
		}
	}
	return true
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
}

// op keeps what describe has found.
func (b *bound) op(d *description, accesses []order.Access, shape *Shape, args arguments, kept values) *order.Op {
	call := &Call{Function: b.Function, Shape: *shape, Idle: d.idle, values: kept}
	op := &order.Op{Kind: order.KernelOp, Accesses: slices.Clone(accesses), Work: call}
	if !d.idle {
		b.fill(&call.Launch, d, args, kept)
		op.Accesses = b.appendConstants(op.Accesses)
	}
	return op
}

// Op describes a launch of the kernel for a graph of c.
func (k *Kernel[A]) Op(c *order.Context, shape Shape, args A) (*order.Op, error) {
	b, err := k.in(c)
	if err != nil {
		return nil, err
	}
	var d description
	in := arguments{base: unsafe.Pointer(&args)}
	accesses, err := b.describe(&d, nil, c, &shape, in)
	if err != nil {
		return nil, err
	}
	return b.op(&d, accesses, &shape, in, &typedValues[A]{k, args}), nil
}

// ArgsOf returns the arguments with which op launches k, if it does.
func (k *Kernel[A]) ArgsOf(op *order.Op) (args A, ok bool) {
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
	return append(steps, backend.Step{Kind: backend.LaunchStep, Function: c.dev, Launch: c.Launch})
}
