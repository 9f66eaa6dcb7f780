package opt

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/ir/irtest"
)

// steps are what passes call to tidy up.
var steps = []pass{
	{name: "simplify", run: each(func(_ *kernel, f *ir.Func) { simplify(f) })},
	{name: "promote", run: each(func(_ *kernel, f *ir.Func) { promote(f) })},
	{name: "loopvars", run: each(func(_ *kernel, f *ir.Func) { shareLoopVariables(f) })},
	{name: threading, run: each(func(k *kernel, f *ir.Func) { k.tidy(f) })},
}

// Each pass has its cases in testdata, in a file of its name. One that runs a
// second time, as "reprove", shares the file of the first.
func TestEachPassBeforeAndAfter(t *testing.T) {
	names := Names()
	unused, _ := filepath.Glob("testdata/*.txtar")
	for _, pass := range slices.Concat(steps, passes) {
		if first, again := strings.CutPrefix(pass.name, "re"); again && slices.Contains(names, first) {
			continue
		}
		path := filepath.Join("testdata", pass.name+".txtar")
		unused = slices.DeleteFunc(unused, func(other string) bool { return other == path })
		t.Run(pass.name, func(t *testing.T) { irtest.Run(t, path, pass.alone) })
	}
	if len(unused) > 0 {
		t.Errorf("no pass has the name of %v", unused)
	}
}

func (pass pass) alone(p *ir.Program) (messages []string) {
	k := &kernel{Program: p}
	if pass.name == "bodies" { // What it puts back is not in the text.
		setBodiesAside(k)
		inline(k)
	}
	k.tiles = slices.ContainsFunc(p.Funcs(), func(f *ir.Func) bool {
		return slices.ContainsFunc(slices.Collect(f.Values()), func(v *ir.Value) bool { return isForTiler(v) || isCollective(v) })
	})
	pass.run(k)
	for _, f := range p.Funcs() {
		// The analysis of ranges leaves a block on some edges, which says nothing of the pass.
		for _, b := range f.Blocks[1:] {
			if len(b.Values) == 1 && len(b.Succs) == 1 && b.Last().Loc == nil {
				skipBlock(b)
			}
		}
		f.Order()
	}
	for _, f := range p.Variants {
		for _, c := range f.Conditions {
			messages = append(messages, fmt.Sprintf("%s needs %s", f.Name, p.Kernel.Describe(c)))
		}
		f.Conditions = nil
	}
	if k.work.hi.known {
		steps := stepList{}
		most := steps.condition(atMost(k.work.hi, number(0)))
		messages = append(messages, "the work is "+strings.TrimSuffix((&abi.Kernel{Params: p.Kernel.Params, Steps: steps.steps}).Describe(most), " <= 0"))
	}
	p.Kernel.Steps = nil // The messages have shown them.
	for _, d := range k.Refused {
		messages = append(messages, fmt.Sprintf("line %d is refused: %s", d.Pos.Line, d.Message))
	}
	for _, d := range k.Warnings {
		messages = append(messages, fmt.Sprintf("line %d gets a warning: %s", d.Pos.Line, d.Message))
	}
	return messages
}
