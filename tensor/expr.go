package tensor

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/core/memory"
)

// Expr is a computation that has yet to run. [Tensor.Set], [Expr.Eval] and [Expr.Value] run it, on the
// elements that its tensors have by then, as often as you like. It owns no memory.
//
// Expressions nest. Each operation in one is a launch, whose result is freed after its last use.
// One that can't be made carries its error, as a view does.
type Expr[T any] struct {
	_ [0]func() T
	n *node
}

// Operand is a [Tensor] or an [Expr].
type Operand[T any] interface {
	Shape() []int
	Err() error
	operand(*T) operand
}

// Term is an [Operand], or a number that stands for a tensor full of it. The number must fit in T as a
// constant would: a float is rounded, and 0.5 for an integer is an error.
type Term[T any] interface {
	Tensor[T] | Expr[T] | Element
}

// Scalar returns an operand with no dimensions, for a place that takes no plain number:
//
//	tensor.Sub(tensor.Scalar[float32](1), x)
func Scalar[T Element](v T) Expr[T] {
	return Expr[T]{n: scalar(constant(reflect.TypeFor[T](), v))}
}

// Custom returns an expression of the given shape, for a kernel or a library of your own. When that
// runs, f gets the operands as tensors, and must queue work on s that sets all of dst. That
// is contiguous, and overlaps none of them. After f returns, none of its tensors may be used.
func Custom[T, A any](name string, shape []int, f func(s *cuda.Stream, dst Tensor[T], operands []Tensor[A]) error, operands ...Operand[A]) Expr[T] {
	inputs := make([]operand, len(operands))
	for i, x := range operands {
		inputs[i] = anyOperand(x)
	}
	if f == nil {
		inputs = []operand{{array: refusal("%s: the function is nil", name)}}
	}
	return exprOf[T](custom(name, shape, inputs, func(s *cuda.Stream, dst operand, in []operand) error {
		tensors := make([]Tensor[A], len(in))
		for i := range in {
			tensors[i] = tensorOf[A](in[i].readOnly())
		}
		return f(s, tensorOf[T](array{dst.span(), dst.layout, dst.elem}), tensors)
	}))
}

// Set queues the work that gives t the value of e, broadcast to t's shape. It may be among e's tensors, or overlap them.
func (t Tensor[T]) Set(s *cuda.Stream, e Expr[T]) error {
	return s.Fail(e.node().set(s, tensorOperand(t.d, reflect.TypeFor[T]())))
}

// Eval queues the work that puts the result in a new, contiguous tensor.
func (e Expr[T]) Eval(s *cuda.Stream) (Tensor[T], error) {
	a := e.node().eval(s, allocate[T])
	return tensorOf[T](a), a.err
}

// Value waits for a result that has one element, and returns that.
func (e Expr[T]) Value(s *cuda.Stream) (T, error) {
	var v [1]T
	err := e.node().download(s, memory.BytesOf(v[:]))
	return v[0], s.Fail(err)
}

// KeepDims makes a reduction keep its axes with a length of 1, so that the result broadcasts against its operand.
func (e Expr[T]) KeepDims() Expr[T] { return Expr[T]{n: e.node().keepDims()} }

// Shape returns that of the result.
func (e Expr[T]) Shape() []int { return append([]int{}, e.node().shape...) }

// Err says why the expression could not be made, or returns nil.
func (e Expr[T]) Err() error { return e.node().err }

// String gives the shape or the error. To print the elements, call [Expr.Eval].
func (e Expr[T]) String() string { return e.node().String() }

func (e Expr[T]) node() *node { return e.n.orZero() }

//go:noinline
func (n *node) orZero() *node {
	if n == nil {
		return &node{layout: *refusal("the expression is a zero Expr").layout}
	}
	return n
}

func (e Expr[T]) operand(*T) operand { return e.node().operand() }

func (t Tensor[T]) operand(*T) operand { return tensorOperand(t.d, reflect.TypeFor[T]()) }

func tensorOperand(d memory.Described, t reflect.Type) operand {
	f := formatFor(t)
	return operand{array: arrayOf(d, f.size), kind: f.kind}
}

// anyOperand is for operations that take only tensors.
func anyOperand[T any](x Operand[T]) operand {
	if x == nil {
		return operand{array: refusal("an operand is nil")}
	}
	return x.operand(nil)
}

// exactOperand is for kernels that also take constants.
func exactOperand[T any](x Operand[T]) operand { return anyOperand(x).direct(false) }

// numberOperand is for kernels that also widen what they load.
func numberOperand[T any](x Operand[T]) operand { return anyOperand(x).direct(true) }

func termOperand[T any, Y Term[T]](y Y, widens bool) operand {
	switch y := any(y).(type) {
	case Tensor[T]:
		return y.operand(nil)
	case Expr[T]:
		return y.operand(nil).direct(widens)
	}
	return constant(reflect.TypeFor[T](), y)
}

func exprOf[T any](n *node) Expr[T] { return Expr[T]{n: n.giving(reflect.TypeFor[T]())} }

// operand is a tensor, a constant, or an expression that will have given a tensor before it is read.
type operand struct {
	array
	kind kind
	node *node
	// A constant has bits, and no view.
	constant bool
	bits     uint64
}

func (o *operand) format() format { return format{o.elem, o.kind} }

// noDimensions is the layout of a constant.
var noDimensions = &layout{extents: []int{0}, len: 1}

func constant(t reflect.Type, element any) operand {
	bits, err := bitsOf(t, element)
	if err != nil {
		return operand{array: refusal("%w", err)}
	}
	return constantBits(formatFor(t), bits)
}

func constantBits(f format, bits uint64) operand {
	return operand{array: array{layout: noDimensions, elem: f.size}, kind: f.kind, constant: true, bits: bits}
}

// direct leaves out an expression that would only hand its operand on.
func (o operand) direct(widens bool) operand {
	for o.node != nil && o.node.copies {
		from := o.node.inputs[0]
		if from.format() != o.format() && (!widens || !o.format().holds(from.format())) {
			break
		}
		o = from
	}
	return o
}

// node is an Expr without its element type. It never changes once it has been handed out.
type node struct {
	// Of this there are only the shape, the length and the error.
	layout
	name   string
	result format
	inputs []operand
	// run gets a destination that is writable and apart from the inputs, and has the node's shape.
	run func(s *cuda.Stream, dst operand, in []operand) error
	// These loosen that, or for dense tighten it. In place is where each element replaces its own operand.
	broadcasts, inPlace, dense bool
	// copies says that the result is the one input, converted.
	copies bool
	// kept is a reduction's shape with all its axes.
	kept []int
}

// newNode gives the node the shape to which all the inputs broadcast.
func newNode(name string, inputs ...operand) *node {
	n := &node{name: name, inputs: inputs}
	for _, in := range inputs {
		switch {
		case in.err != nil:
			return &node{layout: layout{err: in.err}}
		case len(n.shape) == 0:
			n.shape = in.shape
		case !fitsIn(in.shape, n.shape):
			shape, err := broadcastShapes(n.shape, in.shape)
			if err != nil {
				return n.refuse(err)
			}
			n.shape = shape
		}
	}
	return n.withShape(n.shape)
}

func (n *node) withShape(shape []int) *node {
	length, err := count(shape)
	if n.shape, n.len = shape, length; err != nil {
		return n.refuse(err)
	}
	return n
}

func (n *node) refuse(err error) *node {
	return &node{layout: *refusal("%s: %w", n.name, err).layout}
}

// giving sets the type of the result.
func (n *node) giving(t reflect.Type) *node {
	n.result = formatFor(t)
	switch err := memory.CheckPointerFree(t); {
	case n.err != nil:
	case err != nil:
		return n.refuse(err)
	case n.result.size == 0:
		return n.refuse(errors.New("the elements have no size"))
	}
	return n
}

func scalar(c operand) *node {
	n := elementwise("Scalar", moverOf(c.elem), c)
	n.result, n.copies = c.format(), n.err == nil
	return n
}

func custom(name string, shape []int, inputs []operand, run func(*cuda.Stream, operand, []operand) error) *node {
	for _, in := range inputs {
		if in.err != nil {
			return newNode(name, in)
		}
	}
	n := &node{name: name, inputs: inputs, run: run, dense: true}
	return n.withShape(slices.Clone(shape))
}

//go:noinline
func (n *node) operand() operand {
	return operand{array: array{layout: &n.layout, elem: n.result.size}, kind: n.result.kind, node: n}
}

func (n *node) keepDims() *node {
	switch {
	case n.err != nil:
		return n
	case n.kept == nil:
		return n.refuse(errors.New("KeepDims is for a reduction, and this is none"))
	}
	kept := *n
	return kept.withShape(n.kept)
}

func (n *node) String() string {
	if n.err != nil {
		return fmt.Sprintf("<%v>", n.err)
	}
	return fmt.Sprintf("<%s with the shape %v, not yet evaluated>", n.name, n.shape)
}
