package suite

import (
	"github.com/weft-gpu/weft/gpu"
)

// SRAD computes the gradients and diffusion coefficient of each pixel of a
// column-major image, for speckle-reducing anisotropic diffusion.
//
//weft:kernel block=512
func SRAD(t gpu.Thread, coef, dn, ds, dw, de, image []float32, north, south, west, east []int32, rows int, q0 float32) {
	i := t.Global().X
	if i >= len(image) {
		return
	}
	row, col := i%rows, i/rows
	c := image[i]
	n := image[int(north[row])+rows*col] - c
	s := image[int(south[row])+rows*col] - c
	w := image[row+rows*int(west[col])] - c
	e := image[row+rows*int(east[col])] - c
	g2 := (n*n + s*s + w*w + e*e) / (c * c)
	l := (n + s + w + e) / c
	den := 1 + 0.25*l
	q := (0.5*g2 - 0.0625*l*l) / (den * den)
	k := 1 / (1 + (q-q0)/(q0*(1+q0)))
	dn[i], ds[i], dw[i], de[i] = n, s, w, e
	coef[i] = min(max(k, 0), 1)
}

// Stencil3D applies a seven-point stencil. A thread walks up one column.
//
//weft:kernel block=32x4
func Stencil3D(t gpu.Thread, out, in []float32, nx, ny, nz int, c0, c1 float32) {
	x, y := t.Global().X, t.Global().Y
	if x < 1 || x >= nx-1 || y < 1 || y >= ny-1 {
		return
	}
	at := func(x, y, z int) int { return (z*ny+y)*nx + x }
	below, here := in[at(x, y, 0)], in[at(x, y, 1)]
	for z := 1; z < nz-1; z++ {
		above := in[at(x, y, z+1)]
		sides := in[at(x-1, y, z)] + in[at(x+1, y, z)] + in[at(x, y-1, z)] + in[at(x, y+1, z)]
		out[at(x, y, z)] = c1*(sides+below+above) - c0*here
		below, here = here, above
	}
}

// Atom is a position or a force, padded as CUDA's float4 is.
type Atom struct{ X, Y, Z, W float32 }

// LJ sums the Lennard-Jones forces on each atom from a list of its neighbours.
//
//weft:kernel block=256
func LJ(t gpu.Thread, force, position []Atom, neighbours []int32, count int, cutoff2, lj1, lj2 float32) {
	i, n := t.Global().X, len(position)
	if i >= n {
		return
	}
	p := position[i]
	var f Atom
	for j := range count {
		q := position[neighbours[j*n+i]]
		dx, dy, dz := p.X-q.X, p.Y-q.Y, p.Z-q.Z
		if r2 := dx*dx + dy*dy + dz*dz; r2 < cutoff2 {
			inv2 := 1 / r2
			inv6 := inv2 * inv2 * inv2
			s := inv2 * inv6 * (lj1*inv6 - lj2)
			f.X += dx * s
			f.Y += dy * s
			f.Z += dz * s
		}
	}
	force[i] = f
}
