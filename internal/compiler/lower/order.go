package lower

import (
	"cmp"
	"go/ast"
	"go/token"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// step is an instruction, with the position that it had in go/ssa's order.
type step struct {
	ssa.Instruction
	pos token.Pos
}

// schedule puts a function's instructions in gc's order, which early.go describes.
// go/ssa's is from left to right. So each instruction waits here until an early
// operation needs it, or its full expression ends. Variables that go/ssa keeps in
// registers have no instruction to move, and need none: no call can change them.
type schedule struct {
	*outline
	summaries

	steps map[*ssa.BasicBlock][]step
	// matters says that the two orders could give different results. If not,
	// go/ssa's is kept: it starts loads sooner.
	matters bool
	// skipped are the instructions that must not run at all.
	skipped map[ssa.Instruction]bool
	// tangled is an index whose calls can't be put in order, if there is one.
	tangled token.Pos

	block   *ssa.BasicBlock
	current *fullExpr
	// queue has the block's instructions that have had to wait, and the first
	// known of them are sure to be part of current.
	queue []*waiter
	known int
	// carried has the queues that go on after the branches of an && or ||.
	carried map[*ssa.BasicBlock][]*waiter
	waiting map[ssa.Instruction]*waiter
	// fills has the stores that make up each composite literal.
	fills map[ssa.Value][]*waiter
	// checks are instructions that run only in order to panic, as in &*p.
	checks []*waiter
	// reading and panicking count the waiting instructions with those effects.
	reading, panicking int
	seen               int
}

type waiter struct {
	step
	number int
	// effects are left out for a call, which waits only for its own record.
	effects effects
}

func newSchedule(fn *ssa.Function, known summaries) *schedule {
	blocks := reversePostorder(fn.Blocks[0])
	s := &schedule{
		outline: newOutline(fn, blocks), summaries: known,
		steps: map[*ssa.BasicBlock][]step{}, skipped: map[ssa.Instruction]bool{}, carried: map[*ssa.BasicBlock][]*waiter{},
		waiting: map[ssa.Instruction]*waiter{}, fills: map[ssa.Value][]*waiter{},
	}
	for _, b := range blocks {
		s.scan(b)
	}
	s.skipMeasured(blocks)
	return s
}

// order returns the steps that take the place of b's instructions.
func (s *schedule) order(b *ssa.BasicBlock) []step {
	if s.matters && b != s.fn.Recover {
		return s.steps[b]
	}
	steps := make([]step, len(b.Instrs))
	for i, instr := range b.Instrs {
		steps[i] = step{instr, instr.Pos()}
	}
	return steps
}

func (s *schedule) scan(b *ssa.BasicBlock) {
	s.block, s.queue, s.known = b, s.carried[b], len(s.carried[b])
	var pos, lastRecord token.Pos
	for i, instr := range b.Instrs {
		pos = cmp.Or(instr.Pos(), pos)
		switch instr := instr.(type) {
		case *ssa.DebugRef:
			lastRecord = pos
			s.record(instr)
			continue
		case *ssa.Phi:
		case *ssa.Store:
			if s.store(instr, pos) {
				continue
			}
		case *ssa.MapUpdate:
			if made, ok := instr.Map.(*ssa.MakeMap); ok && s.around(made).Node != nil && s.around(made) == s.around(instr) {
				s.wait(step{instr, pos}) // as part of a literal
				continue
			}
			s.flush(len(s.queue))
		case *ssa.If:
			s.branch(instr, lastRecord)
		default:
			if canWait(b.Instrs[i:]) {
				s.wait(step{instr, pos})
				s.reach(instr)
				continue
			}
			s.flush(len(s.queue))
		}
		s.steps[b] = append(s.steps[b], step{instr, pos})
	}
}

// store reports whether a store waits, as part of a literal, a call or an assignment.
// In a package's initializer none does: gc fills a literal there one element at a time.
func (s *schedule) store(store *ssa.Store, pos token.Pos) (waits bool) {
	if base, ok := baseOf(store.Addr).(*ssa.Alloc); ok && (base.Comment == "varargs" || base.Comment == "new") {
		s.wait(step{store, pos})
		return true
	}
	e := s.around(store)
	if e.Node == nil || store.Pos() < e.Pos() {
		s.flush(len(s.queue))
		return false
	}
	s.wait(step{store, pos})
	s.enter(e)
	s.known = len(s.queue)
	return true
}

// canWait reports whether the first of instrs is part of an expression.
func canWait(instrs []ssa.Instruction) bool {
	switch instr := instrs[0].(type) {
	case *ssa.Call:
		ref, ok := instrs[1].(*ssa.DebugRef)
		return ok && ref.X == instr
	case *ssa.Range, *ssa.Next:
		return false
	}
	_, isValue := instrs[0].(ssa.Value)
	return isValue
}

func (s *schedule) wait(st step) {
	s.seen++
	w := &waiter{step: st, number: s.seen}
	s.waiting[st.Instruction], s.queue = w, append(s.queue, w)
	switch instr := st.Instruction.(type) {
	case *ssa.Call:
		return
	case *ssa.Store:
		s.fills[baseOf(instr.Addr)] = append(s.fills[baseOf(instr.Addr)], w)
	case *ssa.MapUpdate:
		s.fills[instr.Map] = append(s.fills[instr.Map], w)
	case *ssa.UnOp, *ssa.TypeAssert:
		if len(uses(instr.(ssa.Value))) == 0 {
			s.checks = append(s.checks, w)
		}
	}
	w.effects = s.of(st.Instruction)
	s.count(w, 1)
}

func (s *schedule) count(w *waiter, n int) {
	if w.effects&reads != 0 {
		s.reading += n
	}
	if w.effects&panics != 0 {
		s.panicking += n
	}
}

// record handles the end of an expression.
func (s *schedule) record(ref *ssa.DebugRef) {
	s.enter(s.around(ref))
	if s.current.unevaluated {
		s.skip(s.queue[s.known:])
	}
	s.known = len(s.queue)
	s.reach(ref)
}

// reach evaluates the early operations that were waiting for instr.
func (s *schedule) reach(instr ssa.Instruction) {
	op := s.early[instr]
	if op == nil {
		return
	}
	// In f()[g()], go/ssa starts with the index, which must then wait.
	op.reached, s.matters = true, s.matters || op != s.current.early[0]
	for e := s.current; len(e.early) > 0 && e.early[0].reached; e.early = e.early[1:] {
		s.evaluate(e.early[0].expr, e.early[0].values...)
	}
}

func (s *schedule) enter(e *fullExpr) {
	if e != s.current {
		s.flush(s.known)
		s.current, s.checks = e, slices.DeleteFunc(s.checks, func(w *waiter) bool { return s.waiting[w.Instruction] == nil })
	}
}

func (s *schedule) skip(list []*waiter) {
	for _, w := range list {
		s.skipped[w.Instruction] = w.effects != 0 || slices.ContainsFunc(w.Operands(nil), func(operand *ssa.Value) bool {
			instr, ok := (*operand).(ssa.Instruction)
			return ok && s.skipped[instr]
		})
	}
}

// branch leaves waiting what lies to the left of an && or || that gives a value.
func (s *schedule) branch(test *ssa.If, at token.Pos) {
	if e := s.current; e != nil && len(e.early) > 0 && e.early[0].expr.End() <= at {
		// This is in the index of f()[g(a && b)], and a branch can't wait.
		if s.matters = true; slices.ContainsFunc(e.early, s.mayWrite) {
			s.tangled = at
		}
	}
	result := logicalResult(s.block)
	if result == nil {
		s.flush(len(s.queue))
		return
	}
	s.enter(s.around(result)) // A constant operand has no record of its own.
	s.evaluate(nil, test.Cond)
	s.carried[result.Block()] = s.queue
}

// logicalResult returns the record of the && or || whose first test ends b, or nil.
func logicalResult(b *ssa.BasicBlock) *ssa.DebugRef {
	for _, join := range b.Dominees() {
		for _, instr := range join.Instrs {
			if ref, ok := instr.(*ssa.DebugRef); ok && join.Comment == "binop.done" {
				return ref
			} else if _, isPhi := instr.(*ssa.Phi); !isPhi {
				break
			}
		}
	}
	return nil
}

func (s *schedule) mayWrite(op *earlyOp) bool {
	call, ok := op.values[0].(*ssa.Call)
	return ok && s.of(call)&writes != 0
}

// evaluate runs what the values of an expression are waiting for.
func (s *schedule) evaluate(expr ast.Expr, values ...ssa.Value) {
	var needed []*waiter
	var need func(instr ssa.Instruction)
	need = func(instr ssa.Instruction) {
		w := s.take(instr)
		if w == nil {
			return
		}
		needed = append(needed, w)
		for _, operand := range instr.Operands(nil) {
			if def, ok := (*operand).(ssa.Instruction); ok {
				need(def)
			}
		}
		if literal, ok := instr.(ssa.Value); ok && isMade(literal) {
			for _, store := range s.fills[literal] {
				need(store.Instruction)
			}
		}
	}
	for _, v := range values {
		if def, ok := v.(ssa.Instruction); ok {
			need(def)
		}
	}
	for _, check := range s.checks {
		if expr != nil && expr.Pos() <= check.pos && check.pos < expr.End() {
			need(check.Instruction)
		}
	}
	slices.SortFunc(needed, func(a, b *waiter) int { return cmp.Compare(a.number, b.number) })
	s.run(needed, true)
}

// flush runs the first n of the queue.
func (s *schedule) flush(n int) {
	var due []*waiter
	for _, w := range s.queue[:n] {
		if s.take(w.Instruction) != nil {
			due = append(due, w)
		}
	}
	s.queue, s.known = s.queue[n:], 0
	s.run(due, len(s.queue) == 0)
}

// take ends an instruction's wait. It returns nil if it isn't waiting.
func (s *schedule) take(instr ssa.Instruction) *waiter {
	w := s.waiting[instr]
	if w != nil {
		delete(s.waiting, instr)
		s.count(w, -1)
	}
	return w
}

// run adds steps. They overtake the instructions that still wait, if those came first.
func (s *schedule) run(list []*waiter, overtakes bool) {
	for _, w := range list {
		if overtakes && !s.matters && s.reading+s.panicking > 0 {
			e := s.of(w.Instruction)
			s.matters = e&writes != 0 || e&panics != 0 && s.panicking > 0
		}
		s.steps[s.block] = append(s.steps[s.block], w.step)
	}
}

func isMade(v ssa.Value) bool {
	switch v.(type) {
	case *ssa.Alloc, *ssa.MakeMap:
		return true
	}
	return false
}
