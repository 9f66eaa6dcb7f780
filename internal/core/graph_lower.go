package core

import (
	"bytes"
	"slices"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/backend"
)

// script is an outline as a device's steps, with children written out in place.
// What depends on a program's memory is left for program.bind.
type script struct {
	*outline
	steps []step
	// stepOf holds the last step of each of the outline's nodes, or none.
	stepOf []int
	needs
	// printers holds the kernel that each buffer of output serves.
	printers []*Function
	// readers are the kernels that read ordinary package-level variables.
	readers   []*Function
	records   []*Event
	callbacks []func(error)
	// exports says that a host function may take results to where nothing follows
	// them. Spoilt input then fails the replay, as it does a download.
	exports bool

	host   bool
	chains lanes
	laneOf map[int]int // numbers the chains that have Go kernels
}

// needs is what a program must have beside the user's own work.
type needs struct {
	// lanes counts the pairs of abi.Status and abi.Faults. Go kernels that run one
	// after another share a pair, as on a stream.
	lanes int
	// settles and reports say that a replay can fail on a GPU, and on the host.
	settles, reports bool
}

type step struct {
	backend.Step
	role role
	op   *Op
	lane int
	// output indexes script.printers, for a kernel that prints on a GPU.
	output int
}

type role uint8

const (
	forUser      role = iota
	forBarrier        // clears Status.Arrived for the next step
	forSettling       // see settleKernel
	forReporting      // see program.report
)

const none = -1

func (c *Context) lower(nodes []node) *script {
	s := &script{outline: c.outline(nodes), host: c.limits.Host, laneOf: map[int]int{}}
	s.steps = make([]step, 0, len(s.nodes)+1)
	s.stepOf = s.addOutline(s.outline, none)
	after := s.last(s.stepOf)
	if s.settles {
		after = []int{s.add(step{Step: backend.Step{Kind: backend.LaunchStep}, role: forSettling}, after...)}
	}
	if s.reports {
		s.add(step{Step: backend.Step{Kind: backend.CallStep}, role: forReporting}, after...)
	}
	return s
}

// add appends a step, and returns its index.
func (s *script) add(st step, after ...int) int {
	st.After = sortedSet(slices.DeleteFunc(slices.Clone(after), func(i int) bool { return i == none }))
	chain := s.chains.add(st.After)
	if st.role == forBarrier || st.Kind == backend.LaunchStep && st.op != nil && st.op.kernel.code != nil && !s.host {
		if _, ok := s.laneOf[chain]; !ok {
			s.laneOf[chain] = s.lanes
			s.lanes++
		}
		st.lane = s.laneOf[chain]
	}
	s.steps = append(s.steps, st)
	return len(s.steps) - 1
}

// meet returns a step that is after all of the given ones, or none.
func (s *script) meet(after []int) int {
	switch after = sortedSet(slices.DeleteFunc(after, func(i int) bool { return i == none })); len(after) {
	case 0:
		return none
	case 1:
		return after[0]
	}
	return s.add(step{}, after...)
}

// addOutline returns the step at which each node ends.
func (s *script) addOutline(o *outline, start int) []int {
	ends := make([]int, len(o.nodes))
	for i, n := range o.nodes {
		after := []int{start}
		if len(n.after) > 0 {
			after = after[:0]
		}
		for _, earlier := range n.after {
			after = append(after, ends[earlier])
		}
		ends[i] = s.addOp(n.op, after)
	}
	return ends
}

// last returns the ends of the nodes that no other follows.
func (o *outline) last(ends []int) []int {
	ends = slices.Clone(ends)
	for _, n := range o.nodes {
		for _, earlier := range n.after {
			ends[earlier] = none
		}
	}
	return ends
}

// addOp returns the step at which op ends.
func (s *script) addOp(op *Op, after []int) int {
	st := step{op: op}
	switch op.Kind {
	case KernelOp:
		if !op.kernel.idle {
			return s.addKernel(op, after)
		}
	case CopyOp, FillOp:
		for _, t := range op.transfers {
			if st.Kind, st.Transfer = backend.CopyStep, t; t.Width != 0 {
				st.Kind = backend.FillStep
			}
			after = []int{s.add(st, after...)}
		}
	case HostOp:
		st.Kind, s.reports = backend.CallStep, true
		s.exports = s.exports || !op.lent
		return s.add(st, after...)
	case RecordOp:
		st.Kind, st.Event, s.records = backend.RecordStep, op.Event.dev, append(s.records, op.Event)
		return s.add(st, after...)
	case WaitOp:
		if !slices.Contains(s.records, op.Event) { // or else an edge does it
			st.Kind, st.Event = backend.WaitStep, op.Event.dev
			return s.add(st, after...)
		}
	case ForeignOp:
		st.Kind, st.Fragment = backend.FragmentStep, op.fragment
		return s.add(st, after...)
	case ChildOp:
		if len(op.child.nodes) > 0 {
			after = op.child.last(s.addOutline(op.child, s.meet(after)))
		}
	case CallbackOp:
		s.callbacks = append(s.callbacks, op.callback)
	}
	return s.meet(after)
}

func (s *script) addKernel(op *Op, after []int) int {
	k := op.kernel
	st := step{Step: backend.Step{Kind: backend.LaunchStep, Function: k.dev, Launch: k.launch}, op: op}
	if k.variables != nil && !slices.Contains(s.readers, k.Function) {
		s.readers = append(s.readers, k.Function)
	}
	switch {
	case s.host:
		s.reports = true
	case k.code != nil:
		s.settles = s.settles || len(k.code.Sites) > 0
		if k.uses&abi.GridSync != 0 {
			after = []int{s.add(step{Step: backend.Step{Kind: backend.FillStep}, role: forBarrier}, after...)}
		}
		if k.uses&abi.Print != 0 {
			st.output = s.outputFor(k.Function)
		}
	}
	return s.add(st, after...)
}

// outputFor gives each run of one kernel's launches a buffer, so that text comes
// in the order of the nodes. Past a limit, a kernel's launches share its last.
func (s *script) outputFor(f *Function) int {
	const maxPrinters = 16
	for i, printer := range slices.Backward(s.printers) {
		if printer == f && (i == len(s.printers)-1 || len(s.printers) >= maxPrinters) {
			return i
		}
	}
	s.printers = append(s.printers, f)
	return len(s.printers) - 1
}

// resembles reports whether a program for s can be changed into one for t.
func (s *script) resembles(t *script) bool {
	if s.needs != t.needs || len(s.printers) != len(t.printers) || len(s.steps) != len(t.steps) {
		return false
	}
	for i := range s.steps {
		if !s.steps[i].resembles(&t.steps[i]) {
			return false
		}
	}
	return true
}

func (a *step) resembles(b *step) bool {
	return a.Kind == b.Kind && a.role == b.role && slices.Equal(a.After, b.After) &&
		a.Launch.Cluster == b.Launch.Cluster && a.Launch.Cooperative == b.Launch.Cooperative &&
		(a.Kind != backend.CallStep || a.op == b.op)
}

// same reports whether two bound steps that resemble each other do the same.
func (a *step) same(b *step) bool {
	x, y := &a.Launch, &b.Launch
	return a.Function == b.Function && x.Grid == y.Grid && x.Variant == y.Variant && bytes.Equal(x.Params, y.Params) &&
		(x.Host == nil || a.op == b.op) && a.Transfer == b.Transfer && a.Event == b.Event && a.Fragment == b.Fragment
}
