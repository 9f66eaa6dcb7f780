package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"

	"github.com/weft-gpu/weft/cuda"
)

// sizes are the dimensions of the problems.
type sizes struct {
	n       int // elements of a vector
	side    int // of an image
	gemm    int // side of a matrix
	bodies  int
	options int
	rows    int  // of the sparse matrix
	items   int  // points, vertices, keys and integrals
	blocks  int  // of the kernels that stride over the grid
	small   bool // picks the lesser of the suite's two sizes
}

// fullSizes are those of yardstick/main.cu and more/more.cu.
var fullSizes = sizes{n: 1 << 26, side: 1 << 13, gemm: 4096, bodies: 1 << 17, options: 1 << 24, rows: 1 << 20, items: 1 << 22, blocks: 2048}

// fixture makes one benchmark's data. It keeps the first error that it meets,
// so that a benchmark reads as the plain list of its inputs.
type fixture struct {
	sizes
	s      *cuda.Stream
	seed   uint64
	slices []io.Closer
	err    error
}

func (f *fixture) close() error {
	var errs []error
	for _, d := range f.slices {
		errs = append(errs, d.Close())
	}
	return errors.Join(errs...)
}

// array is the same data on the host and on the device.
type array[T any] struct {
	host []T
	dev  cuda.Slice[T]
}

func upload[T any](f *fixture, host []T) array[T] {
	dev, err := cuda.Upload(f.s, host)
	f.slices, f.err = append(f.slices, dev), cmp.Or(f.err, err)
	return array[T]{host, dev}
}

// generate makes an array of n values, the same on any number of cores.
func generate[T any](f *fixture, n int, value func(r *rand.Rand, i int) T) array[T] {
	host := make([]T, n)
	f.seed++
	inChunks(n, 1<<16, func(lo, hi int) {
		r := rand.New(rand.NewPCG(f.seed, uint64(lo)))
		for i := lo; i < hi; i++ {
			host[i] = value(r, i)
		}
	})
	return upload(f, host)
}

// filled makes an array for output. A value that no kernel gives shows up any
// element that was not written.
func filled[T any](f *fixture, n int, value T) array[T] {
	return upload(f, slices.Repeat([]T{value}, n))
}

func (f *fixture) floats(n int) array[float32] {
	return generate(f, n, func(r *rand.Rand, _ int) float32 { return r.Float32() })
}

func (f *fixture) bytes(n int) array[byte] {
	return generate(f, n, func(r *rand.Rand, _ int) byte { return byte(r.Uint32()) })
}

// fetch replaces the host's copy of a with the device's, and returns it.
func fetch[T any](f *fixture, a array[T]) []T {
	f.err = cmp.Or(f.err, a.dev.Download(f.s, a.host))
	return a.host
}

// inChunks covers the indices below n, on every core.
func inChunks(n, chunk int, do func(lo, hi int)) {
	var wg sync.WaitGroup
	workers := runtime.GOMAXPROCS(0)
	for w := range workers {
		wg.Go(func() {
			for lo := w * chunk; lo < n; lo += workers * chunk {
				do(lo, min(lo+chunk, n))
			}
		})
	}
	wg.Wait()
}

// every runs check on each index below n, and returns one of its errors.
func every(n int, check func(i int) error) error { return sample(n, n, check) }

// sample is every for references too slow to run on all indices. It checks count
// of them, scattered by a prime so that no tile size divides their spacing.
func sample(n, count int, check func(i int) error) error {
	var (
		once  sync.Once
		first error
	)
	inChunks(min(n, count), 64, func(lo, hi int) {
		for k := lo; k < hi; k++ {
			i := k
			if count < n {
				i = int(uint64(k) * 2654435761 % uint64(n))
			}
			if err := check(i); err != nil {
				once.Do(func() { first = fmt.Errorf("element %d: %w", i, err) })
				return
			}
		}
	})
	return first
}

// near refuses NaN, and a value further from want than tolerance, taken as a
// fraction of want where that exceeds 1.
func near[T float32 | float64](got T, want, tolerance float64) error {
	if math.Abs(float64(got)-want) <= tolerance*max(1, math.Abs(want)) {
		return nil
	}
	return fmt.Errorf("got %v, want %v", got, want)
}

func equal[T comparable](got, want T) error {
	if got != want {
		return fmt.Errorf("got %v, want %v", got, want)
	}
	return nil
}
