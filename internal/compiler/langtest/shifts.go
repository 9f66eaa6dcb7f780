package langtest

import "github.com/weft-gpu/weft/gpu"

// shiftedIndex has a 64-bit shift by 31 ahead of an unrolled loop, which ptxas takes for a product with -2^31.
//
//weft:kernel block=32x1
func shiftedIndex(t gpu.Thread, m int, x, y []int8, out []uint64) {
	g := t.Global().X
	h := uint64(y[min(g&15, len(y)-1)])
	for i := 1; i < len(x); i += 2 {
		h = h*31 + uint64(x[i])
		h = h*31 + uint64(y[max(min(m<<31>>1, len(y)-1), 0)])
	}
	out[g&127] = h
}

// extendedToFloat has a conversion that ptxas takes for one of the int16 itself.
//
//weft:kernel general unchecked
func extendedToFloat(_ gpu.Thread, x []uint32, out []float32) {
	out[0], out[1] = float32(uint32(int16(x[0]))), float32(uint64(uint32(int8(x[1]>>8))))
	out[2], out[3] = float32(float64(uint32(int8(x[2])))), gpu.ToBFloat16(uint32(int16(x[3]))).Float32()
}
