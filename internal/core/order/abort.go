package order

import (
	"fmt"

	"github.com/weft-gpu/weft/internal/backend"
)

// What follows is for an object whose work may have to be broken off, such as a
// communicator's. That work then ends as if all were well, with rubbish for results.

// Fail refuses all new uses of the resource with err. Each stream that may still be
// using it reports err as it would a panic, of all the work that it is not known to
// have finished. Fail makes no call to the device, where other threads may be stuck.
func (h *Handle) Fail(err error) {
	r := h.res
	r.ctx.mu.Lock()
	r.extras().failed = err
	uses := r.unfinished()
	for i := range uses {
		uses[i].seq = uses[i].q.reserved
	}
	r.ctx.mu.Unlock()
	for _, u := range uses {
		if done := u.q.done.Load(); done < u.seq {
			u.q.fail(&failure{err: err, since: done + 1, seq: u.seq, whole: true})
		}
	}
}

// Revoke closes memory whose loan has ended. Unlike Close, it also refuses the
// textures, tables and graphs that would keep the memory in use.
func (h *Handle) Revoke() error {
	r := h.res
	r.ctx.mu.Lock()
	if r.holds > 0 { // or else nothing keeps it, and its release may have begun
		r.extras().failed = fmt.Errorf("the loan of the %s has ended, and it is %w", r.what.Value(), backend.ErrClosed)
	}
	r.ctx.mu.Unlock()
	return h.Close()
}

// failed returns the error of Fail or Revoke. The caller holds Context.mu.
func (r *Resource) failed() error {
	if r.more == nil {
		return nil
	}
	for _, t := range r.more.targets {
		if err := t.res.failed(); err != nil {
			return err
		}
	}
	return r.more.failed
}
