package graph

import (
	"fmt"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/core/launch"
	"github.com/weft-gpu/weft/internal/core/order"
)

// KernelNode launches a kernel whose arguments are the fields of A.
type KernelNode[A any] struct {
	Node
	kernel *launch.Kernel[A]
}

// AddKernel adds a launch of k: the descriptor that weft gen wrote, such as
// SaxpyKernel(), or one from [cuda.Bind]. It checks all that a launch would.
func AddKernel[A any](g *Graph, k *cuda.Kernel[A], shape cuda.Shape, args A, after ...AnyNode) (KernelNode[A], error) {
	kernel := (*launch.Kernel[A])(k)
	n, err := g.add("kernel", after, launchOf(kernel, shape, args))
	return KernelNode[A]{n, kernel}, err
}

// Kernels returns the nodes that launch k, in order, whether captured or added.
func Kernels[A any](g *Graph, k *cuda.Kernel[A]) (found []KernelNode[A]) {
	if g == nil || k == nil {
		return nil
	}
	kernel := (*launch.Kernel[A])(k)
	for _, n := range g.Nodes() {
		if _, ok := launch.ArgsOf(kernel, n.op()); ok {
			found = append(found, KernelNode[A]{n, kernel})
		}
	}
	return found
}

// Params returns the launch's shape and arguments.
func (n KernelNode[A]) Params() (shape cuda.Shape, args A) {
	op := n.op()
	if call, ok := op.Work.(*launch.Call); ok {
		shape = cuda.Shape(launch.Opaque(call.Shape))
	}
	args, _ = launch.ArgsOf(n.kernel, op)
	return shape, args
}

// Set changes the launch's shape and arguments.
//
// A slice that the node already uses may stay though it has been
// closed. A shape with no threads switches the node off.
func (n KernelNode[A]) Set(shape cuda.Shape, args A) error {
	return n.set("kernel", launchOf(n.kernel, shape, args))
}

func launchOf[A any](k *launch.Kernel[A], shape cuda.Shape, args A) maker {
	inner := *(*launch.OpaqueShape)(&shape).Shape()
	return func(c *order.Context) (*order.Op, error) {
		if k == nil {
			return nil, errNilKernel
		}
		op, err := launch.Op(k, c, inner, args)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", launch.Describe(k).Name(), err)
		}
		return op, nil
	}
}
