package order

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// guard closes a resource once the handle that alone refers to the guard has been collected.
// A cleanup of the handle's own would be half the cost of an allocation, so guards are reused.
type guard struct{ of *atomic.Pointer[Resource] }

var spareGuards = sync.Pool{New: func() any {
	g := &guard{new(atomic.Pointer[Resource])}
	runtime.AddCleanup(g, func(of *atomic.Pointer[Resource]) {
		if r := of.Load(); r != nil {
			collect(r)
		}
	}, g.of)
	return g
}}

// collected returns a handle that closes r when it is collected. It is called before
// r is linked, or under the context's lock.
func collected(r *Resource) *Handle {
	h, g := &Handle{res: r}, spareGuards.Get().(*guard)
	g.of.Store(r)
	r.guarded = g.of
	h.guard.Store(g)
	return h
}

// dropGuard leaves it to the caller to close the resource.
func (h *Handle) dropGuard() {
	if g := h.guard.Swap(nil); g != nil {
		g.of.Store(nil)
		spareGuards.Put(g)
	}
}

// unguard makes the cleanup forget r, unless its guard has gone to another resource. Through r
// it would keep the context, and so the context's own handles and their guards, for ever.
func (r *Resource) unguard() {
	if r.guarded != nil {
		r.guarded.CompareAndSwap(r, nil)
	}
}

func collect(r *Resource) { r.ctx.Late(r.close(inBackground)) }
