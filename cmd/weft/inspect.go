package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/bundle"
	"github.com/weft-gpu/weft/internal/compiler"
	"github.com/weft-gpu/weft/internal/compiler/load"
	"github.com/weft-gpu/weft/internal/generate/extern"
	"github.com/weft-gpu/weft/internal/toolkit"
	"github.com/weft-gpu/weft/nvrtc"
)

// views are what weft inspect can show, and the first is the default.
var views = []string{"summary", "ir", "ptx", "sass"}

// defaultArch is the GPU that machine code is shown for: the newest that every supported ptxas knows.
const defaultArch = 90

type inspector struct {
	out  io.Writer
	view string
	arch int // zero for the default
}

func runInspect(c *call) error {
	cfg := c.loadFlags()
	in := &inspector{out: c.stdout}
	c.flags.StringVar(&in.view, "show", views[0], "the `view`: summary, ir, ptx or sass")
	c.flags.Func("arch", "the compute `capability` of a GPU, as in 86 (default 90, and for PTX every module)", in.setArch)
	var passes compiler.Config
	c.flags.StringVar(&passes.IRAfter, "after", "", "with -show=ir, the `pass` to show the IR after, or lower for before the first (default the last)")
	c.flags.Func("skip", "a comma-separated `list` of optional passes to leave out", func(list string) error {
		passes.Skip = strings.Split(list, ",")
		return nil
	})
	var pattern *regexp.Regexp
	c.flags.Func("kernel", "show only the kernels whose names match a `regexp`", func(text string) (err error) {
		pattern, err = regexp.Compile(text)
		return err
	})
	if err := c.parse(); err != nil {
		return err
	}
	if !slices.Contains(views, in.view) {
		return c.usageError("-show=%q: want one of %s", in.view, strings.Join(views, ", "))
	}
	if passes.KeepIR = in.view == "ir"; passes.IRAfter != "" && !passes.KeepIR {
		return c.usageError("-after needs -show=ir")
	}
	if err := passes.Check(); err != nil {
		return c.usageError("%v", err)
	}
	pkgs, err := list(cfg, c.flags.Args())
	if err != nil {
		return err
	}
	var others []string
	wanted := func(name string) bool {
		if pattern != nil && !pattern.MatchString(name) {
			others = append(others, name)
			return false
		}
		return true
	}
	shown := 0
	err = c.each(pkgs, func(pkg *load.Package) error {
		units, err := pkg.CompileOnly(passes, wanted)
		for _, u := range units {
			shown += len(u.Specs)
			err = cmp.Or(err, in.unit(u))
		}
		return err
	})
	switch {
	case err != nil || shown > 0:
		return err
	case len(others) > 0:
		return fmt.Errorf("no kernel matches %q; there are %s", pattern, strings.Join(slices.Compact(slices.Sorted(slices.Values(others))), ", "))
	default:
		return fmt.Errorf("no kernels are compiled in %s", cmp.Or(strings.Join(c.flags.Args(), " "), "this package"))
	}
}

// setArch takes 86, 8.6 or sm_86.
func (in *inspector) setArch(text string) (err error) {
	text = strings.NewReplacer("sm_", "", "compute_", "", ".", "").Replace(text)
	if in.arch, err = strconv.Atoi(text); err != nil || in.arch < 10 {
		return errors.New("want a number such as 86, for 8.6")
	}
	return nil
}

func (in *inspector) unit(u *load.Unit) error {
	for i, k := range u.Output.Kernels {
		if err := in.kernel(k, u.Specs[i]); err != nil {
			return fmt.Errorf("kernel %s: %w", k.Name, err)
		}
	}
	return nil
}

func (in *inspector) kernel(k *compiler.Kernel, spec compiler.Spec) error {
	if in.view == "ir" {
		_, err := fmt.Fprintf(in.out, "; kernel %s\n%s\n", k.Name, k.IR)
		return err
	}
	code, err := extern.Join(k, spec)
	if err != nil {
		return err
	}
	if code.CUDA != nil {
		if err := extern.Compile(code.CUDA, nvrtc.DefaultCache()); err != nil && (in.view != "summary" || !errors.Is(err, nvrtc.ErrNotFound)) {
			return err
		}
	}
	switch in.view {
	case "ptx":
		return in.ptx(k.Name, code)
	case "sass":
		return in.sass(k.Name, code)
	}
	fmt.Fprintf(in.out, "%s: kernel %s\n", shorten(spec.Fn.Prog.Fset.Position(spec.Fn.Pos())), k.Name)
	return in.summary(k, code)
}

func (in *inspector) ptx(name string, code bundle.Kernel) error {
	archs := []int{in.arch}
	if in.arch == 0 {
		archs = extern.Archs(code)
	}
	for _, arch := range archs {
		module, err := extern.Whole(code, arch)
		if in.arch == 0 && errors.Is(err, extern.ErrNotCompiled) {
			continue // NVRTC no longer knows the oldest GPUs.
		}
		if err != nil {
			return err
		}
		// The name shares the first line, so that ptxas counts lines as it would without it.
		if _, err := fmt.Fprintf(in.out, "/* kernel %s */ %s\n", strings.ReplaceAll(strconv.QuoteToASCII(name), "*/", `*\/`), module); err != nil {
			return err
		}
	}
	return nil
}

func (in *inspector) sass(name string, code bundle.Kernel) error {
	m, err := assemble(code, in.arch)
	if err != nil {
		return err
	}
	sass, err := toolkit.Disassemble(m.cubin)
	if err == nil {
		_, err = fmt.Fprintf(in.out, "// kernel %+q\n%s\n", name, sass)
	}
	return err
}

func (in *inspector) summary(k *compiler.Kernel, code bundle.Kernel) error {
	line := func(label, format string, args ...any) {
		fmt.Fprintf(in.out, "\t%-15s%s\n", label, fmt.Sprintf(format, args...))
	}
	if k.Block != [3]int{} {
		line("block", "%dx%dx%d", k.Block[0], k.Block[1], k.Block[2])
	}
	for _, access := range []struct {
		label string
		has   func(abi.Param) bool
	}{
		{"reads", func(p abi.Param) bool { return p.Reads }},
		{"writes", func(p abi.Param) bool { return p.Writes }},
	} {
		var names []string
		for _, p := range k.Params {
			if access.has(p) {
				names = append(names, p.Name)
			}
		}
		line(access.label, "%s", cmp.Or(strings.Join(names, ", "), "no slice"))
	}
	line("shared memory", "%d bytes", k.SharedBytes)

	var targets []string
	for _, arch := range extern.Archs(code) {
		if module, err := extern.Whole(code, arch); err == nil {
			targets = append(targets, bundle.TargetOf(module).String())
		}
	}
	line("PTX", "%s", cmp.Or(strings.Join(slices.Compact(targets), ", "), "needs NVRTC for the CUDA C++ that the kernel calls"))

	switch m, err := assemble(code, in.arch); {
	case errors.Is(err, toolkit.ErrNotFound):
		line("registers", "unknown without ptxas, from the CUDA toolkit")
	case errors.Is(err, extern.ErrNotCompiled):
		line("registers", "unknown without NVRTC; see weft doctor")
	case err != nil:
		return err
	default:
		for _, v := range k.Variants {
			line("registers", "%s on %s, for %s", m.entries[v.Entry], m.gpu, v.Entry)
		}
	}

	checks := checkLines(k.Checks)
	line("checks", "%d", len(k.Checks))
	for _, text := range checks {
		fmt.Fprintf(in.out, "\t\t%s\n", text)
	}
	return nil
}

// checkLines groups checks by Go line, as in "main.go:12: index (2), nil".
func checkLines(checks []compiler.Check) []string {
	type place struct {
		file string
		line int
	}
	counts := map[place]map[string]int{}
	for _, c := range checks {
		at := place{shortPath(c.Pos.Filename), c.Pos.Line}
		if counts[at] == nil {
			counts[at] = map[string]int{}
		}
		counts[at][c.Kind]++
	}
	var lines []string
	for _, at := range slices.SortedFunc(maps.Keys(counts), func(a, b place) int {
		return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.line, b.line))
	}) {
		kinds := slices.Sorted(maps.Keys(counts[at]))
		for i, kind := range kinds {
			if n := counts[at][kind]; n > 1 {
				kinds[i] += fmt.Sprintf(" (%d)", n)
			}
		}
		lines = append(lines, fmt.Sprintf("%s:%d: %s", at.file, at.line, strings.Join(kinds, ", ")))
	}
	return lines
}
