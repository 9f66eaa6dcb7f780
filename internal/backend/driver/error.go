package driver

import (
	"errors"
	"fmt"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/sys/cu"
)

// Error is a driver call that failed.
type Error struct {
	Call string
	Err  error // a cu.CUresult, unless the call could not be made
}

// Check names the call that returned err.
func Check(call string, err error) error {
	if err == nil {
		return nil
	}
	return &Error{call, err}
}

// CallOf returns the driver call whose failure err reports, if there is one, and its result.
func CallOf(err error) (name string, code cu.CUresult) {
	if call, ok := errors.AsType[*Error](err); ok {
		name = call.Call
		code, _ = errors.AsType[cu.CUresult](call.Err)
	}
	return name, code
}

func (e *Error) Error() string { return e.Call + ": " + e.Err.Error() }

// Unwrap returns Err.
func (e *Error) Unwrap() error { return e.Err }

// Is matches the errors that both devices share.
func (e *Error) Is(target error) bool {
	switch target {
	case backend.ErrOutOfMemory:
		return errors.Is(e.Err, cu.CUDA_ERROR_OUT_OF_MEMORY)
	case errors.ErrUnsupported:
		return errors.Is(e.Err, cu.CUDA_ERROR_NOT_SUPPORTED) || errors.Is(e.Err, cu.CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER)
	}
	return false
}

// fatal reports whether an error leaves its context unusable.
func fatal(err error) bool {
	code, _ := err.(cu.CUresult) //nolint:errorlint // straight from package cu
	switch code {
	case cu.CUDA_ERROR_ILLEGAL_ADDRESS, cu.CUDA_ERROR_LAUNCH_TIMEOUT, cu.CUDA_ERROR_ASSERT,
		cu.CUDA_ERROR_HARDWARE_STACK_ERROR, cu.CUDA_ERROR_ILLEGAL_INSTRUCTION, cu.CUDA_ERROR_MISALIGNED_ADDRESS,
		cu.CUDA_ERROR_INVALID_ADDRESS_SPACE, cu.CUDA_ERROR_INVALID_PC, cu.CUDA_ERROR_LAUNCH_FAILED,
		cu.CUDA_ERROR_ECC_UNCORRECTABLE, cu.CUDA_ERROR_NVLINK_UNCORRECTABLE, cu.CUDA_ERROR_CONTAINED, cu.CUDA_ERROR_TENSOR_MEMORY_LEAK,
		cu.CUDA_ERROR_EXTERNAL_DEVICE, cu.CUDA_ERROR_MPS_CLIENT_TERMINATED, cu.CUDA_ERROR_CONTEXT_IS_DESTROYED:
		return true
	}
	return false
}

// check is Check, and remembers a fatal error for every later call.
func (c *Context) check(call string, err error) error {
	if err == nil {
		return nil
	}
	if !fatal(err) {
		return &Error{call, err}
	}
	lost := fmt.Errorf("%w to a fault on the device: %w", backend.ErrContextLost, &Error{call, err})
	c.lost.CompareAndSwap(nil, &lost)
	return *c.lost.Load()
}

// Lost returns the error that killed the context, or nil.
func (c *Context) Lost() error {
	if err := c.lost.Load(); err != nil {
		return *err
	}
	return nil
}
