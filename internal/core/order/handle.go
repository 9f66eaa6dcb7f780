package order

import (
	"runtime"
	"sync/atomic"
	"unsafe"

	"github.com/weft-gpu/weft/internal/backend"
)

// Handle is a user's reference to a Resource.
type Handle struct {
	res   *Resource
	host  unsafe.Pointer
	guard atomic.Pointer[guard]
}

// Resource returns what the handle refers to.
func (h *Handle) Resource() *Resource { return h.res }

// Context returns the owner.
func (h *Handle) Context() *Context { return h.res.ctx }

// Kind, Addr and Host are as in the Spec.
func (h *Handle) Kind() Kind           { return h.res.kind }
func (h *Handle) Addr() uint64         { return h.res.addr }
func (h *Handle) Host() unsafe.Pointer { return h.host }

// Hold keeps the resource from being released until Release, closed or not.
func (h *Handle) Hold() error {
	defer runtime.KeepAlive(h)
	return h.res.hold()
}

// Release ends a Hold that succeeded.
func (h *Handle) Release() { h.res.unhold() }

// Do calls f with the resource held and its context current.
func (h *Handle) Do(f func() error) error {
	if err := h.Hold(); err != nil {
		return err
	}
	defer h.Release()
	return h.res.ctx.dev.Do(f)
}

// Close refuses new uses, and releases the resource once the old ones finish.
// It waits for them only if that is host memory, or has a Mirror. Later calls return nil.
func (h *Handle) Close() error {
	h.dropGuard()
	if h.res.kind != HostMemory && h.res.Mirror() == nil {
		return h.res.close(ifIdle)
	}
	defer h.res.ctx.RefreshMirrors()
	// The release may be paused or held up, but the caller is about to reuse the memory.
	return backend.Join(h.res.close(mayBlock), h.Await())
}

// CloseInBackground is Close for a caller that must not wait. An error goes to the
// context's next wait.
func (h *Handle) CloseInBackground() {
	h.dropGuard()
	collect(h.res)
}

// CloseUnlessHeld is CloseInBackground for an Uncollected resource, unless something holds that.
func (h *Handle) CloseUnlessHeld() {
	r, c := h.res, h.res.ctx
	if c.mu.Lock(); r.closed || r.holds > 0 {
		c.mu.Unlock()
		return
	}
	r.closed = true
	c.Late(r.retireAndUnlock(inBackground))
}

// Await waits for the work that uses the resource now, closed or not.
func (h *Handle) Await() error {
	h.res.ctx.mu.Lock()
	uses := h.res.unfinished()
	h.res.ctx.mu.Unlock()
	return awaitAll(uses)
}

// locked calls f with the resource's state locked.
func (h *Handle) locked(f func(*Resource)) {
	h.res.ctx.mu.Lock()
	defer h.res.ctx.mu.Unlock()
	f(h.res)
}

// SetOrdered does what Spec.Ordered does.
func (h *Handle) SetOrdered() { h.locked(func(r *Resource) { r.ordered = true }) }

// ShowVariables says that an Object has contents that a panic can spoil, as a module has.
func (h *Handle) ShowVariables() { h.locked(func(r *Resource) { r.hasVariables = true }) }

// Writes counts the operations that have written the resource.
func (h *Handle) Writes() (n uint64) {
	h.locked(func(r *Resource) { n = r.writes })
	return n
}

// Tie makes the targets outlive the memory, which has their addresses, and makes a
// kernel's use of it a use of them.
func (h *Handle) Tie(targets []Access) (err error) {
	keeps := h.Context().NewHolds()
	if err := keeps.Admit(targets...); err != nil {
		return err
	}
	h.locked(func(r *Resource) {
		if err = r.usableIn(r.ctx); err == nil {
			r.extras().keeps = keeps
			for i := range targets {
				r.more.targets = append(r.more.targets, targets[i].target())
			}
		}
	})
	if err != nil {
		keeps.DropAll()
	}
	return err
}

// Attachment confines managed memory to one stream, or to none if that is nil.
type Attachment struct{ Stream *Stream }

// Attach notes the attachment of managed memory. With nil, every stream may use it.
func (h *Handle) Attach(to *Attachment) { h.locked(func(r *Resource) { r.extras().attached = to }) }

// Attached returns what Attach was last given.
func (r *Resource) Attached() *Attachment {
	r.ctx.mu.Lock()
	defer r.ctx.mu.Unlock()
	if r.more == nil {
		return nil
	}
	return r.more.attached
}
