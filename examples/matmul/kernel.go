package main

import (
	"unsafe"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
)

const (
	// A block computes height×width outputs, and each of its warps span×span.
	height, width, span = 128, 128, 64
	threads             = height / span * width / span * gpu.WarpSize // as in block= below
	tiles               = span / gpu.TileSize
	// It takes depth columns of a, and rows of b, at a time. While it multiplies
	// one such stage, the next ones are on their way.
	depth = 64
	// Rows are padded so that they start in different banks.
	strideA, strideB = depth + perVector, width + perVector
	perVector        = 8
	// The side of the matrices is a multiple of this.
	unit = max(height, width)
)

// vector is what one copy moves.
type vector [perVector]gpu.Float16

type stage struct {
	a [height * strideA]gpu.Float16
	b [depth * strideB]gpu.Float16
}

// ring is the stages in shared memory. Three take 105 KiB, which a GeForce hasn't got.
type ring interface{ [2]stage | [3]stage }

// fetch starts the thread's copies of rows×columns elements from the corner of
// src, whose rows have n elements.
func fetch(t gpu.Thread, dst []gpu.Float16, src []vector, rows, columns, n int) {
	across := columns / perVector
	down := threads / across
	row, column := t.Local().X/across, t.Local().X%across
	// Finding every address first lets the compiler merge the bounds checks.
	var from [16]*vector
	for i := range rows / down {
		from[i] = &src[(row+i*down)*(n/perVector)+column]
	}
	for i := range rows / down {
		gpu.CopyAsync(t, (*vector)(dst[(row+i*down)*(columns+perVector)+column*perVector:]), from[i])
	}
}

// multiply sets c to a×b. All are square, with a side of so many units.
//
//weft:kernel block=128 resident=2
func multiply[R ring](t gpu.Thread, c []float32, a, b []vector, units uint8) {
	ring, n := &gpu.DynamicShared[R](t)[0], int(units)*unit
	stages := len(*ring)
	top, left := t.Block().Y*height, t.Block().X*width
	row, column := t.Warp().Index()/(width/span)*span, t.Warp().Index()%(width/span)*span

	var sums [tiles][tiles]gpu.Accumulator
	for next := range n/depth + stages - 1 {
		t.WaitCopies(stages - 2)
		t.Sync()
		if s := &(*ring)[next%stages]; next < n/depth {
			fetch(t, s.a[:], a[(top*n+next*depth)/perVector:], height, depth, n)
			fetch(t, s.b[:], b[(next*depth*n+left)/perVector:], depth, width, n)
		}
		t.CommitCopies()
		if next < stages-1 {
			continue
		}
		s := &(*ring)[(next+1)%stages]
		for k := 0; k < depth; k += gpu.TileSize {
			var rights [tiles]gpu.TileB[gpu.Float16]
			for j := range tiles {
				rights[j] = gpu.LoadTileB(t, s.b[k*strideB+column+j*gpu.TileSize:], strideB, gpu.RowMajor)
			}
			for i := range tiles {
				left := gpu.LoadTileA(t, s.a[(row+i*gpu.TileSize)*strideA+k:], strideA, gpu.RowMajor)
				for j := range tiles {
					sums[i][j] = gpu.MultiplyAdd(t, left, rights[j], sums[i][j])
				}
			}
		}
	}
	for i := range tiles {
		for j := range tiles {
			sums[i][j].Store(t, c[(top+row+i*gpu.TileSize)*n+left+column+j*gpu.TileSize:], n)
		}
	}
}

// launch multiplies matrices of side n, with as many stages as fit a block's shared memory.
func launch(s *cuda.Stream, sharedMemory int, c cuda.Slice[float32], a, b cuda.Slice[vector], n int) error {
	const stageBytes = int(unsafe.Sizeof(stage{}))
	shape := cuda.Blocks(gpu.Dim{X: n / width, Y: n / height}, gpu.Dim{X: threads})
	if sharedMemory >= 3*stageBytes {
		return launchMultiply[[3]stage](s, shape.SharedMemory(3*stageBytes), c, a, b, uint8(n/unit))
	}
	return launchMultiply[[2]stage](s, shape.SharedMemory(2*stageBytes), c, a, b, uint8(n/unit))
}
