package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// tileSplitter turns each handle of a tile into the values of its elements.
type tileSplitter struct {
	*tiler
	elements map[*ir.Value][]*ir.Value
	// lost is set if some handle has come from memory.
	lost bool
}

// splitTiles removes the handles, after which the library's slices can become values too.
func (t *tiler) splitTiles(waits waitPlan) bool {
	t.drop(intrinsic.TileRetireAll) // which the entry has no need of
	s := &tileSplitter{tiler: t, elements: map[*ir.Value][]*ir.Value{}}
	before := func(v *ir.Value, build func(b *ir.Builder)) {
		b := &ir.Builder{Func: t.f, Block: &ir.Block{}, Loc: v.Loc}
		build(b)
		v.InsertBefore(b.Block.Values...)
	}
	load := func(b *ir.Builder, typ ir.Type, slice []*ir.Value) []*ir.Value {
		values := make([]*ir.Value, slice[1].Int)
		for i := range values {
			values[i] = b.Emit(ir.Load, typ, b.Field(slice[0], int64(i)*typ.Size()))
		}
		return values
	}
	for _, v := range t.calls(intrinsic.TilePack) {
		before(v, func(b *ir.Builder) { s.elements[v] = load(b, v.Extern().TypeArgs[0], v.Args) })
	}
	products, started := t.calls(intrinsic.TileProduct), map[*ir.Value]*ir.Value{}
	for _, v := range products {
		before(v, func(b *ir.Builder) {
			form, rest := v.Args[:intrinsic.ProductConstants], v.Args[intrinsic.ProductConstants:]
			held := slices.Repeat(v.Extern().TypeArgs, int(form[intrinsic.ProductBands].Int*form[intrinsic.ProductCols].Int/2))
			s.elements[v] = external(b, intrinsic.Collective(intrinsic.StartProduct), held, slices.Concat(form, load(b, ir.U32, rest[1:]), load(b, ir.U32, rest[4:]))...)
			started[v] = s.elements[v][0].Args[0]
			started[v].Args[intrinsic.ProductLeftSite], started[v].Args[intrinsic.ProductRightSite] = b.Int(0), b.Int(0)
		})
	}
	for _, v := range slices.Concat(products, t.calls(intrinsic.TileUnpack)) {
		if p := started[v]; p != nil {
			p.Args = append(p.Args, s.split(v.Args[intrinsic.ProductConstants], p.ResultTypes())...)
		} else {
			before(v, func(b *ir.Builder) { s.unpack(b, v, waits) })
		}
		if s.lost {
			return t.fail(v, "this tile would have to be kept in memory", "keep tiles in variables, or in arrays that only constants index")
		}
	}
	none := func(b *ir.Builder, _ *ir.Value) []*ir.Value { return []*ir.Value{b.Const(ir.U64, 0)} }
	for _, name := range []string{intrinsic.TileUnpack, intrinsic.TileProduct, intrinsic.TilePack} {
		t.answer(name, none)
	}
	t.tidy(t.f)
	return true
}

func (s *tileSplitter) unpack(b *ir.Builder, v *ir.Value, waits waitPlan) {
	typ := v.Extern().TypeArgs[0]
	types := slices.Repeat([]ir.Type{typ}, int(v.Args[2].Int))
	values := s.split(v.Args[0], types)
	// A product's results pass through the wait, even where an earlier one serves, so that no pass moves their uses ahead of it.
	if spared, ok := waits[v]; productsBehind(v.Args[0]) != nil {
		if !ok {
			spared = -1
		}
		values = external(b, intrinsic.Collective(intrinsic.AwaitProducts), types, append([]*ir.Value{b.Int(spared)}, values...)...)
	}
	for i, x := range values {
		b.Emit(ir.Store, ir.Void, b.Field(v.Args[1], int64(i)*typ.Size()), x)
	}
}

func (s *tileSplitter) split(handle *ir.Value, types []ir.Type) []*ir.Value {
	if handle.Op == ir.Result {
		handle = handle.Args[0]
	}
	if known := s.elements[handle]; known != nil {
		return known
	}
	values := make([]*ir.Value, len(types))
	if s.elements[handle] = values; handle.Op != ir.Phi {
		s.lost = true
		for i, t := range types {
			values[i] = s.f.Const(t, 0)
		}
		return values
	}
	for i, t := range types {
		values[i] = s.f.NewValue(ir.Phi, t)
	}
	handle.Block.Insert(0, values...)
	for _, a := range handle.Args {
		for i, x := range s.split(a, types) {
			values[i].Args = append(values[i].Args, x)
		}
	}
	return values
}

// worthHoistingPastTiles returns nil unless a loop has tiles. Then it has few registers to spare, and
// those are for the addresses of its fragments.
func worthHoistingPastTiles(loops *ir.Loops, l *ir.Loop) map[*ir.Value]bool {
	if !loopHas(l, isCollective) {
		return nil
	}
	worth := map[*ir.Value]bool{}
	var add func(*ir.Value)
	add = func(v *ir.Value) {
		if !worth[v] && v.Op != ir.Phi && l.Contains(v.Block) {
			worth[v] = true
			for _, a := range v.Args {
				add(a)
			}
		}
	}
	for v := range ir.ValuesOf(l.Blocks) {
		if isCall(v, intrinsic.LoadSharedMatrices) && loops.Of(v.Block) == l {
			// A constant that is added last is a part of the instruction.
			if address := v.Args[0]; address.Op == ir.Add && address.Args[1].IsConst() {
				add(address.Args[0])
			} else {
				add(address)
			}
		}
	}
	return worth
}
