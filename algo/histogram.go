package algo

import (
	"fmt"
	"math"
	mathbits "math/bits"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/cudaimpl"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/parallel"
)

// HistogramEven sets counts[i] to the number of elements from lo + i*width up to, but
// not including, the next such bound. Others are not counted. For floats the bounds
// are rounded as [Iota] rounds them, and nothing overflows on the way.
func HistogramEven[T Element](s *cuda.Stream, counts cuda.Slice[int], src cuda.Slice[T], lo, width T) error {
	return call("HistogramEven", s, func() error {
		switch k := kindOf[T](); {
		case !k.areBins(bitsOf(lo), bitsOf(width)):
			return fmt.Errorf("bins can't start at %v and be %v wide", lo, width)
		case k.isFloat():
			return floatHistogram(s, counts, erase(src), k, k.float(bitsOf(lo)), k.float(bitsOf(width)))
		default:
			return ofWidth(sizeOf[T]()).histogram(s, counts, erase(src), ranking{numberKind: k}, bitsOf(lo), bitsOf(width))
		}
	}, arg("counts", counts).apartFrom(arg("src", src)))
}

// Histogram sets counts[i] to the number of elements that b puts in bin i. Those
// whose bins lie outside counts are not counted.
func Histogram[T any, B Binner[T]](s *cuda.Stream, counts cuda.Slice[int], src cuda.Slice[T], b B) error {
	return call("Histogram", s, func() error { return histogramWith(s, counts, src, b) }, arg("counts", counts).apartFrom(arg("src", src)))
}

func histogramWith[T any, B Binner[T]](s *cuda.Stream, counts cuda.Slice[int], src cuda.Slice[T], b B) error {
	loop := cudaimpl.Loop("algo.Histogram", histogramLoop[T, B])
	return histogram(s, counts, src, b, func(counts []int, chunk []T) { loop(b, counts, chunk) })
}

func (k numberKind) areBins(lo, width bits) bool {
	if k.isFloat() {
		return math.Abs(k.float(lo)) <= math.MaxFloat64 && 0 < k.float(width) && k.float(width) <= math.MaxFloat64
	}
	return !k.isRange(width, 0)
}

func tally(counts []int, bin int) {
	if uint(bin) < uint(len(counts)) {
		counts[bin]++
	}
}

// floatBins has lo and width multiplied by scale, and 1/scale in unscale.
type floatBins[T float32 | float64] struct{ lo, width, scale, unscale T }

// newFloatBins halves everything where v-lo could overflow. That is exact for large numbers.
func newFloatBins[T float32 | float64](lo, width T) floatBins[T] {
	if lo < -1<<64 && width > 1 {
		return floatBins[T]{lo / 2, width / 2, 0.5, 2}
	}
	return floatBins[T]{lo, width, 1, 1}
}

func (b floatBins[T]) bound(i T) T {
	return (b.lo + T(i*b.width)) * b.unscale //nolint:unconvert // not fused, so that the devices agree
}

func (b floatBins[T]) Bin(v T) int {
	quotient := (v*b.scale - b.lo) / b.width
	switch {
	case 0 <= quotient && quotient < 1<<30:
	case 0 <= quotient && quotient < 1<<62:
		return int(quotient)
	default:
		return -1
	}
	// Rounding may have carried the quotient across a bound. Where floats are sparser
	// than bins, several bounds equal v, and the quotient is right.
	bin := int32(quotient)
	switch start := b.bound(T(bin)); {
	case v < start:
		bin--
	case v > start && v >= b.bound(T(bin)+1):
		bin++
	}
	return int(bin)
}

// floatHistogram is not generic, so that this package compiles its kernels and a user's need not.
func floatHistogram(s *cuda.Stream, counts cuda.Slice[int], src untyped, k numberKind, lo, width float64) error {
	switch narrow := newFloatBins(float32(lo), float32(width)); {
	case k.infinity == float16Infinity:
		return histogramWith(s, counts, recast[gpu.Float16](src), halfBins[gpu.Float16]{narrow})
	case k.infinity == bfloat16Infinity:
		return histogramWith(s, counts, recast[gpu.BFloat16](src), halfBins[gpu.BFloat16]{narrow})
	case k.size == 4:
		return histogramWith(s, counts, recast[float32](src), narrow)
	}
	return histogramWith(s, counts, recast[float64](src), newFloatBins(lo, width))
}

// keyBins are ranges of keys of one width, from lo on.
type keyBins[K word] struct {
	keyer     keyer[K]
	lo, width K
}

func (b keyBins[K]) Bin(v K) int { return b.binOfKey(b.keyer.key(v)) }

func (b keyBins[K]) binOfKey(key K) int {
	switch {
	case key < b.lo:
		return -1
	case b.width&(b.width-1) == 0:
		return int((key - b.lo) >> (mathbits.TrailingZeros64(uint64(b.width)) & 63))
	}
	return int((key - b.lo) / b.width)
}

func (b keyBins[K]) histogram(s *cuda.Stream, counts cuda.Slice[int], src cuda.Slice[K]) error {
	return histogram(s, counts, src, b, func(counts []int, chunk []K) {
		if flip, lo := b.keyer.flip, b.lo; !b.keyer.isFloat() && b.width&(b.width-1) == 0 {
			shift := mathbits.TrailingZeros64(uint64(b.width)) & 63
			for _, v := range chunk {
				if key := v ^ flip; key >= lo {
					tally(counts, int(uint64(key-lo)>>shift))
				}
			}
			return
		}
		for _, v := range chunk {
			tally(counts, b.Bin(v))
		}
	})
}

func (widthOf[K]) histogram(s *cuda.Stream, counts cuda.Slice[int], src untyped, by ranking, lo, width bits) error {
	k := keyerFor[K](by)
	return keyBins[K]{k, k.key(fromBits[K](lo)), fromBits[K](width)}.histogram(s, counts, recast[K](src))
}

// histogram uses host to add a chunk to some counts.
func histogram[T any, B Binner[T]](s *cuda.Stream, counts cuda.Slice[int], src cuda.Slice[T], b B, host func(counts []int, chunk []T)) error {
	checked := launchCountBins(s, noThreads(), counts, src, b) // before counts is cleared
	if checked != nil || onHost(s) {
		return runOnHost(s, checked, func() error {
			return countChunks(cudaimpl.Elems(counts), cudaimpl.Elems(src), host)
		}, counts.WriteOnly(), src.ReadOnly())
	}
	if err := counts.Fill(s, 0); err != nil {
		return err
	}
	shape := cuda.Fill()
	if n := ceilDiv(src.Len(), maxSharedBins); n < 1024 { // Each block must repay clearing its bins.
		shape = blocks(n)
	}
	return launchCountBins(s, shape, counts, src, b)
}

func countChunks[T any](counts []int, src []T, host func(counts []int, chunk []T)) error {
	clear(counts)
	if len(counts) > len(src)/workersFor(len(src)) { // too many for each worker to have its own
		return parallel.Each("countBins", 1, func(int) { host(counts, src) })
	}
	own := make([][]int, workersFor(len(src)))
	own[0] = counts
	err := eachChunk("countBins", len(src), func(worker, i int) {
		if own[worker] == nil {
			own[worker] = make([]int, len(counts))
		}
		host(own[worker], chunkOf(src, i))
	})
	for _, some := range own[1:] {
		for bin, n := range some {
			counts[bin] += n
		}
	}
	return err
}

// maxSharedBins is how many of the first bins a block counts by itself.
const maxSharedBins = 4096

//weft:kernel block=256 gpuonly
func countBins[T any, B Binner[T]](t gpu.Thread, counts []int, src []T, b B) {
	own := gpu.Shared[[maxSharedBins]uint32](t)[:min(len(counts), maxSharedBins)]
	for bin := t.Local().X; bin < len(own); bin += threads {
		own[bin] = 0
	}
	t.Sync()
	for i := range t.Each(len(src)) {
		if bin := b.Bin(src[i]); uint(bin) < uint(len(own)) {
			gpu.AtomicAdd(&own[bin], 1)
		} else if uint(bin) < uint(len(counts)) {
			gpu.AtomicAdd(&counts[bin], 1)
		}
	}
	t.Sync()
	for bin := t.Local().X; bin < len(own); bin += threads {
		if own[bin] != 0 {
			gpu.AtomicAdd(&counts[bin], int(own[bin]))
		}
	}
}
