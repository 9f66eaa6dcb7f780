package graph

import (
	"bytes"
	"slices"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/core/launch"
	"github.com/weft-gpu/weft/internal/core/order"
)

// script is an outline as a device's steps, with children written out in place.
type script struct {
	*outline
	steps []step
	// stepOf holds the last step of each of the outline's nodes, or none.
	stepOf []int

	// What each replay must do beside launching the steps.
	readers   []*launch.Function // the kernels that read ordinary package-level variables
	records   []*order.Event
	callbacks []order.Callback
	// failsOnHost says that a step runs Go code.
	failsOnHost bool
	// exports says that a host function may take results to where nothing follows
	// them. Spoilt input then fails the replay, as it does a download.
	exports bool
}

type step struct {
	backend.Step
	op *order.Op // nil for one that only joins others
}

const none = -1

// scriptWriter has what is needed only while a script is made.
type scriptWriter struct {
	*script
	isReader   map[*launch.Function]bool
	isRecorded map[*order.Event]bool
	room       []backend.Step
	arm        backend.Arm // that steps are added to
}

func newScript(c *order.Context, nodes []node) (*script, error) {
	o, err := newOutline(c, nodes)
	if err != nil {
		return nil, err
	}
	w := scriptWriter{
		script:   &script{outline: o, steps: make([]step, 0, len(o.nodes))},
		isReader: map[*launch.Function]bool{}, isRecorded: map[*order.Event]bool{},
	}
	w.stepOf = w.addOutline(o, none)
	return w.script, nil
}

func withoutNone(steps []int) []int {
	return sortedSet(slices.DeleteFunc(steps, func(i int) bool { return i == none }))
}

// add appends a step, and returns its index.
func (w *scriptWriter) add(st step, after []int) int {
	st.After, st.Within = withoutNone(after), w.arm
	w.steps = append(w.steps, st)
	w.failsOnHost = w.failsOnHost || st.Kind == backend.CallStep || st.Launch.Host != nil
	return len(w.steps) - 1
}

// meet returns a step that is after all of the given ones, or none.
func (w *scriptWriter) meet(after []int) int {
	switch after = withoutNone(after); len(after) {
	case 0:
		return none
	case 1:
		return after[0]
	}
	return w.add(step{}, after)
}

// addOutline returns the step at which each node ends.
func (w *scriptWriter) addOutline(o *outline, start int) []int {
	ends := make([]int, len(o.nodes))
	for i, n := range o.nodes {
		after := []int{start}
		if len(n.after) > 0 {
			after = after[:0]
		}
		for _, earlier := range n.after {
			after = append(after, ends[earlier])
		}
		ends[i] = w.addOp(n.op, after)
	}
	return ends
}

// last returns the ends of the nodes that no other follows.
func (o *outline) last(ends []int) []int {
	for _, n := range o.nodes {
		for _, earlier := range n.after {
			ends[earlier] = none
		}
	}
	return ends
}

// addOp returns the step at which op ends.
func (w *scriptWriter) addOp(op *order.Op, after []int) int {
	switch work := op.Work.(type) {
	case nil:
		return w.meet(after)
	case *outline:
		if len(work.nodes) > 0 {
			after = work.last(w.addOutline(work, w.meet(after)))
		}
	case *choice:
		return w.addChoice(op, work, after)
	case *launch.Call:
		if f := work.Function; f.ReadsVariables() && !work.Idle && !w.isReader[f] {
			w.isReader[f], w.readers = true, append(w.readers, f)
		}
	case *order.HostCall:
		w.exports = w.exports || !work.Lent
	case order.Callback:
		w.callbacks = append(w.callbacks, work)
	case order.EventUse:
		if work.Records {
			w.isRecorded[work.Event], w.records = true, append(w.records, work.Event)
		} else if w.isRecorded[work.Event] { // so an edge does the waiting
			return w.meet(after)
		}
	}
	w.room = op.Work.AppendSteps(w.room[:0])
	for _, s := range w.room {
		after = []int{w.add(step{s, op}, after)}
	}
	return w.meet(after)
}

// resembles reports whether a program for s might be changed into one for t.
func (s *script) resembles(t *script) bool {
	return s.failsOnHost == t.failsOnHost && slices.EqualFunc(s.steps, t.steps, func(a, b step) bool {
		return a.Kind == b.Kind && slices.Equal(a.After, b.After) && a.Within == b.Within && a.Branch == b.Branch &&
			a.Launch.Cluster == b.Launch.Cluster && a.Launch.Cooperative == b.Launch.Cooperative && a.Launch.Window == b.Launch.Window &&
			a.Launch.Priority == b.Launch.Priority && (a.Kind != backend.CallStep || a.op == b.op)
	})
}

// same reports whether two steps that resemble each other do the same.
func (a *step) same(b *step) bool {
	x, y := &a.Launch, &b.Launch
	return a.Function == b.Function && x.Grid == y.Grid && x.Variant == y.Variant && bytes.Equal(x.Params, y.Params) &&
		x.Host == y.Host && a.Transfer == b.Transfer && a.Event == b.Event && a.Fragment == b.Fragment
}
