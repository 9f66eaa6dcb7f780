package ptx

import (
	"strings"

	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/space"
)

// votes take the lanes last, where their primitives take them first.
var votes = map[string]string{"Ballot": "vote.sync.ballot.b32", "VoteAny": "vote.sync.any.pred", "VoteAll": "vote.sync.all.pred"}

// shuffles has each one's mode, and the lane beyond which a thread reads itself.
var shuffles = map[string]struct {
	mode string
	last int
}{"ShuffleIndex": {"idx", 31}, "ShuffleUp": {"up", 0}, "ShuffleDown": {"down", 31}, "ShuffleXor": {"bfly", 31}}

// products have the sizes of their operands a and b.
var products = map[string]struct {
	form string
	a, b int
}{
	"MultiplyHalf":  {"m16n8k16.row.col.f32.f16.f16.f32", 4, 2},
	"MultiplyBrain": {"m16n8k16.row.col.f32.bf16.bf16.f32", 4, 2},
	"MultiplyHalf8": {"m16n8k8.row.col.f32.f16.f16.f32", 2, 1},
	"MultiplyTF32":  {"m16n8k8.row.col.f32.tf32.tf32.f32", 4, 2},
	"MultiplyInt8":  {"m16n8k32.row.col.s32.s8.s8.s32", 4, 2},
	"MultiplyUint8": {"m16n8k32.row.col.s32.u8.u8.s32", 4, 2},
}

// warp writes what the lanes of a warp do together, and reports whether v is that.
func (w *writer) warp(v *ir.Value, out []register) bool {
	name, args := v.Extern().Func, v.Args
	switch op, isReduction := strings.CutPrefix(name, "Reduce"); {
	case votes[name] != "":
		w.emit(votes[name], out[0], w.reg(args[1]), w.operand(args[0]))
	case name == "Match":
		w.emit("match.any.sync."+slotType(args[1].Type).String(), out[0], w.inRegister(args[1]), w.operand(args[0]))
	case shuffles[name].mode != "":
		w.shuffle(v, out[0])
	case isReduction:
		kind := "b32"
		if op == "Add" || op == "Min" || op == "Max" {
			kind = typeOf(args[1].Type)
		}
		w.emit("redux.sync."+strings.ToLower(op)+"."+kind, out[0], w.reg(args[1]), w.operand(args[0]))
	case strings.HasPrefix(name, "LoadMatrices"):
		form := map[bool]string{true: ".trans"}[name != "LoadMatrices"]
		w.emit("ldmatrix.sync.aligned.m8n8.x4"+form+".shared.b16", vector(out...), w.within(args[0], space.Shared))
	case products[name].form != "":
		p, in := products[name], w.regs(args)
		w.emit("mma.sync.aligned."+p.form, vector(out...), vector(in[:p.a]...), vector(in[p.a:][:p.b]...), vector(in[p.a+p.b:]...))
	default:
		return false
	}
	return true
}

func (w *writer) regs(values []*ir.Value) []register {
	list := make([]register, len(values))
	for i, v := range values {
		list[i] = w.reg(v)
	}
	return list
}

// inRegister is word for an instruction that takes no immediate.
func (w *writer) inRegister(v *ir.Value) register {
	if v.Type == ir.Bool {
		return w.compute(b32, "selp.u32", 1, 0, w.reg(v))
	}
	return w.reg(v)
}

// shuffle moves 32 bits at a time.
func (w *writer) shuffle(v *ir.Value, r register) {
	s, x := shuffles[v.Extern().Func], w.inRegister(v.Args[1])
	move := func(word register) register {
		return w.compute(b32, "shfl.sync."+s.mode+".b32", word, w.operand(v.Args[2]), s.last, w.operand(v.Args[0]))
	}
	switch r.class {
	case b64:
		lo, hi := w.fresh(b32), w.fresh(b32)
		w.emit("mov.b64", vector(lo, hi), x)
		w.emit("mov.b64", r, vector(move(lo), move(hi)))
	case pred:
		w.emit("setp.ne.u32", r, move(x), 0)
	default:
		w.emit("mov.b32", r, move(x))
	}
}
