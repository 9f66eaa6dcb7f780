package driver

import (
	"sync"
	"unsafe"

	"github.com/weft-gpu/weft/internal/ffi"
	"github.com/weft-gpu/weft/sys/cu"
)

// All host functions pass through one trampoline, since a process can have few. Its
// datum is the address of a hostCall, which Go's heap doesn't move.
var (
	hostCalls  sync.Map // key → *hostCall
	trampoline = sync.OnceValue(func() cu.CUhostFn {
		return cu.CUhostFn(ffi.NewCallback(func(key uintptr) uintptr {
			if call, ok := hostCalls.Load(key); ok {
				call.(*hostCall).run()
			}
			return 0
		}))
	})
)

// hostCall is a function that the driver may call, from admit until forget.
type hostCall struct{ run func() }

func (call *hostCall) admit(run func()) {
	call.run = run
	hostCalls.Store(call.key(), call)
}

func (call *hostCall) key() uintptr { return uintptr(unsafe.Pointer(call)) }

func (call *hostCall) forget() { hostCalls.Delete(call.key()) }

// hostParams is for a node that lasts as long as g.
func (g *Graph) hostParams(run func()) *cu.CUDA_HOST_NODE_PARAMS {
	call := new(hostCall)
	call.admit(run)
	g.calls = append(g.calls, call)
	return &cu.CUDA_HOST_NODE_PARAMS{Fn: trampoline(), UserData: unsafe.Pointer(call)}
}

// Call implements backend.Stream.
func (s *Stream) Call(run func()) error {
	call := new(hostCall)
	forget := func() {
		s.calls.Delete(call)
		call.forget()
	}
	call.admit(func() {
		forget()
		run()
	})
	s.calls.Store(call, nil)
	err := s.Queue("cuLaunchHostFunc", func(raw cu.CUstream) error { return cu.LaunchHostFunc(raw, trampoline(), unsafe.Pointer(call)) })
	if err != nil {
		forget()
	}
	return err
}

// forgetCalls is for the functions that a lost context never calls.
func (s *Stream) forgetCalls() {
	for call := range s.calls.Range {
		call.(*hostCall).forget()
	}
}
