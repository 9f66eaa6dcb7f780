// Package ptxtest has a kernel that calls functions written in PTX. It stands
// apart from the other tests of the language because it runs only on devices.
package ptxtest

import "github.com/weft-gpu/weft/gpu"

//go:generate go tool weft gen

// Each Go body gives what the device function does, and then says that it was
// the Go body.

//weft:extern blend functions.ptx
func blend(a int8, b int, x float32, y float64, inGo *uint32) float64 {
	*inGo = 1
	return float64(int(a)+b) + float64(x)*y
}

//weft:extern double_all functions.ptx
func doubleAll(s []int32) {
	for i := range s {
		s[i] *= 2
	}
}

//weft:kernel
func callPTX(_ gpu.Thread, one int, s []int32, out []float64) {
	inGo := uint32(2)
	out[0] = blend(int8(-one), one<<40, 1.5, 4, &inGo)
	out[1] = float64(inGo)
	doubleAll(s[one:])
}
