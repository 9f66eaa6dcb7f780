// Package passes shows what the optimiser does. A "keeps" comment names the checks that remain
// on its line, and "leaves" those that the launcher makes. A line without either has none.
package passes

import "github.com/weft-gpu/weft/gpu"

//weft:kernel
func Guarded(t gpu.Thread, x []int32) {
	if i := t.Global().X; i < len(x) {
		x[i] = x[len(x)-1-i] + x[i/2]
		x[i+1]++ // leaves index
	}
}

//weft:kernel block=64
func FromBlockSize(t gpu.Thread, out []int32) {
	tile := gpu.Shared[[64]int32](t)
	id := t.Local().X
	tile[id] = int32(id)
	t.Sync()
	out[id] = tile[63-id] + tile[(id+1)%64] // leaves index
	tile[id+1] = 0                          // keeps index
}

//weft:kernel
func Loops(_ gpu.Thread, x []int32, n int) {
	for i := range x {
		x[i]++
	}
	for i := len(x) - 1; i > 0; i-- {
		x[i] += x[i-1]
	}
	for i := range min(n, len(x)) {
		x[i]--
	}
	for i := 0; i+1 < len(x); i += 2 {
		x[i] = x[i+1]
	}
}

//weft:kernel
func Reslices(_ gpu.Thread, x, y []int32, hash uint64) {
	y = y[:len(x)] // leaves slice
	for i, v := range x {
		y[i] = v
	}
	if len(y) > 0 {
		y[hash%uint64(len(y))] = 1 << (hash & 7)
	}
}

// Neighbours keeps only the check that its first thread fails.
//
//weft:kernel block=128
func Neighbours(t gpu.Thread, out, in []float32) {
	i := t.Global().X
	out[i] = in[i-1] + in[i] + in[i+1] // keeps index
}

// Row has no check in its fastest variant. The plain one has its loop twice, and the first has none.
//
//weft:kernel block=128
func Row(t gpu.Thread, out, in []float32, n int) {
	var sum float32
	for k := range n {
		sum += in[t.Global().X*n+k] // leaves index
	}
	out[t.Global().X] = sum // leaves index
}

// Scale is left with no closure and no memory of its own, and takes 16 bytes at a time.
//
//weft:kernel
func Scale(t gpu.Thread, x []float32, by float32) {
	scale := func(v float32) float32 { return by * v }
	for i := range t.Each(len(x)) {
		x[i] = scale(x[i])
	}
}

// Scratch frees its slice at each iteration, and keeps its array in registers.
//
//weft:kernel
func Scratch(_ gpu.Thread, x []int32) {
	for i := range x {
		var parts [3]int32
		for j := range parts {
			parts[j] = x[i] << j
		}
		scratch := make([]int32, 1+i%8)
		x[i] = parts[2] + scratch[0]
	}
}
