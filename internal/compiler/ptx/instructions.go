package ptx

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/space"
)

// plain has the primitives that are one instruction, which takes their results and then
// their arguments. A ~ stands for the modifier of fastmath, and a $ for the type of the last argument.
var plain = map[string]string{
	"FMA32": "fma.rn~.f32", "FMA64": "fma.rn.f64",
	"Abs32": "abs~.f32", "Abs64": "abs.f64",
	"Floor32": "cvt.rmi~.f32.f32", "Floor64": "cvt.rmi.f64.f64",
	"Ceil32": "cvt.rpi~.f32.f32", "Ceil64": "cvt.rpi.f64.f64",
	"Trunc32": "cvt.rzi~.f32.f32", "Trunc64": "cvt.rzi.f64.f64",
	"RoundToEven32": "cvt.rni~.f32.f32", "RoundToEven64": "cvt.rni.f64.f64",
	"Sqrt64":      "sqrt.rn.f64",
	"MinNumber32": "min~.f32", "MaxNumber32": "max~.f32",
	"MinNaN32": "min.NaN.f32", "MaxNaN32": "max.NaN.f32",
	"Saturate32": "cvt~.sat.f32.f32",

	"ApproxExp2": "ex2.approx.ftz.f32", "ApproxLog2": "lg2.approx.ftz.f32",
	"ApproxSin": "sin.approx.ftz.f32", "ApproxCos": "cos.approx.ftz.f32", "ApproxTanh": "tanh.approx.f32",
	"ApproxSqrt": "sqrt.approx.ftz.f32", "ApproxRsqrt": "rsqrt.approx.ftz.f32", "ApproxReciprocal": "rcp.approx.ftz.f32",
	"ApproxRsqrt64": "rsqrt.approx.ftz.f64", "ApproxReciprocal64": "rcp.approx.ftz.f64",

	"Quotient32": "div.rn.f32", "RoundDown32": "cvt.rm.f32.$", "RoundUp32": "cvt.rp.f32.$",
	"FMADown32": "fma.rm.f32", "FMAUp32": "fma.rp.f32",
	"NarrowToHalf": "cvt.rn.f16.$", "WidenHalf": "cvt.f32.f16", "NarrowToBrain": "cvt.rn.bf16.f32",
	"AddHalf": "add.rn.f16", "MulHalf": "mul.rn.f16", "FMAHalf": "fma.rn.f16", "FMABrain": "fma.rn.bf16",

	"AddHalves": "add.rn.f16x2", "MulHalves": "mul.rn.f16x2", "FMAHalves": "fma.rn.f16x2", "FMABrains": "fma.rn.bf16x2",
	"NarrowToHalves": "cvt.rn.f16x2.f32", "NarrowToBrains": "cvt.rn.bf16x2.f32", "E4M3sToHalves": "cvt.rn.f16x2.e4m3x2",
	"NarrowToE4M3s": "cvt.rn.satfinite.e4m3x2.f32", "NarrowToE5M2s": "cvt.rn.satfinite.e5m2x2.f32",
	"DotSigned": "dp4a.s32.s32", "DotMixed": "dp4a.s32.u32", "DotUnsigned": "dp4a.u32.u32", "Logic": "lop3.b32",

	"Reverse32": "brev.b32", "Reverse64": "brev.b64", "Permute": "prmt.b32", "FunnelLeft": "shf.l.wrap.b32",
	"LeadingZeros32": "clz.b32", "LeadingZeros64": "clz.b64", "OnesCount32": "popc.b32", "OnesCount64": "popc.b64",

	"Sleep": "nanosleep.u32", "ActiveMask": "activemask.b32",
	"Fence": "fence.sc.gpu", "FenceBlock": "fence.sc.cta", "FenceSystem": "fence.sc.sys", "FenceAcquire": "fence.acq_rel.gpu",
	"FenceCluster": "fence.acq_rel.cluster",
	"WarpBarrier":  "bar.warp.sync", "CommitGroup": "cp.async.commit_group",
}

// versions has the instructions that are newer than the target that first had them.
var versions = map[string]int{"Sleep": 63, "ActiveMask": 62, "ApproxTanh": 70, "LoadMatrices": 65, "LoadMatricesTransposed": 65, "MultiplyHalf8": 65}

// special has the primitives that read registers of the hardware's.
var special = map[string][]string{
	"LaneID": {"%laneid"}, "Clock": {"%clock64"}, "Now": {"%globaltimer"},
	"ClusterBlocks": {"%cluster_nctaid.x", "%cluster_nctaid.y", "%cluster_nctaid.z"}, "BlockRank": {"%cluster_ctarank"},
}

// primitive writes a call of one of package support's primitives.
func (w *writer) primitive(v *ir.Value) {
	name := v.Extern().Func
	w.needs(versions[name])
	out := w.outputs(v)
	switch {
	case plain[name] != "":
		w.plain(v, plain[name], out)
	case special[name] != nil:
		for i, r := range out {
			w.emit("mov.u"+r.class.String()[1:], r, special[name][i])
		}
	case strings.HasPrefix(name, "Atom"):
		w.atomic(v, out[0])
	case !w.warp(v, out) && !w.tile(v, out) && !w.texture(v, out) && !w.other(v, out):
		panic("ptx: no instruction for " + name)
	}
	// Two values may take the same result.
	for _, result := range w.results[v] {
		if r := w.reg(result); r != out[result.Int] {
			w.copy([]register{r}, out[result.Int:])
		}
	}
}

// outputs returns a register for each of a call's results.
func (w *writer) outputs(call *ir.Value) []register {
	out := make([]register, len(call.ResultTypes()))
	for i, t := range call.ResultTypes() {
		if at := slices.IndexFunc(w.results[call], func(v *ir.Value) bool { return v.Int == int64(i) }); at >= 0 {
			out[i] = w.reg(w.results[call][at])
		} else {
			out[i] = w.fresh(classOf(t))
		}
	}
	return out
}

// plain gives a uint16 the register of 16 bits that a small float needs, and a count the 32 that it comes in.
func (w *writer) plain(v *ir.Value, mnemonic string, out []register) {
	var operands []any
	for _, a := range v.Args {
		mnemonic = strings.Replace(mnemonic, "$", typeOf(v.Args[len(v.Args)-1].Type), 1)
		if a.Type == ir.U16 {
			operands = append(operands, w.short(a))
		} else if strings.HasPrefix(mnemonic, "cvt") {
			operands = append(operands, w.converted(a))
		} else if strings.HasSuffix(mnemonic, "x2") { // which takes no immediates
			operands = append(operands, w.reg(a))
		} else if mnemonic == plain["FMA64"] {
			operands = append(operands, w.coefficient(a))
		} else {
			operands = append(operands, w.operand(a))
		}
	}
	switch mnemonic = strings.Replace(mnemonic, "~", w.ftz(ir.F32), 1); {
	case len(out) == 0:
		w.emit(mnemonic, operands...)
	case v.ResultTypes()[0] == ir.U16:
		w.emit("cvt.u32.u16", out[0], w.compute(b16, mnemonic, operands...))
	case v.ResultTypes()[0] == ir.I64:
		w.emit("cvt.u64.u32", out[0], w.compute(b32, mnemonic, operands...))
	default:
		w.emit(mnemonic, append([]any{out[0]}, operands...)...)
	}
}

var atomics = map[string]string{
	"AtomAdd": "add", "AtomMin": "min", "AtomMax": "max",
	"AtomAnd": "and", "AtomOr": "or", "AtomXor": "xor", "AtomSwap": "exch", "AtomCompareSwap": "cas",
	"AtomAddHalf": "add.noftz.f16", "AtomAddBrain": "add.noftz.bf16",
}

func (w *writer) atomic(v *ir.Value, r register) {
	op, t := atomics[v.Extern().Func], v.Args[1].Type
	at, suffix := w.writable(v.Args[0])
	kind, operand, old := "."+shortClass(t).String(), w.bits, r
	switch {
	case op == "add":
		kind, operand = "."+typeOf(t.Unsigned()), w.operand
	case op == "min" || op == "max":
		kind = "." + typeOf(t)
	case strings.HasSuffix(op, "f16"):
		kind, operand = map[ir.Type]string{ir.U32: "x2"}[t], func(a *ir.Value) string { return w.reg(a).String() }
	}
	if t == ir.U16 {
		w.needs(63)
		old, operand = w.fresh(b16), func(a *ir.Value) string { return w.short(a).String() }
	}
	operands := []any{old, at}
	for _, a := range v.Args[1:] {
		operands = append(operands, operand(a))
	}
	if strings.HasSuffix(op, "f16") {
		w.needs(62)
	}
	// ptxas sees for itself that a result is unused, but not in a kernel with a fence, as any report has.
	if op != "exch" && op != "cas" && len(w.results[v]) == 0 {
		w.emit("red"+suffix+"."+op+kind, operands[1:]...)
		return
	}
	if w.emit("atom"+suffix+"."+op+kind, operands...); old != r {
		w.emit("cvt.u32.u16", r, old)
	}
}

func (w *writer) other(v *ir.Value, out []register) bool {
	switch name, args := v.Extern().Func, v.Args; name {
	case "Sqrt32":
		w.plain(v, map[bool]string{false: "sqrt.rn.f32", true: "sqrt.approx.ftz.f32"}[w.FastMath], out)
	case "Copysign32", "Copysign64":
		w.emit("copysign."+typeOf(args[0].Type), out[0], w.operand(args[1]), w.operand(args[0]))
	case "Mul64":
		w.emit("mul.hi.u64", out[0], w.operand(args[0]), w.operand(args[1]))
		w.emit("mul.lo.u64", out[1], w.operand(args[0]), w.operand(args[1]))
	case "SameBits", "EitherBits", "BothBits":
		op := map[string]string{"SameBits": "setp.eq.", "EitherBits": "or.", "BothBits": "and."}[name]
		w.emit(op+classOf(args[0].Type).String(), out[0], w.bits(args[0]), w.bits(args[1]))
	case "IsGlobal", "IsShared", "IsLocal":
		w.emit("isspacep."+strings.ToLower(name[2:]), out[0], w.compute(b64, "mov.b64", w.pointer(args[0], space.Generic)))
	case "IsClusterShared":
		w.emit("isspacep.shared::cluster", out[0], w.compute(b64, "mov.b64", w.pointer(args[0], space.Generic)))
	case "MapShared":
		w.emit("mapa.u64", out[0], w.compute(b64, "mov.b64", w.pointer(args[0], space.Generic)), w.operand(args[1]))
	case "VolatileLoad":
		at, in := w.at(args[0])
		w.emit("ld"+volatile(suffixes[in])+"."+storedType(v.ResultTypes()[0]), out[0], at)
	case "LoadAny":
		w.emit("ld.cs.u64", out[0], "["+w.pointer(args[0], space.Generic)+"]")
	case "CachedLoad":
		w.needs(74)
		w.emit(pinnedLoad+".L1::evict_last.u64", out[0], w.within(args[0], space.Global))
	case "VolatileStore":
		at, suffix := w.writable(args[0])
		w.emit("st"+volatile(suffix)+"."+storedType(args[1].Type), at, w.operand(args[1]))
	case "StartCopy16":
		w.emit("cp.async.cg.shared.global", w.within(args[0], space.Shared), w.within(args[1], space.Global), 16)
	case "StartShortCopy":
		w.emit("cp.async.ca.shared.global", w.within(args[0], space.Shared), w.within(args[1], space.Global), args[2].Int)
	case "PrefetchGlobal":
		w.emit("prefetch.global.L2", w.within(args[0], space.Global))
	case intrinsic.WaitGroups:
		w.emit("cp.async.wait_group", args[0].Int)
	case "Barrier":
		w.emit(w.barrier()+".sync", 0)
	case "BarrierCount":
		w.emit(w.barrier()+".red.popc.u32", out[0], 0, w.reg(args[0]))
	case "BarrierAny":
		w.emit(w.barrier()+".red.or.pred", out[0], 0, w.reg(args[0]))
	case "ClusterBarrier":
		w.emit("barrier.cluster.arrive")
		w.emit("barrier.cluster.wait")
	default:
		return false
	}
	return true
}

// barrier names the instruction. The short form promises that all threads are at the same one.
func (w *writer) barrier() string {
	if w.Doubts.Apart() {
		return "barrier"
	}
	return "bar"
}

// volatile is for the spaces that other threads can write.
func volatile(suffix string) string {
	if suffix == "" || suffix == ".global" || suffix == ".shared" {
		return ".volatile" + suffix
	}
	return suffix
}

// within is at for a pointer that has been tested to be in a space.
func (w *writer) within(p *ir.Value, in space.Space) string {
	if w.spaces.Of(p) != space.Generic {
		at, _ := w.at(p)
		return at
	}
	return fmt.Sprintf("[%s]", w.compute(b64, "cvta.to"+suffixes[in]+".u64", w.reg(p)))
}
