package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

var permute = &ir.Extern{Intrinsic: *intrinsic.Primitive("Permute"), Name: "Permute", Results: []ir.Type{ir.U32}}

// joinBytes finds the integers that are put together from the bytes of one load, as package
// binary does it. Each word of those is a word of the load, in which the bytes may be swapped.
func joinBytes(_ *kernel, f *ir.Func) {
	changed := false
	for _, block := range f.Blocks {
		values := block.Values
		block.Values = nil
		for _, v := range values {
			var found byteOrder
			if v.Op == ir.Or && v.Type.IsInt() && v.Type.Size() >= 4 && found.add(v, 0, maxTrendDepth) && found.isWhole(v.Type) {
				v.Replace(found.build(&ir.Builder{Func: f, Block: block, Loc: v.Loc}, v.Type))
				changed = true
			} else {
				block.Values = append(block.Values, v)
			}
		}
	}
	if changed {
		f.Sweep()
		simplify(f)
	}
}

// byteOrder says which byte of a source each byte of an integer is.
type byteOrder struct {
	source *ir.Value
	from   [8]int64
	filled uint8
}

// add takes a value that is shifted up by some bytes.
func (o *byteOrder) add(v *ir.Value, shift int64, depth int) bool {
	switch v = v.Resolved(); {
	case depth == 0:
		return false
	case v.Op == ir.Or:
		return o.add(v.Args[0], shift, depth-1) && o.add(v.Args[1], shift, depth-1)
	case v.Op == ir.Shl && v.Args[1].IsConst() && v.Args[1].Int%8 == 0 && uint64(v.Args[1].Int) < uint64(v.Type.Bits()):
		return o.add(v.Args[0], shift+v.Args[1].Int/8, depth-1)
	case v.Op != ir.Convert || v.Args[0].Op != ir.Part || v.Args[0].Type != ir.U8 || shift >= v.Type.Size() || o.filled&(1<<shift) != 0:
		return false
	}
	source, at := v.Args[0].Args[0], v.Args[0].Int
	for source.Op == ir.Part {
		source, at = source.Args[0], at+source.Int
	}
	if o.source != nil && o.source != source {
		return false
	}
	o.source, o.from[shift], o.filled = source, at, o.filled|1<<shift
	return true
}

// isWhole reports whether each word of a t is made from one of the source.
func (o *byteOrder) isWhole(t ir.Type) bool {
	for word := range slices.Chunk(o.from[:t.Size()], 4) {
		if slices.Min(word)/4 != slices.Max(word)/4 {
			return false
		}
	}
	return int(o.filled) == 1<<t.Size()-1
}

func (o *byteOrder) build(b *ir.Builder, t ir.Type) *ir.Value {
	var words []*ir.Value
	for from := range slices.Chunk(o.from[:t.Size()], 4) {
		word := o.source
		if word.Type != ir.U32 {
			word = b.EmitInt(ir.Part, ir.U32, from[0]&^3, word)
		}
		if selector := from[0]&3 | from[1]&3<<4 | from[2]&3<<8 | from[3]&3<<12; selector != 0x3210 {
			word = b.Results(b.EmitAux(ir.External, permute, word, word, b.Const(ir.U32, selector)), permute.Results)[0]
		}
		words = append(words, word)
	}
	if len(words) == 1 {
		return b.Convert(t, words[0])
	}
	return b.Convert(t, b.Emit(ir.Pack, ir.U64, words...))
}
