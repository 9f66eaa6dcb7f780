package algo

import (
	"runtime"
	"sync/atomic"

	"github.com/weft-gpu/weft/algo/internal/tuning"
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/parallel"
	"github.com/weft-gpu/weft/sys/cu"
)

// On the CPU device, a kernel whose threads cooperate would switch coroutines at
// each step, and any would call a user's operation for each element. So those
// algorithms have a second form, as loops over chunks.

func onHost(s *cuda.Stream) bool { return s.Context().Device().IsCPU() }

// noThreads makes a launch only check its arguments, and that its kernel was
// generated. What works on the CPU device must not then fail on a GPU.
func noThreads() cuda.Shape { return cuda.Threads(0) }

// runOnHost calls work in the stream's order, unless the check has failed.
func runOnHost(s *cuda.Stream, checked error, work func() error, slices ...cuda.AnySlice) error {
	if checked != nil {
		return checked
	}
	return s.Lend(func(cu.CUstream) error { return work() }, slices...)
}

const chunkLen = tuning.ChunkLen

func chunkOf[T any](all []T, i int) []T { return all[i*chunkLen : min((i+1)*chunkLen, len(all))] }

// workersFor gives each worker enough elements to repay waking it.
func workersFor(n int) int { return max(min(runtime.GOMAXPROCS(0), n/(4*chunkLen)), 1) }

// eachChunk deals out the chunks of n elements in order.
func eachChunk(kernel string, n int, work func(worker, chunk int)) error {
	var dealt atomic.Int64
	return parallel.Each(kernel, workersFor(n), func(worker int) {
		for i := int(dealt.Add(1) - 1); i*chunkLen < n; i = int(dealt.Add(1) - 1) {
			work(worker, i)
		}
	})
}

// chainChunks is eachChunk for work that needs a result of all earlier chunks.
// Work first does what it can alone, and calls pass with what its chunk does to
// that result. Pass returns the result before the chunk. The last one is returned.
func chainChunks[T any](kernel string, n int, start T, work func(worker, chunk int, pass func(step func(T) T) T)) (T, error) {
	var (
		passed atomic.Int64
		failed atomic.Bool
		sofar  = start
	)
	err := eachChunk(kernel, n, func(worker, chunk int) {
		finished := false
		defer func() { failed.CompareAndSwap(false, !finished) }()
		work(worker, chunk, func(step func(T) T) T {
			for passed.Load() != int64(chunk) {
				if failed.Load() {
					return start
				}
				runtime.Gosched()
			}
			before := sofar
			sofar = step(before)
			passed.Add(1)
			return before
		})
		finished = true
	})
	return sofar, err
}
