package opt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/uniformity"
)

// Package tile is Go that loops over slices of a thread's elements, and asks the compiler questions. Once it is
// inlined its sizes are constants. The pass here then answers the questions, unrolls the loops, and turns
// each tile into values. It does so twice: for any GPU in the entry, and for Hopper in a variant.

// engineVariant names that variant.
const engineVariant = "hopper"

func isCall(v *ir.Value, name string) bool { return v.Op == ir.External && v.Extern().Func == name }

// isForTiler reports whether v is one of the operations that lowerTiles removes.
func isForTiler(v *ir.Value) bool {
	return v.Op == ir.External && strings.HasPrefix(v.Extern().Func, "tile.")
}

func isCollective(v *ir.Value) bool { return v.Op == ir.External && v.Extern().Collective }
func isRolled(v *ir.Value) bool     { return v.Op == ir.If && v.Int == ir.Rolled }

func isRolledLoop(l *ir.Loop) bool {
	return slices.ContainsFunc(l.Blocks, func(b *ir.Block) bool { return isRolled(b.Last()) && leaves(l, b) != nil })
}

func inTilePackage(v *ir.Value) bool {
	return v.Loc != nil && v.Loc.Func != nil && v.Loc.Func.Package == intrinsic.TilePath
}

// keepTilesWhole has a kernel with tiles inlined whole. Its library has so many branches before
// they are folded that nothing else would be.
func keepTilesWhole(k *kernel) {
	const maxForced = 3000
	funcs := k.Funcs()
	var first *ir.Value
	for _, f := range funcs {
		for v := range f.Values() {
			if first == nil && isForTiler(v) {
				first = v
			}
		}
	}
	if k.tiles = first != nil; !k.tiles {
		return
	}
	if b := k.Kernel.Block; b[0] == 0 || b[0]%warpSize != 0 || b[1] != 1 || b[2] != 1 {
		k.refuse(place(first), "tiles need a block of one dimension, whose size is fixed and a multiple of 32", "add block=128 or block=256 to the kernel's directive")
	}
	if slices.ContainsFunc(k.Inputs, func(in ir.Input) bool { return in.Listed != nil }) {
		k.refuse(place(first), "a kernel with tiles can't have specialize=", "pass the value as a constant to a function that two kernels share")
	}
	for _, f := range funcs {
		f.AlwaysInline = f.AlwaysInline || !f.Compact && f.Size() < maxForced
	}
}

// tiler works on one entry.
type tiler struct {
	*kernel
	f      *ir.Func
	hopper bool
	warps  int64
	// stages is the number that each site has.
	stages []int64
}

func lowerTiles(k *kernel) {
	if !k.tiles {
		return
	}
	addPlainVariant(k)
	portable := &tiler{kernel: k, f: k.Entry, warps: int64(k.Kernel.Block[0] / warpSize)}
	ok := len(k.Refused) == 0 && portable.checkInlined() && portable.lower()
	if before := k.Kernel; ok && k.Variants != nil && portable.warps%groupWarps == 0 && k.Kernel.Tiles.SharedBytes > 0 {
		k.Variants[0].Name = engineVariant
		if (&tiler{kernel: k, f: k.Variants[0], hopper: true, warps: portable.warps}).lower() {
			return
		}
		k.Kernel = before
	}
	if k.Variants = nil; !ok {
		// Later passes would stumble over what is left.
		start := k.Entry.Blocks[0]
		start.Unlink()
		start.Values = nil
		(&ir.Builder{Func: k.Entry, Block: start}).Emit(ir.Return, ir.Void)
		k.Entry.Order()
	}
}

const warpSize, groupWarps = 32, 4

func (t *tiler) checkInlined() bool {
	firsts := findIn(t.Funcs(), isForTiler)
	for v := range t.f.Values() {
		if v.Op == ir.Call && firsts[v.Callee()] != nil {
			t.refuse(placeThrough(v, firsts[v.Callee()]), "tiles can't be used in a function that can't be inlined", "leave out recursion, or split the kernel if it is very large")
			return false
		}
	}
	return true
}

// lower reports whether it could do it all. Only the entry gives reasons.
func (t *tiler) lower() bool {
	t.answer(intrinsic.TileOnHopper, func(*ir.Builder, *ir.Value) []*ir.Value { return []*ir.Value{t.f.Bool(t.hopper)} })
	t.answer(intrinsic.TileFastMath, func(*ir.Builder, *ir.Value) []*ir.Value { return []*ir.Value{t.f.Bool(t.FastMath)} })
	t.startPairing()
	t.settleSizes()
	if !t.checkNeeds() {
		return false
	}
	t.arrangeWarps()
	t.findSharedStreams()
	if !t.planMemory() || !t.checkAgreement() {
		return false
	}
	t.unrollAll(func(l *ir.Loop, test *ir.Block) bool { return inTilePackage(test.Last()) }, maxLibraryTrips)
	if !t.splitTiles(t.planWaits()) {
		return false
	}
	t.carryLastProducts()
	t.delayCopies()
	t.countGroups()
	t.joinStageChanges()
	for v := range t.f.Values() {
		switch {
		case v.Op != ir.If || v.Args[0].Op != ir.Result:
		case isCall(v.Args[0].Args[0], intrinsic.TileRolled):
			v.Int = ir.Rolled
		case isCall(v.Args[0].Args[0], intrinsic.TileSeldom):
			v.Block.Succs[0].Cold = true
		}
	}
	t.keepFirstArgument(intrinsic.TileRolled)
	t.keepFirstArgument(intrinsic.TileSeldom)
	t.tidy(t.f)
	return true
}

func (t *tiler) fail(v *ir.Value, message, hint string) bool {
	if !t.hopper {
		t.refuse(place(v), message, hint)
	}
	return false
}

func (t *tiler) calls(name string) []*ir.Value {
	t.f.Order()
	return slices.DeleteFunc(slices.Collect(t.f.Values()), func(v *ir.Value) bool { return !isCall(v, name) })
}

// answer puts what build makes in place of each call of a function.
func (t *tiler) answer(name string, build func(b *ir.Builder, call *ir.Value) []*ir.Value) {
	results := map[*ir.Value][]*ir.Value{}
	for _, call := range t.calls(name) {
		b := &ir.Builder{Func: t.f, Block: &ir.Block{}, Loc: call.Loc}
		results[call] = build(b, call)
		call.InsertBefore(b.Block.Values...)
	}
	for v := range t.f.Values() {
		if v.Op == ir.Result && results[v.Args[0]] != nil {
			v.Replace(results[v.Args[0]][v.Int])
		}
	}
	for call := range results {
		call.Delete()
	}
	t.f.Sweep()
}

func (t *tiler) drop(name string) {
	t.answer(name, func(*ir.Builder, *ir.Value) []*ir.Value { return nil })
}

func (t *tiler) keepFirstArgument(name string) {
	t.answer(name, func(_ *ir.Builder, call *ir.Value) []*ir.Value { return call.Args[:1] })
}

// external appends a call.
func external(b *ir.Builder, in intrinsic.Intrinsic, results []ir.Type, args ...*ir.Value) []*ir.Value {
	return b.Results(b.EmitAux(ir.External, &ir.Extern{Intrinsic: in, Name: "support." + in.Func, Results: results}, args...), results)
}

// A kernel's own loop over an array of tiles may have so many iterations, and one of the library's so many.
const maxOwnTrips, maxLibraryTrips = 32, 1024

// settleSizes folds all that it can, so that sizes become constants and tiles leave memory.
func (t *tiler) settleSizes() {
	indexesArray := func(l *ir.Loop, test *ir.Block) bool {
		return !inTilePackage(test.Last()) && loopHas(l, isForTiler) && loopHas(l, func(v *ir.Value) bool {
			return v.Op == ir.Offset && !inTilePackage(v) && v.Root().Op == ir.Alloc && l.Contains(v.Args[1].Block)
		})
	}
	for more := true; more; {
		t.tidy(t.f)
		size := t.f.Size()
		if !t.skips("fields") {
			splitLocals(t.kernel, t.f)
		}
		more = removeIdleCycles(t.f) || t.unrollAll(indexesArray, maxOwnTrips) || t.f.Size() < size
	}
}

// removeIdleCycles replaces each phi that, through others, can have only one value. It reports whether it found any.
func removeIdleCycles(f *ir.Func) (found bool) {
	for v := range f.Values() {
		if v.Op != ir.Phi {
			continue
		}
		if list := origins(v); len(list) == 1 {
			v.Replace(list[0])
			found = true
		}
	}
	f.Sweep()
	return found
}

// origins returns the values that v may be, other than phis.
func origins(v *ir.Value) (list []*ir.Value) {
	seen := map[*ir.Value]bool{}
	for work := []*ir.Value{v}; len(work) > 0; work = work[1:] {
		switch w := work[0].Resolved(); {
		case seen[w]:
		case w.Op == ir.Phi:
			seen[w], work = true, append(work, w.Args...)
		default:
			seen[w], list = true, append(list, w)
		}
	}
	return list
}

// unrollAll unrolls the wanted loops whose count is a constant, whatever they weigh. It reports whether there were any.
func (t *tiler) unrollAll(wanted func(l *ir.Loop, test *ir.Block) bool, most int) (some bool) {
	for ; ; some = true {
		loops := normalLoops(t.f)
		var chosen []*ir.Loop
		trips := map[*ir.Loop]int{}
		for _, l := range loops.All {
			if slices.ContainsFunc(chosen, func(inner *ir.Loop) bool { return l.Contains(inner.Header) }) {
				continue
			}
			if n, test := tripCount(loops, l, most, nil); n > 0 && wanted(l, test) {
				chosen, trips[l] = append(chosen, l), n
			}
		}
		if chosen == nil {
			simplify(t.f)
			return some
		}
		demoteLoops(t.f, chosen)
		for _, l := range chosen {
			for range trips[l] {
				continueAt(l, enterCopy(preheader(l), l.Header, l.Blocks), l.Header)
			}
		}
		promote(t.f)
		t.tidy(t.f)
	}
}

func allConstant(values []*ir.Value) bool {
	return !slices.ContainsFunc(values, func(v *ir.Value) bool { return !v.IsConst() })
}

// checkNeeds stops at the first that fails, from which others may follow.
func (t *tiler) checkNeeds() bool {
	t.f.Order()
	for v := range t.f.Values() {
		switch {
		case isCall(v, intrinsic.TileNeed) && (!v.Args[0].IsConst() || !allConstant(v.Args[3:])):
			return t.fail(v, "the size of this tile or factor is not a constant",
				"give sizes as constants, keep each variable to one size and one stream, and index arrays of them by constants")
		case isCall(v, intrinsic.TileNeed) && v.Args[0].Is(0):
			text, offset := v.Args[1].Base()
			shape := func(i int) string { return fmt.Sprintf("%d×%d", v.Args[i].Int, v.Args[i+1].Int) }
			message := fmt.Sprintf(string(text.Symbol().Data[offset:][:v.Args[2].Int]), shape(3), shape(5), v.Args[5].Int, v.Args[6].Int)
			message, hint, _ := strings.Cut(message, ": ")
			return t.fail(v, message, hint)
		case isCall(v, intrinsic.TileNeedConstant) && !allConstant(v.Args):
			return t.fail(v, "this factor is transposed, or made from a tile, only on some paths", "multiply in each branch")
		}
	}
	t.drop(intrinsic.TileNeed)
	t.drop(intrinsic.TileNeedConstant)
	return true
}

// checkAgreement refuses an operation that only some threads may come to, or for which they may give different places.
func (t *tiler) checkAgreement() bool {
	if !t.hopper {
		u := uniformity.Among(t.f, t.provenGroup(t.f, uniformity.Block))
		for v := range t.f.Values() {
			if !isForTiler(v) || !v.Synchronizes() {
				continue
			}
			if branch := u.DivergentBranch(v.Block, anyBlock); branch != nil || len(u.Loops.Irreducible) > 0 {
				message := "all the threads of a block must use a tile together, and a condition may keep some from this"
				if at := place(cmp.Or(branch, v.Block).Last()).Visible(); at != nil {
					message += fmt.Sprintf(", on line %d", t.Fset.Position(at.Pos).Line)
				}
				return t.fail(v, message, "base the condition on the block's position, on arguments, or on shared memory after a barrier")
			}
			if isCall(v, intrinsic.TileAgree) && slices.ContainsFunc(v.Args, func(a *ir.Value) bool { return u.DiffersAt(a, v.Block) }) {
				return t.fail(v, "this region's tensor, place or count may differ between the threads of a block",
					"base them on the block's position, on arguments, or on shared memory after a barrier")
			}
		}
	}
	t.drop(intrinsic.TileAgree)
	return true
}

// arrangeWarps lets warps share rows where that makes their parts of a product squarer, so that they load fewer fragments.
func (t *tiler) arrangeWarps() {
	shapes, across := t.calls(intrinsic.TileWarpsAcross), int64(1)
	loads := func(across int64) (n int64) {
		for _, v := range shapes {
			rows, cols := v.Args[0].Int, v.Args[1].Int
			if cols > 1 && cols%(16*across) != 0 && across > 1 {
				return 1 << 62
			}
			if rows > 1 && cols > 1 {
				n += rows*across/t.warps + cols/across
			}
		}
		return n
	}
	if !t.hopper && len(t.calls(intrinsic.TileWholeRows)) == 0 && len(t.calls(intrinsic.TileReserve)) > 0 {
		for t.warps%(2*across) == 0 && loads(2*across) < loads(across) {
			across *= 2
		}
	}
	t.drop(intrinsic.TileWholeRows)
	t.answer(intrinsic.TileWarpsAcross, func(*ir.Builder, *ir.Value) []*ir.Value { return []*ir.Value{t.f.Int(across)} })
	t.tidy(t.f)
}
