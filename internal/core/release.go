package core

import (
	"fmt"

	"github.com/weft-gpu/weft/internal/backend"
)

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
		c.mu.Unlock()
		return nil
	}
	return r.retireAndUnlock(how)
}

// retireAndUnlock starts to release r, which is closed and not held.
func (r *Resource) retireAndUnlock(how urgency) error {
	c := r.ctx
	if r.cacheable && c.state == open {
		r.cacheable = false
		if r = c.memory.keep(r); r == nil {
			c.mu.Unlock()
			return nil
		}
		how = min(how, ifIdle)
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

	if how != inBackground && r.pool != nil && len(uses) == 1 {
		if freed, err := r.freeBehind(uses[0]); freed {
			return r.released(err)
		}
	}
	if how == mayBlock || how == ifIdle && allFinished(uses) {
		return r.release(uses, nil)
	}
	go func() {
		// Close must not finish between the release and its error.
		_ = c.Enter() // can't fail while r is live
		defer c.Leave()
		c.late(r.release(uses, c.releasers))
	}()
	return nil
}

func (r *Resource) keepsOthers() bool { return r.more != nil && len(r.more.needs) > 0 }

// unfinished returns the last use on each stream. The caller holds Context.mu.
func (r *Resource) unfinished() []point {
	var last []point
	for _, u := range r.uses {
		if !u.finished() {
			last = addPoint(last, u.point)
		}
	}
	if r.more != nil && r.more.queue != nil {
		last = addPoint(last, point{r.more.queue, r.more.queue.reserved})
	}
	return last
}

// freeBehind frees pool memory on the one stream that still uses it.
func (r *Resource) freeBehind(last point) (freed bool, err error) {
	q := last.q
	if !q.mu.TryLock() {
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
	return true, r.pool.dev.Free(q.dev, r.addr)
}

func (r *Resource) release(uses []point, turns backend.Turns) error {
	err := awaitAllIn(turns, uses)
	if err != nil && !lost(err) {
		// The wait failed and the work may not have, so try the plainest way.
		for _, u := range uses {
			u.q.drain()
		}
	}
	return r.released(join(err, r.freeNow()))
}

func (r *Resource) freeNow() error {
	switch {
	case r.pool != nil:
		return r.pool.Free(r.addr, r.size)
	case r.free != nil:
		return r.free()
	}
	return nil
}

func (r *Resource) released(err error) error {
	c := r.ctx
	if r.more != nil {
		for _, n := range r.more.needs {
			c.mu.Lock()
			if r.more.onlyMentions {
				n.mentions--
			}
			n.unholdAndUnlock()
		}
	}
	if r.pool != nil && r.pool.handle != nil {
		r.pool.handle.Release()
	}
	c.mu.Lock()
	c.unlink(r)
	if r.counted {
		c.memory.used -= r.size
	}
	if done := c.retiring[r]; done != nil {
		c.memory.frees++
		delete(c.retiring, r)
		close(done)
	}
	if c.state != open {
		c.changed.Broadcast()
	}
	c.mu.Unlock()
	if err != nil {
		return fmt.Errorf("release a %s: %w", r.what, err)
	}
	return nil
}

// Serially runs a call that may block in the driver until the device is idle.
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
		c.mu.Lock()
		c.late(r.retireAndUnlock(ifIdle))
	}
}
