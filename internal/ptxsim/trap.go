package ptxsim

import (
	"fmt"
	"strings"
)

// Trap says what a thread did wrong, and where.
type Trap struct { //nolint:errname // the word for it
	Kind    TrapKind
	Message string
	// File and Line are those of the instruction's .loc, if it has one.
	File string
	Line int

	Function, Instruction string
	PTXLine               int
	Block, Thread         [3]int
}

// TrapKind classifies traps.
type TrapKind uint8

const (
	OutOfBounds TrapKind = iota + 1
	Unaligned
	ReadOnly
	Undefined
	NonCoherent
	Deadlock
	TooLong
	// Illegal is a trap instruction, or another with operands that it doesn't allow.
	Illegal
)

func (t *Trap) Error() string {
	where := ""
	if t.File != "" {
		where = fmt.Sprintf("%s:%d: ", t.File, t.Line)
	}
	return fmt.Sprintf("%s%s, in block %v, thread %v, at PTX line %d of %s: %s", where, t.Message, t.Block, t.Thread, t.PTXLine, t.Function, t.Instruction)
}

// source returns the instruction that the thread began last.
func (t *thread) source() source {
	if t.frame == nil {
		return source{}
	}
	return t.frame.fn.sources[max(t.frame.pc-1, 0)]
}

func (t *thread) trap(kind TrapKind, format string, args ...any) {
	s, fn := t.source(), t.grid.entry
	if t.frame != nil {
		fn = t.frame.fn
	}
	panic(&Trap{
		Kind: kind, Message: fmt.Sprintf(format, args...), File: t.grid.module.files[s.file], Line: s.line,
		Function: fn.name, Instruction: strings.Join(strings.Fields(s.text), " "), PTXLine: s.ptxLine,
		Block: t.block.position, Thread: position(t.index, t.grid.Block),
	})
}

func (t *thread) useUndefined(what string) {
	if allow := t.grid.AllowUndefined; allow != nil && allow() {
		return
	}
	t.trap(Undefined, "%s is undefined: it comes from a register or memory that was never written, a lane that took no part, or a division by zero", what)
}

// trapDeadlock names a thread that waits, and another that waits elsewhere.
func (c *cluster) trapDeadlock() {
	var first *thread
	for _, b := range c.blocks {
		for i := range b.threads {
			switch t := &b.threads[i]; {
			case t.state == exited:
			case first == nil:
				first = t
			case t.source() != first.source():
				s := t.source()
				first.trap(Deadlock, "deadlock: thread %d waits at PTX line %d (%s:%d), and this one can't go on either", t.index, s.ptxLine, b.grid.module.files[s.file], s.line)
			}
		}
	}
	first.trap(Deadlock, "deadlock: no thread can go on")
}
