package lower

import (
	"fmt"
	"go/constant"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/weft-gpu/weft/internal/compiler/globals"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// function lowers one function's body.
type function struct {
	*lowerer
	ir.Builder

	fn     *ssa.Function // nil in a synthesized function
	values map[ssa.Value]value
	blocks map[*ssa.BasicBlock]*ir.Block
	// queue has the blocks that have been reached but not lowered. Each comes
	// after its dominators.
	queue []queued
	// ahead is what follows, in its block, the instruction that is being lowered.
	ahead []step
	// phis has the phis of a Go phi, or for a large one the memory that
	// predecessors leave its value in.
	phis map[*ssa.Phi]value
	// outputs are the parameters that say where large results go.
	outputs []*ir.Value
	// only, if not nil, limits a package's initializer to one variable.
	only     *globals.Step
	defers   deferState
	branches int
	// sharedCall is the position of the last call of gpu.Shared.
	sharedCall token.Pos
	// phiExtents has, for each phi of a bounded unsafe.Pointer, where predecessors leave it.
	phiExtents map[*ssa.Phi]*ir.Value
	// keptExtents has the same for conversions to a uintptr: see address.go.
	keptExtents map[*ssa.Convert]*ir.Value
}

// queued is a block with the place that it was first reached from, which its
// instructions take until one has a position.
type queued struct {
	block *ssa.BasicBlock
	from  *ir.Loc
}

func (l *lowerer) newFunction(out *ir.Func) *function {
	return &function{
		lowerer: l,
		Builder: ir.Builder{Func: out, Block: out.NewBlock()},
		values:  map[ssa.Value]value{},
		blocks:  map[*ssa.BasicBlock]*ir.Block{},
		phis:    map[*ssa.Phi]value{},
	}
}

func (f *function) lowerBody(fn *ssa.Function, only *globals.Step) {
	f.fn, f.only = fn, only
	f.at(fn.Pos())
	if f.oversized || !f.hasBody(fn) {
		return
	}
	params := f.Params
	if len(fn.FreeVars) > 0 {
		f.unpackEnvironment(params[0])
		params = params[1:]
	}
	for _, p := range fn.Params {
		n := f.width(p.Type())
		f.values[p], params = params[:n], params[n:]
	}
	f.outputs = params
	plan := newSchedule(fn, f.summaries)
	if plan.tangled.IsValid() {
		f.at(plan.tangled)
		f.refuse("an index with && or || can't be evaluated in order after the call that it indexes", "put the call's result in a variable first")
	}
	f.tryInstructions()
	f.prepareDefers()
	f.prepareLanding()
	f.Jump(f.block(fn.Blocks[0]))
	for len(f.queue) > 0 {
		b := f.queue[0].block
		f.Block, f.Loc, f.queue = f.blocks[b], f.queue[0].from, f.queue[1:]
		steps := plan.order(b)
		for i, step := range steps {
			f.ahead = steps[i+1:]
			if f.at(step.pos); plan.skipped[step.Instruction] {
				f.omit(step.Instruction)
			} else if f.measured(step.Instruction); f.oversized {
				return
			}
		}
	}
	f.Order()
}

// omit stands in for an instruction that must not run. Only a branch can still want its value.
func (f *function) omit(instr ssa.Instruction) {
	if v, ok := instr.(ssa.Value); ok && !isAggregate(v.Type()) {
		f.values[v] = f.zero(v.Type())
	}
}

// at moves to a position, unless there is none: go/ssa gives implicit
// operations none, and they belong with what came before.
func (f *function) at(pos token.Pos) {
	switch {
	case f.isTransparent(f.fn):
		if f.Loc == nil {
			f.Loc = &ir.Loc{Func: f.source(f.fn)}
		}
	case pos.IsValid() && (f.Loc == nil || f.Loc.Pos != pos):
		f.Loc = &ir.Loc{Pos: pos, Func: f.source(f.fn)}
	}
}

// block returns the start of b, and queues b when it is first asked for.
func (f *function) block(b *ssa.BasicBlock) *ir.Block {
	if start := f.blocks[b]; start != nil {
		return start
	}
	saved := f.Block
	f.Block = f.NewBlock()
	f.blocks[b] = f.Block
	f.queue = append(f.queue, queued{b, f.Loc})
	for _, instr := range b.Instrs {
		phi, ok := instr.(*ssa.Phi)
		if !ok || !f.only.Keeps(phi) {
			continue
		}
		lay := f.layout(phi.Type())
		if lay.large {
			f.phis[phi] = value{f.allocAtEntry(lay)}
		}
		for _, leaf := range lay.leaves {
			f.phis[phi] = append(f.phis[phi], f.Emit(ir.Phi, leaf.typ))
		}
	}
	f.Block = saved
	return f.blocks[b]
}

// follow ends the current block with the edge from b to its successor number n.
func (f *function) follow(b *ssa.BasicBlock, n int) {
	to := b.Succs[n]
	start := f.block(to)
	edge := slices.Index(to.Preds, b)
	for _, instr := range to.Instrs {
		phi, ok := instr.(*ssa.Phi)
		if !ok || !f.only.Keeps(phi) {
			continue
		}
		incoming := f.value(phi.Edges[edge])
		if f.layout(phi.Type()).large {
			f.store(f.phis[phi][0], phi.Type(), incoming)
			continue
		}
		for i, p := range f.phis[phi] {
			p.Args = append(p.Args, incoming[i])
		}
	}
	f.Jump(start)
}

func (f *function) branch(instr *ssa.If) {
	b := instr.Block()
	if !f.only.Keeps(instr) {
		f.follow(b, 1)
		return
	}
	// What a constant rules out is not compiled, and so not refused.
	if holds, known := constantCondition(instr.Cond); known {
		if holds {
			f.follow(b, 0)
		} else {
			f.follow(b, 1)
		}
		return
	}
	edges := []*ir.Block{f.NewBlock(), f.NewBlock()}
	f.Branch(f.scalar(instr.Cond), edges[0], edges[1])
	if slices.ContainsFunc(b.Succs, isBareReturn) {
		f.Block.Last().Int = ir.BareReturn
	} else if f.fn.Signature.Results().Len() == 0 && slices.ContainsFunc(b.Succs, isEarlyReturn) {
		f.Block.Last().Int = ir.EarlyReturn
	}
	for n, edge := range edges {
		f.Block = edge
		f.follow(b, n)
	}
}

// constantCondition also knows comparisons of the sizes of type arguments, which
// would be constant if the types were written out.
func constantCondition(cond ssa.Value) (holds, known bool) {
	switch c := cond.(type) {
	case *ssa.Const:
		return c.Value != nil && constant.BoolVal(c.Value), true
	case *ssa.BinOp:
		if x, y := constantSize(c.X), constantSize(c.Y); x != nil && y != nil {
			return constant.Compare(x, c.Op, y), true
		}
	}
	return false, false
}

// isBareReturn reports whether b is all of the body in "if cond { return }".
func isBareReturn(b *ssa.BasicBlock) bool { return len(b.Instrs) == 1 && isEarlyReturn(b) }

// isEarlyReturn allows other statements before the return.
func isEarlyReturn(b *ssa.BasicBlock) bool {
	ret, ok := b.Instrs[len(b.Instrs)-1].(*ssa.Return)
	return ok && ret.Pos().IsValid() && strings.HasSuffix(b.Comment, "then")
}

func (f *function) returnValues(instr *ssa.Return) {
	// places has each small result's scalars, and where each large one goes.
	places := make([]value, len(instr.Results))
	outputs := f.outputs
	for i, r := range instr.Results {
		if f.layout(r.Type()).large {
			places[i], outputs = outputs[:1], outputs[1:]
			f.assign(places[i][0], r)
		} else {
			places[i] = f.value(r)
		}
	}
	if f.defers.atReturn {
		f.runDefersAtReturn(instr, places)
	}
	var results value
	for i, r := range instr.Results {
		if !f.layout(r.Type()).large {
			results = append(results, places[i]...)
		}
	}
	f.Emit(ir.Return, ir.Void, results...)
}

func (f *function) instruction(instr ssa.Instruction) {
	defer f.trackPointers(instr)()
	switch instr := instr.(type) {
	case *ssa.Jump:
		f.follow(instr.Block(), 0)
		return
	case *ssa.If:
		f.branch(instr)
		return
	case *ssa.Return:
		f.returnValues(instr)
		return
	}
	if !f.only.Keeps(instr) {
		return
	}
	switch instr := instr.(type) {
	case *ssa.Panic:
		f.panicWith(instr.X)
		f.Emit(ir.Unreachable, ir.Void)
	case *ssa.Store:
		f.storeInstruction(instr)
	case *ssa.Defer:
		if !guardsOnlyReads(instr) {
			f.deferCall(instr)
		}
	case *ssa.RunDefers:
		f.runDefers()
	case *ssa.Go:
		f.refuse("goroutines can't be started in a kernel", "the kernel's threads already run in parallel: call the function directly")
	case *ssa.Send:
		f.refuseChannel()
	case *ssa.MapUpdate:
		f.updateMap(instr)
	case *ssa.DebugRef:
		if !instr.IsAddr {
			f.at(instr.Expr.Pos())
		}
	case ssa.Value:
		v := f.expression(instr)
		if v == nil { // refused, or of no size
			v = f.zero(instr.Type())
		}
		f.values[instr] = f.markRounding(instr, v)
	}
}

func (f *function) expression(v ssa.Value) value {
	switch v := v.(type) {
	case *ssa.Phi:
		if f.layout(v.Type()).large {
			return f.load(f.phis[v][0], v.Type())
		}
		return f.phis[v]
	case *ssa.Alloc:
		if result := f.values[v]; result != nil { // which a landing needs from the start
			return result
		}
		return value{f.allocZeroed(f.layout(pointee(v.Type())))}
	case *ssa.BinOp:
		return f.binary(v.Op, v.X, v.Y)
	case *ssa.UnOp:
		return f.unary(v)
	case *ssa.Call:
		if results, ok := f.callInPlace(v); ok {
			return results
		}
		return f.call(v.Common(), v)
	case *ssa.ChangeInterface:
		return f.value(v.X)
	case *ssa.ChangeType:
		return f.value(v.X)
	case *ssa.Convert:
		return f.convert(v)
	case *ssa.Extract:
		return f.extract(v)
	case *ssa.Field:
		return f.field(f.value(v.X), v.X.Type(), v.Field)
	case *ssa.FieldAddr:
		f.selected[pointee(v.X.Type()).Underlying().(*types.Struct).Field(v.Field).Name()] = true
		return value{f.Field(f.pointer(v.X), f.layout(pointee(v.X.Type())).offsets[v.Field])}
	case *ssa.Index:
		return f.index(v)
	case *ssa.IndexAddr:
		return value{f.indexAddress(v)}
	case *ssa.MakeClosure:
		return f.makeClosure(v)
	case *ssa.MakeInterface:
		return f.makeInterface(v.X.Type(), f.value(v.X))
	case *ssa.MakeSlice:
		return f.makeSlice(v)
	case *ssa.Slice:
		return f.slice(v)
	case *ssa.SliceToArrayPointer:
		return f.sliceToArrayPointer(v)
	case *ssa.Range:
		return f.startRange(v)
	case *ssa.Next:
		return f.next(v)
	case *ssa.TypeAssert:
		return f.typeAssert(v)
	case *ssa.MakeMap:
		return f.makeMap(v)
	case *ssa.Lookup:
		return f.lookup(v)
	case *ssa.MakeChan, *ssa.Select:
		f.refuseChannel()
	default:
		f.refuse(fmt.Sprintf("%s can't be compiled for a GPU", v), "write this without type parameters")
	}
	return nil
}

// value returns an operand.
func (f *function) value(v ssa.Value) value {
	switch v := v.(type) {
	case *ssa.Const:
		return f.constant(v)
	case *ssa.Global:
		return value{f.global(v)}
	case *ssa.Function:
		return value{f.functionTag(v), f.Const(ir.Ptr, 0)}
	default:
		return f.values[v]
	}
}

func (f *function) scalar(v ssa.Value) *ir.Value { return f.value(v)[0] }

// valuesOf joins operands.
func (f *function) valuesOf(list []ssa.Value) value {
	var all value
	for _, v := range list {
		all = append(all, f.value(v)...)
	}
	return all
}

func (f *function) extract(v *ssa.Extract) value {
	tuple := v.Tuple.Type().(*types.Tuple)
	start := 0
	for i := range v.Index {
		start += f.width(tuple.At(i).Type())
	}
	return f.value(v.Tuple)[start:][:f.width(tuple.At(v.Index).Type())]
}

func (f *function) constant(c *ssa.Const) value {
	if c.Value == nil {
		return f.zero(c.Type())
	}
	if isString(c.Type()) {
		if c.Value.Kind() == constant.Int {
			return f.callSupport("RuneToString", f.Int(c.Int64()))
		}
		return f.text(constant.StringVal(c.Value))
	}
	t := f.layout(c.Type()).leaves[0].typ
	float := func(x constant.Value) *ir.Value {
		// Adding zero removes the sign that an underflow can leave: constants have no -0.
		if t == ir.F32 {
			rounded, _ := constant.Float32Val(x)
			return f.Const(t, t.FloatBits(float64(rounded)+0))
		}
		rounded, _ := constant.Float64Val(x)
		return f.Const(t, t.FloatBits(rounded+0))
	}
	switch {
	case t == ir.Bool:
		return value{f.Bool(constant.BoolVal(c.Value))}
	case isComplex(c.Type()):
		return value{float(constant.Real(c.Value)), float(constant.Imag(c.Value))}
	case t.IsFloat():
		return value{float(constant.ToFloat(c.Value))}
	case constant.Sign(c.Value) < 0:
		return value{f.Const(t, c.Int64())}
	default:
		return value{f.Const(t, int64(c.Uint64()))}
	}
}
