package directive

import (
	"fmt"
	"go/ast"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const ptxPrefix = "//weft:ptx"

// PTX is what the //weft:ptx lines above a function say. The first has the target and
// the options, and the others have instructions.
type PTX struct {
	// Pos is that of the first line.
	Pos token.Pos
	// Arch is the lowest compute capability that has the instructions. With Exact it is the only one.
	Arch  int
	Exact bool
	// Version is the version of PTX that they need, as in 81 for 8.1.
	Version        int
	Pure, ReadOnly bool
	Lines          []Line
	// Warp is set if lanes meet at one of the instructions, and AllLanes if none may be absent.
	Warp, AllLanes bool

	// declared are the names of the text's own registers and labels, and used those of its operands.
	declared, used []word
}

// Line is a line of instructions.
type Line struct {
	Pos  token.Pos
	Text string
}

// everyDriver is the version of PTX that all supported drivers load.
const everyDriver = 80

var (
	targetName  = regexp.MustCompile(`^sm_(\d{2,3})(a?)$`)
	versionName = regexp.MustCompile(`^([6-9]|[1-9]\d)\.(\d)$`)
	// archs are those that PTX knows, from the oldest that Weft supports.
	archs = []int{70, 72, 75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121}
)

// ptxLine returns what follows the verb, if c is such a line.
func ptxLine(c *ast.Comment) (text string, ok bool) {
	text, ok = strings.CutPrefix(c.Text, ptxPrefix)
	if !ok || text != "" && !strings.ContainsRune(" \t\r", rune(text[0])) {
		return "", false
	}
	text, _, _ = strings.Cut(text, " //")
	return text, true
}

// ReadPTX returns nil if fn has no //weft:ptx lines, or if they have a problem.
func ReadPTX(fn *ast.FuncDecl) (*PTX, *Problem) {
	if fn.Doc == nil {
		return nil, nil
	}
	var lines []Line
	for _, c := range fn.Doc.List {
		if text, ok := ptxLine(c); ok {
			blank := len(text) - len(strings.TrimLeft(text, " \t"))
			lines = append(lines, Line{c.Pos() + token.Pos(len(ptxPrefix)+blank), strings.TrimSpace(text)})
		}
	}
	if lines == nil {
		return nil, nil
	}
	p := &PTX{Pos: lines[0].Pos, Version: everyDriver, Lines: slices.DeleteFunc(lines[1:], func(l Line) bool { return l.Text == "" })}
	if message := p.readOptions(strings.Fields(lines[0].Text)); message != "" {
		return nil, &Problem{p.Pos, message, "write //weft:ptx TARGET, with any of pure, readonly and version=8.1, and then a //weft:ptx line for each instruction"}
	}
	if fn.Body == nil {
		return nil, &Problem{p.Pos, fn.Name.Name + " has no body", "write one in Go, for the CPU device and the GPUs that lack the instructions"}
	}
	if problem := p.readText(); problem != nil {
		return nil, problem
	}
	return p, nil
}

func (p *PTX) readOptions(words []string) (problem string) {
	var target []string
	if len(words) > 0 {
		target = targetName.FindStringSubmatch(words[0])
	}
	if target == nil {
		return "the first //weft:ptx line must start with a target, such as sm_80 or sm_90a"
	}
	p.Arch, _ = strconv.Atoi(target[1])
	if p.Arch, p.Exact = max(p.Arch, archs[0]), target[2] != ""; !slices.Contains(archs, p.Arch) || p.Exact && p.Arch < 90 {
		return "there is no target " + words[0]
	}
	for _, option := range words[1:] {
		switch version, isVersion := strings.CutPrefix(option, "version="); {
		case option == "pure":
			p.Pure = true
		case option == "readonly":
			p.ReadOnly = true
		case !isVersion:
			return fmt.Sprintf("unknown option %q of //weft:ptx", option)
		case !versionName.MatchString(version):
			return fmt.Sprintf("%q is not a version of PTX", version)
		default:
			n, _ := strconv.Atoi(strings.Replace(version, ".", "", 1))
			p.Version = max(p.Version, n)
		}
	}
	switch {
	case p.Pure && p.ReadOnly:
		return "pure and readonly contradict each other"
	case len(p.Lines) == 0:
		return "no instruction follows the target"
	}
	return ""
}

// CheckNames takes the registers that stand for the function's parameters and results.
func (p *PTX) CheckNames(params, results []string) *Problem {
	all := slices.Concat(params, results)
	hint := "the registers that stand for parameters and results are " + strings.Join(all, ", ")
	for i, name := range all {
		if !plainName.MatchString(name) {
			return &Problem{p.Pos, fmt.Sprintf("PTX can't name a register %q", name), "name each parameter and result with ASCII letters and digits"}
		}
		if slices.Contains(all[:i], name) {
			return &Problem{p.Pos, "two values would be in the register " + name, "rename one: the numbers in an array or a struct a are called a0, a1 and so on"}
		}
	}
	for _, w := range p.declared {
		if slices.Contains(all, w.text) {
			return w.problem(hint, "%s is declared, but already stands for a parameter or a result", w.text)
		}
	}
	for _, w := range p.used {
		if !slices.Contains(all, w.text) && !slices.ContainsFunc(p.declared, w.isSame) {
			return w.problem(hint+"; declare others with .reg", "%s is not a parameter, a result, a register or a label", w.text)
		}
	}
	for _, name := range results {
		if !slices.ContainsFunc(p.used, word{text: name}.isSame) {
			return &Problem{p.Pos, "no instruction sets the result " + name, hint}
		}
	}
	return nil
}
