package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/bundle"
	"github.com/weft-gpu/weft/internal/compiler"
	"github.com/weft-gpu/weft/internal/compiler/opt"
	"github.com/weft-gpu/weft/internal/generate/extern"
	"github.com/weft-gpu/weft/internal/toolkit"
)

func (in *inspector) line(label, format string, args ...any) {
	fmt.Fprintf(in.out, "\t%-15s%s\n", label, fmt.Sprintf(format, args...))
}

func (in *inspector) details(lines []string) {
	for _, text := range lines {
		fmt.Fprintf(in.out, "\t\t%s\n", text)
	}
}

func (in *inspector) summary(k *compiler.Kernel, code bundle.Kernel) error {
	if k.Block != [3]int{} {
		in.line("block", "%dx%dx%d", k.Block[0], k.Block[1], k.Block[2])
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
		in.line(access.label, "%s", cmp.Or(strings.Join(names, ", "), "no slice"))
	}
	if in.line("shared memory", "%d bytes", k.SharedBytes); k.Tiles.Maps != nil {
		in.line("tiles", "%d bytes of shared memory, or %d in %s", k.Tiles.SharedBytes, k.Tiles.EngineSharedBytes, k.VariantName(0))
	} else if k.Tiles.SharedBytes > 0 {
		in.line("tiles", "%d bytes of shared memory, and no variant for Hopper", k.Tiles.SharedBytes)
	}

	var targets []string
	for _, arch := range extern.Archs(code) {
		if module, err := extern.Whole(code, arch); err == nil {
			targets = append(targets, bundle.TargetOf(module).String())
		}
	}
	in.line("PTX", "%s", cmp.Or(strings.Join(slices.Compact(targets), ", "), "needs NVRTC for the CUDA C++ that the kernel calls"))

	m, err := assemble(code, in.arch, k.CallRegisters)
	switch {
	case errors.Is(err, toolkit.ErrNotFound):
		in.line("registers", "unknown without ptxas, from the CUDA toolkit")
	case errors.Is(err, extern.ErrNotCompiled):
		in.line("registers", "unknown without NVRTC; see weft doctor")
	case err != nil:
		return err
	}
	for i, v := range k.Variants {
		if err != nil {
			in.line("variant", "%s", k.VariantName(i))
		} else {
			in.line("variant", "%s, with registers on %s: %s", k.VariantName(i), m.gpu, m.entries[v.Entry])
		}
		in.details(conditions(&k.Kernel, i))
	}

	var checks, loops []opt.Remark
	for _, r := range k.Remarks {
		if r.Subject != "" {
			checks = append(checks, r)
		} else {
			loops = append(loops, r)
		}
	}
	in.line("checks", "%d in %s", len(k.Checks), k.VariantName(0))
	in.details(remarkLines(checks))
	if len(loops) > 0 {
		in.line("inner loops", "in %s", k.VariantName(0))
		in.details(remarkLines(loops))
	}
	return nil
}

// conditions spells what a variant assumes. Those of a plain launch are given once, for the slowest that has them.
func conditions(k *abi.Kernel, variant int) (lines []string) {
	for _, c := range k.Variants[variant].Conditions {
		lines = append(lines, k.Describe(c))
	}
	if variant != k.General()-1 {
		return lines
	}
	lines = append(lines, "the grid and each slice are below 2^30", "no slice that is written overlaps another")
	if k.Tiles.Maps != nil {
		lines = append(lines, abi.EngineConditions)
	}
	for _, p := range k.Params {
		if p.Small {
			lines = append(lines, fmt.Sprintf("0 <= %s < 2^30", p.Name))
		}
	}
	if variant > 0 {
		lines = append(lines, "(the variants above assume this too)")
	}
	return lines
}

// remarkLines joins the remarks that a Go line has more than once, as in "main.go:12: index (2) left its loop".
func remarkLines(remarks []opt.Remark) (lines []string) {
	counts := map[opt.Remark]int{}
	var distinct []opt.Remark
	for _, r := range remarks {
		r.Pos.Offset, r.Pos.Column = 0, 0
		if counts[r]++; counts[r] == 1 {
			distinct = append(distinct, r)
		}
	}
	for _, r := range distinct {
		text := r.Text
		if n := counts[r]; r.Subject != "" && n > 1 {
			text = fmt.Sprintf("%s (%d) %s", r.Subject, n, text)
		} else if r.Subject != "" {
			text = r.Subject + " " + text
		}
		lines = append(lines, fmt.Sprintf("%s:%d: %s", shortPath(r.Pos.Filename), r.Pos.Line, text))
	}
	return lines
}
