package ptx

import (
	"fmt"
	"math/bits"

	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/space"
)

// suffixes name each space in an instruction.
var suffixes = map[space.Space]string{
	space.Invariant: ".global", space.Global: ".global", space.Shared: ".shared", space.Local: ".local",
	space.Constant: ".const", space.Param: ".param",
}

// address sets r to that of a symbol, in its own space.
func (w *writer) address(r register, s *ir.Symbol) {
	switch name := w.names[s]; s.Space {
	case ir.HostVar, ir.GlobalVar:
		start := w.compute(b64, "cvta.to.global.u64", w.compute(b64, "ld.const.u64", "["+name+"]"))
		w.emit("add.u64", r, start, s.Offset)
	default:
		w.emit("mov.u"+r.class.String()[1:], r, name)
	}
}

// pointer returns p as an address in a space, which is its own or Generic.
func (w *writer) pointer(p *ir.Value, in space.Space) string {
	own := w.spaces.Of(p)
	switch {
	case own == space.Generic || own == in || own.IsGlobal() && in.IsGlobal(): // Nil is the same in all of these.
		return w.operand(p)
	case own == space.Param:
		w.needs(77)
	}
	r := w.reg(p)
	if isShort(own) {
		r = w.compute(b64, "cvt.u64.u32", r)
	}
	return w.compute(b64, "cvta"+suffixes[own]+".u64", r).String()
}

// at returns the operand for the memory at p, and the space that it is in.
func (w *writer) at(p *ir.Value) (string, space.Space) {
	base, offset := p.Base()
	if offset != int64(int32(offset)) {
		base, offset = p, 0
	}
	in := w.spaces.Of(base)
	switch {
	case base.Op == ir.Address && (isShort(in) || in == space.Param):
		return fmt.Sprintf("[%s+%d]", w.names[base.Symbol()], offset), in
	case base.Op == ir.Param && in == space.Param:
		return fmt.Sprintf("[%s+%d]", argsName, int64(w.Inputs[base.Int].Offset)+offset), in
	case offset == 0:
		return fmt.Sprintf("[%s]", w.reg(base)), in
	default:
		return fmt.Sprintf("[%s+%d]", w.reg(base), offset), in
	}
}

// writable is at for an instruction that writes. One that would write to constant
// memory is behind a check that fails, or never runs, but has to be well formed.
func (w *writer) writable(p *ir.Value) (at, suffix string) {
	if in := w.spaces.Of(p); in == space.Constant || in == space.Param {
		return "[" + w.pointer(p, space.Generic) + "]", ""
	}
	at, in := w.at(p)
	return at, suffixes[in]
}

func (w *writer) memory(v *ir.Value) {
	switch v.Op {
	case ir.Local:
		name := fmt.Sprintf("local%d", len(w.locals))
		w.locals = append(w.locals, fmt.Sprintf("\t.local .align %d .b8 %s[%d];\n", ir.SymbolAlign, name, max(v.Args[0].Int, 1)))
		w.emit("mov.u32", w.reg(v), name)
	case ir.Offset:
		w.offset(v)
	case ir.Load:
		at, in := w.at(v.Args[0])
		mnemonic := "ld" + suffixes[in]
		if in == space.Invariant && w.early[v] {
			mnemonic = pinnedLoad
		} else if in == space.Invariant && !w.dependent { // or else it may change after the kernel has started
			mnemonic += ".nc"
		}
		w.load(v, mnemonic, at)
	default:
		at, suffix := w.writable(v.Args[0])
		x, form := v.Args[1], w.stored
		mnemonic := "st" + suffix + "." + storedType(x.Type)
		if x.Op == ir.Convert && x.Type.IsInt() && x.Type.Size() < 4 && x.Args[0].Type.IsInt() && !x.Args[0].IsConst() {
			x, form = x.Args[0], w.low // The store drops the upper bits.
		}
		w.emit(mnemonic, at, form(x))
	}
}

func (w *writer) load(v *ir.Value, mnemonic, at string) {
	switch mnemonic += "." + storedType(v.Type); {
	case v.Type == ir.Wide:
		w.emit(mnemonic, vector(w.all(v)...), at)
	case v.Type == ir.Bool:
		w.emit("setp.ne.u32", w.reg(v), w.compute(b32, mnemonic, at), 0)
	case v.Type == ir.Ptr && w.spaces.Of(v).IsGlobal():
		w.emit("cvta.to.global.u64", w.reg(v), w.compute(b64, mnemonic, at))
	default:
		w.emit(mnemonic, w.reg(v), at)
	}
}

// stored returns v in the form that it has in memory.
func (w *writer) stored(v *ir.Value) string {
	switch v.Type {
	case ir.Wide:
		return vector(w.all(v)...)
	case ir.Ptr:
		return w.pointer(v, space.Generic)
	default:
		return w.word(v)
	}
}

// word returns a scalar as a number, which for a boolean is 0 or 1.
func (w *writer) word(v *ir.Value) string {
	switch {
	case v.Type != ir.Bool:
		return w.operand(v)
	case v.IsConst():
		return immediate(v)
	default:
		return w.compute(b32, "selp.u32", 1, 0, w.reg(v)).String()
	}
}

func (w *writer) offset(v *ir.Value) {
	r, p, i, stride := w.reg(v), w.reg(v.Args[0]), v.Args[1], v.Int
	short, isExtended := extended(i)
	switch {
	case r.class == b32 && i.IsConst():
		w.emit("add.s32", r, p, int32(i.Int*stride))
	case r.class == b32:
		w.emit("add.s32", r, p, w.scaled(b32, w.low(i), int64(int32(stride))))
	case i.IsConst():
		w.emit("add.s64", r, p, i.Int*stride)
	case stride == 1:
		w.emit("add.s64", r, p, w.operand(i))
	case isExtended && stride == int64(int32(stride)) && stride > 0:
		// Unlike mad.wide, this becomes one instruction.
		w.emit("add.s64", r, p, w.compute(b64, "mul.wide."+typeOf(short.Type), w.operand(short), stride))
	default:
		w.emit("add.s64", r, p, w.scaled(b64, w.operand(i), stride))
	}
}

// scaled returns a product, as a shift where it can.
func (w *writer) scaled(c class, x string, by int64) string {
	switch {
	case by == 1:
		return x
	case by > 0 && by&(by-1) == 0 && (c == b32 || by != 1<<faultyCount):
		return w.compute(c, "shl."+c.String(), x, bits.TrailingZeros64(uint64(by))).String()
	default:
		return w.compute(c, "mul.lo.s"+c.String()[1:], x, by).String()
	}
}

// words returns a value in registers of 32 bits.
func (w *writer) words(v *ir.Value) []register {
	words := w.all(v)
	if words[0].class == b64 {
		whole := words[0]
		words = []register{w.fresh(b32), w.fresh(b32)}
		w.emit("mov.b64", vector(words...), whole)
	}
	return words
}

// short returns a narrow value in a register of 16 bits. An instruction can read either half of a word as it stands.
func (w *writer) short(v *ir.Value) register {
	if v.Op != ir.Part || v.Type.Size() != 2 {
		return w.compute(b16, "cvt.u16.u32", w.reg(v))
	}
	halves := []register{w.fresh(b16), w.fresh(b16)}
	w.emit("mov.b32", vector(halves...), w.words(v.Args[0])[v.Int/4])
	return halves[v.Int%4/2]
}

// part takes a scalar out of a wider value.
func (w *writer) part(v *ir.Value) {
	words := w.words(v.Args[0])
	word, shift := words[v.Int/4], v.Int%4*8
	switch {
	case v.Type.Size() == 8:
		w.emit("mov.b64", w.reg(v), vector(word, words[v.Int/4+1]))
	case v.Type.Size() == 4:
		w.emit("mov.b32", w.reg(v), word)
	case v.Type == ir.Bool:
		w.emit("setp.ne.u32", w.reg(v), w.compute(b32, "and.b32", word, 0xff<<shift), 0)
	default:
		w.emit("bfe."+typeOf(v.Type), w.reg(v), word, shift, v.Type.Bits())
	}
}

func (w *writer) pack(v *ir.Value) {
	var words []string
	at := int64(0)
	for _, part := range v.Args {
		switch size := part.Type.Size(); {
		case size == 8:
			lo, hi := w.fresh(b32), w.fresh(b32)
			w.emit("mov.b64", vector(lo, hi), w.reg(part))
			words = append(words, lo.String(), hi.String())
		case size == 4:
			words = append(words, w.reg(part).String())
		case at%4 == 0:
			words = append(words, w.word(part))
		default:
			// The selector's digits name bytes: from 0 those of the word so far, and from 4 the part's.
			selector := 0x3210&^((1<<(4*size)-1)<<(at%4*4)) | 0x54&(1<<(4*size)-1)<<(at%4*4)
			words[at/4] = w.compute(b32, "prmt.b32", words[at/4], w.word(part), selector).String()
		}
		at += part.Type.Size()
	}
	if v.Type.Size() == 8 {
		w.emit("mov.b64", w.reg(v), vector(words...))
		return
	}
	for i, r := range w.all(v) {
		w.emit("mov.b32", r, words[i])
	}
}
