package order

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

// BenchmarkInFlight orders launches of which none finishes, which no device's queue would
// allow for long. Each reads one slice, and writes a view of its own; the last reads all those.
func BenchmarkInFlight(b *testing.B) {
	for _, name := range []string{"views", "shuffled", "streams"} {
		for _, n := range []int{1000, 10_000} {
			b.Run(fmt.Sprintf("%s/%d", name, n), func(b *testing.B) {
				places := rand.New(rand.NewPCG(1, 0)).Perm(n)
				for b.Loop() {
					c := bareContext()
					q, shared, parts := bareQueue(c), bareMemory(c), bareMemory(c)
					for i := range n {
						switch name {
						case "streams":
							q = bareQueue(c)
						case "shuffled":
							i = places[i]
						}
						reserveKernel(b, q, Access{Handle: shared, Hi: 1}, Access{Handle: parts, Lo: 2 * i, Hi: 2*i + 1, Write: true})
					}
					reserveKernel(b, q, Access{Handle: shared, Hi: 1, Write: true}, Access{Handle: parts, Hi: 2 * n})
				}
			})
		}
	}
}
