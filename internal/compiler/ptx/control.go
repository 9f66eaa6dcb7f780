package ptx

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

func label(b *ir.Block) string { return fmt.Sprintf("$L%d", b.ID) }

// layout keeps each loop's blocks together, and puts last those that seldom run.
func (w *writer) layout() []*ir.Block {
	var order []*ir.Block
	seen := make([]bool, len(w.f.Blocks))
	var visit func(*ir.Block)
	visit = func(b *ir.Block) {
		seen[b.ID] = true
		// What is visited last comes first.
		next := slices.Clone(b.Succs)
		if l := w.loops.Of(b); len(next) == 2 && (l == nil || l.Contains(next[0]) || !l.Contains(next[1])) {
			slices.Reverse(next)
		}
		for _, s := range next {
			if !seen[s.ID] {
				visit(s)
			}
		}
		order = append(order, b)
	}
	visit(w.f.Blocks[0])
	slices.Reverse(order)
	rank := func(b *ir.Block) int {
		switch {
		case b.ID == 0:
			return 0
		case b.Last().Op == ir.Unreachable:
			return 2
		case b.Cold:
			return 1
		}
		return 0
	}
	slices.SortStableFunc(order, func(a, b *ir.Block) int { return rank(a) - rank(b) })
	return order
}

// incoming returns the registers that edges set for a phi. They are apart from its own,
// so that all of a block's phis change at once, and only if the edge is taken.
func (w *writer) incoming(phi *ir.Value) []register {
	if w.carried[phi] == nil {
		w.carried[phi] = w.freshFor(phi)
	}
	return w.carried[phi]
}

func (w *writer) terminator(v *ir.Value) {
	b := v.Block
	for _, s := range b.Succs {
		var sums []register
		var terms []*ir.Value
		for _, phi := range s.Phis() {
			from := phi.Args[s.PredIndex(b)]
			if w.inPlace[phi] {
				sums, terms = append(sums, w.reg(phi)), append(terms, from)
				continue
			}
			to := w.incoming(phi)
			switch phi.Type {
			case ir.Wide:
				w.copy(to, w.all(from))
			case ir.Ptr:
				w.emit("mov."+to[0].class.String(), to[0], w.pointer(from, w.spaces.Of(phi)))
			default:
				w.emit("mov."+to[0].class.String(), to[0], w.bits(from))
			}
		}
		w.passSums(sums, terms)
	}
	switch v.Op {
	case ir.Jump:
		w.jump(b.Succs[0])
	case ir.If:
		taken, other, holds := b.Succs[0], b.Succs[1], true
		if taken == w.following || other != w.following && other.ID <= b.ID {
			taken, other, holds = other, taken, false
		}
		w.emit(w.guard(v.Args[0], holds)+" bra", label(taken))
		w.jump(other)
	case ir.Return:
		for i, result := range v.Args {
			w.send(fmt.Sprintf("[result+%d]", i*slotBytes), result)
		}
		w.emit("ret")
	default:
		w.emit("exit")
	}
}

func (w *writer) jump(to *ir.Block) {
	if to != w.following {
		w.emit("bra", label(to))
	}
}

// guard returns the prefix of an instruction that runs if cond is as given.
func (w *writer) guard(cond *ir.Value, holds bool) string {
	switch {
	case cond.Op == ir.Not:
		return w.guard(cond.Args[0], !holds)
	case holds:
		return "@" + w.operand(cond)
	default:
		return "@!" + w.operand(cond)
	}
}

// Arguments and results travel in slots of 32 or 64 bits. Several results share an array.
const slotBytes = 8

func slotType(t ir.Type) class { return max(classOf(t), b32) }

// resultDeclaration is empty if there are no results, and otherwise follows the format.
func resultDeclaration(results []ir.Type, name, format string) string {
	switch len(results) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf(format, fmt.Sprintf(".param .%s %s", slotType(results[0]), name))
	default:
		return fmt.Sprintf(format, fmt.Sprintf(".param .align %d .b8 %s[%d]", slotBytes, name, slotBytes*len(results)))
	}
}

func (w *writer) send(slot string, v *ir.Value) {
	w.emit("st.param."+slotType(v.Type).String(), slot, w.stored(v))
}

// receive takes only the bits of v's own type, since foreign code may leave the rest as they are.
func (w *writer) receive(v *ir.Value, slot string) { w.load(v, "ld.param", slot) }

func (w *writer) call(v *ir.Value, name string) {
	w.lines = append(w.lines, "{")
	slots := make([]string, len(v.Args))
	for i, a := range v.Args {
		slots[i] = fmt.Sprintf("a%d", i)
		w.emit(fmt.Sprintf(".param .%s %s", slotType(a.Type), slots[i]))
		w.send("["+slots[i]+"]", a)
	}
	operands := []any{name, "(" + strings.Join(slots, ", ") + ")"}
	if results := resultDeclaration(v.ResultTypes(), "r", "%s"); results != "" {
		w.emit(results)
		operands = append([]any{"(r)"}, operands...)
	}
	w.emit("call", operands...)
	for _, result := range w.results[v] {
		w.receive(result, fmt.Sprintf("[r+%d]", result.Int*slotBytes))
	}
	w.lines = append(w.lines, "}")
}
