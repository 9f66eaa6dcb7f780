// Package tensor is arrays with shapes, over the slices of package cuda.
//
// A [Tensor] has any rank, and a stride for each dimension. Slicing, indexing, transposing,
// reshaping and broadcasting make views of it, and copy nothing:
//
//	x, err := tensor.Upload(s, data, 4, 6)
//	...
//	fmt.Println(x.Reshape(4, 2, 3).Index(1, 0).Transpose(0, 1))
//
// A view that can't be made carries its error, so views chain. The first call that uses such a
// tensor returns the error, a launch included, and [Tensor.Err] gives it at once.
//
// Operations such as [Add] and [Sum] make an [Expr], which runs when you give it a stream:
//
//	err = x.Set(s, tensor.Sub(x, tensor.Mean(x, -1).KeepDims()))
//
// Axes count from 0. An axis, an index or a bound that is negative counts from the end.
//
// A kernel takes a tensor as a [gpu.Tensor1], [gpu.Tensor2], [gpu.Tensor3] or [gpu.Tensor4].
package tensor

//go:generate go tool weft gen

// An operation goes this way:
//
//	expr.go, evaluate.go    a node, and memory for the nodes within it
//	job.go                  its dimensions, put in order and joined
//	elementwise.go, fold*.go, cumsum.go
//	                        tiles, dealt to threads by a plan (plan.go)
//	access_gpu.go, access_host.go
//	                        a tile's elements, in a kernel or in a loop on the CPU device
//
// Reasons for what may look odd:
//
//   - Kernels take bytes, and learn the operator and the operands' formats from their arguments. All threads
//     branch alike, which costs little beside their loads, and some thirty instances serve every type and operation.
//   - They have no variants. The host has already chosen between wide and single accesses, for each operand,
//     and an operation in place is then as fast as any.
//   - Each family has a kernel of its own, though they share a body, since Go's linker drops whole kernels.
//     Functions that are not generic pick the instances, so that users' packages don't compile them again.
