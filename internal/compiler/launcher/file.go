package launcher

import (
	"cmp"
	"fmt"
	"go/format"
	"go/types"
	"maps"
	"slices"
	"strings"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/param"
	"github.com/weft-gpu/weft/internal/stale"
)

// File describes one generated Go file.
type File struct {
	Package *types.Package
	// Base is the name, without extension, of this file and of the first bundle beside it.
	Base string
	// Constraint is a //go:build expression, or empty.
	Constraint string
	// Kernels are declared by the package, and get launchers.
	Kernels []*types.Func
	// GPUOnly has those of Kernels that the CPU device doesn't run.
	GPUOnly map[*types.Func]bool
	// Compiled is in the order of the record.
	Compiled []Compiled
	// Loops are copied for the CPU device.
	Loops []Loop
	// Record has an entry for each of Compiled, and then for each of Loops. It may be nil.
	Record *stale.Record
	// Vars are device variables that other packages' kernels may be unable to name.
	Vars []*types.Var
	// Linked has the names that files which are always built with this one give to other
	// packages' symbols, since Go's compiler refuses a second. Source adds the file's own.
	Linked map[string]string
	// Declared has the names that the package's other generated files give to types. Source adds the file's own.
	Declared map[string]bool
	// Bundles are set by Divide, and need their keys.
	Bundles []*Bundle
	// PTXOff records that the user wants CUDA C++ to be compiled at run time.
	PTXOff bool
}

// Compiled is a kernel that isn't generic, or an instance of one that is.
type Compiled struct {
	abi.Kernel
	// Func is the declaration, and Signature has any type arguments substituted.
	Func      *types.Func
	Signature *types.Signature
	// Keys are set for an instance or a replacement; see InstanceKeys.
	Keys []string
	// Replaces is set if a library has the kernel too, and its code is stale in this build.
	Replaces bool
	// CallsCUDA is set if the kernel calls CUDA C++.
	CallsCUDA bool
	// LayoutVaries is set if the arguments may be laid out otherwise in a build that
	// can't generate this file again. The file must still compile there.
	LayoutVaries bool
	// Addresses has the variable for each of Vars, or nil where its own package registers it.
	Addresses []*types.Var
	// HostVariables has the variable for each of Variables.
	HostVariables []Variable
}

// Source returns the formatted text of the file.
func (f *File) Source() ([]byte, error) {
	w := &fileWriter{writer: newWriter(f.Package, f.Kernels, f.Declared), File: f}
	w.body()
	text := Preamble(f.PTXOff, f.Constraint) + "package " + f.Package.Name() + "\n\n" + w.decl() + w.String()
	src, err := format.Source([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("formatting %s.go: %w", f.Base, err)
	}
	return src, nil
}

type fileWriter struct {
	*writer
	*File
	origin string // the name of a variable
	lines  lineTable
	lists  listTable
}

func (w *fileWriter) body() {
	// The names of one file must differ from those of the package's other generated files.
	suffix := strings.TrimPrefix(w.Base, stale.Prefix)
	ptx := w.taken.fresh("weftPTX" + suffix)
	w.origin, w.lines.suffix = w.taken.fresh("weftOrigin"+suffix), suffix

	w.countLists()
	kernels := make([]*kernel, len(w.Kernels))
	variables, bodies := map[*types.Func]string{}, map[*types.Func]string{}
	onces, registrars := map[*Bundle]string{}, map[*Bundle]string{}
	for i, fn := range w.Kernels {
		k := w.describe(fn)
		// A body without a name isn't linked, and still stops the build if the kernel's parameters change.
		if kernels[i], bodies[fn] = k, "_"; !w.GPUOnly[fn] {
			bodies[fn] = w.taken.fresh("weftRun_" + k.name)
		}
		if k.typeArgs == "" {
			variables[fn] = w.taken.fresh("weftKernel_" + k.name)
			w.api(k, "return "+variables[fn])
			continue
		}
		local, register := maps.Clone(k.locals).fresh("loaded"), ""
		if b := w.bundleOf(fn); b != nil {
			onces[b], registrars[b] = w.taken.fresh("weftOnce_"+k.name), w.taken.fresh("weftRegister_"+k.name)
			register = onces[b] + ".Do(" + registrars[b] + ")\n"
		}
		instance := fmt.Sprintf("Instance(%q, %s%s)", k.name, bodies[fn], k.typeArgs)
		if w.GPUOnly[fn] {
			instance = fmt.Sprintf("GPUInstance[%s](%q)", k.args(), k.name)
		}
		w.api(k, fmt.Sprintf("if %[1]s := %[2]s.Loaded[%[3]s](); %[1]s != nil {\nreturn %[1]s\n}\n%[4]sreturn %[2]s.%[5]s",
			local, w.impl(), k.args(), register, instance))
	}

	w.printf("\n// If this line doesn't compile, the Weft module is older than the weft gen that wrote it.\n")
	w.printf("const _ = %s.Version%d\n", w.impl(), Format)
	for i, fn := range w.Kernels {
		w.cpuBody(kernels[i], bodies[fn])
	}
	common := cmp.Or(w.bundleOf(nil), &Bundle{})
	for n, i := range common.Compiled {
		switch c := w.Compiled[i]; len(c.Keys) {
		case 0:
			if w.GPUOnly[c.Func] {
				k := kernels[slices.Index(w.Kernels, c.Func)]
				w.printf("\nvar %s = %s.NewGPUKernel[%s](%s)\n", variables[c.Func], w.impl(), k.args(), w.code(i, ptx, n))
			} else {
				w.printf("\nvar %s = %s.NewKernel(%s, %s)\n", variables[c.Func], w.impl(), w.code(i, ptx, n), bodies[c.Func])
			}
		case 1:
			w.printf("\nvar _ = %s.Register(%q, %s)\n", w.impl(), c.Keys[0], w.code(i, ptx, n))
		default:
			code := w.taken.fresh(fmt.Sprintf("weftCode%d%s", i, suffix))
			w.printf("\nvar %s = %s\n\n", code, w.code(i, ptx, n))
			for _, key := range c.Keys {
				w.printf("var _ = %s.Register(%q, %s)\n", w.impl(), key, code)
			}
		}
	}
	for _, b := range w.Bundles {
		if b != common {
			w.instances(b, onces[b], registrars[b])
		}
	}
	for _, v := range w.Vars {
		w.printf("\nvar _ = %[1]s.RegisterVar(%[2]q, %[3]q, %[1]s.AddressOf(&%[3]s))\n", w.impl(), v.Pkg().Path(), v.Name())
	}
	w.loops()
	w.layouts()
	if len(common.Compiled) > 0 {
		open := w.embed(common, suffix)
		w.printf("\n%svar %s = %s\n", keyComment, ptx, open)
	}
	w.listVariables()
	w.lineConstants()
	w.record()
}

// cpuBody writes the loop that the CPU device runs, into which Go can inline the kernel.
func (w *fileWriter) cpuBody(k *kernel, name string) {
	impl, gpu := w.impl(), w.add(GPUPath, "gpu")
	locals := maps.Clone(k.locals)
	locals[impl], locals[gpu] = true, true
	worker, args := locals.fresh("w"), locals.fresh("args")
	w.printf("\nfunc %s%s(%s *%s.Worker, %s *%s) {\n", name, k.typeParams, worker, impl, args, k.args())
	values := []string{fmt.Sprintf("%s.Thread(%s.Thread())", gpu, worker)}
	for _, p := range k.params {
		local, value := p.name, args+"."+p.field
		if local == impl || local == gpu {
			local = locals.fresh(local)
		}
		switch param.KindOf(p.original) {
		case param.Slice:
			value = impl + ".Elems(" + value + ")"
		case param.Handle, param.Group:
			value = impl + ".Unpack[" + w.spell(p.original) + "](&" + value + ")"
		}
		w.printf("%s := %s\n", local, value)
		values = append(values, local)
	}
	w.printf("for %s.Next() {\n%s%s(%s)\n}\n}\n", worker, k.name, k.typeArgs, strings.Join(values, ", "))
}

// code returns an expression for the i'th compiled kernel, which is the n'th of an open bundle.
func (w *fileWriter) code(i int, bundle string, n int) string {
	c, impl, ptx := w.Compiled[i], w.impl(), fmt.Sprintf("%s(%d)", bundle, n)
	if c.CallsCUDA {
		ptx = impl + ".WithNVRTC(" + ptx + ")"
	}
	if c.CallRegisters > 0 {
		ptx = impl + ".WithLinker(" + ptx + ")"
	}
	var b strings.Builder
	fmt.Fprintf(&b, "&%s.Code{\nKernel: %s,\nPTX: %s,\n", impl, w.kernelLiteral(&c.Kernel), ptx)
	fmt.Fprintf(&b, "Origin: %s,\n", w.originOf(i))
	if c.Uses&abi.Heap != 0 {
		fmt.Fprintf(&b, "Heap: %s.DeviceHeap(),\n", impl)
	}
	if c.Tiles.SharedBytes > 0 {
		fmt.Fprintf(&b, "Tiles: %s.BlockTiles(),\n", impl)
	}
	if c.Replaces {
		b.WriteString("Replaces: true,\n")
	}
	if len(c.Addresses) > 0 {
		fmt.Fprintf(&b, "Vars: []%s.Address{\n", impl)
		for _, v := range c.Addresses {
			switch {
			case v == nil:
				b.WriteString("{},\n")
			case v.Pkg() == w.self:
				fmt.Fprintf(&b, "%s.AddressOf(&%s),\n", impl, v.Name())
			default:
				fmt.Fprintf(&b, "%s.AddressOf(&%s.%s),\n", impl, w.qualify(v.Pkg()), v.Name())
			}
		}
		b.WriteString("},\n")
	}
	if len(c.HostVariables) > 0 {
		fmt.Fprintf(&b, "Variables: %s,\n", w.addresses(c.HostVariables))
	}
	return b.String() + "}"
}
