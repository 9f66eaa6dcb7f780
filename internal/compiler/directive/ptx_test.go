package directive

import (
	"go/ast"
	"go/parser"
	"go/token"
	"strings"
	"testing"
)

// readLines reads lines above func f(a, b uint32) (d uint32). A problem comes with the source from its position on.
func readLines(t *testing.T, lines string) (p *PTX, problem *Problem, from string) {
	t.Helper()
	src := "package p\n\n//weft:ptx " + strings.ReplaceAll(lines, "\n", "\n//weft:ptx ") + "\nfunc f() {}"
	file, err := parser.ParseFile(token.NewFileSet(), "x.go", src, parser.ParseComments)
	if err != nil {
		t.Fatal(err)
	}
	p, problem = ReadPTX(file.Decls[0].(*ast.FuncDecl))
	if all := Parse(file).Problems; len(all) > 1 || len(all) == 1 != (problem != nil) {
		t.Errorf("%q: the file has the problems %v, and the function %v", lines, all, problem)
	}
	if problem == nil {
		problem = p.CheckNames([]string{"a", "b"}, []string{"d"})
	}
	if problem != nil {
		from = src[problem.Pos-file.FileStart:]
	}
	return p, problem, from
}

func TestInstructionsAreRead(t *testing.T) {
	type summary struct {
		arch, version, lines           int
		pure, readOnly, warp, allLanes bool
	}
	for lines, want := range map[string]summary{
		"sm_61\ndp4a.u32.u32 d, a, b, 0;":                                                            {arch: 70, version: 80, lines: 1},
		"sm_89 pure version=8.4 // why\n\nmov.b32 d, {a, _}; // or; not":                             {arch: 89, version: 84, lines: 1, pure: true},
		"sm_80\nlop3.b32 d, a, b, b, (0xf0 & 0xcc) ^ 0xaa;":                                          {arch: 80, version: 80, lines: 1},
		"sm_90 readonly\nld.shared::cluster.u32\nd, [a+-4];\r":                                       {arch: 90, version: 80, lines: 2, readOnly: true},
		"sm_80\n{ .reg .pred p, q; .reg .b32 t<2>;\nagain: @!p bra again; }\nadd.u32 d, t1, %tid.x;": {arch: 80, version: 80, lines: 3},
		"sm_80\nshfl.sync.up.b32 d|_, a, 1, 0, 0xffffffff;":                                          {arch: 80, version: 80, lines: 1, warp: true},
		"sm_80\nmovmatrix.sync.aligned.m8n8.trans.b16 d, a;":                                         {arch: 80, version: 80, lines: 1, warp: true, allLanes: true},
	} {
		p, problem, _ := readLines(t, lines)
		if problem != nil {
			t.Errorf("%q: %v", lines, problem)
		} else if got := (summary{p.Arch, p.Version, len(p.Lines), p.Pure, p.ReadOnly, p.Warp, p.AllLanes}); got != want {
			t.Errorf("%q gives %+v, want %+v", lines, got, want)
		}
	}
}

func TestMistakesInInstructionsAreShownWhereTheyAre(t *testing.T) {
	const move = "\nmov.b32 d, a;"
	for _, c := range []struct{ lines, message, at string }{
		{"mov.b32 d, a;", "must start with a target", "mov"},
		{"sm_85" + move, "no target sm_85", "sm_85"},
		{"sm_80a" + move, "no target sm_80a", "sm_80a"},
		{"sm_80", "no instruction follows", "sm_80"},
		{"sm_80 mov.b32 d, a;", `unknown option "mov.b32"`, "sm_80"},
		{"sm_80 version=81" + move, "not a version", "sm_80"},
		{"sm_80 pure readonly" + move, "contradict", "sm_80"},
		{"sm_80\nmov.b32 d, a", "no semicolon", "mov"},
		{"sm_80\nmov.b32 d, c;", "c is not a parameter", "c;"},
		{"sm_80\nmov.b32 a, b;", "no instruction sets the result d", "sm_80"},
		{"sm_80\nmov.b32 d, %0;", "%0 is not a special register", "%0"},
		{"sm_80\nmov.b32 d, %r1;", "%r1 is not a special register", "%r1"},
		{"sm_80\nbra $L1;" + move, "$L1 is not", "$L1"},
		{"sm_80\nld.const.u32 d, [weft_zero];", "weft_zero is not a parameter", "weft_zero"},
		{"sm_80\n.reg .b32 %t;" + move, "can't name a register", "%t"},
		{"sm_80\n.reg .b32 a;" + move, "already stands for", "a;"},
		{"sm_80\n.reg .b32 t<99999>;" + move, "up to 256", "99999"},
		{"sm_80\n.reg .b32 t<2>;\nmov.b32 d, t2;", "t2 is not", "t2"},
		{"sm_80\n} {" + move, "closes nothing", "} {"},
		{"sm_80\n{" + move, "not closed", ";"},
		{"sm_80\n/* why" + move, `"/" can't be`, "/*"},
		{"sm_80\nmov.b32 d, \"a\";", "can't be in", `"a`},
		{"sm_80\nmov.b32 d, é;", "can't be in", "é"},
		{"sm_80\n.shared .b32 s;" + move, `".shared" is not an instruction`, ".shared"},
		{"sm_80\n@;" + move, "not an instruction", ";"},
		{"sm_80\nbar.sync 0;" + move, "bar can't be", "bar"},
		{"sm_80\n@a exit;" + move, "exit can't be", "exit"},
		{"sm_80 pure\nld.u32 d, [a];", "more than pure allows", "ld"},
		{"sm_80 readonly\natom.add.u32 d, [a], b;", "more than readonly allows", "atom"},
		{"sm_80 pure\nmov.u32 d, %clock;", "can't read %clock", "%clock"},
	} {
		if _, problem, from := readLines(t, c.lines); problem == nil || !strings.Contains(problem.Message, c.message) || !strings.HasPrefix(from, c.at) {
			t.Errorf("%q gives %v at %.10q, want %q at %q", c.lines, problem, from, c.message, c.at)
		}
	}
}
