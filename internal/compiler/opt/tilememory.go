package opt

import (
	"fmt"
	"math"
	"slices"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/escape"
	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/support"
)

// The shared memory of tiles has the slots, then the stages of each site, then each warp's buffers for stores.
const (
	// A multiprocessor has so much, less what the driver takes for each block. The first is the least of any from 8.0.
	portableShared, hopperShared, driverShared = 100 << 10, 228 << 10, 1 << 10
	// tileAlign is that of each part.
	tileAlign = 1 << 10
	// More stages would hide no more latency, and keep other blocks from the multiprocessor.
	maxTileStages = 4
	// boxBytes is as in package tile, and ringBytes is more than its ring takes.
	boxBytes, ringBytes = 2 << 10, 32
)

func roundUp(n, unit int64) int64 { return (n + unit - 1) / unit * unit }

// planMemory gives the streams as many stages as fit, and stores what is left.
func (t *tiler) planMemory() bool {
	sites := t.calls(intrinsic.TileReserve)
	if len(sites) == 0 {
		return true
	}
	static, dynamic := t.ownSharedMemory()
	if dynamic != nil {
		return t.fail(dynamic, "a kernel with factors can't use gpu.DynamicShared, which they take", "use gpu.Shared")
	}
	fixed, perStage, streams := roundUp(support.MaxSlots*support.SlotBytes, tileAlign), int64(0), int64(0)
	end := fixed
	for _, v := range sites {
		if bytes := roundUp(v.Args[0].Int, tileAlign); v.Args[1].Is(1) {
			perStage, streams = perStage+bytes, streams+1
		} else {
			fixed += bytes
		}
	}
	all := map[bool]int64{false: portableShared, true: hopperShared}[t.hopper]
	roomFor := func(blocks int) int64 { return all/int64(blocks) - driverShared - roundUp(static, tileAlign) }
	room := roomFor(max(t.Resident, 1))
	if room < fixed+2*perStage {
		room = roomFor(1)
	}
	if room < fixed+perStage {
		return t.fail(sites[len(sites)-1], fmt.Sprintf("with this the kernel has %d KiB of shared memory, and the limit is %d",
			(all-driverShared-room+fixed+perStage)>>10, (all-driverShared)>>10), "use smaller factors, or fewer: each call that makes one has its own memory")
	}
	stages := min((room-fixed)/max(perStage, 1), maxTileStages)
	if t.hopper {
		if stages = min(stages, (support.MaxSlots-int64(len(sites))+streams)/max(streams, 1)); stages < 1 || len(sites) > support.MaxSlots {
			return false
		}
	}

	memory := t.atEntry(func(b *ir.Builder) *ir.Value {
		start := external(b, *intrinsic.Primitive(intrinsic.TileMemory), []ir.Type{ir.U32})[0]
		if t.hopper { // Otherwise ptxas reads a slow register for it at each step.
			return fromFirstLane(b, start)
		}
		return start
	})
	at := func(b *ir.Builder, offset int64) *ir.Value { return b.Binary(ir.Add, memory, b.Const(ir.U32, offset)) }
	slot := int64(0)
	t.answer(intrinsic.TileReserve, func(b *ir.Builder, call *ir.Value) []*ir.Value {
		bytes, n := roundUp(call.Args[0].Int, tileAlign), map[int64]int64{0: 1, 1: stages}[call.Args[1].Int]
		// Site zero is none.
		t.stages = append(t.stages, n)
		results := []*ir.Value{b.Int(int64(len(t.stages))), at(b, end), b.Int(n), b.Int(bytes), at(b, slot*support.SlotBytes), t.zeroedVariable(ringBytes)}
		end, slot = end+n*bytes, slot+n
		return results
	})
	if !t.hopper {
		t.Kernel.Tiles.SharedBytes = int(end)
		t.settleSizes()
		return true
	}

	if !t.mapLoads() {
		return false
	}
	end += t.mapStores(func(b *ir.Builder) *ir.Value { return at(b, end) }, (room-end)/(t.warps*boxBytes)) * t.warps * boxBytes
	t.Kernel.Tiles.EngineSharedBytes, t.Slots = int(end), slot
	warp := t.atEntry(func(b *ir.Builder) *ir.Value {
		return fromFirstLane(b, b.Binary(ir.Div, b.Convert(ir.U32, b.Special(ir.ThreadX)), b.Const(ir.U32, warpSize)))
	})
	t.answer(intrinsic.TileWarpIndex, func(*ir.Builder, *ir.Value) []*ir.Value { return []*ir.Value{warp} })
	t.answer(intrinsic.IsPaired, func(b *ir.Builder, _ *ir.Value) []*ir.Value { return []*ir.Value{IsPaired(b, &t.Kernel.Tiles)} })
	t.settleSizes()
	return t.Kernel.ParamBytes <= abi.MaxParamBytes
}

// fromFirstLane returns a word in a form that ptxas keeps in one register for the whole warp.
func fromFirstLane(b *ir.Builder, word *ir.Value) *ir.Value {
	return external(b, *intrinsic.Primitive("ShuffleIndex"), []ir.Type{ir.U32}, b.Const(ir.U32, math.MaxUint32), word, b.Const(ir.U32, 0))[0]
}

func (t *tiler) atEntry(build func(*ir.Builder) *ir.Value) *ir.Value {
	b := &ir.Builder{Func: t.f, Block: &ir.Block{}}
	v := build(b)
	t.f.Blocks[0].Insert(0, b.Block.Values...)
	return v
}

func (t *tiler) zeroedVariable(bytes int64) *ir.Value {
	return t.atEntry(func(b *ir.Builder) *ir.Value {
		p := b.EmitInt(ir.Alloc, ir.Ptr, ir.U32.Size(), b.Int(bytes))
		b.EmitInt(ir.Zero, ir.Void, ir.U32.Size(), p, b.Int(bytes))
		return p
	})
}

// ownSharedMemory returns the bytes of gpu.Shared, and a use of gpu.DynamicShared if there is one.
func (t *tiler) ownSharedMemory() (static int64, dynamic *ir.Value) {
	seen := map[*ir.Symbol]bool{}
	for _, f := range ir.Reachable(t.f) {
		for v := range f.Values() {
			for _, a := range v.Args {
				switch {
				case a.Op == ir.Address && a.Symbol().Space == ir.DynamicShared, a.Op == ir.Special && ir.Register(a.Int) == ir.DynamicSharedBytes:
					dynamic = v
				case a.Op == ir.Address && a.Symbol().Space == ir.Shared && !seen[a.Symbol()]:
					seen[a.Symbol()], static = true, static+a.Symbol().Room()
				}
			}
		}
	}
	return static, dynamic
}

// The arguments of a request for a tensor map: a matrix, as package tile has it, and then a box.
const (
	matrixElems = 0
	matrixRows  = 4
	boxRows     = 8
	boxWidth    = 9
	// The last is a store's count of boxes, or says that a load is for a pair.
	boxCount, forPair = 10, 10
)

// tensorOf returns the parameter whose last two dimensions a request is about, and the input for its start. If the compiler can't tell, that is nil.
func (t *tiler) tensorOf(call *ir.Value) (param int, start *ir.Value) {
	elems := call.Args[matrixElems]
	if elems.Op != ir.Param {
		return 0, nil
	}
	// After the address come the length, the start, the sizes and the strides.
	param = t.Inputs[elems.Int].Param
	own := t.f.Params[elems.Int:][:t.Kernel.Params[param].Size/8]
	rank := (len(own) - 3) / 2
	if rank < 2 || !slices.Equal(call.Args[matrixRows:boxRows], slices.Concat(own[1+rank:3+rank], own[len(own)-2:])) {
		return 0, nil
	}
	return param, own[2]
}

// addMap returns the index of the map that a request asks for.
func (t *tiler) addMap(call *ir.Value, param int, store bool) int {
	d := &t.Kernel
	m := abi.TensorMap{Param: param, ElemBytes: int(call.Extern().TypeArgs[0].Size()), Rows: int(call.Args[boxRows].Int), Bytes: int(call.Args[boxWidth].Int), Store: store}
	m.ForPair = !store && call.Args[forPair].Is(1)
	if i := slices.IndexFunc(d.Tiles.Maps, func(old abi.TensorMap) bool { old.Offset = 0; return old == m }); i >= 0 {
		return i
	}
	if d.Tiles.Maps == nil {
		d.Tiles.Made = int(roundUp(int64(d.ParamBytes), ir.U32.Size()))
		d.ParamBytes = d.Tiles.Made + int(ir.U32.Size())
	}
	m.Offset = int(roundUp(int64(d.ParamBytes), abi.TensorMapAlign))
	d.Tiles.Maps, d.ParamBytes = append(d.Tiles.Maps, m), m.Offset+abi.TensorMapBytes
	return len(d.Tiles.Maps) - 1
}

// mapLoads reports whether the engine can fetch every factor. It doesn't see the kernel's own writes in order.
func (t *tiler) mapLoads() bool {
	calls := t.calls(intrinsic.TileLoadMap)
	for _, call := range calls {
		if _, start := t.tensorOf(call); start == nil || !t.Inputs[call.Args[matrixElems].Int].Invariant {
			return false
		}
	}
	t.answer(intrinsic.TileLoadMap, func(b *ir.Builder, call *ir.Value) []*ir.Value {
		param, start := t.tensorOf(call)
		i := t.addMap(call, param, false)
		return []*ir.Value{b.Int(int64(t.Kernel.Tiles.Maps[i].Offset)), start}
	})
	return len(calls) > 0
}

// mapStores gives the engine each store that nothing else in the kernel must be ordered with. It returns how many
// buffers a warp gets, of the most that fit.
func (t *tiler) mapStores(address func(*ir.Builder) *ir.Value, most int64) (buffers int64) {
	calls, memory, mapped := t.calls(intrinsic.TileStoreMap), t.aliases(t.f), map[*ir.Value]bool{}
	for _, call := range calls {
		param, start := t.tensorOf(call)
		reaches := func(p *ir.Value) bool { return p.Type == ir.Ptr && memory.mayShare(p, call.Args[matrixElems]) }
		isRival := func(v *ir.Value) bool {
			_, written := escape.Accesses(v)
			switch {
			case v == call || isForTiler(v) && !isCall(v, intrinsic.TileStoreMap):
				return false
			case v.Op == ir.Call || isForTiler(v):
				return slices.ContainsFunc(v.Args, reaches)
			}
			// The store's own ways without the engine are still there.
			return slices.ContainsFunc(written, reaches) && (!inTilePackage(v) || !isWithin(v.Loc, call.Loc.Caller))
		}
		if mapped[call] = start != nil && most > 0 && !t.Kernel.Params[param].Reads && !slices.ContainsFunc(slices.Collect(t.f.Values()), isRival); mapped[call] {
			buffers = max(buffers, min(call.Args[boxCount].Int, most))
		}
	}
	t.answer(intrinsic.TileStoreMap, func(b *ir.Builder, call *ir.Value) []*ir.Value {
		if !mapped[call] {
			return []*ir.Value{b.Int(0), b.Int(0), b.Bool(false), b.Const(ir.U32, 0), b.Int(0)}
		}
		param, start := t.tensorOf(call)
		i := t.addMap(call, param, true)
		return []*ir.Value{b.Int(int64(t.Kernel.Tiles.Maps[i].Offset)), start, isMade(b, &t.Kernel.Tiles, 1<<i), address(b), b.Int(buffers)}
	})
	return buffers
}

// isMade tests a bit of the launcher's.
func isMade(b *ir.Builder, t *abi.Tiles, bit int64) *ir.Value {
	made := b.Emit(ir.Load, ir.U32, b.Field(b.Address(arguments), int64(t.Made)))
	return b.IsSet(b.Binary(ir.And, made, b.Const(ir.U32, bit)))
}

// isWithin reports whether a place is in the same inlined call as another.
func isWithin(at, other *ir.Loc) bool {
	for at != nil && at.Caller != other.Caller {
		at = at.Caller
	}
	return at != nil
}
