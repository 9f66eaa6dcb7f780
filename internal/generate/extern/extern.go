// Package extern joins a compiled kernel with the functions that //weft:extern names.
//
// A .ptx file becomes part of each of the kernel's modules. A .cu file stays apart
// until the kernel is loaded, so that its PTX outlives edits to Go code that are
// made where there is no NVRTC.
package extern

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weft-gpu/weft/internal/bundle"
	"github.com/weft-gpu/weft/internal/compiler"
	"github.com/weft-gpu/weft/internal/compiler/ptx"
	"github.com/weft-gpu/weft/internal/toolkit"
)

// Join returns a kernel's code, with any CUDA C++ yet to be compiled. It needs only Go.
func Join(k *compiler.Kernel, spec compiler.Spec) (bundle.Kernel, error) {
	var joined bundle.Kernel
	for _, m := range k.Modules {
		joined.Modules = append(joined.Modules, bundle.Module{Target: bundle.Target{Arch: m.Target.Arch, Exact: m.Target.Exact}, Text: m.Text})
	}
	var sources []ptx.Foreign
	for _, f := range k.Foreign {
		if !f.PTX {
			sources = append(sources, f)
			continue
		}
		text := withoutComments(f.Text)
		for _, fn := range f.Funcs {
			if err := checkDefinition(text, fn); err != nil {
				return joined, fmt.Errorf("%s %w", f.File, err)
			}
		}
		target := bundle.TargetOf(text)
		if joined.Modules = splice(joined.Modules, text, target); len(joined.Modules) == 0 {
			return joined, fmt.Errorf("%s is for %v alone, which can't run the rest of the kernel", f.File, target)
		}
	}
	if len(sources) > 0 {
		joined.CUDA = &bundle.CUDA{Source: cudaSource(sources), Options: cudaOptions(spec)}
	}
	return joined, nil
}

// splice adds PTX to modules, and drops those that no GPU would then be given.
func splice(modules []bundle.Module, text string, target bundle.Target) []bundle.Module {
	var kept []bundle.Module
	for _, m := range modules {
		if target.Exact && m.Target.Arch > target.Arch || m.Target.Exact && m.Target.Arch < target.Arch {
			continue
		}
		m.Text = bundle.Splice(m.Text, text)
		m.Target = bundle.TargetOf(m.Text)
		if last := len(kept) - 1; last >= 0 && kept[last].Target == m.Target {
			kept = kept[:last]
		}
		kept = append(kept, m)
	}
	return kept
}

var commentOrString = regexp.MustCompile(`"[^"\n]*"|//.*|(?s:/\*.*?\*/)`)

func withoutComments(text string) string {
	return commentOrString.ReplaceAllStringFunc(text, func(match string) string {
		if match[0] == '"' {
			return match
		}
		return " " + strings.Repeat("\n", strings.Count(match, "\n"))
	})
}

// checkDefinition finds, without NVIDIA's tools, the commonest reasons why a call can't be loaded.
func checkDefinition(text string, fn ptx.ForeignFunc) error {
	const list = `(?:\(([^)]*)\))?`
	pattern := `\.func\s*(?:\.attribute\s*\(.*?\)\s*\))?\s*` + list + `\s*\b` + regexp.QuoteMeta(fn.Symbol) + `\s*` + list + `(?:\s*\.[^;{]*)?\s*\{`
	m := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if m == nil {
		return fmt.Errorf("has no .func called %s", fn.Symbol)
	}
	for _, side := range []struct{ verb, have, want string }{
		{"takes", declaredWidths(m[2]), widths(fn.Params)},
		{"returns", declaredWidths(m[1]), widths(fn.Results)},
	} {
		if side.have != side.want {
			return fmt.Errorf("has a %s that %s (%s), but the Go function %[2]s (%[4]s)", fn.Symbol, side.verb, side.have, side.want)
		}
	}
	return nil
}

var paramType = regexp.MustCompile(`\.[bsuf](8|16|32|64|128)\b[^,\[]*(?:\[\s*(\d+)\s*\])?`)

func declaredWidths(params string) string {
	var list []string
	for _, m := range paramType.FindAllStringSubmatch(params, -1) {
		bits, _ := strconv.Atoi(m[1])
		count, _ := strconv.Atoi(m[2]) // zero unless it is an array
		list = append(list, fmt.Sprint(".b", bits*max(count, 1)))
	}
	return strings.Join(list, ", ")
}

// Whole returns the module that a GPU would load, with any CUDA C++ spliced in.
func Whole(k bundle.Kernel, arch int) (string, error) {
	k, err := k.For(arch)
	switch {
	case err != nil:
		return "", err
	case k.CUDA == nil:
		return k.Modules[0].Text, nil
	case len(k.CUDA.Modules) == 0:
		return "", ErrNotCompiled
	}
	return bundle.Splice(k.Modules[0].Text, k.CUDA.Modules[0].Text), nil
}

// ErrNotCompiled says that a GPU would need NVRTC to load a kernel.
var ErrNotCompiled = errors.New("the CUDA C++ that the kernel calls has no PTX for this GPU")

// Archs returns each compute capability from which GPUs are given other PTX than before.
func Archs(k bundle.Kernel) []int {
	var archs []int
	modules := k.Modules
	if k.CUDA != nil {
		modules = slices.Concat(modules, k.CUDA.Modules)
	}
	for _, m := range modules {
		archs = append(archs, max(m.Target.Arch, k.MinArch()))
	}
	slices.Sort(archs)
	return slices.Compact(archs)
}

// Check returns an error if ptxas is installed and refuses one of a kernel's modules.
func Check(k bundle.Kernel) error {
	ptxas, err := toolkit.FindAssembler()
	if err != nil {
		return nil //nolint:nilerr // Only a driver can tell, then.
	}
	for _, arch := range Archs(k) {
		module, err := Whole(k, arch)
		if err != nil {
			continue
		}
		if err := ptxas.Check(module); err != nil && !errors.Is(err, toolkit.ErrUnknown) {
			if blamed := blame(module, err); blamed != nil {
				return blamed
			}
			return fmt.Errorf("its PTX for %v can't be loaded; weft inspect -show=ptx prints it:\n%w", bundle.TargetOf(module), err)
		}
	}
	return nil
}
