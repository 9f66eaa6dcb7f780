// Package ptxtest has kernels that call functions written in PTX. It stands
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

// spread has the names of the compiler's own registers, and values of every width.
//
//weft:ptx sm_75 pure
//weft:ptx .reg .b32 t<2>;
//weft:ptx sub.s16 h1, r0, r1;   // narrowed again, to 8 bits
//weft:ptx setp.lt.s16 p0, h1, 0;
//weft:ptx mov.b64 {t0, t1}, d1;
//weft:ptx @p0 bra done;
//weft:ptx add.rn.f32 f, x, 0f3F800000;
//weft:ptx done: mov.b64 d0, {t1, t0};
func spread(r [2]int8, d1 uint64, x float32) (h1 int8, p0 bool, f float32, d0 uint64) {
	if p0 = r[0] < r[1]; !p0 {
		f = x + 1
	}
	return r[0] - r[1], p0, f, d1<<32 | d1>>32
}

// count says which of the two ran: the instruction adds 1, and the body 100.
//
//weft:ptx sm_80
//weft:ptx red.add.u32 [p], 1;
func count(p *uint32) { gpu.AtomicAdd(p, 100) }

//weft:ptx sm_70 pure
//weft:ptx shfl.sync.bfly.b32 other, own, 1, 31, -1;
func swap(t gpu.Thread, own int32) (other int32) { return gpu.ShuffleXor(t.Warp(), own, 1) }

type spreadOut struct {
	Small   int8
	Less    bool
	Float   float32
	Swapped uint64
	Other   int32
}

//weft:kernel block=32
func callInstructions(t gpu.Thread, out []spreadOut, counts []uint32) {
	i, own := t.Local().X, spreadOut{}
	own.Small, own.Less, own.Float, own.Swapped = spread([2]int8{int8(8 * i), -100}, uint64(i), 2)
	own.Other = swap(t, int32(i))
	count(&counts[0])
	out[i] = own
}
