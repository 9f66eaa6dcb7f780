package ptxsim

// A thread is one thread of a resident block.
type thread struct {
	grid  *grid
	block *block
	warp  *warp
	// index is the thread's place in its block.
	index int
	state state

	// frame is the innermost call. It is nil until the thread first runs.
	frame *frame
	// locals has the variables of all its frames, by falling address.
	locals []*region
	stack  uint64

	// steps counts the instructions of this turn, and polls the waiting
	// operations that it may still do in it.
	steps, polls int

	// meeting is the warp operation that it waits in, with mask and posted.
	meeting *meeting
	mask    uint32
	posted  [6]value
	// reduction gets the result of the bar.red that it waits in.
	reduction *reduction
	// phase is the phase of the cluster's barrier that ends its wait.
	phase int

	copies []pendingCopy
	groups int
	engineWork
}

type state uint8

const (
	ready   state = iota
	yielded       // it runs again in the next round
	inWarp
	inActiveMask
	inBarrier
	inCluster
	exited
)

func (t *thread) lane() int { return t.index % warpSize }

// A frame is one call of a function.
type frame struct {
	fn     *function
	slots  []value
	locals []*region
	// pc is the index of the next instruction.
	pc int

	caller      *frame
	callerStack uint64
	// results are the caller's variables for what the function returns.
	results []*symbol
}

// The stack grows down from stackTop. A call takes callBytes, and a gap of as many
// parts its variables.
const (
	stackTop  = 16 << 20
	callBytes = 16
)

func (t *thread) enter(fn *function) *frame {
	f := t.grid.newFrame(fn)
	f.pc, f.caller, f.callerStack = 0, t.frame, t.stack
	copy(f.slots, fn.initial)
	stack := int(t.stack) - callBytes
	for i, v := range fn.locals {
		stack = (stack - v.size - callBytes) &^ (v.align - 1)
		f.locals[i].base = uint64(stack)
		f.locals[i].forget(0, v.size)
		f.slots[v.slot].bits = uint64(stack)
	}
	if stack < 0 {
		t.trap(OutOfBounds, "the stack overflows in a call of %s", fn.name)
	}
	t.frame, t.stack, t.locals = f, uint64(stack), append(t.locals, f.locals...)
	return f
}

func (g *grid) newFrame(fn *function) *frame {
	if free := g.freeFrames[fn]; len(free) > 0 {
		g.freeFrames[fn] = free[:len(free)-1]
		return free[len(free)-1]
	}
	f := &frame{fn: fn, slots: make([]value, len(fn.initial))}
	for _, v := range fn.locals {
		f.locals = append(f.locals, newScratch(v.name, 0, v.size))
	}
	return f
}

func (t *thread) popFrame() {
	f := t.frame
	t.frame, t.stack, t.locals = f.caller, f.callerStack, t.locals[:len(t.locals)-len(f.locals)]
	t.grid.freeFrames[f.fn] = append(t.grid.freeFrames[f.fn], f)
}

// leave returns from the innermost call.
func (t *thread) leave(r []value) {
	f := t.frame
	if f.caller == nil {
		t.exit(r)
		return
	}
	copyParams(f.caller.slots, f.results, r, f.fn.results)
	t.popFrame()
}

func copyParams(to []value, toParams []*symbol, from []value, fromParams []*symbol) {
	for i, p := range toParams {
		copy(to[p.slot:p.slot+p.words()], from[fromParams[i].slot:])
	}
}

// exit ends the thread. Those that waited for it need wait no longer.
func (t *thread) exit([]value) {
	for t.frame != nil {
		t.popFrame()
	}
	t.checkEngineIsIdle()
	t.state = exited
	t.finishCopies(t.groups + 1)
	t.warp.leave(t)
	t.block.leave()
	t.block.cluster.leave(t)
}

// poll notes an operation with which the thread may be waiting for another.
func (t *thread) poll([]value) {
	if t.polls--; t.polls <= 0 {
		t.state = yielded
	}
}

// defined returns the bits of a value that must not be undefined.
func (t *thread) defined(v value, what string) uint64 {
	if v.undefined != 0 {
		t.useUndefined(what)
	}
	return v.bits
}
