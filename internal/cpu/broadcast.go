package cpu

import "unsafe" // a block holds one pointer, of the type that all its threads ask for

// Broadcast has a block's first thread call build once all have come, and returns the result to each.
func Broadcast[T any](t Thread, build func() *T) *T {
	const site = 1 // which is the address of no barrier
	if t.Barrier(BlockScope, site, false); t.Rank() == 0 {
		t.w.block.broadcast = unsafe.Pointer(build())
	}
	t.Barrier(BlockScope, site, false)
	t.Poll()
	return (*T)(t.w.block.broadcast)
}
