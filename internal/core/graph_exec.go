package core

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/weft-gpu/weft/internal/backend"
)

// Exec is an instantiated graph.
type Exec struct {
	_ [0]func() // not comparable, so that it can gain any field

	handle *Handle
	*instance
}

// instance is the part of an Exec that its Resource refers to.
type instance struct {
	ctx *Context

	// mu is taken before any lock of a stream's.
	mu       sync.Mutex
	nodes    []node // as the graph had them
	script   *script
	program  *program
	accesses []Access // the script's, and the program
	held     holdings
	// broken is the error of an update that changed some steps and not the rest.
	broken error
}

// Instantiate readies the graph, as it is now, for replay.
func (g *Graph) Instantiate() (*Exec, error) {
	c := g.ctx
	if err := c.Enter(); err != nil {
		return nil, err
	}
	defer c.Leave()
	in := &instance{ctx: c, held: holdings{}}
	if err := g.locked(func() error { return in.update(g.nodes) }); err != nil {
		return nil, err
	}
	h, err := c.Own(Spec{What: "instantiated graph", Free: in.free})
	if err != nil {
		return nil, err
	}
	return &Exec{handle: h, instance: in}, nil
}

// free need not wait: replays in flight are among the uses of all that it lets go of.
func (in *instance) free() error {
	err := in.closeProgram()
	in.nodes, in.script, in.program, in.accesses = nil, nil, nil, nil
	return err
}

// closeProgram lets go of the program, and of what its steps name. The driver's
// graph refers to those until it is destroyed, so they go only after it.
func (in *instance) closeProgram() error {
	in.program.handle.res.mention(in.script.accesses)
	in.held.drop(in.accesses)
	return in.program.handle.Close()
}

// Context returns the owner.
func (x *Exec) Context() *Context { return x.ctx }

// Close releases the instance once its replays have finished.
func (x *Exec) Close() error { return x.handle.Close() }

func (x *Exec) lock() error {
	err := x.handle.Hold()
	if err == nil {
		x.mu.Lock()
	}
	return err
}

func (x *Exec) unlock() {
	x.mu.Unlock()
	x.handle.Release()
	runtime.KeepAlive(x)
}

// Backend returns the device's graph until the next update, or nil once closed.
func (x *Exec) Backend() backend.Graph {
	if x.lock() != nil {
		return nil
	}
	defer x.unlock()
	return x.program.dev
}

// Launch queues a replay. It does not allocate on a GPU.
func (x *Exec) Launch(s *Stream) error {
	if s.q.ctx != x.ctx {
		return errors.New("the stream belongs to another context")
	}
	if err := s.handle.Hold(); err != nil {
		return err
	}
	defer s.handle.Release()
	wait, err := x.launch(s)
	if err != nil || !wait {
		return err
	}
	return s.q.await(s.q.queued.Load())
}

// launch reports whether the caller must wait for the replay; see Function.readsInPlace.
func (x *Exec) launch(s *Stream) (wait bool, err error) {
	if err := x.lock(); err != nil {
		return false, err
	}
	defer x.unlock()
	switch {
	case x.broken != nil:
		return false, fmt.Errorf("the last update failed half way: %w", x.broken)
	case s.q.capture != nil:
		return false, s.q.capture.add(x.ctx.outline(x.nodes).childOp(x.ctx), nil)
	}
	for _, f := range x.script.readers {
		if err := f.refreshVariables(s); err != nil {
			return false, fmt.Errorf("%s: %w", f.name, err)
		}
		wait = wait || f.readsInPlace()
	}
	return wait, x.program.replay(s, x.script, x.accesses)
}

// Update makes later replays do what g does now.
func (x *Exec) Update(g *Graph) error {
	if g.ctx != x.ctx {
		return errors.New("the graph belongs to another context")
	}
	if err := x.lock(); err != nil {
		return err
	}
	defer x.unlock()
	return g.locked(func() error {
		if x.broken == nil && x.patch(g.nodes) {
			return nil
		}
		return x.update(g.nodes)
	})
}

// patch takes in what can't change the order of nodes: kernels' values and shapes.
// It reports whether nothing else differs.
func (in *instance) patch(nodes []node) bool {
	if !slices.EqualFunc(in.nodes, nodes, func(a, b node) bool { return slices.Equal(a.after, b.after) && a.op.standsFor(b.op) }) {
		return false
	}
	for i, n := range nodes {
		if n.op == in.nodes[i].op {
			continue
		}
		at := in.script.stepOf[in.script.place[i]]
		st := in.script.steps[at]
		st.op, st.Launch = n.op, n.op.kernel.launch
		if in.set(at, &st) != nil {
			return false
		}
		in.nodes[i].op, in.script.steps[at] = n.op, st
	}
	return true
}

func (op *Op) standsFor(other *Op) bool {
	a, b := op.kernel, other.kernel
	return op == other || a != nil && b != nil && a.Function == b.Function && !a.idle && !b.idle &&
		a.launch.Cluster == b.launch.Cluster && a.launch.Cooperative == b.launch.Cooperative &&
		slices.Equal(op.accesses, other.accesses)
}

// set binds a step, and gives it to the device if it differs from the script's.
func (in *instance) set(i int, st *step) error {
	if in.program.bind(i, st); !st.same(&in.script.steps[i]) {
		if err := in.program.dev.Set(i, &st.Step); err != nil {
			in.broken = err
			return err
		}
	}
	return nil
}

// update changes the program in place if it can, and else makes a new one.
func (in *instance) update(nodes []node) error {
	c := in.ctx
	s, p := c.lower(nodes), in.program
	inPlace := p != nil && in.broken == nil && in.script.resembles(s)
	for i := 0; i < len(s.steps) && inPlace; i++ {
		inPlace = in.set(i, &s.steps[i]) == nil
	}
	if !inPlace {
		var err error
		if p, err = c.newProgram(s); err != nil {
			return err
		}
	}
	accesses := append(slices.Clip(s.accesses), p.use())
	if err := in.hold(p, s.accesses); err != nil {
		return err
	}
	if inPlace {
		in.held.drop(in.accesses)
	} else if in.program != nil {
		c.late(in.closeProgram())
	}
	in.nodes, in.script, in.program, in.accesses, in.broken = slices.Clone(nodes), s, p, accesses, nil
	return nil
}

// hold fails only if the context is closing, which may have released a new program.
func (in *instance) hold(p *program, accesses []Access) error {
	err := in.held.admit(in.ctx, &Op{accesses: []Access{p.use()}}, nil)
	if err == nil {
		in.held.add(in.ctx, accesses)
	}
	return err
}
