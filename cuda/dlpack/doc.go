// Package dlpack shares slices with PyTorch, CuPy, JAX, NumPy and whatever else
// speaks DLPack in the same process. Nothing is copied.
//
// [Export] lends a slice, and [Import] borrows a foreign tensor. Between the two
// libraries it travels as a [Capsule]. In a function that Python calls:
//
//	capsule := dlpack.Adopt(pointer, dlpack.Versioned)
//	defer capsule.Close()
//	x, err := dlpack.Import[float32](s, capsule)
//	...
//	defer x.Data.Close()
//	err = LaunchScale(s, cuda.Fill(), 2, x.Data)
//
// # Order
//
// DLPack orders work only as a tensor is handed over: the consumer names a
// [Stream], and the producer makes that wait for the tensor. Automatic ordering
// sees nothing that the other library does later, and doesn't know that two slices
// are the same memory. So to pass results back, hand the tensor over again, or wait.
//
// The package needs no cgo. A build that can't call C, as for macOS or with the tag
// weft_nocuda, gets errors that match [errors.ErrUnsupported].
package dlpack

// A DLPack deleter starts a wait for the whole context. Consumers call it with kernels in flight,
// and the stream that they named at the hand-over may be gone by then, so there is nothing narrower
// to record an event on.
