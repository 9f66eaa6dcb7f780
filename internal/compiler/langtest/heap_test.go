package langtest

import (
	"strings"
	"testing"

	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

func isGPU(on target) bool {
	d, isDevice := on.(*deviceTarget)
	return isDevice && devicetest.Name(d.Device()) == "gpu"
}

func TestTemporariesAreReclaimedAsALoopRuns(t *testing.T) {
	eachTarget(t, func(t *testing.T, on target) {
		// Each thread asks for many times the heap.
		threads, n := 1, 200_000
		if isGPU(on) {
			threads, n = 64, 1_000_000
		}
		sums := make([]int, threads)
		mustRun(t, on, "temporaries", 1, threads, n, whole(sums))
		for i, sum := range sums {
			if want := n * (n - 1) / 2; sum != want {
				t.Fatalf("thread %d has the sum %d, want %d", i, sum, want)
			}
		}
	})
}

func TestThreadsGiveBackWhatTheyAllocate(t *testing.T) {
	eachTarget(t, func(t *testing.T, on target) {
		n := 100_000 // more than the heap has pages
		if isGPU(on) {
			n = 10_000_000
		}
		right := make([]uint32, 1)
		r := mustRun(t, on, "lists", (n+255)/256, 256, n, whole(right))
		if int(right[0]) != n {
			t.Errorf("%d of %d threads read back their list", right[0], n)
		}
		if want := uint64(n / 8 * 36); on.compiled() && r.allocs != want {
			t.Errorf("counted %d allocations, want %d", r.allocs, want)
		}
	})
}

func TestSlicesGrow(t *testing.T) {
	eachTarget(t, func(t *testing.T, on target) {
		for _, c := range []struct{ threads, n int }{{1, 50_000}, {256, 300}} {
			sums := make([]int, c.threads)
			mustRun(t, on, "growing", 1, c.threads, c.n, whole(sums))
			for id, sum := range sums {
				if want := c.n*(c.n-1)/2 + c.n*id; sum != want {
					t.Fatalf("%+v: thread %d has the sum %d, want %d", c, id, sum, want)
				}
			}
		}
	})
}

func TestRunningOutOfHeapOrStackIsAPanic(t *testing.T) {
	eachTarget(t, func(t *testing.T, on target) {
		cases := []struct {
			name           string
			which, threads int
			message        string
		}{
			{"one endless list", 0, 1, "out of memory"},
			{"many endless lists", 0, 256, "out of memory"},
			{"one huge slice", 1, 1, "out of memory"},
			{"one recursion", 2, 1, "stack overflow"},
			{"many recursions", 2, 256, "stack overflow"},
		}
		for _, c := range cases {
			// Go itself ends the process in these cases, and so the CPU device does.
			if on.compiled() && (c.threads == 1 || isGPU(on)) {
				r := on.run(t, "runaway", c.threads, c.threads, c.which, 1<<40, whole(make([]int, 1)))
				if p := r.panicked; p == nil || p.file != "heap.go" || !strings.Contains(p.message, c.message) {
					t.Errorf("%s: got the panic %+v, want %q", c.name, p, c.message)
				}
				if r.allocs != r.frees {
					t.Errorf("%s: %d allocations and %d frees", c.name, r.allocs, r.frees)
				}
			}
			out := make([]int, 1)
			if mustRun(t, on, "runaway", 1, 1, c.which, 20, whole(out)); out[0] != 20 {
				t.Errorf("after %s: got %d, want 20", c.name, out[0])
			}
		}
	})
}
