package order

// Watch follows what some bytes held when the host began to read them, whatever is
// written there later. It is nil if all of that is good.
type Watch struct {
	ctx      *Context
	suspects origins
}

// NewWatch starts to watch the bytes of an access. End, Peek or Drop must follow.
func NewWatch(a Access) *Watch {
	c := a.Handle.Context()
	c.mu.Lock()
	defer c.mu.Unlock()
	suspects := a.Handle.res.suspects(a.Lo, a.Hi)
	if len(suspects) == 0 {
		return nil
	}
	w := &Watch{c, suspects}
	c.watches[w] = struct{}{}
	return w
}

// End returns the panic that is known to have spoilt the bytes, which then counts as
// reported. With finished, the host has waited for their writers.
func (w *Watch) End(finished bool) error {
	f := w.failure(finished)
	if f == nil {
		return nil
	}
	f.told.Store(true)
	return f.err
}

// Peek is like End without a wait, but leaves the panic to be reported.
func (w *Watch) Peek() error {
	if f := w.failure(false); f != nil {
		return f.err
	}
	return nil
}

func (w *Watch) failure(finished bool) *failure {
	if w == nil {
		return nil
	}
	for i := range w.suspects {
		switch p := w.suspects[i].Point; {
		case i > 0 && p == w.suspects[i-1].Point:
		case finished && !w.ctx.cfg.Unordered:
			p.q.completed(p.seq)
		default:
			p.q.collectUpstream()
		}
	}
	w.Drop()
	return w.suspects.failure()
}

// Drop ends the watch.
func (w *Watch) Drop() {
	if w != nil {
		w.ctx.mu.Lock()
		defer w.ctx.mu.Unlock()
		delete(w.ctx.watches, w)
	}
}
