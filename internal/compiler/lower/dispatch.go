package lower

import (
	"go/types"

	"golang.org/x/tools/go/ssa"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// dispatchState numbers the functions that are used as values and the types
// that are put in interfaces. A number plus one is a tag. Each table gets a
// target for each tag that suits it, so only methods and functions that can be
// called are lowered.
type dispatchState struct {
	taggedFuncs []*ssa.Function
	funcTags    map[*ssa.Function]int64
	taggedTypes []types.Type
	typeTags    typeutil.Map // int64

	tables     map[tableKey]*ir.Table
	canonical  typeutil.Map // the first of each set of identical types
	extendings []func()
	deferred   map[*ssa.Function]*ir.Table
}

type tableKey struct {
	purpose string
	of      types.Type
}

func newDispatchState() dispatchState {
	return dispatchState{
		funcTags: map[*ssa.Function]int64{},
		tables:   map[tableKey]*ir.Table{},
		deferred: map[*ssa.Function]*ir.Table{},
	}
}

func (l *lowerer) tagOfFunction(fn *ssa.Function) int64 {
	if l.funcTags[fn] == 0 {
		l.taggedFuncs = append(l.taggedFuncs, fn)
		l.funcTags[fn] = int64(len(l.taggedFuncs))
	}
	return l.funcTags[fn]
}

func (l *lowerer) tagOfType(t types.Type) int64 {
	tag, ok := l.typeTags.At(t).(int64)
	if !ok {
		l.taggedTypes = append(l.taggedTypes, t)
		tag = int64(len(l.taggedTypes))
		l.typeTags.Set(t, tag)
	}
	return tag
}

func (f *function) functionTag(fn *ssa.Function) *ir.Value {
	return f.Const(tagType, f.tagOfFunction(fn))
}
func (f *function) typeTag(t types.Type) *ir.Value { return f.Const(tagType, f.tagOfType(t)) }

// table returns the table for a purpose and a type. From then on, target is
// asked about each item of tagged, and returns nil for those that don't apply.
func table[T any](l *lowerer, key tableKey, results []ir.Type, tagged *[]T, target func(T) *ir.Func) *ir.Table {
	if key.of != nil {
		if l.canonical.At(key.of) == nil {
			l.canonical.Set(key.of, key.of)
		}
		key.of = l.canonical.At(key.of).(types.Type)
	}
	if t := l.tables[key]; t != nil {
		return t
	}
	t := &ir.Table{Name: key.purpose, Results: results}
	l.tables[key] = t
	seen := 0
	l.extendings = append(l.extendings, func() {
		for ; seen < len(*tagged); seen++ {
			if fn := target((*tagged)[seen]); fn != nil {
				t.Targets = append(t.Targets, ir.Target{Tag: int64(seen + 1), Func: fn})
			}
		}
	})
	return t
}

func (l *lowerer) extendTables() {
	for _, extend := range l.extendings {
		extend()
	}
}

// dispatch calls the target of a tag that is not zero.
func (f *function) dispatch(t *ir.Table, tag *ir.Value, args ...*ir.Value) value {
	return f.Results(f.EmitAux(ir.Dispatch, t, append(value{tag}, args...)...), t.Results)
}

// forType runs code that depends on the dynamic type of an interface, whose tag
// is not zero. In body, the function's parameters stand for args.
func (f *function) forType(key tableKey, results []ir.Type, tag *ir.Value, args value, body func(*function, types.Type) value) value {
	from := f.here()
	t := table(f.lowerer, key, results, &f.taggedTypes, func(dynamic types.Type) *ir.Func {
		out := helper(key.purpose, results)
		for _, a := range args {
			out.AddParam(a.Type)
		}
		return f.synthesize(out, from, func(g *function) value { return body(g, dynamic) })
	})
	return f.dispatch(t, tag, args...)
}
