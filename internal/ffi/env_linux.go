//go:build !weft_nocuda && (amd64 || arm64)

package ffi

import (
	"runtime"
	"unsafe"

	"github.com/ebitengine/purego"
)

// DefaultEnv sets a variable for C code, unless it has a value. Go keeps its own
// copy of the environment, so the program and its children don't see it. Call it
// from init: the C library doesn't lock out threads that read the environment.
func DefaultEnv(name, value string) {
	const overwrite = 0
	cName, cValue := CString(name), CString(value)
	Call(lookup(purego.RTLD_DEFAULT, "setenv"), Addr(unsafe.Pointer(cName)), Addr(unsafe.Pointer(cValue)), overwrite)
	runtime.KeepAlive(cName)
	runtime.KeepAlive(cValue)
}
