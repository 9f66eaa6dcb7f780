package order

func (r *Resource) hold() error {
	r.ctx.mu.Lock()
	defer r.ctx.mu.Unlock()
	err := r.usableIn(r.ctx)
	if err == nil {
		r.holds++
	}
	return err
}

func (r *Resource) unhold() {
	c := r.ctx
	c.mu.Lock()
	if r.holds--; r.holds > 0 || !r.closed {
		c.mu.Unlock()
		return
	}
	c.Late(r.retireAndUnlock(inBackground))
}

// Holds keeps resources of one context from being released, closed or not. It counts
// the accesses to each that it has been given, and however many there are, they make
// one hold. A nil Holds has nothing.
type Holds struct {
	ctx *Context
	// Context.mu guards these.
	counts map[*Resource]int
	closed []*Resource // see Follow
}

// NewHolds returns a Holds of nothing.
func (c *Context) NewHolds() *Holds { return &Holds{ctx: c, counts: map[*Resource]int{}} }

func (h *Holds) has(r *Resource) bool { return h != nil && h.counts[r] > 0 }

// Admit holds what the accesses use, unless new work can't use some of it.
func (h *Holds) Admit(accesses ...Access) error { return h.AdmitOp(&Op{Accesses: accesses}, nil) }

// AdmitOp is like Admit, but lets through what op holds itself, and what is used by an
// operation that it replaces.
func (h *Holds) AdmitOp(op, replaced *Op) error {
	h.ctx.mu.Lock()
	defer h.ctx.mu.Unlock()
	for _, a := range op.Accesses {
		r := a.Handle.res
		if r.ctx == h.ctx && op.held.has(r) {
			continue
		}
		if err := r.usableIn(h.ctx); err != nil && (replaced == nil || !replaced.Uses(r)) {
			return ArgumentError(a.Name, err)
		}
	}
	h.addLocked(op.Accesses)
	return nil
}

// Add holds what something else holds meanwhile.
func (h *Holds) Add(accesses []Access) {
	h.ctx.mu.Lock()
	defer h.ctx.mu.Unlock()
	h.addLocked(accesses)
}

func (h *Holds) addLocked(accesses []Access) {
	for _, a := range accesses {
		r := a.Handle.res
		if h.counts[r]++; h.counts[r] == 1 {
			r.holds++
		}
	}
}

// Follow has TakeClosed return a resource that h holds, once that is closed.
func (h *Holds) Follow(open *Handle) { open.locked(func(r *Resource) { r.extras().tell = h }) }

// TakeClosed returns those that have been closed since the last call.
func (h *Holds) TakeClosed() (closed []*Resource) {
	h.ctx.mu.Lock()
	defer h.ctx.mu.Unlock()
	closed, h.closed = h.closed, nil
	return closed
}

// Drop takes back accesses that were added.
func (h *Holds) Drop(accesses []Access) {
	var dropped []*Resource
	h.ctx.mu.Lock()
	for _, a := range accesses {
		r := a.Handle.res
		if h.counts[r]--; h.counts[r] == 0 {
			delete(h.counts, r)
			dropped = append(dropped, r)
		}
	}
	h.ctx.mu.Unlock()
	for _, r := range dropped {
		r.unhold()
	}
}

// DropAll takes back every access.
func (h *Holds) DropAll() {
	if h == nil {
		return
	}
	h.ctx.mu.Lock()
	dropped := h.counts
	h.counts = map[*Resource]int{}
	h.ctx.mu.Unlock()
	for r := range dropped {
		r.unhold()
	}
}

// keeps reports whether r holds other, or holds something that does. The caller holds Context.mu.
func (r *Resource) keeps(other *Resource) bool {
	if !r.keepsOthers() {
		return false
	}
	for held := range r.more.keeps.counts {
		if held == other || held.keeps(other) {
			return true
		}
	}
	return false
}

func (r *Resource) keepsOthers() bool {
	return r.isTied() && len(r.more.keeps.counts) > 0
}

// releaseAll is DropAll for a resource that is being released. The counts stay, so that
// Resource.keeps stays true until the release has ended.
func (h *Holds) releaseAll() {
	if h != nil {
		for r := range h.counts {
			r.unhold()
		}
	}
}
