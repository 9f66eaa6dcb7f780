// Package langtest holds kernels that use each part of the language. Its tests
// run them as plain Go, on each device, and on the simulator, so that generated code
// is checked where there is no GPU.
//
// Most kernels are lists of checks, which log what they compute. A device must
// log what plain Go logs, and plain Go must log the values that the checks name.
package langtest

//go:generate go tool weft gen
