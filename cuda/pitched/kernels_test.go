package pitched_test

import "github.com/weft-gpu/weft/gpu"

//go:generate go tool weft gen

//weft:kernel
func transpose[T any](t gpu.Thread, out, in gpu.Pitched[T]) {
	if p := t.Global(); p.X < in.Size().X && p.Y < in.Size().Y {
		out.Row(p.X)[p.Y] = in.Row(p.Y)[p.X]
	}
}

// stamp writes each element's position to it.
//
//weft:kernel
func stamp(t gpu.Thread, p gpu.Pitched[[3]int16]) {
	size := p.Size()
	for i := range t.Each(size.X * size.Y * size.Z) {
		x, y, z := i%size.X, i/size.X%size.Y, i/size.X/size.Y
		p.Plane(z).Row(y)[x] = [3]int16{int16(x), int16(y), int16(z)}
	}
}

//weft:kernel
func poke(t gpu.Thread, p gpu.Pitched[int32], at gpu.Dim) {
	p.Plane(at.Z).Row(at.Y)[at.X] = 1
}

// runningSum reads what it has just written, if its arguments are the same memory.
//
//weft:kernel
func runningSum(t gpu.Thread, out, in gpu.Pitched[int32]) {
	for y := 1; y < in.Size().Y; y++ {
		out.Row(y)[0] = in.Row(y)[0] + in.Row(y - 1)[0]
	}
}
