package blas

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/library"
	"github.com/weft-gpu/weft/sys/cu"
	"github.com/weft-gpu/weft/sys/cublas"
)

// ErrNotFound matches the error for a call on a GPU where cuBLAS is not installed.
var ErrNotFound = cublas.ErrNotFound

type (
	handle = cublas.Handle
	stream = cu.CUstream
)

var handles = library.Handles[handle]{Create: newHandle, Destroy: cublas.Destroy}

var release = library.CuBLAS

func newHandle(*cuda.Context) (h handle, err error) {
	if err := cublas.Create(&h); err != nil {
		return 0, fmt.Errorf("start cuBLAS: %w", err)
	}
	// By default the partial sums of a half-precision product may be rounded to its output's type.
	if err := cublas.SetMathMode(h, cublas.CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION); err != nil {
		return 0, errors.Join(err, cublas.Destroy(h))
	}
	return h, nil
}

// workspaceBytes follows NVIDIA's advice, which is for more from Hopper on. Short
// calls do without that, since a context reuses only small slices for free.
func (c *call) workspaceBytes() int {
	if c.work >= 1<<24 && c.s.Context().Device().Arch() >= 90 {
		return 32 << 20
	}
	return 4 << 20
}

func (c *call) queueOnGPU(routine func(handle) error, lent []cuda.AnySlice) error {
	bytes, mode := c.workspaceBytes(), cublas.CUBLAS_POINTER_MODE_HOST
	if c.resultOnDevice {
		mode = cublas.CUBLAS_POINTER_MODE_DEVICE
	}
	err := handles.Use(c.s.Context(), func(h handle, anchor cuda.AnySlice) error {
		mem, workspace, err := library.Workspace(c.s, bytes)
		if err != nil {
			return err
		}
		c.temps = append(c.temps, mem)
		return c.s.Lend(func(raw stream) error {
			// Setting the stream forgets the workspace, so it comes first.
			if err := errors.Join(cublas.SetStream(h, raw), cublas.SetWorkspace(h, workspace, uint64(bytes)), cublas.SetPointerMode(h, mode)); err != nil {
				return err
			}
			if err := steps(h, c.before); err != nil {
				return err
			}
			return errors.Join(routine(h), steps(h, c.after))
		}, append(lent, anchor, mem)...)
	})
	return explain(release.Explain(c.s.Context(), err))
}

func steps(h handle, list []func(handle) error) error {
	for _, step := range list {
		if err := step(h); err != nil {
			return err
		}
	}
	return nil
}

// explain makes a status match what package cuda returns for the same trouble.
func explain(err error) error {
	switch status, _ := errors.AsType[cublas.Status](err); status {
	case cublas.CUBLAS_STATUS_ALLOC_FAILED:
		return fmt.Errorf("%w: %w", cuda.ErrOutOfMemory, err)
	case cublas.CUBLAS_STATUS_NOT_SUPPORTED, cublas.CUBLAS_STATUS_ARCH_MISMATCH:
		return fmt.Errorf("%w on this GPU: %w", errors.ErrUnsupported, err)
	}
	return err
}

// cuBLAS is column-major, so it sees each matrix transposed. The upper triangle is
// then the lower, and a product's factors change sides.

func flippedFill(u Uplo) cublas.FillMode {
	if u == Upper {
		return cublas.CUBLAS_FILL_MODE_LOWER
	}
	return cublas.CUBLAS_FILL_MODE_UPPER
}

func flippedSide(s Side) cublas.SideMode {
	if s == Left {
		return cublas.CUBLAS_SIDE_RIGHT
	}
	return cublas.CUBLAS_SIDE_LEFT
}

// flippedOp undoes the transposition. For ConjTrans that leaves a conjugate to take.
func flippedOp(t Transpose) cublas.Operation {
	if t == NoTrans {
		return cublas.CUBLAS_OP_T
	}
	return cublas.CUBLAS_OP_N
}

func sameOp[T any](t Transpose) cublas.Operation {
	switch {
	case t == NoTrans:
		return cublas.CUBLAS_OP_N
	case t == ConjTrans && isComplex[T]():
		return cublas.CUBLAS_OP_C
	}
	return cublas.CUBLAS_OP_T
}

func diagType(d Diag) cublas.DiagType {
	if d == Unit {
		return cublas.CUBLAS_DIAG_UNIT
	}
	return cublas.CUBLAS_DIAG_NON_UNIT
}

// Some products need the conjugate of what cuBLAS sees, untransposed, which it does
// not offer. It is given the conjugates of everything else instead: conj(M)·x is
// conj(M·conj(x)). These do nothing for real elements or on the CPU device.

// conjugated returns a copy of x that is conjugated before the routine runs.
func conjugated[T Scalar](c *call, x Vector[T]) Vector[T] {
	if !isComplex[T]() || !c.live() || !c.onGPU() {
		return x
	}
	y := NewVector(temp(c, cuda.AllocUninit[T], x.N))
	y.use(c, "a copy", write)
	c.before = append(c.before, func(h handle) error {
		return gpuFor[T]().copy(h, int32(x.N), ptr(x.Data), int32(x.Inc), ptr(y.Data), 1)
	}, conjugation(y))
	return y
}

// conjugateAround conjugates y before the routine runs, and again after it.
func conjugateAround[T Scalar](c *call, y Vector[T]) {
	if isComplex[T]() {
		c.before, c.after = append(c.before, conjugation(y)), append(c.after, conjugation(y))
	}
}

// conjugation negates the imaginary parts, as a real vector. That spans twice as
// many elements, so it may need 64 bits.
func conjugation[T Scalar](x Vector[T]) func(handle) error {
	return func(h handle) error {
		half := library.SizeOf[T]() / 2
		parts, n, inc := unsafe.Add(unsafe.Pointer(ptr(x.Data)), half), int64(x.N), 2*int64(max(x.Inc, -x.Inc))
		if half == 4 {
			return cublas.Sscal_64(h, n, new(float32(-1)), (*float32)(parts), inc)
		}
		return cublas.Dscal_64(h, n, new(float64(-1)), (*float64)(parts), inc)
	}
}

func ptr[T any](d cuda.Slice[T]) *T    { return library.Pointer(d) }
func elems[T any](d cuda.Slice[T]) []T { return library.Elems(d) }
