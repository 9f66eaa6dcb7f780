package cuda

import (
	"errors"
	"fmt"

	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/backend/driver"
	"github.com/weft-gpu/weft/internal/core/memory"
	"github.com/weft-gpu/weft/sys/cu"
)

// Errors to match with [errors.Is], on either device.
var (
	// ErrClosed is for the use of something that has been closed.
	ErrClosed = backend.ErrClosed
	// ErrOutOfMemory is for an allocation that failed even after collecting
	// garbage and trimming pools. An [Allocator] returns it to ask for those.
	ErrOutOfMemory = backend.ErrOutOfMemory
	// ErrReadOnly is for a write through a read-only slice.
	ErrReadOnly = memory.ErrReadOnly
	// ErrContextLost is for every call after a fault that the driver can't undo,
	// such as a wild pointer in CUDA C++. A Go kernel's panic is not one. As a
	// rule the process must be restarted to use the GPU again.
	ErrContextLost = backend.ErrContextLost
	// ErrNoDevice is for asking for a GPU that isn't there.
	ErrNoDevice = errors.New("no such GPU")
)

// Error is a call that failed. If the driver refused it, it also matches the
// driver's code, as in errors.Is(err, cu.CUDA_ERROR_NOT_FOUND).
type Error struct {
	// Op is what was being done, as in "launch Saxpy".
	Op string
	// Call is the driver function that failed, if one did, and Code its result,
	// whose methods give its name and description.
	Call string
	Code cu.CUresult
	// Err is the cause.
	Err error
}

// Error gives the operation and the cause.
func (e *Error) Error() string { return "cuda: " + e.Op + ": " + e.Err.Error() }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// fail names the operation that met err, if that is not nil.
func fail(op string, err error) error {
	switch err.(type) { //nolint:errorlint // only an error that says it all itself
	case nil, *PanicError:
		return err
	}
	call, code := driver.CallOf(err)
	return &Error{op, call, code, err}
}

var (
	errNeedsGPU   = fmt.Errorf("the CPU device can't do that: %w", errors.ErrUnsupported)
	errNilStream  = errors.New("the stream is nil")
	errNilContext = errors.New("the context is nil")
	errNilEvent   = errors.New("the event is nil")
	errNilFunc    = errors.New("the function is nil")
)

// PanicError is the first panic of a launch. The launch's other threads may have
// stopped anywhere, so the slices that it writes are spoilt, and so is whatever any
// work computes from them. Downloading spoilt elements returns the same error, on any
// stream. A copy or a fill makes them good again. So does a launch that only writes
// them, if it is queued after the panic has been reported.
type PanicError struct {
	Kernel string
	// File is the package's import path, a slash, and the file's base name.
	File string
	Line int
	// Message is what Go would print after "panic: ".
	Message string
	// Block is the position of the block in the grid, and Thread that of the
	// thread in the block.
	Block, Thread gpu.Dim
}

// Error gives the kernel, the place and the message.
func (e *PanicError) Error() string {
	if e.File == "" {
		return fmt.Sprintf("cuda: kernel %s panicked: %s", e.Kernel, e.Message)
	}
	return fmt.Sprintf("cuda: kernel %s panicked at %s:%d: %s (block %v, thread %v)",
		e.Kernel, e.File, e.Line, e.Message, arrayOf(e.Block), arrayOf(e.Thread))
}

func newPanicError(kernel string, p *backend.Panic) error {
	return &PanicError{kernel, p.File, p.Line, p.Message, dimOf(p.Block), dimOf(p.Thread)}
}

func dimOf(a [3]int) gpu.Dim   { return gpu.Dim{X: a[0], Y: a[1], Z: a[2]} }
func arrayOf(d gpu.Dim) [3]int { return [3]int{d.X, d.Y, d.Z} }
