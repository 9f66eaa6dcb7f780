package algo

import (
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/cudaimpl"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/parallel"
)

// Reduce returns the combination of src, or op's identity if that is empty.
func Reduce[T any, O Op[T]](s *cuda.Stream, src cuda.Slice[T], op O) (T, error) {
	return result("Reduce", s, func(dst cuda.Slice[T]) error { return reduce(s, dst, src, itself[T]{}, op, foldWith[T](op)) })
}

// ReduceInto is like [Reduce], and writes the result to the one element of dst.
func ReduceInto[T any, O Op[T]](s *cuda.Stream, dst, src cuda.Slice[T], op O) error {
	to := arg("dst", dst)
	return call("ReduceInto", s, func() error { return reduce(s, dst, src, itself[T]{}, op, foldWith[T](op)) }, to.single(), to.apartFrom(arg("src", src)))
}

// MapReduce is like [Reduce] for what f makes of each element.
func MapReduce[T, U any, F Mapper[T, U], O Op[U]](s *cuda.Stream, src cuda.Slice[T], f F, op O) (U, error) {
	return result("MapReduce", s, func(dst cuda.Slice[U]) error { return mapReduce(s, dst, src, f, op) })
}

// MapReduceInto is like [MapReduce], and writes the result to the one element of dst.
func MapReduceInto[T, U any, F Mapper[T, U], O Op[U]](s *cuda.Stream, dst cuda.Slice[U], src cuda.Slice[T], f F, op O) error {
	to := arg("dst", dst)
	return call("MapReduceInto", s, func() error { return mapReduce(s, dst, src, f, op) }, to.single(), to.apartFrom(arg("src", src)))
}

func mapReduce[T, U any, F Mapper[T, U], O Op[U]](s *cuda.Stream, dst cuda.Slice[U], src cuda.Slice[T], f F, op O) error {
	loop := cudaimpl.Loop("algo.MapReduce", mapReduceLoop[T, U, F, O])
	return reduce(s, dst, src, mapped[T, U, F]{f}, op, func(_ int, chunk []T) U { return loop(f, op, chunk) })
}

// fold reduces, on the host, a chunk that starts at the given index.
type fold[T, U any] func(start int, chunk []T) U

func foldWith[T any, O Op[T]](op O) fold[T, T] {
	loop := cudaimpl.Loop("algo.Reduce", reduceLoop[T, O])
	return func(_ int, chunk []T) T { return loop(op, chunk) }
}

func reduce[T, U any, F term[T, U], O Op[U]](s *cuda.Stream, dst cuda.Slice[U], src cuda.Slice[T], f F, op O, host fold[T, U]) error {
	return reduceBy(s, dst, src, op, host, func(shape cuda.Shape, dst cuda.Slice[U], src cuda.Slice[T], tiles int) error {
		return launchReduceTiles(s, shape, dst, src, f, op, tiles)
	}, func(shape cuda.Shape, dst, src cuda.Slice[U], tiles int) error {
		return launchReduceTiles(s, shape, dst, src, itself[U]{}, op, tiles)
	})
}

// reduction launches [reduceTiles], or a kernel that calls it.
type reduction[T, U any] func(shape cuda.Shape, dst cuda.Slice[U], src cuda.Slice[T], tiles int) error

func reduceBy[T, U any, O Op[U]](s *cuda.Stream, dst cuda.Slice[U], src cuda.Slice[T], op O, host fold[T, U], first reduction[T, U], second reduction[U, U]) error {
	if onHost(s) {
		return runOnHost(s, first(noThreads(), dst, src, 0), func() error {
			return reduceChunks(cudaimpl.Elems(dst), cudaimpl.Elems(src), op, host)
		}, dst.WriteOnly(), src.ReadOnly())
	}
	// A second launch of one block reduces the first one's results.
	const maxBlocks = 4096
	tiles := max(ceilDiv(src.Len(), tilingOf[T]().tile()), 1)
	if tiles == 1 {
		return first(blocks(1), dst, src, 1)
	}
	each := ceilDiv(tiles, maxBlocks)
	n := ceilDiv(tiles, each)
	return withScratch(s, n, func(partial cuda.Slice[U]) error {
		if err := first(blocks(n), partial, src, each); err != nil {
			return err
		}
		return second(blocks(1), dst, partial, ceilDiv(n, tilingOf[U]().tile()))
	})
}

func reduceChunks[T, U any, O Op[U]](dst []U, src []T, op O, host fold[T, U]) error {
	partial := make([]U, ceilDiv(len(src), chunkLen))
	if err := eachChunk("reduceTiles", len(src), func(_, i int) { partial[i] = host(i*chunkLen, chunkOf(src, i)) }); err != nil {
		return err
	}
	return parallel.Each("reduceTiles", 1, func(int) { dst[0] = reducePairwise(op, partial) })
}

// reducePairwise keeps the error of a float's sum from growing with its length.
func reducePairwise[T any, O Op[T]](op O, src []T) T {
	if len(src) <= 2 {
		return reduceLoop(op, src)
	}
	return op.Combine(reducePairwise(op, src[:len(src)/2]), reducePairwise(op, src[len(src)/2:]))
}

// commutes reports whether op is one of ours that may take its elements in any order.
func commutes[T any, O Op[T]](op O) bool {
	type marked interface{ commutative() O }
	_, ok := any(op).(marked) // A type that embeds one has a method with another result.
	return ok
}

func (a Add[T]) commutative() Add[T] { return a } //nolint:unused // see commutes

// reduceTiles gives each block so many tiles, of which each warp takes an even
// run of strips.
//
//weft:kernel block=256 gpuonly
func reduceTiles[T, U any, F term[T, U], O Op[U]](t gpu.Thread, dst []U, src []T, f F, op O, tiles int) {
	strips := ceilDiv(len(src), tilingOf[T]().strip())
	first := within((t.Block().X*warps+t.Warp().Index())*tiles, strips)
	if _, total := scanWarps(t, reduceStrips(t, src, first, min(first+tiles, strips), f, op), op); t.Local().X == 0 {
		dst[t.Block().X] = total
	}
}

// reduceStrips gives a warp's lane 0 the combination of some strips.
func reduceStrips[T, U any, F term[T, U], O Op[U]](t gpu.Thread, src []T, first, end int, f F, op O) U {
	g, w := tilingOf[T](), t.Warp()
	total := op.Identity()
	for strip := first; strip < end; strip++ {
		var runs [maxRows]U
		for row := range g.rows {
			runs[row] = op.Identity()
		}
		g.each(t, strip*g.strip(), len(src), func(row, item, i int) {
			if v := f.of(i, src[i]); item == 0 {
				runs[row] = v
			} else {
				runs[row] = op.Combine(runs[row], v)
			}
		})
		for row := range g.rows {
			if commutes[U](op) {
				total = op.Combine(total, runs[row])
			} else if ofRow := reduceLanes(w, runs[row], op, gpu.WarpSize); w.Lane() == 0 {
				total = op.Combine(total, ofRow)
			}
		}
	}
	if commutes[U](op) {
		total = reduceLanes(w, total, op, gpu.WarpSize)
	}
	return total
}
