//go:build !weft_nocuda && (amd64 || arm64)

package ffi

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// action is the kernel's struct sigaction.
type action struct{ handler, flags, restorer, mask uint64 }

// sigaction fails only for a signal that can't be caught, and then changes nothing.
func sigaction(sig int, set, old *action) {
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(set)), uintptr(unsafe.Pointer(old)), unsafe.Sizeof(set.mask), 0, 0)
}

// KeepSignals makes a call that borrows signal handlers, and puts them back through
// signal(2). That loses the flags without which Go's handler ends the process.
func KeepSignals(call func()) {
	var before [32]action
	for sig := 1; sig < len(before); sig++ {
		sigaction(sig, nil, &before[sig])
	}
	call()
	for sig := 1; sig < len(before); sig++ {
		var now action
		if sigaction(sig, nil, &now); now.handler == before[sig].handler && now != before[sig] {
			sigaction(sig, &before[sig], nil)
		}
	}
}
