//go:build weft_nocuda || !linux || !(amd64 || arm64)

package ffi

// DefaultEnv does nothing, since no library that needs it loads here.
func DefaultEnv(_, _ string) {}
