package cudaimpl

import (
	"github.com/weft-gpu/weft/cuda/pitched"
	"github.com/weft-gpu/weft/cuda/texture"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/core/memory"
)

// Pitched returns an argument of a CPU body as the kernel takes it.
func Pitched[T any](p pitched.Slice[T]) gpu.Pitched[T] {
	return memory.InKernel[gpu.Pitched[T]](memory.BoxOf(p).Shaped)
}

// Texture is like Pitched.
func Texture[T gpu.Sample](t texture.Texture[T]) gpu.Texture[T] {
	return memory.InKernel[gpu.Texture[T]](memory.Sampled[T](t).Shaped())
}

// Surface is like Pitched.
func Surface[T gpu.Texel](s texture.Surface[T]) gpu.Surface[T] {
	return memory.InKernel[gpu.Surface[T]](memory.Sampled[T](s).Shaped())
}
