// Package parallel spreads the loops that stand in for kernels on the CPU device over its cores.
package parallel

import (
	"fmt"
	"path"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weft-gpu/weft/cuda"
)

// Each calls work for each number below workers, and makes an error of a panic.
func Each(kernel string, workers int, work func(worker int)) error {
	var (
		wg       sync.WaitGroup
		panicked atomic.Pointer[cuda.PanicError]
	)
	run := func(worker int) {
		defer func() {
			if v := recover(); v != nil {
				panicked.CompareAndSwap(nil, describePanic(kernel, v))
			}
		}()
		work(worker)
	}
	for worker := 1; worker < workers; worker++ {
		wg.Go(func() { run(worker) })
	}
	run(0)
	wg.Wait()
	if err := panicked.Load(); err != nil {
		return err
	}
	return nil
}

// describePanic must be called by the deferred function that recovered v.
func describePanic(kernel string, v any) *cuda.PanicError {
	const ownFrames = 3
	var callers [16]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(ownFrames, callers[:])])
	frame, more := frames.Next()
	for more && strings.HasPrefix(frame.Function, "runtime.") {
		frame, more = frames.Next()
	}
	folder, name := path.Split(frame.Function)
	pkg, _, _ := strings.Cut(name, ".")
	return &cuda.PanicError{Kernel: kernel, File: folder + pkg + "/" + path.Base(frame.File), Line: frame.Line, Message: fmt.Sprint(v)}
}

// Runs is for work that may be cut anywhere, and whose cost for an element is
// unknown. The time that the first run takes says whether to wake other workers.
func Runs(kernel string, n int, work func(lo, hi int)) error {
	const runsEach, worthWaking = 16, 100 * time.Microsecond
	workers := runtime.GOMAXPROCS(0)
	size := max((n-1)/(runsEach*workers)+1, 1)
	start := time.Now()
	if err := Each(kernel, 1, func(int) { work(0, min(size, n)) }); err != nil {
		return err
	}
	if time.Since(start)*time.Duration(n/size) < worthWaking {
		workers = 1
	}
	var dealt atomic.Int64
	return Each(kernel, workers, func(int) {
		for lo := size * int(dealt.Add(1)); lo < n; lo = size * int(dealt.Add(1)) {
			work(lo, min(lo+size, n))
		}
	})
}
