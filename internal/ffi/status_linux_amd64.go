//go:build !weft_nocuda

package ffi

import "unsafe"

// The runtime keeps this name reachable for purego and its like.
//
//go:linkname cgocall runtime.cgocall
//go:noescape
func cgocall(fn uintptr, arg unsafe.Pointer) int32

// jumpAddress is that of the trampoline in status_linux_amd64.s.
var jumpAddress uintptr

const maxQuickArgs = sysVRegisters

type quickFrame struct {
	addr uintptr
	args []uintptr
}

// callQuickly is Call for a function that returns a C int, and whose arguments fit in registers. It skips purego's
// frame of 40 words, which is much of the cost of a call. Its own is read before C runs, so a callback may move this stack.
func callQuickly(addr uintptr, args []uintptr) int32 {
	return cgocall(jumpAddress, unsafe.Pointer(&quickFrame{addr, args}))
}
