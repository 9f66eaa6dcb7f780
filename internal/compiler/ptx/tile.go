package ptx

import (
	"fmt"
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/space"
)

// The widest swizzle repeats after 1024 bytes.
const (
	tileMemory            = "weft_tiles"
	tileMemoryDeclaration = ".extern .shared .align 1024 .b8 " + tileMemory + "[];\n"
)

const (
	awaitProducts = "wgmma.wait_group.sync.aligned"
	loadBox       = "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
)

// onBarriers has the instructions that take their results, an address in shared memory, and their other arguments.
var onBarriers = map[string]string{
	"InitBarrier": "mbarrier.init.shared.b64", "TestPhase": "mbarrier.test_wait.parity.shared.b64",
	"HasPhaseEnded":   "mbarrier.try_wait.parity.shared.b64",
	"LoadSharedAgain": "ld.volatile.shared.u32",
}

// tile writes an instruction of package tile, and reports whether v is one.
func (w *writer) tile(v *ir.Value, out []register) bool {
	switch name, args := v.Extern().Func, v.Args; name {
	case intrinsic.TileMemory:
		w.emit("mov.u32", out[0], tileMemory)
	case "Keep": // Each lane reads itself.
		w.emit("shfl.sync.bfly.b32", out[0], w.reg(args[0]), 0, 31, -1)
	case intrinsic.Divide: // It counts an event for profilers.
		w.emit("pmevent", 7)
	case "JoinHalves":
		w.joinHalves(out[0], args[0], args[1])

	case "LoadIf":
		w.emit("mov.b32", out[0], 0)
		w.loadGlobal(w.guard(args[0], true)+" ", args[1], v.ResultTypes()[0], out)
	case "LoadPair":
		w.loadGlobal("", args[0], v.ResultTypes()[0], out)
	case "StoreIf":
		at, suffix := w.writable(args[1])
		form, values := w.together(args[2:])
		w.emit(w.onlyIf(args[0])+"st"+suffix+form, at, values)

	case intrinsic.LoadShared:
		w.emit("ld.shared."+storedType(v.ResultTypes()[0]), out[0], w.shared(args[0]))
	case "StoreShared":
		form, values := w.together(args[1:])
		w.emit("st.shared"+form, w.shared(args[0]), values)
	case intrinsic.LoadSharedMatrices:
		w.emit("ldmatrix.sync.aligned.m8n8.x4"+map[int64]string{1: ".trans"}[args[1].Int]+".shared.b16", vector(out...), w.shared(args[0]))
	case intrinsic.StartCopyPart:
		w.needs(75)
		w.emit(w.onlyIf(args[0])+"cp.async."+map[int64]string{0: "cg", 1: "ca"}[args[4].Int]+".shared.global.L2::128B", w.shared(args[1]), w.within(args[2], space.Global), 16, w.reg(args[3]))
	default:
		return w.hopper(v, out)
	}
	return true
}

func (w *writer) hopper(v *ir.Value, out []register) bool {
	switch name, args := v.Extern().Func, v.Args; name {
	case "Elect":
		w.emit("elect.sync", "_|"+out[0].String(), -1)
	case "FenceEngine":
		w.emit("fence.proxy.async.shared::cta")
	case "FenceBarriers":
		w.emit("fence.mbarrier_init.release.cluster")
	case "ArriveIf":
		w.emit(w.onlyIf(args[0])+"mbarrier.arrive.shared.b64", "_", w.shared(args[1]))
	case "CountIf":
		w.emit("mov.b32", out[0], 0)
		w.emit(w.onlyIf(args[0])+"atom.shared.inc.u32", out[0], w.shared(args[1]), w.operand(args[2]))
	case "ExpectBytes":
		w.emit("mbarrier.arrive.expect_tx.shared.b64", "_", w.shared(args[0]), w.operand(args[1]))
	case "LoadBox":
		w.emit(loadBox, w.shared(args[0]), w.box(args[2:]), w.shared(args[1]))
	case "LoadBoxForPair":
		const bothBlocks = 0b11
		w.emit(loadBox+".multicast::cluster", w.shared(args[0]), w.box(args[2:]), w.shared(args[1]), bothBlocks)
	case "MeetCluster":
		w.emit("barrier.cluster.arrive.relaxed")
		w.emit("barrier.cluster.wait")
	case "ArriveInBlock":
		w.emit("mbarrier.arrive.shared::cluster.b64", "_", fmt.Sprintf("[%s]", w.compute(b32, "mapa.shared::cluster.u32", w.reg(args[1]), w.operand(args[0]))))
	case "StoreBox":
		w.emit("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group", w.box(args[1:]), w.shared(args[0]))
		w.emit("cp.async.bulk.commit_group")
	case "AwaitStores":
		w.emit("cp.async.bulk.wait_group", 0)
	case "AwaitStoreReads":
		w.emit("cp.async.bulk.wait_group.read", args[0].Int)
	case intrinsic.StartProduct:
		w.product(v, out)
	case intrinsic.AwaitProducts:
		if args[0].Int >= 0 {
			w.emit(awaitProducts, args[0].Int)
		}
		w.copyAtOnce(out, args[1:])
	default:
		if onBarriers[name] == "" {
			return false
		}
		var operands []any
		for _, r := range out {
			operands = append(operands, r)
		}
		operands = append(operands, w.shared(args[0]))
		for _, a := range args[1:] {
			operands = append(operands, w.operand(a))
		}
		w.emit(onBarriers[name], operands...)
	}
	return true
}

// shared returns the operand for an address that is a number.
func (w *writer) shared(address *ir.Value) string {
	if address.Op == ir.Add && address.Args[1].IsConst() {
		return fmt.Sprintf("[%s+%d]", w.reg(address.Args[0]), int32(address.Args[1].Int))
	}
	return fmt.Sprintf("[%s]", w.reg(address))
}

// box takes a tensor map's offset among the arguments, and three coordinates.
func (w *writer) box(args []*ir.Value) string {
	start := w.compute(b64, "cvta.param.u64", w.compute(b64, "mov.u64", argsName))
	return fmt.Sprintf("[%s, %s]", w.compute(b64, "add.u64", start, args[0].Int), vector(w.regs(args[1:])...))
}

func (w *writer) onlyIf(ok *ir.Value) string {
	if ok.Is(1) {
		return ""
	}
	return w.guard(ok, true) + " "
}

func (w *writer) loadGlobal(guard string, p *ir.Value, t ir.Type, out []register) {
	at, in := w.at(p)
	mnemonic := guard + "ld" + suffixes[in]
	if in == space.Invariant && !w.dependent {
		mnemonic += ".nc"
	}
	if len(out) == 1 {
		w.emit(mnemonic+"."+storedType(t), out[0], at)
	} else {
		w.emit(mnemonic+".v2."+storedType(t), vector(out...), at)
	}
}

// together returns the type and the operand that store one value, or two neighbors.
func (w *writer) together(values []*ir.Value) (form, operand string) {
	switch t := values[0].Type; {
	case len(values) == 1:
		return "." + storedType(t), w.operand(values[0])
	case t.Size() == 2:
		pair := w.fresh(b32)
		w.joinHalves(pair, values[0], values[1])
		return ".b32", pair.String()
	default:
		return ".v2." + storedType(t), vector(w.regs(values)...)
	}
}

var pairNarrowings = map[string]string{"NarrowToBrain": "cvt.rn.bf16x2.f32", "NarrowToHalf": "cvt.rn.f16x2.f32"}

// joinHalves takes one instruction for the conversions too, where both come from float32.
func (w *writer) joinHalves(r register, lo, hi *ir.Value) {
	narrowing := func(v *ir.Value) string {
		if v.Op != ir.Result || v.Args[0].Op != ir.External || len(v.Args[0].Args) != 1 || v.Args[0].Args[0].Type != ir.F32 {
			return ""
		}
		return pairNarrowings[v.Args[0].Extern().Func]
	}
	if n := narrowing(lo); n != "" && n == narrowing(hi) {
		w.emit(n, r, w.reg(hi.Args[0].Args[0]), w.reg(lo.Args[0].Args[0]))
		return
	}
	w.emit("prmt.b32", r, w.reg(lo), w.reg(hi), 0x5410)
}

// product starts a group of wgmma. All that they read from registers is set before the fence.
func (w *writer) product(v *ir.Value, out []register) {
	form := func(i intrinsic.ProductForm) int { return int(v.Args[i].Int) }
	t, bands, cols, steps := intrinsic.FactorTypes[form(intrinsic.ProductType)], form(intrinsic.ProductBands), form(intrinsic.ProductCols), form(intrinsic.ProductSteps)
	rest := v.Args[intrinsic.ProductConstants:]
	sum, operands := rest[len(rest)-len(out):], rest[:len(rest)-len(out)]
	descriptors := func(lows []*ir.Value, high intrinsic.ProductForm) (list []string) {
		for _, low := range lows {
			list = append(list, w.compute(b64, "mov.b64", vector(w.reg(low), w.reg(v.Args[high]))).String())
		}
		return list
	}
	var lefts []string
	var modifiers []any
	kind, inRegisters := "s32", form(intrinsic.ProductLeftHigh) == 0
	if sum[0].Type.IsFloat() {
		kind, modifiers = "f32", []any{1, 1}
	}
	if own := operands[:len(operands)-steps]; inRegisters {
		for fragment := range slices.Chunk(own, 4) {
			lefts = append(lefts, vector(w.regs(fragment)...))
		}
	} else if lefts = descriptors(own, intrinsic.ProductLeftHigh); t.Bytes == 2 {
		modifiers = append(modifiers, form(intrinsic.ProductLeftTurned))
	}
	if t.Bytes == 2 {
		modifiers = append(modifiers, form(intrinsic.ProductRightTurned))
	}
	rights := descriptors(operands[len(operands)-steps:], intrinsic.ProductRightHigh)

	adds := slices.ContainsFunc(sum, func(x *ir.Value) bool { return !x.IsConst() || x.Int != 0 })
	if adds {
		w.passSums(out, sum)
	}
	w.emit("wgmma.fence.sync.aligned")
	mnemonic, width := fmt.Sprintf("wgmma.mma_async.sync.aligned.m64n%dk%d.%s.%s.%[4]s", cols, 32/t.Bytes, kind, t.PTX), cols/4
	for step := range steps {
		for band := range bands {
			var held []register
			for c := 0; c < width; c += 2 {
				held = slices.Concat(held, out[2*band*width+c:][:2], out[(2*band+1)*width+c:][:2])
			}
			keeps := map[bool]int{true: 1}[adds || step > 0]
			w.emit(mnemonic, append([]any{vector(held...), lefts[band*steps+step], rights[step], keeps}, modifiers...)...)
		}
	}
	w.emit("wgmma.commit_group.sync.aligned")
}
