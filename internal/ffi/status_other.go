//go:build weft_nocuda || !linux || !amd64

package ffi

// Here no call has a quicker way.
const maxQuickArgs = 0

func callQuickly(addr uintptr, args []uintptr) int32 { return int32(Call(addr, args...)) }
