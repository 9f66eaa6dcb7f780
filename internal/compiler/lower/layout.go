package lower

import (
	"go/types"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// value is a Go value as scalars, in the order of its layout's parts:
//
//	string     address, length
//	slice      address, length, capacity
//	complex    real, imaginary
//	function   tag, address of the captured variables
//	interface  tag, the pointer itself or the address of a copy
//
// A large value is the address of memory that nothing changes while the value
// is live. A tuple is its elements' values, joined.
type value = []*ir.Value

// maxLeaves is the most scalars that a value is split into.
const maxLeaves = 32

// maxSize is where sizes stop growing, so that no sum or product overflows.
const maxSize = 1 << 50

// tagType is the type of the tags of functions and interfaces. Nil has tag zero.
const tagType = ir.U32

// layout is how a type lies in memory. For pointer-free types, the only ones
// that the host sees, it is Go's own.
type layout struct {
	size, align int64
	// leaves are the scalars of a type that is not large.
	leaves   []leaf
	large    bool
	pointers bool
	// offsets are those of a struct's fields.
	offsets []int64
}

type leaf struct {
	offset int64
	typ    ir.Type
	limit  int64 // see ir.Value.Limit
}

// parts returns the scalars that stand for a value of the type.
func (lay *layout) parts() []leaf {
	if lay.large {
		return []leaf{{typ: ir.Ptr}}
	}
	return lay.leaves
}

func alignUp(n, align int64) int64 { return (n + align - 1) / align * align }

var basicTypes = map[types.BasicKind]ir.Type{
	types.Bool: ir.Bool, types.UntypedBool: ir.Bool,
	types.Int: ir.I64, types.UntypedInt: ir.I64, types.UntypedRune: ir.I32,
	types.Int8: ir.I8, types.Int16: ir.I16, types.Int32: ir.I32, types.Int64: ir.I64,
	types.Uint: ir.U64, types.Uintptr: ir.U64,
	types.Uint8: ir.U8, types.Uint16: ir.U16, types.Uint32: ir.U32, types.Uint64: ir.U64,
	types.Float32: ir.F32, types.Float64: ir.F64, types.UntypedFloat: ir.F64,
	types.UnsafePointer: ir.Ptr, types.UntypedNil: ir.Ptr,
}

func (l *lowerer) layout(t types.Type) *layout {
	if lay, ok := l.layouts.At(t).(*layout); ok {
		return lay
	}
	lay := l.computeLayout(t)
	l.layouts.Set(t, lay)
	return lay
}

func scalars(list ...ir.Type) *layout {
	lay := &layout{align: 1}
	for _, t := range list {
		lay.add(&layout{size: t.Size(), align: t.Size(), leaves: []leaf{{typ: t}}, pointers: t == ir.Ptr})
	}
	return lay
}

// add appends a field, and returns its offset.
func (lay *layout) add(field *layout) int64 {
	offset := alignUp(lay.size, field.align)
	lay.size = min(offset+field.size, maxSize)
	lay.align = max(lay.align, field.align)
	lay.pointers = lay.pointers || field.pointers
	if lay.large || field.large || len(lay.leaves)+len(field.leaves) > maxLeaves {
		lay.large, lay.leaves = true, nil
		return offset
	}
	for _, leaf := range field.leaves {
		leaf.offset += offset
		lay.leaves = append(lay.leaves, leaf)
	}
	return offset
}

func (l *lowerer) computeLayout(t types.Type) *layout {
	if isGPUType(t, "Thread") {
		return scalars()
	}
	if isTileRegisters(t) {
		return tileHandle()
	}
	switch t := t.Underlying().(type) {
	case *types.Basic:
		switch {
		case t.Info()&types.IsString != 0:
			lay := scalars(ir.Ptr, ir.I64)
			lay.leaves[1].limit = ir.MaxLength
			return lay
		case t.Kind() == types.Complex64:
			return scalars(ir.F32, ir.F32)
		case t.Info()&types.IsComplex != 0:
			return scalars(ir.F64, ir.F64)
		case t.Kind() == types.Invalid: // the part of a range loop's tuple that is not used
			return scalars()
		}
		return scalars(basicTypes[t.Kind()])
	case *types.Slice:
		lay := scalars(ir.Ptr, ir.I64, ir.I64)
		if takesRoom(t.Elem()) {
			lay.leaves[1].limit, lay.leaves[2].limit = ir.MaxLength, ir.MaxLength
		}
		return lay
	case *types.Signature, *types.Interface:
		return scalars(tagType, ir.Ptr)
	case *types.Array:
		return l.arrayLayout(t)
	case *types.Struct:
		return l.structLayout(t)
	default:
		return scalars(ir.Ptr)
	}
}

func (l *lowerer) arrayLayout(t *types.Array) *layout {
	elem := l.layout(t.Elem())
	lay := &layout{align: elem.align}
	if elem.size == 0 {
		return lay
	}
	for range min(t.Len(), maxLeaves+1) {
		lay.add(elem)
	}
	lay.size = min(t.Len(), maxSize/elem.size) * elem.size
	return lay
}

func (l *lowerer) structLayout(t *types.Struct) *layout {
	lay := &layout{align: 1}
	var last *layout
	for field := range t.Fields() {
		last = l.layout(field.Type())
		lay.offsets = append(lay.offsets, lay.add(last))
	}
	// Go pads a last field of no size, so that its address stays in the struct.
	if lay.size > 0 && last.size == 0 {
		lay.size++
	}
	lay.size = alignUp(lay.size, lay.align)
	return lay
}

// takesRoom reports whether t has a size. Unlike layout it can be asked about
// a slice's element while the layout of that very type is being computed.
func takesRoom(t types.Type) bool {
	switch u := t.Underlying().(type) {
	case *types.Array:
		return u.Len() > 0 && takesRoom(u.Elem())
	case *types.Struct:
		for field := range u.Fields() {
			if takesRoom(field.Type()) {
				return !isGPUType(t, "Thread")
			}
		}
		return false
	default:
		return true
	}
}

// width returns the number of scalars in a value of type t, which may be a tuple.
func (l *lowerer) width(t types.Type) int {
	tuple, ok := t.(*types.Tuple)
	if !ok {
		return len(l.layout(t).parts())
	}
	n := 0
	for v := range tuple.Variables() {
		n += l.width(v.Type())
	}
	return n
}

// isGPUType reports whether t is a type of package gpu, or an instance of it.
func isGPUType(t types.Type, name string) bool {
	named, ok := types.Unalias(t).(*types.Named)
	return ok && named.Obj().Name() == name && named.Obj().Pkg() != nil && named.Obj().Pkg().Path() == gpuPath
}

func hasInfo(t types.Type, info types.BasicInfo) bool {
	basic, ok := t.Underlying().(*types.Basic)
	return ok && basic.Info()&info != 0
}

func isString(t types.Type) bool  { return hasInfo(t, types.IsString) }
func isComplex(t types.Type) bool { return hasInfo(t, types.IsComplex) }

func isUnsafePointer(t types.Type) bool {
	return types.Identical(t.Underlying(), types.Typ[types.UnsafePointer])
}

func pointee(t types.Type) types.Type { return t.Underlying().(*types.Pointer).Elem() }

// element returns the type that indexing a value of type t gives.
func element(t types.Type) types.Type {
	switch t := t.Underlying().(type) {
	case *types.Slice:
		return t.Elem()
	case *types.Array:
		return t.Elem()
	case *types.Pointer:
		return element(t.Elem())
	default:
		return types.Typ[types.Byte]
	}
}
