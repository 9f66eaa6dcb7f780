package ptx

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/space"
)

// class is a kind of register. An integer of fewer than 32 bits is kept in 32, extended as
// its type says, and a float in a register of its width.
type class uint8

const (
	pred class = iota
	b16
	b32
	b64
	classes
)

var classNames = [classes]struct{ typ, prefix string }{{"pred", "%p"}, {"b16", "%h"}, {"b32", "%r"}, {"b64", "%d"}}

func (c class) String() string { return classNames[c].typ }

type register struct {
	class class
	n     int
}

func (r register) String() string { return classNames[r.class].prefix + strconv.Itoa(r.n) }

func (w *writer) fresh(c class) register {
	w.counts[c]++
	return register{c, w.counts[c] - 1}
}

// compute emits an instruction into a fresh register.
func (w *writer) compute(c class, mnemonic string, operands ...any) register {
	r := w.fresh(c)
	w.emit(mnemonic, append([]any{r}, operands...)...)
	return r
}

func (w *writer) registerDeclarations() string {
	var out strings.Builder
	for c, n := range w.counts {
		if n > 0 {
			fmt.Fprintf(&out, "\t.reg .%s %s<%d>;\n", class(c), classNames[c].prefix, n)
		}
	}
	return out.String()
}

func classOf(t ir.Type) class {
	switch {
	case t == ir.Bool:
		return pred
	case t.Size() == 8:
		return b64
	default:
		return b32
	}
}

// isShort reports whether addresses in a space have 32 bits.
func isShort(s space.Space) bool { return s == space.Shared || s == space.Local || s == space.Constant }

func (w *writer) classOf(v *ir.Value) class {
	if v.Type == ir.Ptr && isShort(w.spaces.Of(v)) {
		return b32
	}
	return classOf(v.Type)
}

// all returns the registers of a value, of which only a Wide has more than one.
func (w *writer) all(v *ir.Value) []register {
	if w.registers[v] == nil {
		w.registers[v] = w.freshFor(v)
		if v.Block == nil {
			w.floating = append(w.floating, v)
		}
	}
	return w.registers[v]
}

func (w *writer) freshFor(v *ir.Value) []register {
	if v.Type == ir.Wide {
		return []register{w.fresh(b32), w.fresh(b32), w.fresh(b32), w.fresh(b32)}
	}
	return []register{w.fresh(w.classOf(v))}
}

// reg returns a scalar's register.
func (w *writer) reg(v *ir.Value) register { return w.all(v)[0] }

// operand is reg, or an immediate for a constant.
func (w *writer) operand(v *ir.Value) string {
	for v.Op == ir.Round {
		v = v.Args[0]
	}
	if v.Op == ir.Const && v.Type != ir.Bool {
		return immediate(v)
	}
	return w.reg(v).String()
}

// bits is operand for an instruction that takes a float as its encoding.
func (w *writer) bits(v *ir.Value) string {
	if v.Op == ir.Const && v.Type.IsFloat() {
		return strconv.FormatInt(v.Int, 10)
	}
	return w.operand(v)
}

func immediate(v *ir.Value) string {
	switch v.Type {
	case ir.F32:
		return fmt.Sprintf("0f%08X", v.Int)
	case ir.F64:
		return fmt.Sprintf("0d%016X", uint64(v.Int))
	default:
		return strconv.FormatInt(v.Int, 10)
	}
}

// typeOf names the type in which instructions compute a t.
func typeOf(t ir.Type) string {
	switch {
	case t == ir.Bool:
		return "pred"
	case t.IsFloat():
		return t.String()
	case t.IsSigned():
		return "s" + classOf(t).String()[1:]
	default:
		return "u" + classOf(t).String()[1:]
	}
}

// storedType names a t as it is in memory.
func storedType(t ir.Type) string {
	switch {
	case t == ir.Wide:
		return "v4.b32"
	case t.IsSigned():
		return fmt.Sprintf("s%d", t.Bits())
	case t.IsFloat():
		return t.String()
	default:
		return fmt.Sprintf("u%d", t.Bits())
	}
}

func vector[T any](items ...T) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = fmt.Sprint(item)
	}
	return "{" + strings.Join(texts, ", ") + "}"
}

func (w *writer) copy(to, from []register) {
	for i, r := range to {
		w.emit("mov."+r.class.String(), r, from[i])
	}
}

// define sets the register of a value that belongs to no block, at the function's start.
func (w *writer) define(v *ir.Value) {
	r := w.reg(v)
	switch v.Op {
	case ir.Const:
		for _, r := range w.all(v) {
			w.emit("mov."+r.class.String(), r, v.Int)
		}
	case ir.Special:
		w.emit("cvt.u64.u32", r, w.special(v))
	case ir.Address:
		w.address(r, v.Symbol())
	default:
		w.parameter(v)
	}
}

// special reads a register of the hardware's, which has 32 bits.
func (w *writer) special(v *ir.Value) register {
	name := "%dynamic_smem_size"
	if r := ir.Register(v.Int); r < ir.DynamicSharedBytes {
		name = [...]string{"%tid.", "%ctaid.", "%ntid.", "%nctaid."}[r/3] + "xyz"[r%3:r%3+1]
	}
	return w.compute(b32, "mov.u32", name)
}

func (w *writer) parameter(v *ir.Value) {
	if !w.isEntry {
		w.receive(v, fmt.Sprintf("[p%d]", v.Int))
		return
	}
	in := w.Inputs[v.Int]
	at := fmt.Sprintf("[%s+%d]", argsName, in.Offset)
	switch {
	case in.Indirect:
		w.emit("add.u64", w.reg(v), w.compute(b64, "mov.u64", argsName), in.Offset)
	case v.Type == ir.Ptr:
		w.emit("cvta.to.global.u64", w.reg(v), w.compute(b64, "ld.param.u64", at))
	default:
		w.load(v, "ld.param", at)
	}
}

// renumber numbers a function's registers in the order in which its text first has them.
// They were handed out backwards. This reads better, and compresses far better.
func (w *writer) renumber(body string) string {
	var numbers [classes][]int // the new one plus 1, by the old
	var used [classes]int
	for c, n := range w.counts {
		numbers[c] = make([]int, n)
	}
	out := make([]byte, 0, len(body))
	for {
		at := strings.IndexByte(body, '%')
		if at < 0 {
			return string(append(out, body...))
		}
		prefix := body[at : at+2]
		out, body = append(out, body[:at+2]...), body[at+2:]
		c := slices.IndexFunc(classNames[:], func(name struct{ typ, prefix string }) bool { return name.prefix == prefix })
		old, digits := 0, 0
		for ; '0' <= body[digits] && body[digits] <= '9'; digits++ {
			old = 10*old + int(body[digits]-'0')
		}
		if c < 0 || digits == 0 {
			continue
		}
		if numbers[c][old] == 0 {
			used[c]++
			numbers[c][old] = used[c]
		}
		out, body = strconv.AppendInt(out, int64(numbers[c][old]-1), 10), body[digits:]
	}
}
