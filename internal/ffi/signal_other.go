//go:build weft_nocuda || !linux || !(amd64 || arm64)

package ffi

// KeepSignals only makes the call, since Go has no handlers here for a library to spoil.
func KeepSignals(call func()) { call() }
