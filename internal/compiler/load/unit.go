package load

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/types"
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/weft-gpu/weft/internal/compiler"
	"github.com/weft-gpu/weft/internal/compiler/launcher"
	"github.com/weft-gpu/weft/internal/stale"
)

// Unit is the kernels that one group of files declares or instantiates.
type Unit struct {
	Group
	Package *types.Package
	// Kernels are those declared, in source order. Each needs a launcher.
	Kernels []*Kernel
	// Specs are the declared kernels that aren't generic, and then the instances
	// that no imported package compiles already. Last come replacements for libraries' stale code.
	Specs []compiler.Spec
	// Loops are those that the files reach and can name.
	Loops []launcher.Loop
	// Vars are the device variables that the files declare, if other packages can import them.
	Vars []*types.Var

	// Output and Compiled are set by Package.Compile, in the order of Specs.
	Output   *compiler.Output
	Compiled []launcher.Compiled
	// Record is set with them, unless nothing was compiled or the package is in no module.
	Record *stale.Record

	keys      map[*ssa.Function][]string // of instances and replacements
	replaces  map[*ssa.Function]bool
	loopFuncs []types.Object // the generic function of each of Loops
}

// groups returns the files that belong to a variant alone, by build constraint.
func (c *checked) groups(v Variant) map[string][]*file {
	groups := map[string][]*file{}
	for _, f := range c.files {
		if f != c.stubs && f.isTest() == (v != Library) {
			constraint := f.buildConstraint()
			groups[constraint] = append(groups[constraint], f)
		}
	}
	return groups
}

// collect fills in p.Units and p.registered.
func (l *Loader) collect(p *Program, root *node, v Variant) {
	c := root.checked
	groups := c.groups(v)
	groups[""] = slices.Clip(groups[""]) // Replacements go here, even if no file does.
	finder := l.newInstanceFinder(p.SSA, root, v)
	for _, constraint := range slices.Sorted(maps.Keys(groups)) {
		files := groups[constraint]
		u := &Unit{Group: Group{v, constraint}, Package: c.pkg, keys: map[*ssa.Function][]string{}, replaces: map[*ssa.Function]bool{}}
		for _, k := range c.kernels {
			if slices.Contains(files, k.file) {
				u.Kernels = append(u.Kernels, k)
				if !k.generic() {
					u.Specs = append(u.Specs, k.spec(p.SSA.FuncValue(k.Func), k.Func.Name()))
				}
			}
		}
		if v == Library {
			u.Vars = c.registeredVars(files)
		}
		if finder != nil {
			// What a constrained group has seen can't be counted on in another.
			for _, in := range finder.walk(c, files, constraint == "") {
				if in.kernel == nil {
					u.addLoop(in)
				} else {
					l.addInstance(p, u, in, finder)
				}
			}
		}
		if constraint == "" {
			l.addReplacements(p, u, root.staleImports, finder)
		}
		if len(u.Kernels)+len(u.Specs) > 0 {
			p.Units = append(p.Units, u)
		}
	}
	p.registered = map[*types.Var]bool{}
	for _, n := range closure(root) {
		if n.checked == nil || len(n.checked.kernels) == 0 {
			continue
		}
		for _, files := range n.checked.groups(Library) {
			for _, v := range n.checked.registeredVars(files) {
				p.registered[v] = true
			}
		}
	}
}

// registeredVars returns the gpu.Constant and gpu.Global variables that the
// generated file of a group of library files registers.
func (c *checked) registeredVars(files []*file) []*types.Var {
	if c.pkg.Name() == "main" || !slices.ContainsFunc(files, func(f *file) bool { return len(f.Kernels) > 0 }) {
		return nil
	}
	var vars []*types.Var
	for _, f := range files {
		for _, decl := range f.syntax.Decls {
			for _, name := range declaredNames(decl) {
				v, ok := c.info.Defs[name].(*types.Var)
				if ok && v.Name() != "_" && (isGPUType(v.Type(), "Constant") || isGPUType(v.Type(), "Global")) {
					vars = append(vars, v)
				}
			}
		}
	}
	return vars
}

func (k *Kernel) spec(fn *ssa.Function, name string) compiler.Spec {
	return compiler.Spec{
		Fn: fn, Name: name, Block: k.Block, Resident: k.Resident, Listed: k.listed, Constants: k.constants,
		Strict: k.Strict, FastMath: k.FastMath, Unchecked: k.Unchecked, Dependent: k.Dependent, General: k.General,
	}
}

func (l *Loader) addInstance(p *Program, u *Unit, in instance, finder *instanceFinder) {
	name, pos, before := instanceName(in.fn, shortNames(u.Package)), cmp.Or(in.pos, in.fn.Pos()), len(p.Errors)
	declared := in.kernel.Func.Signature().Params()
	for i := 1; i < declared.Len(); i++ {
		if why := refuseParam(u.Package, declared.At(i).Type(), in.fn.Signature.Params().At(i).Type()); why != "" {
			p.Errors = append(p.Errors, l.diagnostic(pos, fmt.Sprintf("%s of kernel %s %s", paramName(declared.At(i), i), name, why), paramHint))
		}
	}
	if len(p.Errors) > before {
		return
	}
	const hint = "declare the type at package level, with a name of its own"
	keys, err := launcher.InstanceKeys(in.kernel.Func, in.fn.TypeArgs())
	switch {
	case err != nil:
		p.Errors = append(p.Errors, l.diagnostic(pos, fmt.Sprintf("kernel %s can't be identified at run time: %v", name, err), hint))
	case finder.hasNamesake(in.fn):
		p.Errors = append(p.Errors, l.diagnostic(pos, fmt.Sprintf("kernel %s is used with two types of the same name", name), hint))
	default:
		u.Specs, u.keys[in.fn] = append(u.Specs, in.kernel.spec(in.fn, name)), keys
	}
}

// addLoop doesn't use the instance's own signature: package ssa shares one among all
// that are identical, whatever their parameters are called.
func (u *Unit) addLoop(in instance) {
	decl, ok := in.fn.Syntax().(*ast.FuncDecl)
	if !ok || in.fn.Origin() == nil {
		return
	}
	var typeArgs []types.Type
	for _, t := range in.fn.TypeArgs() {
		typeArgs = append(typeArgs, canonical(t))
	}
	if loop, ok := launcher.NewLoop(u.Package, in.loop, decl, in.fn.Origin().Signature, typeArgs); ok {
		u.Loops, u.loopFuncs = append(u.Loops, loop), append(u.loopFuncs, in.fn.Origin().Object())
	}
}

func instanceName(fn *ssa.Function, qualify types.Qualifier) string {
	var args []string
	for _, t := range fn.TypeArgs() {
		args = append(args, types.TypeString(canonical(t), qualify))
	}
	name := fn.Object().Name() + "[" + strings.Join(args, ", ") + "]"
	if prefix := qualify(fn.Object().Pkg()); prefix != "" {
		return prefix + "." + name
	}
	return name
}

// canonical removes aliases, so that an instance's name doesn't depend on which
// of its spellings was met first.
func canonical(t types.Type) types.Type {
	switch t := types.Unalias(t).(type) {
	case *types.Basic:
		return types.Typ[t.Kind()]
	case *types.Array:
		return types.NewArray(canonical(t.Elem()), t.Len())
	default:
		return t
	}
}
