package core

// watch follows what a view held when the host began to read it, whatever is written
// there later. It is nil if all of that is good.
type watch struct {
	ctx      *Context
	suspects origins
}

func (v View) watch() *watch {
	c := v.h.res.ctx
	c.mu.Lock()
	defer c.mu.Unlock()
	suspects := v.target().suspects()
	if len(suspects) == 0 {
		return nil
	}
	w := &watch{c, suspects}
	c.watches[w] = struct{}{}
	return w
}

// failure ends the watch, and returns what is known to have spoilt the view. With
// finished, the host has waited for the view's writers.
func (w *watch) failure(finished bool) *failure {
	if w == nil {
		return nil
	}
	for i := range w.suspects {
		if p := w.suspects[i].point; finished && !w.ctx.cfg.Unordered {
			p.q.completed(p.seq)
		} else {
			p.q.harvestUpstream()
		}
	}
	w.drop()
	return w.suspects.failure()
}

func (w *watch) drop() {
	if w != nil {
		w.ctx.mu.Lock()
		defer w.ctx.mu.Unlock()
		delete(w.ctx.watches, w)
	}
}

// end is failure for a caller that returns the error, which then counts as reported.
func (w *watch) end(finished bool) error {
	f := w.failure(finished)
	if f == nil {
		return nil
	}
	f.told.Store(true)
	return f.err
}

// Spoilt returns the panic that has spoilt v so far, and doesn't wait.
func (v View) Spoilt() error {
	if v.bytes == 0 {
		return nil
	}
	return v.watch().end(false)
}
