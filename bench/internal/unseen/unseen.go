// Package unseen holds ten kernels that the compiler was not tuned on, after
// algorithms in Rodinia, PolyBench, Parboil, SHOC, HeCBench and llm.c. Their
// CUDA C++ twins are in ../../suite/unseen.cu.
package unseen

//go:generate go tool weft gen
