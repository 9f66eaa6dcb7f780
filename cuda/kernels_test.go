package cuda_test

import (
	"fmt"
	"time"

	"github.com/weft-gpu/weft/gpu"
)

//go:generate go tool weft gen

//weft:kernel
func saxpy(t gpu.Thread, a float32, x, y []float32) {
	for i := range t.Each(len(y)) {
		y[i] += a * x[i]
	}
}

//weft:kernel
func nothing(t gpu.Thread, x []float32, a float32, n int32) {
	if n < 0 {
		x[0] = a
	}
}

// mix does not commute with itself, so its result shows the order of launches.
//
//weft:kernel
func mix(t gpu.Thread, dst, src []uint32, k uint32, delay time.Duration) {
	if delay > 0 {
		t.Pause(delay)
	}
	for i := range t.Each(len(dst)) {
		dst[i] = 31*dst[i] + src[i] + k
	}
}

//weft:kernel
func successor(t gpu.Thread, dst, src []uint32) {
	for i := range t.Each(len(dst)) {
		dst[i] = src[i] + 1
	}
}

// The words of a gate.
const (
	gateOpen = iota
	gateReached
	gateTimedOut
	gateWords
)

// hold waits until the host opens the gate, and then copies src to dst.
//
//weft:kernel
func hold(t gpu.Thread, gate, dst, src []uint32) {
	gpu.AtomicStore(&gate[gateReached], 1)
	for start := t.Now(); gpu.AtomicLoad(&gate[gateOpen]) == 0; t.Pause(50 * time.Microsecond) {
		gpu.FenceSystem()
		if t.Now()-start > patience {
			gpu.AtomicStore(&gate[gateTimedOut], 1)
			break
		}
	}
	copy(dst, src)
}

//weft:kernel
func poke(t gpu.Thread, dst []uint32, i int) {
	if t.Block() == (gpu.Dim{X: t.GridSize().X - 1}) && t.Local() == (gpu.Dim{X: t.BlockSize().X - 1}) {
		dst[i] = 7 // the line of pokeLine
	}
}

// The ways in which stumble panics.
const (
	beforeBarrier = iota
	beforeShuffle
	inLoop
	holdingLock
	explicitly
)

//weft:kernel block=64
func stumble(t gpu.Thread, how int, mem []uint32) {
	culprit := t.Global().X == 5
	switch how {
	case beforeBarrier:
		if culprit {
			mem[len(mem)+how] = 1
		}
		t.Sync()
	case beforeShuffle:
		if culprit {
			mem[len(mem)+how] = 1
		}
		gpu.AtomicAdd(&mem[1], gpu.ShuffleDown(t.Warp(), uint32(1), 1))
	case inLoop:
		for i := 0; culprit; i++ {
			gpu.AtomicAdd(&mem[i], 1)
		}
	case holdingLock:
		for !gpu.AtomicCompareAndSwap(&mem[0], 0, 1) {
		}
		if culprit {
			mem[len(mem)+how] = 1
		}
		gpu.AtomicStore(&mem[0], 0)
	case explicitly:
		if culprit {
			panic("out of cheese")
		}
	}
}

// census counts the threads, and notes the shape.
//
//weft:kernel
func census(t gpu.Thread, threads []uint32, shape []gpu.Dim) {
	gpu.AtomicAdd(&threads[0], 1)
	if t.Global() == (gpu.Dim{}) {
		shape[0], shape[1] = t.GridSize(), t.BlockSize()
	}
}

//weft:kernel block=32x2
func tiled(t gpu.Thread, block []gpu.Dim) {
	if t.Global() == (gpu.Dim{}) {
		block[0] = t.BlockSize()
	}
}

// smear depends on whether its arguments overlap.
//
//weft:kernel
func smear(t gpu.Thread, dst, src []uint32) { smearInOrder(dst, src) }

func smearInOrder(dst, src []uint32) {
	for i := range dst {
		dst[i] = src[i] + 1
		dst[i] += src[i]
	}
}

type padded struct {
	Flag  bool
	Big   int64
	Small int8
	Grid  [2][3]int16
	Inner struct {
		B byte
		F float64
	}
	Odd [3]bool
	End struct{}
}

func (p padded) plus(by padded, tag int8) padded {
	p.Flag = p.Flag != by.Flag
	p.Big += by.Big
	p.Small += by.Small + tag
	p.Grid[1][2] += by.Grid[0][1]
	p.Inner.B += by.Inner.B
	p.Inner.F += by.Inner.F
	p.Odd[2] = by.Odd[0]
	return p
}

//weft:kernel
func addPadded(t gpu.Thread, tag int8, by padded, none struct{}, all []padded) {
	for i := range t.Each(len(all)) {
		all[i] = all[i].plus(by, tag)
	}
}

//weft:kernel
func measure(t gpu.Thread, out []int, x []uint32, empty []struct{}) {
	out[0], out[1] = len(x), len(empty)
	if x == nil {
		out[2] = 1
	}
}

//weft:kernel
func double[T gpu.Number](t gpu.Thread, x []T) {
	for i := range t.Each(len(x)) {
		x[i] *= 2
	}
}

//weft:kernel
func greet(t gpu.Thread, id, lines int) {
	for i := range lines {
		fmt.Printf("%d says %d %.1f\n", id, i, float32(i)/2)
	}
}

//weft:kernel
func grumble(t gpu.Thread, id int) { println("grumble", id) }

//weft:kernel
func gather(t gpu.Thread, sums []int, n int) {
	for i := range t.Each(len(sums)) {
		list := make([]int, n+i%7)
		for j := range list {
			list[j] = j
		}
		for _, v := range list {
			sums[i] += v
		}
	}
}

func depth(n int, salt []int) int {
	if n == 0 {
		return 0
	}
	return (depth(n-1, salt) ^ salt[0]) + 1
}

//weft:kernel
func descend(t gpu.Thread, out []int, n int) { out[0] = depth(n, out[1:]) }

var (
	weights gpu.Constant[[3]uint32]
	total   gpu.Global[uint32]
)

//weft:kernel
func weigh(t gpu.Thread, out []uint32) {
	for i := range t.Each(len(out)) {
		out[i] = weights.Get(t)[i%3]
	}
}

//weft:kernel
func tally(t gpu.Thread) { gpu.AtomicAdd(total.Get(t), weights.Get(t)[0]) }

//weft:kernel
func readTotal(t gpu.Thread, out []uint32) { out[0] = *total.Get(t) }

// rotate gives each block the number that the next one wrote.
//
//weft:kernel block=32
func rotate(t gpu.Thread, out, scratch []int) {
	b, n := t.Block().X, t.GridSize().X
	if t.Local().X == 0 {
		scratch[b] = 100 + b
	}
	t.SyncGrid()
	if t.Local().X == 0 {
		out[b] = scratch[(b+1)%n]
	}
}

// swapInCluster gives each block the number that its partner wrote.
//
//weft:kernel block=32
func swapInCluster(t gpu.Thread, out, scratch []int) {
	b := t.Block().X
	if t.Local().X == 0 {
		scratch[b] = 100*t.ClusterSize().X + b
	}
	t.SyncCluster()
	if t.Local().X == 0 {
		out[b] = scratch[b^1]
	}
}

//weft:kernel block=32
func reverse(t gpu.Thread, x []uint32) {
	tile := gpu.DynamicShared[uint32](t)
	for i := t.Local().X; i < len(tile); i += 32 {
		tile[i] = x[i]
	}
	t.Sync()
	for i := t.Local().X; i < len(tile); i += 32 {
		x[i] = tile[len(tile)-1-i]
	}
}

// patience is how long a test waits for what should come at once.
const patience = 8 * time.Second
