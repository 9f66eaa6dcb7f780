// Package suite holds ten kernels of the kinds found in Rodinia, PolyBench,
// XSBench and llm.c. Their CUDA C++ twins are in ../../suite/ref.cu.
package suite

//go:generate go tool weft gen -ptx=off

// Mix is the hash of [HashProbe], and the source of all the suite's data.
func Mix(seed, i uint32) uint32 {
	x := i*0x9E3779B9 + seed*0x85EBCA6B
	x = (x ^ x>>16) * 0x7FEB352D
	x = (x ^ x>>15) * 0x846CA68B
	return x ^ x>>16
}
