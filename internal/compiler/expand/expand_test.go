package expand_test

import (
	"cmp"
	"fmt"
	"go/token"
	"path/filepath"
	"testing"

	"golang.org/x/tools/go/ssa"

	"github.com/weft-gpu/weft/internal/compiler/expand"
	"github.com/weft-gpu/weft/internal/compiler/globals"
	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/ir/irtest"
	"github.com/weft-gpu/weft/internal/compiler/lower"
	"github.com/weft-gpu/weft/internal/compiler/opt"
)

// written stands for functions of package support whose bodies matter to a case.
var written = map[string]string{
	"Newer": `
		extern AtLeast func="AtLeast" results=[bool]
		extern FastMath func="FastMath" results=[bool]
		func entry() bool bool
		start:
			a = external FastMath
			fast bool = result a
			if fast exact ask
		exact:
			return false false
		ask:
			b = external AtLeast 80
			ampere bool = result b
			c = external AtLeast 90
			hopper bool = result c
			return ampere hopper`,
	"Rarely": `
		extern Unlikely func="Unlikely" results=[bool]
		extern Exit func="Exit" effects=ordered exits
		func entry(p ptr, c bool)
		start:
			check nil c
			u = external Unlikely c
			rare bool = result u
			if rare leave done
		leave:
			e = external Exit
			store p 1
			jump done
		done:
			return`,
}

// library has the signatures of package support. Each body is one call of an extern
// of the function's name, so that a case shows what is called and not how that works.
func library(t *testing.T) expand.Library {
	prog := ssa.NewProgram(token.NewFileSet(), ssa.InstantiateGenerics|ssa.GlobalDebug)
	if err := lower.Prepare(prog); err != nil {
		t.Fatal(err)
	}
	support, stubs := lower.NewLibrary(prog, globals.New(prog, nil)), map[*ir.Func]*ir.Func{}
	return func(name string, typeArg ir.Type) *ir.Func {
		if text, ok := written[name]; ok {
			p, err := ir.Parse(name, text)
			if err != nil {
				panic(err)
			}
			return p.Entry
		}
		f := support.Func(name, typeArg)
		if typeArg != ir.Void {
			name += "." + typeArg.String()
		}
		stubs[f] = cmp.Or(stubs[f], stub(name, f))
		return stubs[f]
	}
}

func stub(name string, like *ir.Func) *ir.Func {
	f := &ir.Func{Name: name, Results: like.Results}
	for _, p := range like.Params {
		f.AddParam(p.Type)
	}
	b := &ir.Builder{Func: f, Block: f.NewBlock()}
	e := &ir.Extern{Name: name, Results: f.Results, Foreign: &ir.Foreign{}}
	e.Effects = intrinsic.Ordered
	b.Emit(ir.Return, ir.Void, b.Results(b.EmitAux(ir.External, e, f.Params...), f.Results)...)
	return f
}

func TestBeforeAndAfterFor80(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txtar")
	if len(paths) == 0 {
		t.Fatal("no cases")
	}
	lib := library(t)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			irtest.Run(t, path, func(p *ir.Program) (messages []string) {
				before := p.Text()
				plain, next, err := expand.New(p, lib, opt.Options{}).For(80)
				if err != nil || p.Text() != before {
					return []string{fmt.Sprint("it failed, or changed what other targets start from: ", err)}
				}
				if next != 0 {
					messages = append(messages, fmt.Sprint("the next target is ", next))
				}
				for i, site := range plain.Kernel.Sites {
					messages = append(messages, fmt.Sprintf("site %d, on line %d: %q", i, site.Line, site.Format))
				}
				*p = *plain
				p.Kernel.Sites = nil
				return messages
			})
		})
	}
}
