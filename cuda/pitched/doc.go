// Package pitched is memory of two and three dimensions, and copies between
// regions of it.
//
// A [Slice] is device memory whose rows each start at an address that suits the
// hardware. A kernel's [gpu.Pitched] parameter takes one:
//
//	//weft:kernel
//	func Transpose(t gpu.Thread, out, in gpu.Pitched[float32]) {
//		if p := t.Global(); p.X < in.Size().X && p.Y < in.Size().Y {
//			out.Row(p.X)[p.Y] = in.Row(p.Y)[p.X]
//		}
//	}
//
// [Copy], [Transfer] and [Fill] take any [Region]: part of a Slice, of Go memory,
// or of an array of package texture.
//
// A size is a width, and then perhaps a height and a depth, all in elements. One
// that is left out is 1. If any is zero, the result is empty, and all of its
// sizes are zero.
package pitched

// Pitched memory doesn't come from cuMemAllocPitch, which has no pool and whose pitch need not be a
// whole number of elements.
