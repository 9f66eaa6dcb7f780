package order

import (
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/weft-gpu/weft/internal/backend"
)

// Source is the allocator that a resource's memory came from. It is called with no lock held.
type Source interface {
	// Retain is offered memory that has been closed, and whose uses may not have finished.
	// It returns what to release in its place, which may be r or nil. What it keeps, it
	// must later pass to Stream.Reuse or Resource.Retire.
	Retain(r *Resource) *Resource
	// Pool returns what can free the memory in a stream's order, or nil.
	Pool() backend.Pool
	// Free frees memory that no work uses.
	Free(addr uint64, bytes int) error
	// Forget is told that the context no longer owns so many bytes.
	Forget(bytes int)
}

// urgency says how much of a release happens on the calling goroutine.
type urgency uint8

const (
	inBackground urgency = iota // none
	ifIdle                      // all, unless it would wait for work
	mayBlock                    // all
)

func (r *Resource) close(how urgency) error {
	c := r.ctx
	c.mu.Lock()
	if r.closed {
		c.mu.Unlock()
		return nil
	}
	r.closed = true
	if r.holds > 0 {
		if r.more != nil && r.more.tell != nil {
			r.more.tell.closed = append(r.more.tell.closed, r)
		}
		c.mu.Unlock()
		return nil
	}
	return r.retireAndUnlock(how)
}

// retireAndUnlock starts to release r, which is closed and not held.
func (r *Resource) retireAndUnlock(how urgency) error {
	c := r.ctx
	if r.source != nil && !r.offered && !r.isTied() && c.state == open {
		r.offered = true
		c.mu.Unlock()
		if r = r.source.Retain(r); r == nil {
			return nil
		}
		c.mu.Lock()
	}
	if c.pauses > 0 {
		c.paused = append(c.paused, r)
		c.mu.Unlock()
		return nil
	}
	uses := r.unfinished()
	if r.kind != Object || r.keepsOthers() {
		c.retiring[r] = make(chan struct{})
	}
	c.mu.Unlock()

	if how != inBackground && r.source != nil && len(uses) == 1 {
		if freed, err := r.freeBehind(uses[0]); freed {
			return r.released(err)
		}
	}
	if how == mayBlock || how == ifIdle && allFinished(uses) {
		if r.slow {
			return r.releaseUnlessDelayed(uses)
		}
		return r.release(uses, nil)
	}
	go func() {
		// Close must not finish between the release and its error.
		_ = c.Enter() // can't fail while r is live
		defer c.Leave()
		c.Late(r.release(uses, c.releasers))
	}()
	return nil
}

// Retire starts to release memory that a Source has retained.
func (r *Resource) Retire() {
	r.ctx.mu.Lock()
	r.ctx.Late(r.retireAndUnlock(ifIdle))
}

// Reuse returns a new handle to memory that a Source has retained, or nil if another
// stream may still be using that.
func (s *Stream) Reuse(old *Resource) *Handle {
	q, c := s.q, s.q.ctx
	c.mu.Lock()
	defer c.mu.Unlock()
	var room [2]Point
	uses := old.lastUses(room[:0], 0, math.MaxInt, anyUse)
	if q.res.closed || c.state != open || len(uses) > 1 || len(uses) == 1 && uses[0].q != q {
		return nil
	}
	r := old.sibling(old.size)
	if r.source = old.source; len(uses) == 1 {
		r.readyAt(uses[0])
	}
	c.unlink(old)
	c.link(r)
	return collected(r)
}

// Alias returns a new handle to the first bytes of memory that is closed and idle, and that
// has exactly so many holds, or else nil. Its uses are always ordered, and it keeps the old.
func (r *Resource) Alias(bytes, holds int) *Handle {
	c := r.ctx
	c.mu.Lock()
	defer c.mu.Unlock()
	if !r.closed || int(r.holds) != holds || c.state != open || len(r.unfinished()) > 0 {
		return nil
	}
	r.holds++
	alias := r.sibling(bytes)
	alias.ordered, alias.free = true, func() error {
		r.unhold()
		return nil
	}
	c.link(alias)
	return collected(alias)
}

// freeBehind frees pool memory on the one stream that still uses it.
func (r *Resource) freeBehind(last Point) (freed bool, err error) {
	q, pool := last.q, r.source.Pool()
	if pool == nil || !q.mu.TryLock() {
		return false, nil
	}
	defer q.mu.Unlock()
	c := r.ctx
	c.mu.Lock()
	usable := !q.res.closed
	if usable {
		q.reserved++
		q.lastFree = q.reserved
	}
	seq := q.reserved
	c.mu.Unlock()
	if !usable {
		return false, nil
	}
	defer q.queued.Store(seq)
	return true, pool.Free(q.dev, r.addr)
}

func (r *Resource) release(uses []Point, turns backend.Turns) error {
	return r.released(backend.Join(r.awaitUses(uses, turns), r.freeNow()))
}

// releaseUnlessDelayed is like release, but doesn't wait for work that has no use for r.
func (r *Resource) releaseUnlessDelayed(uses []Point) error {
	c := r.ctx
	if c.dev.Delayed() == nil {
		return r.release(uses, nil)
	}
	awaited := r.awaitUses(uses, nil)
	delayed, result, left := c.dev.Delayed(), make(chan error), make(chan struct{})
	_ = c.Enter() // can't fail while r is live
	go func() {
		defer c.Leave()
		err := r.released(backend.Join(awaited, r.freeNow()))
		select {
		case result <- err:
		case <-left:
			c.Late(err)
		}
	}()
	select {
	case err := <-result:
		return err
	case <-delayed:
		close(left)
		return nil
	}
}

func (r *Resource) awaitUses(uses []Point, turns backend.Turns) error {
	err := awaitAllIn(turns, uses)
	if err != nil && !lost(err) {
		// The wait failed and the work may not have, so try the plainest way.
		for _, u := range uses {
			u.q.drain()
		}
	}
	return backend.Join(err, r.closeMirror())
}

func (r *Resource) freeNow() error {
	switch {
	case r.source != nil:
		return r.source.Free(r.addr, r.size)
	case r.free != nil:
		return r.free()
	}
	return nil
}

func (r *Resource) released(err error) error {
	c := r.ctx
	if r.more != nil {
		r.more.keeps.releaseAll()
	}
	if r.source != nil {
		r.source.Forget(r.size)
	}
	r.unguard()
	c.mu.Lock()
	c.unlink(r)
	if done := c.retiring[r]; done != nil {
		c.retired++
		delete(c.retiring, r)
		close(done)
	}
	if c.state != open {
		c.changed.Broadcast()
	}
	c.mu.Unlock()
	if err != nil {
		return fmt.Errorf("release a %s: %w", r.what.Value(), err)
	}
	return nil
}

// Disown waits for the uses of device memory, and forgets it without freeing it.
// It returns what does free it, which works once, until the context is closed.
func (h *Handle) Disown() (free func() error, err error) {
	r, c := h.res, h.res.ctx
	c.mu.Lock()
	// What holds it may be on its way out, as is a closed graph whose replay is running.
	for done := c.keeperRetiring(r); done != nil; done = c.keeperRetiring(r) {
		c.mu.Unlock()
		<-done
		c.mu.Lock()
	}
	if err = r.usableIn(c); err == nil && (r.holds > 0 || r.isTied()) {
		err = errors.New("the slice is lent, or is tied to something else")
	}
	if err != nil {
		c.mu.Unlock()
		return nil, err
	}
	r.closed = true
	uses := r.unfinished()
	c.mu.Unlock()
	h.dropGuard()
	if err := awaitAll(uses); err != nil {
		return nil, backend.Join(err, r.release(uses, nil))
	}
	return sync.OnceValue(func() error {
		if err := c.Enter(); err != nil {
			return err
		}
		defer c.Leave()
		return r.freeNow()
	}), r.released(nil)
}

// keeperRetiring returns the end of some release that will let go of r, or nil.
func (c *Context) keeperRetiring(r *Resource) <-chan struct{} {
	for other, done := range c.retiring {
		if r.holds > 0 && other.keeps(r) {
			return done
		}
	}
	return nil
}

// AwaitReleases waits for the releases of memory, and of what keeps memory, that have
// begun. It reports whether any of them kept others, whose own release may begin only now.
func (c *Context) AwaitReleases() (keptOthers bool) {
	var releases []chan struct{}
	c.mu.Lock()
	for r, done := range c.retiring {
		releases, keptOthers = append(releases, done), keptOthers || r.keepsOthers()
	}
	c.mu.Unlock()
	for _, done := range releases {
		<-done
	}
	return keptOthers
}

// AwaitFrees waits for the frees that have been queued on streams.
func (c *Context) AwaitFrees() error {
	var frees []Point
	c.mu.Lock()
	for q := range c.queues {
		frees = append(frees, Point{q, q.lastFree})
	}
	c.mu.Unlock()
	return awaitAll(frees)
}

// Releases counts those that AwaitReleases would have waited for, and that have ended.
func (c *Context) Releases() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.retired
}

// Serially runs a call that blocks its thread until the device's work so far has ended.
// One at a time does, so that such calls take one thread between them.
func (c *Context) Serially(free func() error) error {
	c.freeMu.Lock()
	defer c.freeMu.Unlock()
	return free()
}

// PauseCleanup puts off all releases until each call's resume has been called.
func (c *Context) PauseCleanup() (resume func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	resumed := c.state != open
	if !resumed {
		c.pauses++
	}
	return func() {
		c.mu.Lock()
		if !resumed && c.pauses > 0 {
			c.pauses--
		}
		resumed = true
		c.mu.Unlock()
		c.resume()
	}
}

func (c *Context) resume() {
	c.mu.Lock()
	paused := c.paused
	c.paused = nil
	c.mu.Unlock()
	for _, r := range paused {
		r.Retire()
	}
}
