package rand

import (
	"errors"
	"fmt"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/library"
	"github.com/weft-gpu/weft/sys/cu"
	"github.com/weft-gpu/weft/sys/curand"
)

// ErrNotFound matches the error for a fill on a GPU where cuRAND is not installed.
var ErrNotFound = curand.ErrNotFound

// cuRAND is 10.3 in CUDA 12, and 10.4 in CUDA 13.
var release = library.CuRAND

// generator keeps state in device memory that can't be lent, so an event puts its
// fills in order.
type generator struct {
	raw  curand.Generator
	idle *cuda.Event
}

var generators = library.Handles[generator]{
	Create:  newGenerator,
	Destroy: func(g generator) error { return curand.DestroyGenerator(g.raw) },
}

func newGenerator(c *cuda.Context) (g generator, err error) {
	if err := curand.CreateGenerator(&g.raw, curand.CURAND_RNG_PSEUDO_PHILOX4_32_10); err != nil {
		return g, fmt.Errorf("start cuRAND: %w", err)
	}
	// NVIDIA keeps this order the same in every release.
	if err = curand.SetGeneratorOrdering(g.raw, curand.CURAND_ORDERING_PSEUDO_LEGACY); err == nil {
		g.idle, err = c.NewEvent(cuda.WithoutTiming())
	}
	if err != nil {
		err = errors.Join(err, curand.DestroyGenerator(g.raw))
	}
	return g, err
}

// withGenerator lends dst to f, with a generator that is at the start of a seed.
func withGenerator(s *cuda.Stream, dst cuda.AnySlice, seed uint64, f func(curand.Generator) error) error {
	err := generators.Use(s.Context(), func(g generator, anchor cuda.AnySlice) error {
		if err := s.WaitFor(g.idle); err != nil {
			return err
		}
		return errors.Join(s.Lend(func(raw cu.CUstream) error {
			if err := errors.Join(curand.SetStream(g.raw, raw), curand.SetPseudoRandomGeneratorSeed(g.raw, seed), curand.SetGeneratorOffset(g.raw, 0)); err != nil {
				return err
			}
			return f(g.raw)
		}, dst, anchor), g.idle.Record(s))
	})
	if errors.Is(err, curand.CURAND_STATUS_ALLOCATION_FAILED) {
		return fmt.Errorf("%w: %w", cuda.ErrOutOfMemory, err)
	}
	return release.Explain(s.Context(), err)
}
