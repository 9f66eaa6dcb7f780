package cuda

import (
	"cmp"
	"errors"
	"unsafe"

	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/core/launch"
	"github.com/weft-gpu/weft/internal/core/order"
)

// Kernel is a kernel whose arguments are the fields of the struct A. For a Go
// kernel Saxpy, weft gen writes SaxpyKernel, which returns one that serves every
// context. [Bind] makes one for CUDA C++.
type Kernel[A any] launch.Kernel[A]

func describe[A any](k *Kernel[A]) *launch.Descriptor { return launch.Describe((*launch.Kernel[A])(k)) }

// Name returns the kernel's name.
func (k *Kernel[A]) Name() string { return describe(k).Name() }

// Launch queues the kernel on s. It loads each variant of a Go kernel at its first
// use in a context, which waits for the GPU's other work. After that, on a GPU, it
// does not allocate.
func (k *Kernel[A]) Launch(s *Stream, shape Shape, args A) error {
	err := errNilStream
	if s != nil {
		if err = s.core().Stopped(); err != nil {
			return err
		}
		var taken bool
		if taken, err = describe(k).LaunchDirect(s.core(), shape.core(), unsafe.Pointer(&args)); !taken {
			err = launch.Launch((*launch.Kernel[A])(k), s.core(), shape.core(), &args)
		}
		if err == nil {
			return nil
		}
	}
	return s.failLaunch(describe(k), err)
}

func (s *Stream) failLaunch(k *launch.Descriptor, err error) error {
	return s.Fail(fail("launch "+k.Name(), err))
}

// Function loads the kernel in c with all its variants and any stack that it must have, so that
// no launch has to, and returns it for its attributes and occupancy.
func (k *Kernel[A]) Function(c *Context) (*Function, error) { return c.loadKernel(describe(k)) }

func (c *Context) loadKernel(k *launch.Descriptor) (*Function, error) {
	if c == nil {
		return nil, fail("load "+k.Name(), errNilContext)
	}
	f, err := k.Function(c.core())
	if err == nil {
		err = f.Preload()
	}
	if err != nil {
		f = nil
	}
	return (*Function)(f), fail("load "+k.Name(), err)
}

// Bind gives a CUDA C++ kernel a struct of arguments: one field for each
// parameter, in order, each as [Function.Launch] takes it. They are checked
// once, here, and launches then cost no more than a Go kernel's.
func Bind[A any](f *Function) (*Kernel[A], error) {
	if f == nil {
		return nil, fail("bind", errNilFunc)
	}
	k, err := launch.Bind[A](f.core())
	return (*Kernel[A])(k), fail("bind "+f.Name(), err)
}

// Constant returns the context's value of a package-level [gpu.Constant], as a
// slice of one element. It starts as zero, and launches see what was set before
// them, as they would in an argument.
func Constant[T any](c *Context, v *gpu.Constant[T]) (Slice[T], error) {
	return variable[T](c, "constant", unsafe.Pointer(v))
}

// Global returns the context's value of a package-level [gpu.Global], as a slice
// of one element. It starts as zero, and its uses are ordered as any slice's are.
func Global[T any](c *Context, v *gpu.Global[T]) (Slice[T], error) {
	return variable[T](c, "global", unsafe.Pointer(v))
}

func variable[T any](c *Context, op string, p unsafe.Pointer) (Slice[T], error) {
	size, err := bytesFor[T](1)
	if p == nil {
		err = errors.New("the variable is nil")
	}
	if err = cmp.Or(err, c.check()); err != nil {
		return Slice[T]{}, fail(op, err)
	}
	v, err := launch.Var(c.core(), p, size)
	return sliceOf[T](v), fail(op, err)
}

// HeapStats describes the heap from which a context's Go kernels allocate on a GPU.
type HeapStats struct {
	// Allocs and Frees count values, since [Stream.CountHeap] switched counting on.
	Allocs, Frees int
	// BytesInUse is what threads hold. It is zero between launches.
	BytesInUse int
}

// CountHeap sets the heap's counts to zero, and switches counting on or off for
// later launches. Counting costs kernels a little time, and starts off.
func (s *Stream) CountHeap(on bool) error {
	return s.do("count heap", func(s *order.Stream) error { return launch.CountHeap(s, on) })
}

// HeapStats waits for the launches so far that use the heap, and describes it.
func (s *Stream) HeapStats() (stats HeapStats, err error) {
	err = s.do("heap statistics", func(s *order.Stream) error {
		counts, err := launch.ReadHeap(s)
		stats = HeapStats(counts)
		return err
	})
	return stats, err
}
