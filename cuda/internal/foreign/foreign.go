package foreign

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/internal/report"
	"github.com/weft-gpu/weft/internal/backend/driver"
	"github.com/weft-gpu/weft/internal/core/memory"
	"github.com/weft-gpu/weft/internal/core/order"
	"github.com/weft-gpu/weft/sys/cu"
)

// ErrNilFunc is for a function that is missing.
var ErrNilFunc = errors.New("the function is nil")

// ErrCaptured is for a loan on a stream that is being captured.
var ErrCaptured = errors.New("a graph can't capture it, since replays would outlast the loan of the memory")

// GPU returns the driver's side of c.
func GPU(c *cuda.Context) (*driver.Context, error) {
	if c == nil {
		return nil, report.ErrNilContext
	}
	gpu, ok := (*order.Context)(c).Backend().(*driver.Context)
	if !ok {
		return nil, fmt.Errorf("the CPU device can't do that: %w", errors.ErrUnsupported)
	}
	return gpu, nil
}

// With calls f while c's GPU is open.
func With(c *cuda.Context, f func(*driver.Context) error) error {
	gpu, err := GPU(c)
	if err == nil {
		err = (*order.Context)(c).Enter()
	}
	if err != nil {
		return err
	}
	defer (*order.Context)(c).Leave()
	return f(gpu)
}

// Own gives c what create makes on its GPU.
func Own(c *cuda.Context, create func(*driver.Context) (order.Spec, error)) (h *order.Handle, err error) {
	err = With(c, func(gpu *driver.Context) error {
		spec, err := create(gpu)
		if err == nil {
			h, err = (*order.Context)(c).Own(spec)
		}
		return err
	})
	return h, err
}

// Build is Own for something that keeps base alive.
func Build(base *order.Handle, create func(*driver.Context) (order.Spec, error)) (*order.Handle, error) {
	if err := base.Hold(); err != nil {
		return nil, err
	}
	made := false
	h, err := Own((*cuda.Context)(base.Context()), func(gpu *driver.Context) (order.Spec, error) {
		spec, err := create(gpu)
		made = err == nil
		free := spec.Free
		spec.Free = func() error {
			defer base.Release()
			if free == nil {
				return nil
			}
			return free()
		}
		return spec, err
	})
	if !made {
		base.Release()
	}
	return h, err
}

// Queue makes a driver call that adds work to a GPU's stream.
func Queue(s *cuda.Stream, accesses []order.Access, name string, call func(cu.CUstream) error) error {
	inner := (*order.Stream)(s)
	if _, err := GPU(s.Context()); err != nil {
		return err
	}
	return inner.Submit(accesses, func() error { return inner.Backend().(*driver.Stream).Queue(name, call) })
}

// View drops a slice's type.
func View[T any](d cuda.Slice[T]) memory.View { return memory.Slice[T](d).View() }

// Slice gives a view its type.
func Slice[T any](v memory.View) cuda.Slice[T] { return cuda.Slice[T](memory.SliceOf[T](v)) }

// ElemSize returns the size of a type that can stand for foreign bytes.
func ElemSize[T any]() (int, error) {
	t := reflect.TypeFor[T]()
	if t.Size() == 0 {
		return 0, fmt.Errorf("type %v has no size", t)
	}
	return int(t.Size()), memory.CheckPointerFree(t)
}

// Loan returns a view of foreign memory that is ready at this point of s, on any
// stream. Its end closes it, and orders s after all that has used it. Both count as
// making the other accesses.
func Loan(s *cuda.Stream, addr uint64, n, bytes int, others ...order.Access) (v memory.View, end func() error, err error) {
	inner := (*order.Stream)(s)
	c := inner.Context()
	if err := c.Enter(); err != nil {
		return v, nil, err
	}
	defer c.Leave()
	h, err := c.Own(order.Spec{What: "slice", Kind: order.DeviceMemory, Addr: addr, Size: bytes, Uncollected: true})
	if err != nil {
		return v, nil, err
	}
	end, err = Bracket(s, h, others...)
	return memory.Whole(h, n, bytes).Part(0, bytes, n), end, err
}

// Bracket is Loan for memory that has a handle already. It closes that on an error.
func Bracket(s *cuda.Stream, h *order.Handle, others ...order.Access) (end func() error, err error) {
	all := h.Use()
	all.Write, all.Effect = true, order.Orders
	write := func() error {
		return (*order.Stream)(s).Submit(append([]order.Access{all}, others...), func() error { return nil })
	}
	if err := write(); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return func() error { return errors.Join(write(), h.Revoke()) }, nil
}

// Outcome joins the error of a user's function, which stays as it is, to that of
// the call around it.
func Outcome(result, err error) error {
	if result != nil && err != nil {
		return errors.Join(result, err)
	}
	return cmp.Or(result, err)
}
