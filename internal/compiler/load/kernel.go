package load

import (
	"fmt"
	"go/types"
	"slices"

	"github.com/weft-gpu/weft/internal/compiler"
	"github.com/weft-gpu/weft/internal/compiler/diag"
	"github.com/weft-gpu/weft/internal/compiler/directive"
	"github.com/weft-gpu/weft/internal/compiler/launcher"
)

// Kernel is the declaration of a kernel, which may be generic.
type Kernel struct {
	Func *types.Func
	directive.Kernel
	file *file
	// constants are those that the directive names.
	constants []types.Object
	listed    []compiler.Listed
}

func (k *Kernel) generic() bool { return k.Func.Signature().TypeParams().Len() > 0 }

// findKernels sets c.kernels and c.refused.
func (l *Loader) findKernels(c *checked) {
	owners := map[string]string{} // generated name to kernel
	for _, f := range c.files {
		for _, p := range f.Problems {
			c.refused = append(c.refused, l.diagnostic(p.Pos, p.Message, p.Hint))
		}
		for _, d := range f.Kernels {
			fn, ok := c.info.Defs[d.Decl.Name].(*types.Func)
			if !ok {
				continue
			}
			k := &Kernel{Func: fn, Kernel: d, file: f}
			errs := append(l.checkSignature(k), l.checkNames(c, k, owners)...)
			if c.refused = slices.Concat(c.refused, errs, l.resolveOptions(k)); len(errs) == 0 {
				c.kernels = append(c.kernels, k)
			}
		}
	}
}

// checkNames refuses a kernel whose launcher or descriptor would take a name that is in use.
func (l *Loader) checkNames(c *checked, k *Kernel, owners map[string]string) diag.List {
	var errs diag.List
	kernel := k.Func.Name()
	for _, gen := range []struct{ role, name string }{
		{"launcher", launcher.Name(kernel)},
		{"descriptor", launcher.DescriptorName(kernel)},
		{"argument struct", launcher.ArgsName(kernel)},
	} {
		obj := c.pkg.Scope().Lookup(gen.name)
		for fileScope := range c.pkg.Scope().Children() {
			if imported := fileScope.Lookup(gen.name); imported != nil {
				obj = imported
			}
		}
		switch {
		case owners[gen.name] != "":
			errs = append(errs, l.diagnostic(k.Func.Pos(),
				fmt.Sprintf("kernels %s and %s both need the name %s", owners[gen.name], kernel, gen.name), "rename one of them"))
		case obj != nil && (c.stubs == nil || l.fset.File(obj.Pos()) != l.fset.File(c.stubs.syntax.Pos())):
			errs = append(errs, l.diagnostic(obj.Pos(),
				fmt.Sprintf("%s is the name of kernel %s's %s, which weft gen declares", gen.name, kernel, gen.role),
				"rename this or the kernel"))
		}
		owners[gen.name] = kernel
	}
	needed := append([]string{kernel, launcher.DescriptorName(kernel), launcher.ArgsName(kernel)}, launcher.Predeclared...)
	for tp := range k.Func.Signature().TypeParams().TypeParams() {
		if slices.Contains(needed, tp.Obj().Name()) {
			errs = append(errs, l.diagnostic(tp.Obj().Pos(),
				fmt.Sprintf("type parameter %s hides a name that the launcher of kernel %s needs", tp.Obj().Name(), kernel), "rename it"))
		}
	}
	for _, name := range launcher.Predeclared {
		if obj := c.pkg.Scope().Lookup(name); obj != nil {
			errs = append(errs, l.diagnostic(obj.Pos(), fmt.Sprintf("this hides the predeclared %s, which launchers need", name), "rename it"))
		}
	}
	return errs
}

func (l *Loader) checkSignature(k *Kernel) diag.List {
	var errs diag.List
	name, sig := k.Func.Name(), k.Func.Signature()
	threadFirst := sig.Params().Len() > 0 && isThread(sig.Params().At(0).Type())
	if sig.Results().Len() > 0 {
		errs = append(errs, l.diagnostic(k.Decl.Type.Results.Pos(),
			fmt.Sprintf("kernel %s has results", name), "store them in a slice parameter"))
	}
	for i := range sig.Params().Len() {
		p := sig.Params().At(i)
		switch {
		case isThread(p.Type()) && (i == 0 || !threadFirst):
		case i == sig.Params().Len()-1 && sig.Variadic():
			errs = append(errs, l.diagnostic(p.Pos(), fmt.Sprintf("kernel %s is variadic", name), "take a slice"))
		default:
			if why := refuseParam(k.Func.Pkg(), p.Type(), p.Type()); why != "" {
				errs = append(errs, l.diagnostic(p.Pos(), fmt.Sprintf("%s of kernel %s %s", paramName(p, i), name, why), paramHint))
			} else if elem := hiddenElem(p.Type()); elem != nil && !launcher.CanNameType(k.Func.Pkg(), elem) {
				errs = append(errs, l.diagnostic(p.Pos(),
					fmt.Sprintf("%s of kernel %s is a slice of %s, which its launcher can't name", paramName(p, i), name, elem),
					"export the element type"))
			}
		}
	}
	if !threadFirst {
		errs = append(errs, l.diagnostic(k.Decl.Type.Params.Pos(),
			fmt.Sprintf("the first parameter of kernel %s must be a gpu.Thread", name), ""))
	}
	return errs
}

// hiddenElem returns the element type that a launcher must spell for a parameter
// of type t, if the kernel's declaration doesn't.
func hiddenElem(t types.Type) types.Type {
	if s, ok := t.Underlying().(*types.Slice); ok && s != t {
		return s.Elem()
	}
	if _, elem := launcher.ShapedElem(t); types.Unalias(t) != t {
		return elem
	}
	return nil
}

const paramHint = "a kernel takes numbers, bools, arrays and structs of those, and slices of any of them; pass text as a []byte, and an index for a pointer"

func paramName(p *types.Var, index int) string {
	if p.Name() == "" || p.Name() == "_" {
		return fmt.Sprintf("parameter %d", index+1)
	}
	return "parameter " + p.Name()
}

func isThread(t types.Type) bool { return isGPUType(t, "Thread") }

func isGPUType(t types.Type, name string) bool {
	named, ok := types.Unalias(t).(*types.Named)
	return ok && named.Obj().Name() == name && named.Obj().Pkg() != nil && named.Obj().Pkg().Path() == launcher.GPUPath
}

// refuseParam says why an argument of type t can't travel to the device, or
// returns "". The declared type differs from t in an instance of a generic
// kernel, and decides whether the launcher takes a cuda.Slice.
func refuseParam(from *types.Package, declared, t types.Type) string {
	spell := func(t types.Type) string { return types.TypeString(t, shortNames(from)) }
	value := t
	if _, ok := declared.Underlying().(*types.Slice); ok {
		value = t.Underlying().(*types.Slice).Elem()
	} else if _, elem := launcher.ShapedElem(declared); elem != nil {
		_, value = launcher.ShapedElem(t)
	}
	part, field := pointerIn(value)
	switch _, elem := launcher.ShapedElem(part); {
	case part == nil:
		return ""
	case elem != nil && part != t:
		return fmt.Sprintf("has type %s, and a %s must be a parameter of its own", spell(t), spell(part))
	case part == t:
		return fmt.Sprintf("has type %s, which holds a pointer", spell(t))
	case field == "":
		return fmt.Sprintf("has type %s, and %s holds a pointer", spell(t), spell(part))
	default:
		return fmt.Sprintf("has type %s, and field %s of type %s holds a pointer", spell(t), field, spell(part))
	}
}

// pointerIn returns a part of t that holds a pointer, and the fields that lead to it.
func pointerIn(t types.Type) (part types.Type, field string) {
	if _, ok := types.Unalias(t).(*types.TypeParam); ok {
		return nil, "" // Each instance is checked.
	}
	if _, elem := launcher.ShapedElem(t); elem != nil || isThread(t) {
		return t, ""
	}
	switch u := t.Underlying().(type) {
	case *types.Basic:
		if u.Kind() != types.String && u.Kind() != types.UnsafePointer {
			return nil, ""
		}
	case *types.Array:
		return pointerIn(u.Elem())
	case *types.Struct:
		for f := range u.Fields() {
			if part, rest := pointerIn(f.Type()); part != nil && rest != "" {
				return part, f.Name() + "." + rest
			} else if part != nil {
				return part, f.Name()
			}
		}
		return nil, ""
	}
	return t, ""
}

// shortNames qualifies names as the source of a package would.
func shortNames(from *types.Package) types.Qualifier {
	return func(pkg *types.Package) string {
		if pkg == from {
			return ""
		}
		return pkg.Name()
	}
}
