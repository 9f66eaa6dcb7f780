package globals

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"go/version"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// Capture is a variable in a closure that Go's compiler has made.
type Capture struct {
	// Index is among the function's FreeVars.
	Index int
	// ByAddress is set if the closure holds a pointer to the variable, and not a copy.
	ByAddress bool
}

// maxCopiedBytes is the largest variable that Go's compiler copies into a closure.
const maxCopiedBytes = 128

// Captures predicts what a function literal's closure holds after the address of
// its code: each variable in the order of its first mention, by address if it may
// change afterwards. It fails wherever inlining or dead code could alter that.
func Captures(fn *ssa.Function, sizes types.Sizes) (list []Capture, ok bool) {
	outermost := fn
	for outermost.Parent() != nil {
		outermost = outermost.Parent()
	}
	if outermost.TypeParams().Len() > 0 {
		return nil, false // It captures a dictionary too.
	}
	firsts := make([]token.Pos, len(fn.FreeVars))
	for i, v := range fn.FreeVars {
		variable := declared(v)
		if variable == nil {
			return nil, false
		}
		u := &captureUses{literal: fn, variable: variable, mentions: map[token.Pos]bool{}}
		u.visit(variable)
		byAddress, known := u.verdict(sizes)
		if firsts[i] = u.first; !known || !u.first.IsValid() {
			return nil, false
		}
		list = append(list, Capture{i, byAddress})
	}
	slices.SortFunc(list, func(a, b Capture) int { return cmp.Compare(firsts[a.Index], firsts[b.Index]) })
	return list, true
}

// declared returns the variable that v stands for, or nil if it is one of a loop's many.
func declared(v ssa.Value) *ssa.Alloc {
	free, ok := v.(*ssa.FreeVar)
	if !ok {
		variable, _ := v.(*ssa.Alloc)
		return variable
	}
	closure := closureOf(free.Parent())
	if closure == nil {
		return nil
	}
	return declared(closure.Bindings[slices.Index(free.Parent().FreeVars, free)])
}

func closureOf(fn *ssa.Function) *ssa.MakeClosure {
	for _, use := range *fn.Referrers() {
		if closure, ok := use.(*ssa.MakeClosure); ok {
			return closure
		}
	}
	return nil
}

// captureUses gathers what is done to a variable that a literal captures.
type captureUses struct {
	literal  *ssa.Function
	variable *ssa.Alloc

	// first is the literal's first mention of the variable.
	first    token.Pos
	mentions map[token.Pos]bool
	// stores leaves out the one of the declaration. addressed has the uses of its address.
	stores, addressed []ssa.Instruction
	// capturers are all the literals that capture it.
	capturers []*ssa.Function
}

func (u *captureUses) visit(p ssa.Value) {
	for _, use := range *p.Referrers() {
		switch use := use.(type) {
		case *ssa.DebugRef:
			if u.mention(use, use.Expr.Pos()); !use.IsAddr {
				u.addressed = append(u.addressed, use)
			}
		case *ssa.UnOp:
			u.mention(use, use.Pos())
		case *ssa.FieldAddr, *ssa.IndexAddr:
			u.visit(use.(ssa.Value))
		case *ssa.Store:
			if u.mention(use, use.Pos()); use.Addr != p {
				u.addressed = append(u.addressed, use)
			} else if !u.declares(use) {
				u.stores = append(u.stores, use)
			}
		case *ssa.MakeClosure:
			fn := use.Fn.(*ssa.Function)
			if fn.Parent() == nil { // a method value
				u.addressed = append(u.addressed, use)
				continue
			}
			u.capturers = append(u.capturers, fn)
			u.visit(fn.FreeVars[slices.Index(use.Bindings, p)])
		default:
			u.addressed = append(u.addressed, use)
		}
	}
}

func (u *captureUses) mention(use ssa.Instruction, at token.Pos) {
	u.mentions[at] = true
	if at.IsValid() && within(use.Parent(), u.literal) && (!u.first.IsValid() || at < u.first) {
		u.first = at
	}
}

// hasDeadMention reports whether the variable is named in code that has no SSA form.
func (u *captureUses) hasDeadMention() (found bool) {
	owner := u.variable.Parent()
	ast.PreorderStack(owner.Syntax(), nil, func(n ast.Node, outer []ast.Node) bool {
		id, ok := n.(*ast.Ident)
		if !ok || id.Name != u.variable.Comment || id.Pos() == u.variable.Pos() || u.mentions[id.Pos()] {
			return true
		}
		selector, _ := outer[len(outer)-1].(*ast.SelectorExpr)
		pair, _ := outer[len(outer)-1].(*ast.KeyValueExpr)
		if _, obj := PackageOf(owner).Scope().Innermost(id.Pos()).LookupParent(id.Name, id.Pos()); obj != nil && obj.Pos() == u.variable.Pos() {
			found = found || (selector == nil || selector.Sel != id) && (pair == nil || pair.Key != id)
		}
		return true
	})
	return found
}

func within(fn, outer *ssa.Function) bool {
	return fn == outer || fn != nil && within(fn.Parent(), outer)
}

// declares reports whether a store is part of the variable's declaration.
func (u *captureUses) declares(store *ssa.Store) bool {
	if _, isParam := store.Val.(*ssa.Parameter); isParam && store.Val.Pos() == u.variable.Pos() {
		return true
	}
	if store.Parent() != u.variable.Parent() {
		return false
	}
	for _, n := range slices.Backward(u.path(u.variable.Pos())) {
		switch n := n.(type) {
		case *ast.AssignStmt, *ast.ValueSpec:
			return n.Pos() <= store.Pos() && store.Pos() < n.End()
		case *ast.RangeStmt:
			return n.Pos() <= store.Pos() && store.Pos() < n.Body.Pos()
		case *ast.FuncType:
			return false
		}
	}
	return false
}

// path returns the syntax around a position, from the variable's function inwards.
func (u *captureUses) path(pos token.Pos) (nodes []ast.Node) {
	ast.Inspect(u.variable.Parent().Syntax(), func(n ast.Node) bool {
		around := n != nil && n.Pos() <= pos && pos < n.End()
		if around {
			nodes = append(nodes, n)
		}
		return around
	})
	return nodes
}

func (u *captureUses) verdict(sizes types.Sizes) (byAddress, known bool) {
	owner := u.variable.Parent()
	if owner.Syntax() == nil || !isPlain(owner) || u.hasDeadMention() {
		return false, false
	}
	if sizes.Sizeof(u.variable.Type().(*types.Pointer).Elem()) > maxCopiedBytes {
		return true, true
	}
	// Inlining removes a literal that is only called, and so is one that is never used.
	// What such a one does may or may not count.
	counts := func(use ssa.Instruction) bool {
		return within(use.Parent(), u.literal) || use.Parent() == owner || use.Parent().Parent() == owner && u.isKept(use.Parent())
	}
	later := func(use ssa.Instruction) bool {
		return counts(use) && (use.Parent() != owner || use.Pos() > u.literal.Syntax().End())
	}
	if slices.ContainsFunc(u.addressed, counts) || slices.ContainsFunc(u.stores, later) {
		return true, true
	}
	if len(u.addressed) > 0 || u.changesUnseen() {
		return false, false
	}
	// Assignments that come before every capture are forgiven, outside loops.
	return false, !slices.ContainsFunc(u.stores, func(store ssa.Instruction) bool {
		return store.Parent() != owner || !store.Pos().IsValid() || slices.ContainsFunc(u.capturers, func(fn *ssa.Function) bool {
			return u.statementEnd(store.Pos()) > fn.Pos() || fn.Parent() != owner || slices.ContainsFunc(u.path(fn.Pos()), isLoop)
		})
	})
}

func isLoop(n ast.Node) bool {
	switch n.(type) {
	case *ast.ForStmt, *ast.RangeStmt:
		return true
	default:
		return false
	}
}

func (u *captureUses) statementEnd(pos token.Pos) token.Pos {
	for _, n := range slices.Backward(u.path(pos)) {
		if _, ok := n.(ast.Stmt); ok {
			return n.End()
		}
	}
	return pos
}

// changesUnseen reports whether the compiler adds assignments of its own to the
// variable: to a named result, or to the one variable of a whole loop.
func (u *captureUses) changesUnseen() bool {
	owner := u.variable.Parent()
	for result := range owner.Signature.Results().Variables() {
		if result.Pos() == u.variable.Pos() {
			return true
		}
	}
	return slices.ContainsFunc(u.path(u.variable.Pos()), func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.ForStmt:
			return u.variable.Pos() < n.Body.Pos()
		case *ast.RangeStmt:
			return u.variable.Pos() < n.Body.Pos() && version.Compare(PackageOf(owner).GoVersion(), "go1.22") < 0
		default:
			return false
		}
	})
}

// isPlain reports whether fn, with its literals, has none of what the compiler
// rewrites or drops before it looks at captures: labels, conditions that are partly
// constant, and loops over functions.
func isPlain(fn *ssa.Function) bool {
	if _, isLoopBody := fn.Syntax().(*ast.RangeStmt); isLoopBody {
		return false
	}
	for n := range ast.Preorder(fn.Syntax()) {
		if _, ok := n.(*ast.LabeledStmt); ok {
			return false
		}
	}
	isConst := func(v ssa.Value) bool { _, ok := v.(*ssa.Const); return ok }
	for _, b := range fn.Blocks {
		if branch, ok := b.Instrs[len(b.Instrs)-1].(*ssa.If); ok {
			if test, ok := branch.Cond.(*ssa.BinOp); isConst(branch.Cond) || ok && isConst(test.X) && isConst(test.Y) {
				return false
			}
		}
	}
	return !slices.ContainsFunc(fn.AnonFuncs, func(inner *ssa.Function) bool { return !isPlain(inner) })
}

// isKept reports whether a literal's closure is stored or returned. A caller may drop
// a result, and the variable is then copied after all. That is only risked for numbers,
// which fault when they are taken for an address.
func (u *captureUses) isKept(fn *ssa.Function) bool {
	closure := closureOf(fn)
	return closure != nil && slices.ContainsFunc(*closure.Referrers(), func(use ssa.Instruction) bool {
		switch use := use.(type) {
		case *ssa.Return:
			held := u.variable.Type().(*types.Pointer).Elem()
			return !HasReferences(held) && !HoldsCode(held) && !LeadsTo(held, func(t types.Type) bool { return t.Underlying() == types.Typ[types.String] })
		case *ssa.Store:
			local, ok := use.Addr.(*ssa.Alloc)
			return !ok || !local.Pos().IsValid()
		default:
			return false
		}
	})
}
