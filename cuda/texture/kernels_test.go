package texture_test

import (
	"time"

	"github.com/weft-gpu/weft/gpu"
)

//go:generate go tool weft gen

type geometry int

const (
	linear geometry = iota
	plain1D
	plain2D
	plain3D
	layered1D
	layered2D
	cube
	layeredCube
)

// probe is where to sample. Index is a layer, or an element of a slice.
type probe struct {
	X, Y, Z, Level float32
	Index          int
}

//weft:kernel
func sample[T gpu.Sample](t gpu.Thread, out []T, in gpu.Texture[T], g geometry, probes []probe) {
	for i := range t.Each(len(out)) {
		p := probes[i]
		switch in := in.Level(p.Level); g {
		case linear:
			out[i] = in.At(p.Index)
		case plain1D:
			out[i] = in.Sample1D(p.X)
		case plain2D:
			out[i] = in.Sample2D(p.X, p.Y)
		case plain3D:
			out[i] = in.Sample3D(p.X, p.Y, p.Z)
		case layered1D:
			out[i] = in.SampleLayer1D(p.X, p.Index)
		case layered2D:
			out[i] = in.SampleLayer2D(p.X, p.Y, p.Index)
		case cube:
			out[i] = in.SampleCube(p.X, p.Y, p.Z)
		case layeredCube:
			out[i] = in.SampleLayerCube(p.X, p.Y, p.Z, p.Index)
		}
	}
}

// mirror copies a surface to another, with each dimension reversed. It reads at
// an offset, which is zero unless it is meant to fail.
//
//weft:kernel
func mirror[T gpu.Texel](t gpu.Thread, out, in gpu.Surface[T], g geometry, offset gpu.Dim) {
	size := out.Size()
	for i := range t.Each(size.X * size.Y * size.Z) {
		x, y, z := i%size.X, i/size.X%size.Y, i/size.X/size.Y
		u, v, w := size.X-1-x+offset.X, size.Y-1-y+offset.Y, size.Z-1-z+offset.Z
		switch g {
		case plain1D:
			out.Set1D(x, in.At1D(u))
		case plain2D:
			out.Set2D(x, y, in.At2D(u, v))
		case plain3D:
			out.Set3D(x, y, z, in.At3D(u, v, w))
		case layered1D:
			out.SetLayer1D(x, z, in.AtLayer1D(u, w))
		default:
			out.SetLayer2D(x, y, z, in.AtLayer2D(u, v, w))
		}
	}
}

func dawdle(t gpu.Thread, delay time.Duration) {
	for start := t.Now(); t.Now()-start < delay; {
		t.Pause(delay / 8)
	}
}

//weft:kernel
func slowSet(t gpu.Thread, s gpu.Surface[float32], x int, v float32, delay time.Duration) {
	dawdle(t, delay)
	s.Set2D(x, 0, v)
}

//weft:kernel
func slowSample(t gpu.Thread, out []float32, in gpu.Texture[float32], delay time.Duration) {
	dawdle(t, delay)
	out[0] = in.Sample2D(0, 0)
}

//weft:kernel
func shrink(t gpu.Thread, out gpu.Pitched[float32], in gpu.Texture[float32]) {
	if p := t.Global(); p.X < out.Size().X && p.Y < out.Size().Y {
		out.Row(p.Y)[p.X] = in.Sample2D(float32(2*p.X+1), float32(2*p.Y+1))
	}
}
