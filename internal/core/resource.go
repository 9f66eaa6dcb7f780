package core

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"github.com/weft-gpu/weft/internal/backend"
)

// Kind says what a Resource is.
type Kind uint8

// The kinds of Resource.
const (
	Object Kind = iota // not memory
	DeviceMemory
	HostMemory
	ManagedMemory
)

// Spec describes a new Resource.
type Spec struct {
	// What names it in errors: "slice", "module".
	What string
	Kind Kind
	Addr uint64
	Size int
	// Host is the host's address for memory that it can reach.
	Host unsafe.Pointer
	// Free, if set, releases it. No work uses it by then.
	Free func() error
	// Mentions are released only after it, though it makes no use of them. Something
	// else holds them during Own.
	Mentions []Access
	// Uncollected keeps it until it is closed, for memory to which Go slices may
	// point without the collector's knowledge.
	Uncollected bool
}

// Resource is something that a context owns and that work on streams may use.
type Resource struct {
	ctx  *Context
	what string
	addr uint64
	size int
	host unsafe.Pointer
	free func() error
	more *extras // nil for most memory
	pool *Pool   // frees it in stream order, if set

	kind      Kind
	counted   bool // towards Config.MemoryLimit
	cacheable bool
	ordered   bool // even under Config.Unordered

	// Context.mu guards the rest.
	closed       bool
	hasVariables bool  // see Handle.Within
	guesses      uint8 // marks made for it that no other stream has wanted
	holds        int32
	mentions     int32 // those of the holds that are for Spec.Mentions
	writes       uint64
	uses         []use
	first        [1]use // backs uses until there are more
	origins      origins
	firstOrigin  [1]origin // backs origins likewise
	prev, next   *Resource
}

type extras struct {
	needs   []*Resource
	targets []target
	proxy   bool   // see OwnProxy
	queue   *queue // whose stream the Resource is
	failed  error  // see Handle.Fail and Handle.Revoke
	// onlyMentions says that the needs are Spec.Mentions.
	onlyMentions bool
	// attached is set for managed memory that not every stream may use.
	attached *Attachment
}

// Handle is a user's reference to a Resource.
type Handle struct {
	res     *Resource
	cleanup runtime.Cleanup
}

// Own gives the context something that has just been made, between Enter and
// Leave. On failure it has been freed.
func (c *Context) Own(spec Spec) (*Handle, error) {
	r := &Resource{ctx: c, what: spec.What, kind: spec.Kind, addr: spec.Addr, size: spec.Size, host: spec.Host, free: spec.Free}
	r.mention(spec.Mentions)
	if err := c.own(r); err != nil {
		return nil, err
	}
	if spec.Uncollected {
		return &Handle{res: r}, nil
	}
	return collected(r), nil
}

// mention does what Spec.Mentions says, once, before r's release can begin.
func (r *Resource) mention(others []Access) {
	if len(others) == 0 {
		return
	}
	r.ctx.mu.Lock()
	defer r.ctx.mu.Unlock()
	r.more = &extras{onlyMentions: true}
	for _, a := range others {
		a.Handle.res.holds++
		a.Handle.res.mentions++
		r.more.needs = append(r.more.needs, a.Handle.res)
	}
}

func (c *Context) own(r *Resource) error {
	c.mu.Lock()
	late := c.state != open
	c.link(r)
	c.mu.Unlock()
	if late {
		return join(errContextClosed, r.close(mayBlock))
	}
	return nil
}

// tie makes the targets outlive r, and makes a kernel's use of r a use of them.
// The caller holds Context.mu.
func (r *Resource) tie(targets []Access) error {
	r.more = new(extras)
	for _, a := range targets {
		t := a.target()
		if err := t.res.usableIn(r.ctx); err != nil {
			return err
		}
		t.res.holds++
		r.more.needs, r.more.targets = append(r.more.needs, t.res), append(r.more.targets, t)
	}
	return nil
}

// collected returns a handle that closes r when it is collected.
func collected(r *Resource) *Handle {
	h := &Handle{res: r}
	h.cleanup = runtime.AddCleanup(h, collect, r)
	return h
}

func collect(r *Resource) { r.ctx.late(r.close(inBackground)) }

func (c *Context) link(r *Resource) {
	if r.next = c.live; r.next != nil {
		r.next.prev = r
	}
	c.live = r
	if r.uses == nil {
		r.uses = r.first[:0]
	}
	r.origins = r.firstOrigin[:0]
}

func (c *Context) unlink(r *Resource) {
	if r.prev != nil {
		r.prev.next = r.next
	} else {
		c.live = r.next
	}
	if r.next != nil {
		r.next.prev = r.prev
	}
	r.prev, r.next, r.uses, r.first = nil, nil, nil, [1]use{}
	r.origins, r.firstOrigin = nil, [1]origin{}
}

// usableIn says why new work in c can't use r. The caller holds c.mu.
func (r *Resource) usableIn(c *Context) error {
	switch {
	case r.ctx != c:
		return fmt.Errorf("the %s belongs to another context", r.what)
	case c.state != open:
		return errContextClosed
	case r.closed:
		return fmt.Errorf("the %s is %w", r.what, backend.ErrClosed)
	}
	return r.failed()
}

// Context returns the owner.
func (h *Handle) Context() *Context { return h.res.ctx }

// Hold keeps the resource from being released until Release, closed or not.
func (h *Handle) Hold() error {
	c := h.res.ctx
	c.mu.Lock()
	defer c.mu.Unlock()
	err := h.res.usableIn(c)
	if err == nil {
		h.res.holds++
	}
	runtime.KeepAlive(h)
	return err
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

func (r *Resource) unhold() {
	r.ctx.mu.Lock()
	r.unholdAndUnlock()
}

func (r *Resource) unholdAndUnlock() {
	c := r.ctx
	if r.holds--; r.holds > 0 || !r.closed {
		c.mu.Unlock()
		return
	}
	c.late(r.retireAndUnlock(inBackground))
}

// Close refuses new uses, and releases the resource once the old ones finish.
// It waits for them only if that is host memory. Later calls return nil.
func (h *Handle) Close() error {
	h.cleanup.Stop()
	r := h.res
	if r.kind != HostMemory {
		return r.close(ifIdle)
	}
	// The release may be paused or held up, but the caller is about to reuse the memory.
	err := r.close(mayBlock)
	r.ctx.mu.Lock()
	uses := r.unfinished()
	r.ctx.mu.Unlock()
	return join(err, awaitAll(uses))
}

// CloseInBackground is Close for a caller that must not wait. An error goes to the
// context's next wait.
func (h *Handle) CloseInBackground() {
	h.cleanup.Stop()
	collect(h.res)
}

// Disown waits for the uses of device memory, and forgets it without freeing it.
// It returns what does free it, which works once, until the context is closed.
func (h *Handle) Disown() (free func() error, err error) {
	r, c := h.res, h.res.ctx
	c.mu.Lock()
	if r.holds > 0 && r.holds == r.mentions { // by what is on its way out
		c.mu.Unlock()
		if err := c.Settle(); err != nil {
			return nil, err
		}
		c.mu.Lock()
	}
	if err = r.usableIn(c); err == nil && (r.holds > 0 || r.more != nil) {
		err = errors.New("the slice is lent, or is tied to something else")
	}
	if err != nil {
		c.mu.Unlock()
		return nil, err
	}
	r.closed = true
	uses := r.unfinished()
	c.mu.Unlock()
	h.cleanup.Stop()
	if err := awaitAll(uses); err != nil {
		return nil, join(err, r.release(uses, nil))
	}
	return sync.OnceValue(func() error {
		if err := c.Enter(); err != nil {
			return err
		}
		defer c.Leave()
		return r.freeNow()
	}), r.released(nil)
}
