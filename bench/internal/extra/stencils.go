package extra

import "github.com/weft-gpu/weft/gpu"

// Hotspot advances the temperatures of an n×n chip by some steps. A block's
// 16×16 tile loses its rim at each step, so the tiles overlap.
//
//weft:kernel block=16x16
func Hotspot(t gpu.Thread, out, temp, power []float32, n, steps int, rate, ambient float32) {
	heat := gpu.Shared[[16][16]float32](t)
	tx, ty := t.Local().X, t.Local().Y
	inner := 16 - 2*steps
	x, y := t.Block().X*inner-steps+tx, t.Block().Y*inner-steps+ty
	live := x >= 0 && x < n && y >= 0 && y < n
	var v, p float32
	if live {
		v, p = temp[y*n+x], power[y*n+x]
	}
	west, east, north, south := tx-1, tx+1, ty-1, ty+1
	if x == 0 {
		west = tx
	}
	if x == n-1 {
		east = tx
	}
	if y == 0 {
		north = ty
	}
	if y == n-1 {
		south = ty
	}
	for s := range steps {
		heat[ty][tx] = v
		t.Sync()
		live = live && tx > s && tx < 15-s && ty > s && ty < 15-s
		if live {
			around := heat[north][tx] + heat[south][tx] + heat[ty][west] + heat[ty][east]
			v += rate * (p + around - 4*v + 0.5*(ambient-v))
		}
		t.Sync()
	}
	if live {
		out[y*n+x] = v
	}
}

// NinePoint applies a nine-point stencil to an n×n grid, whose input has a border
// of one cell. A block walks down a strip of rows, with the last three in shared
// memory. n is a multiple of 256 and of strip.
//
//weft:kernel block=256
func NinePoint(t gpu.Thread, out, in []float32, n, strip int, centre, side, corner float32) {
	rows := gpu.Shared[[3][258]float32](t)
	tx, left, top := t.Local().X, t.Block().X*256, t.Block().Y*strip
	for r := range strip + 2 {
		for i := tx; i < 258; i += 256 {
			rows[r%3][i] = in[(top+r)*(n+2)+left+i]
		}
		t.Sync()
		if r >= 2 {
			a, b, c := &rows[(r-2)%3], &rows[(r-1)%3], &rows[r%3]
			sides := a[tx+1] + b[tx] + b[tx+2] + c[tx+1]
			corners := a[tx] + a[tx+2] + c[tx] + c[tx+2]
			out[(top+r-2)*n+left+tx] = centre*b[tx+1] + side*sides + corner*corners
		}
		t.Sync()
	}
}
