// Package cores spreads independent jobs over the host's cores. It stands in for
// errgroup, which a user's program would have to link.
package cores

import (
	"runtime"
	"sync"
)

// Each calls work for each number below n, on as many goroutines at once as there are cores, and waits for them.
func Each(n int, work func(i int)) {
	var group sync.WaitGroup
	busy := make(chan struct{}, runtime.GOMAXPROCS(0))
	for i := range n {
		busy <- struct{}{}
		group.Go(func() {
			defer func() { <-busy }()
			work(i)
		})
	}
	group.Wait()
}
