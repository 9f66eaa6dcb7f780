// Package texture has arrays, and the textures and surfaces through which
// kernels use them.
//
// An [Array] is memory that a GPU lays out for nearness in two or three
// dimensions. Kernels sample it through a [Texture], which filters, and read and
// write it through a [Surface]. A texture can also lie over a slice or over
// pitched memory.
//
//	//weft:kernel
//	func Shrink(t gpu.Thread, out gpu.Pitched[float32], in gpu.Texture[float32]) {
//		if p := t.Global(); p.X < out.Size().X && p.Y < out.Size().Y {
//			out.Row(p.Y)[p.X] = in.Sample2D(float32(2*p.X+1), float32(2*p.Y+1))
//		}
//	}
//
// A texture or surface keeps its memory, closed or not, until it is closed
// itself. A launch that is given one is ordered as if it had been given that
// memory. A CUDA C++ kernel takes one as a cudaTextureObject_t or a
// cudaSurfaceObject_t.
package texture

// Geometry is checked as the kernel runs. A type for each would make thirteen on either side, for a
// comparison that is the same in every thread. An instruction of the wrong geometry is undefined,
// so the check can't be left out.
