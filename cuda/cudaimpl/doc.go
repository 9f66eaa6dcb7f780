// Package cudaimpl is what files written by weft gen call, and package algo. It has no other use.
//
// A generated file names the version of this package that it was written for.
// With any other it fails to build, at a line that says what to do.
//
// # A kernel
//
// For each kernel there is an argument struct, with one field for each parameter
// after the gpu.Thread, in order; a descriptor made by [NewKernel]; and a
// launcher that calls the descriptor's Launch. The package's example shows them.
//
// # A generic kernel
//
// The argument struct has all of the kernel's type parameters, so that its type
// identifies an instance. The kernel's own package supplies the CPU body:
//
//	func MapKernel[T any, F Func[T]]() *cuda.Kernel[MapArgs[T, F]] {
//		if k := cudaimpl.Loaded[MapArgs[T, F]](); k != nil {
//			return k
//		}
//		return cudaimpl.Instance("Map", weftRunMap[T, F])
//	}
//
// Any package that reaches an instance supplies its code:
//
//	var _ = cudaimpl.Register("example.com/algo.MapArgs[float32,example.com/app.Scale]", &cudaimpl.Code{...})
//
// Beside it stand copies of the loops that package algo runs on the CPU device; see [Loop].
package cudaimpl
