package compiler_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/weft-gpu/weft/internal/compiler"
	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/load/loadtest"
	"github.com/weft-gpu/weft/internal/compiler/opt"
	"github.com/weft-gpu/weft/internal/testing/testenv"
)

// Text must hold all that passes use: each of the language's kernels is printed
// once it is lowered, and what the passes make of the text is what they make of it.
func TestSlowIRTextHoldsWholePrograms(t *testing.T) {
	testenv.Slow(t)
	reparse := func(p *ir.Program) *ir.Program {
		text := p.Format()
		parsed, err := ir.Parse(p.Kernel.Name, text)
		if err != nil {
			t.Error(err)
			return nil
		}
		sameText(t, p.Kernel.Name+", parsed", parsed.Format(), text)
		return parsed
	}
	var mu sync.Mutex
	twins, compared := map[*ir.Program]*ir.Program{}, 0
	names := opt.Names()
	_, err := loadtest.Dir(t, "langtest").Compile(compiler.Config{Observe: func(after string, p *ir.Program) {
		mu.Lock()
		defer mu.Unlock()
		switch twin := twins[p]; {
		case after == "lower":
			twins[p] = reparse(p)
		case after == names[len(names)-1] && twin != nil:
			if _, err := opt.Run(twin, opt.Options{}); err != nil {
				t.Error(err)
			}
			sameText(t, p.Kernel.Name+", optimised from text", twin.Format(), p.Format())
			reparse(p)
			compared++
		}
	}})
	if err != nil || compared == 0 {
		t.Fatalf("compared %d kernels: %v", compared, err)
	}
}

func sameText(t *testing.T, what, got, want string) {
	t.Helper()
	wanted := strings.Split(want+"\n(the end)", "\n")
	for i, line := range strings.Split(got+"\n(the end)", "\n") {
		if line != wanted[i] {
			t.Errorf("%s: line %d is\n%.300s\nwant\n%.300s", what, i+1, line, wanted[i])
			return
		}
	}
}
