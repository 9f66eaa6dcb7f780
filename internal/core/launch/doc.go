// Package launch loads kernels, and turns a call of one into an operation on a stream.
//
//	k := launch.NewKernel(code, body) // as a generated file does
//	err := k.Launch(s, &shape, &args)
//
// A [Kernel] serves every context, and a [Function] is one as a context has loaded it.
// A launch is described once: its accesses from the arguments (arguments.go), its grid from
// the [Shape] (shape.go), and the entry that suits both. The stream then runs that, or
// records it as a [Call] (launch.go).
package launch
