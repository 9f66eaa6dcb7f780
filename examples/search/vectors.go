package main

import (
	"fmt"
	"io"
	"math/rand/v2"

	"github.com/weft-gpu/weft/examples/internal/progress"
)

const (
	maxDim     = 4096
	maxVectors = 1<<32 - 1 // a key has 32 bits for the index
	maxValue   = 1e15      // keeps every squared distance finite
)

// vectors is rows of dim components each.
type vectors struct {
	dim    int
	values []float32
}

func (v vectors) len() int           { return len(v.values) / v.dim }
func (v vectors) at(i int) []float32 { return v.values[i*v.dim:][:v.dim] }

// newVectors returns n zero vectors, if they fit in so many bytes of memory.
func newVectors(n, dim, memory int) (vectors, error) {
	switch {
	case dim < 1 || dim > maxDim:
		return vectors{}, fmt.Errorf("a vector has %d components, and must have from 1 to %d", dim, maxDim)
	case n < 1 || n > maxVectors:
		return vectors{}, fmt.Errorf("there are %d vectors, and there must be from 1 to %d", n, maxVectors)
	case 4*n*dim > memory:
		return vectors{}, fmt.Errorf("%d vectors of %d components take %d MiB, and there is room for %d MiB", n, dim, 4*n*dim>>20, memory>>20)
	}
	return vectors{dim, make([]float32, n*dim)}, nil
}

// checkValue refuses a component that would spoil a distance.
func checkValue(j int, v float64) error {
	if inRange := -maxValue <= v && v <= maxValue; !inRange {
		return fmt.Errorf("component %d is %.7g, and must be a number within ±%g", j, v, maxValue)
	}
	return nil
}

// randomize sets each component to a number from 0 up to 1.
func (v vectors) randomize(seed uint64, bars io.Writer) {
	bar := progress.Start(bars, "making vectors", v.len())
	defer bar.Close()
	random := rand.NewPCG(seed, 0)
	for i := range v.len() {
		row := v.at(i)
		for j := range row {
			row[j] = float32(int32(random.Uint64()>>40)) / (1 << 24)
		}
		bar.Set(i)
	}
}
