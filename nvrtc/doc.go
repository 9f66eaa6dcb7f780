// Package nvrtc compiles and links CUDA C++ at run time. It needs no GPU and no
// driver, only NVIDIA's NVRTC library, and nvJitLink for [Link]. Both may be as
// old as CUDA 12.0, and load on first use.
//
//	out, err := nvrtc.Compile(nvrtc.Source{
//		Name:  "scale.cu",
//		Text:  `template <class T> __global__ void scale(T *x, T by) { x[threadIdx.x] *= by; }`,
//		Names: []string{"scale<float>"},
//	}, nvrtc.Cubin(90))
//
// Package cuda loads out.Code, in which out.Names["scale<float>"] is the kernel.
// [TargetFor] picks the target for a GPU, and a [Cache] keeps results on disk.
// Everything here is safe for concurrent use.
package nvrtc

// NVRTC is chosen after asking the driver for its version, which loads the driver and doesn't
// initialise it.
