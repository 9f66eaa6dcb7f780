// Package ffi finds, loads and calls NVIDIA's shared libraries without cgo.
//
// Nothing is loaded until a function is called. Under the weft_nocuda build
// tag, and on systems for which there is no CUDA, every library is reported
// missing and purego is not linked.
package ffi

// Reasons for what may look odd:
//
//   - Pointer arguments escape to the heap, through ffi.Addr. A stack can move between taking an
//     address and the call, and during a callback.
//   - Floats go through RegisterFunc. SyscallN puts argument *n* in both the *n*th integer and
//     float registers, which is wrong when they are mixed. A large struct by value is placed by
//     hand: on the stack on linux/amd64, by address elsewhere.
//   - On linux/amd64, short calls jump through runtime.cgocall without purego's frame, which is
//     much of a call's cost.
