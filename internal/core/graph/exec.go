package graph

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/core/launch"
	"github.com/weft-gpu/weft/internal/core/order"
)

// Exec is an instantiated graph.
type Exec struct {
	_ [0]func() // not comparable, so that it can gain any field

	handle *order.Handle
	*instance
}

// instance is the part of an Exec that its resource refers to.
type instance struct {
	ctx *order.Context

	mu        sync.Mutex
	nodes     []node // as the graph had them
	script    *script
	program   *program
	footprint *order.Footprint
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
	in := &instance{ctx: c}
	if err := g.locked(func() error { return in.update(g.nodes) }); err != nil {
		return nil, err
	}
	h, err := c.Own(order.Spec{What: "instantiated graph", Free: in.free})
	if err != nil {
		return nil, err
	}
	return &Exec{handle: h, instance: in}, nil
}

func (in *instance) free() error {
	err := in.program.close()
	in.nodes, in.script, in.program, in.footprint = nil, nil, nil, nil
	return err
}

// Context returns the owner.
func (x *Exec) Context() *order.Context { return x.ctx }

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
	return x.program.dev.Graph()
}

// Launch queues a replay. It does not allocate on a GPU.
func (x *Exec) Launch(s *order.Stream) error {
	if s.Context() != x.ctx {
		return errors.New("the stream belongs to another context")
	}
	if err := s.Handle().Hold(); err != nil {
		return err
	}
	defer s.Handle().Release()
	wait, err := x.launch(s)
	if err != nil || !wait {
		return err
	}
	return s.Last().Await()
}

// launch reports whether the caller must wait for the replay; see launch.Function.ReadsInPlace.
func (x *Exec) launch(s *order.Stream) (wait bool, err error) {
	if err := x.lock(); err != nil {
		return false, err
	}
	defer x.unlock()
	switch {
	case x.broken != nil:
		return false, fmt.Errorf("the last update failed half way: %w", x.broken)
	case s.Captured():
		return false, s.Record(childOp(x.ctx, x.nodes))
	}
	for _, f := range x.script.readers {
		if err := f.RefreshVariables(s); err != nil {
			return false, fmt.Errorf("%s: %w", f.Name(), err)
		}
		wait = wait || f.ReadsInPlace()
	}
	return wait, x.program.replay(s, x.script, x.footprint)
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
	if !slices.EqualFunc(in.nodes, nodes, func(a, b node) bool { return slices.Equal(a.after, b.after) && standsFor(a.op, b.op) }) {
		return false
	}
	for i, n := range nodes {
		if n.op == in.nodes[i].op {
			continue
		}
		at := in.script.stepOf[in.script.place[i]]
		st := in.script.steps[at]
		st.op, st.Launch = n.op, n.op.Work.(*launch.Call).Launch
		if in.set(at, &st) != nil {
			return false
		}
		in.nodes[i].op, in.script.steps[at] = n.op, st
	}
	return true
}

func standsFor(op, other *order.Op) bool {
	if op == other {
		return true
	}
	a, _ := op.Work.(*launch.Call)
	b, _ := other.Work.(*launch.Call)
	return a != nil && b != nil && a.Function == b.Function && !a.Idle && !b.Idle &&
		a.Launch.Cluster == b.Launch.Cluster && a.Launch.Cooperative == b.Launch.Cooperative &&
		a.Launch.Priority == b.Launch.Priority && slices.Equal(op.Accesses, other.Accesses)
}

// set gives a step to the device if it differs from the script's.
func (in *instance) set(i int, st *step) error {
	if st.same(&in.script.steps[i]) {
		return nil
	}
	bound := in.program.bind(i, st)
	err := in.program.dev.Set(i, &bound)
	if err != nil {
		in.broken = err
	}
	return err
}

// setAll reports whether it has changed the program into one for s.
func (in *instance) setAll(s *script) bool {
	if in.program == nil || in.broken != nil || !in.script.resembles(s) {
		return false
	}
	for i := range s.steps {
		if !in.program.dev.Accepts(i, &s.steps[i].Step) {
			return false
		}
	}
	for i := range s.steps {
		if in.set(i, &s.steps[i]) != nil {
			return false
		}
	}
	return true
}

// update changes the program in place if it can, and else makes a new one. The graph
// holds what the nodes use meanwhile.
func (in *instance) update(nodes []node) error {
	s, err := newScript(in.ctx, nodes)
	if err != nil {
		return err
	}
	if in.setAll(s) {
		in.program.held.Add(s.accesses)
		in.program.held.Drop(in.script.accesses)
	} else {
		p, err := newProgram(in.ctx, s)
		if err != nil {
			return err
		}
		if p.held.Add(s.accesses); in.program != nil {
			in.ctx.Late(in.program.close())
		}
		in.program = p
	}
	in.nodes, in.script, in.footprint, in.broken = slices.Clone(nodes), s, in.program.footprint(s), nil
	return nil
}
