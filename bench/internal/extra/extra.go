// Package extra holds ten kernels after algorithms in Rodinia, PolyBench,
// Parboil, SHOC, HeCBench and llm.c. The compiler was tuned on them. Their CUDA
// C++ twins are in ../../suite/extra.cu.
package extra

//go:generate go tool weft gen
