package core

import (
	"bytes"
	"errors"
	"slices"
	"unsafe"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/cpu"
)

// OpKind says what a node does.
type OpKind uint8

// The kinds of Op.
const (
	EmptyOp OpKind = iota
	KernelOp
	CopyOp
	FillOp
	HostOp
	RecordOp
	WaitOp
	ChildOp
	AllocOp
	FreeOp
	ForeignOp  // what only the device could capture
	CallbackOp // Stream.AfterFunc
)

// Op is what a node does. It never changes once a graph has it, so graphs and
// their instances share it. The exported fields are as the user gave them.
type Op struct {
	Kind     OpKind
	Shape    Shape
	Dst, Src View
	Value    []byte
	Event    *Event
	Call     func() error

	// accesses has all that must outlive a replay, empty ranges included.
	accesses []Access
	// vouched counts the first accesses that its maker holds, which may be closed.
	vouched int
	// owned is made for the operation alone. Holds keep it, so it is closed at once.
	owned []*Handle
	// borrowed is what a ChildOp holds until a graph does.
	borrowed holdings

	kernel    *kernelOp
	transfers []backend.Transfer // for a copy or a fill, in order
	child     *outline
	fragment  backend.Fragment
	callback  func(error)
	lent      bool // a HostOp that stands for what a GPU would run itself
}

type kernelOp struct {
	*Function
	descriptor *descriptor // nil for listed arguments
	args       any         // a pointer to the descriptor's struct
	idle       bool        // it has no threads
	launch     backend.Launch
	run        func(*cpu.Worker)
	heap       uint64
}

func (op *Op) uses(r *Resource) bool {
	return slices.ContainsFunc(op.accesses, func(a Access) bool { return a.Handle.res == r })
}

func (op *Op) access(v View, write bool) {
	if v.h != nil {
		op.accesses = append(op.accesses, v.Access(write))
	}
}

// own adds memory that is the operation's alone.
func (op *Op) own(v View, write bool) {
	op.owned = append(op.owned, v.h)
	op.access(v, write)
}

func (op *Op) closeOwned() {
	for _, h := range op.owned {
		h.Context().late(h.Close())
	}
	op.borrowed.dropAll()
}

// Name returns a KernelOp's kernel.
func (op *Op) Name() string { return op.kernel.name }

// Op describes a launch of the kernel in c.
func (k *Kernel[A]) Op(c *Context, shape Shape, args A) (*Op, error) {
	b, err := k.in(c)
	if err != nil {
		return nil, err
	}
	op, err := b.op(c, shape, arguments{base: unsafe.Pointer(&args)})
	if err != nil {
		return nil, err
	}
	op.kernel.descriptor, op.kernel.args = &k.descriptor, &args
	if c.limits.Host {
		op.kernel.run = func(w *cpu.Worker) { k.run(w, &args) }
	}
	return op, nil
}

// ArgsOf returns the arguments with which op launches k, if it does.
func (k *Kernel[A]) ArgsOf(op *Op) (args A, ok bool) {
	if op.Kind != KernelOp || op.kernel.descriptor != &k.descriptor {
		return args, false
	}
	return *op.kernel.args.(*A), true
}

// op makes the choices that launch does. Only the Header is left to fill in.
func (b *bound) op(c *Context, shape Shape, args arguments) (*Op, error) {
	if b.ctx != c {
		return nil, errors.New("the module belongs to another context")
	}
	accesses, err := b.accesses(nil, args)
	if err != nil {
		return nil, err
	}
	k := &kernelOp{Function: b.Function}
	op := &Op{Kind: KernelOp, Shape: shape, accesses: accesses, kernel: k}
	fast, grid := b.fast && b.suitsFast(args), &k.launch.Grid
	some, err := b.resolve(grid, &shape, fast)
	if err != nil {
		return nil, err
	}
	if k.idle = !some; k.idle {
		for i := range accesses {
			accesses[i].Hi = accesses[i].Lo
		}
		return op, nil
	}
	for i := range b.vars {
		v := &b.vars[i]
		op.accesses = append(op.accesses, View{h: v.value, bytes: v.size}.Update(v.writes))
		op.access(View{h: v.copy, bytes: v.size}, false)
	}
	if c.limits.Host {
		return op, nil
	}
	op.accesses = b.variables.use(op.accesses)
	buffer := make([]byte, b.bytes)
	k.launch.Params = b.pack(&buffer, args)
	b.chooseVariant(&k.launch, args, fast)
	if b.uses&abi.Heap != 0 {
		h, err := c.heap.get(c)
		if err != nil {
			return nil, err
		}
		k.heap, op.accesses = h.res.addr, append(op.accesses, h.Use())
	}
	return op, nil
}

func copyOf(dst, src uint64, bytes int) backend.Transfer {
	return backend.Transfer{Dst: dst, Src: src, Bytes: bytes}
}

// CopyOp describes a copy between views of one size, which may overlap.
func (c *Context) CopyOp(dst, src View) (*Op, error) {
	if dst.IsReadOnly() {
		return nil, ErrReadOnly
	}
	op := &Op{Kind: CopyOp, Dst: dst, Src: src}
	op.access(src, false)
	op.access(dst, dst.Addr() != src.Addr())
	switch {
	case dst.bytes == 0 || dst.Addr() == src.Addr():
	case dst.overlaps(src):
		between, err := c.allocAside(Source{}, src.bytes, nil)
		if err != nil {
			return nil, err
		}
		op.own(between, true)
		op.transfers = []backend.Transfer{copyOf(between.Addr(), src.Addr(), src.bytes), copyOf(dst.Addr(), between.Addr(), src.bytes)}
	default:
		op.transfers = []backend.Transfer{copyOf(dst.Addr(), src.Addr(), src.bytes)}
	}
	return op, nil
}

// uploadOp describes a copy of what src holds now, which it keeps on the device.
func (c *Context) uploadOp(dst View, src []byte) (*Op, error) {
	kept, err := c.keepAside(src)
	if err != nil {
		return nil, err
	}
	kept.setLen(dst.Len())
	op := &Op{Kind: CopyOp, Dst: dst, Src: kept.Part(0, dst.bytes, dst.Len()).Protect()}
	op.own(kept, false)
	op.access(dst, true)
	op.transfers = []backend.Transfer{copyOf(dst.Addr(), kept.Addr(), dst.bytes)}
	return op, nil
}

// FillOp describes the repetition of a value, whose size divides the view's.
func (c *Context) FillOp(dst View, value []byte) (*Op, error) {
	if dst.IsReadOnly() {
		return nil, ErrReadOnly
	}
	op := &Op{Kind: FillOp, Dst: dst, Value: bytes.Clone(value)}
	if op.access(dst, true); dst.bytes == 0 {
		return op, nil
	}
	for _, n := range [...]int{4, 2, 1} {
		if pattern, ok := period(value, n); ok && dst.bytes%n == 0 && dst.Addr()%uint64(n) == 0 {
			op.transfers = []backend.Transfer{{Dst: dst.Addr(), Bytes: dst.bytes, Pattern: pattern, Width: n}}
			return op, nil
		}
	}
	const seedBytes = 256 << 10 // each doubling beyond it is a step
	seed, err := c.keepAside(bytes.Repeat(value, max(min(dst.bytes, seedBytes)/len(value), 1)))
	if err != nil {
		return nil, err
	}
	op.own(seed, false)
	op.transfers = []backend.Transfer{copyOf(dst.Addr(), seed.Addr(), seed.bytes)}
	for have := seed.bytes; have < dst.bytes; have *= 2 {
		op.transfers = append(op.transfers, copyOf(dst.Addr()+uint64(have), dst.Addr(), min(have, dst.bytes-have)))
	}
	return op, nil
}

// NewHostOp describes a call on the host that makes the given accesses.
func NewHostOp(call func() error, accesses []Access) *Op {
	return &Op{Kind: HostOp, Call: call, accesses: slices.Clone(accesses)}
}

// Op describes a RecordOp or a WaitOp.
func (e *Event) Op(kind OpKind) *Op {
	return &Op{Kind: kind, Event: e, accesses: []Access{e.handle.Use()}}
}

// ChildOp describes a run of the graph as it is now, within one of c.
func (g *Graph) ChildOp(c *Context) (op *Op, err error) {
	if g.ctx != c {
		return nil, errors.New("the child graph belongs to another context")
	}
	err = g.locked(func() error {
		op = c.outline(g.nodes).childOp(c)
		return nil
	})
	return op, err
}

// childOp is called while something holds what the outline uses.
func (o *outline) childOp(c *Context) *Op {
	op := &Op{Kind: ChildOp, child: o, accesses: o.accesses, vouched: len(o.accesses), borrowed: holdings{}}
	op.borrowed.add(c, op.accesses)
	return op
}
