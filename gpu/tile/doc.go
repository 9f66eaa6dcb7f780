// Package tile lets the threads of a block work on a piece of a matrix together, and multiply
// such pieces on tensor cores. A kernel gives the algorithm, and Weft lays out shared memory and
// overlaps the copies with the arithmetic:
//
//	//weft:kernel block=256
//	func Multiply(t gpu.Thread, c, a, b gpu.Tensor2[gpu.BFloat16]) {
//		steps := (a.Dim(1) + 63) / 64
//		for top, left := range tile.Cover(t, c.Dim(0), c.Dim(1), 128, 256) {
//			as := tile.At(t, a, top, 0, 128, 64).Across(steps)
//			bs := tile.At(t, b, 0, left, 64, 256).Down(steps)
//			sum := tile.Zeros[float32](t, 128, 256)
//			for range steps {
//				sum = tile.MultiplyAdd(as.Next(), bs.Next(), sum)
//			}
//			tile.At(t, c, top, left, 128, 256).Store(tile.Map(sum, gpu.ToBFloat16))
//		}
//	}
//
// A [Region] is a rectangle of a tensor, a [Tile] is a matrix in registers, and a [Factor] is one that can
// be multiplied. Their sizes must be constants. Every call is made by all the threads of a
// block, with the same positions, and the kernel needs block= with a multiple of 32. weft gen refuses
// a kernel that breaks these rules.
//
// Tiles need compute capability 8.0, or the CPU device. docs/tiles.md has more.
package tile
