// Package directive reads the //weft: comments of a Go file.
package directive

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/token"
	"path/filepath"
	"regexp"
	"strings"
)

// File is what the directives of one file say.
type File struct {
	Kernels  []Kernel
	Externs  []Extern
	Problems []Problem
}

// Kernel is a function marked //weft:kernel.
type Kernel struct {
	Decl *ast.FuncDecl
	// Pos is the directive's.
	Pos token.Pos
	// Options take each named constant for 1, until Resolve.
	Options
	// words is nil if they have a problem.
	words []string
}

// Resolve reads the options again, now that the package's constants are known.
func (k *Kernel) Resolve(constant Constants) []Problem {
	if k.words == nil {
		return nil
	}
	return k.read(k.words, constant)
}

func (k *Kernel) read(words []string, constant Constants) (problems []Problem) {
	const hint = "the options are block=32x8 or block=tileX,tileY, resident=N, specialize=k:3,5 or specialize=len(x):100, strict, fastmath, unchecked, dependent, general and gpuonly"
	k.Options, k.words = Options{}, words
	for _, err := range k.parse(words, constant) {
		problems, k.words = append(problems, Problem{k.Pos, fmt.Sprintf("kernel %s: %v", k.Decl.Name.Name, err), hint}), nil
	}
	return problems
}

// Extern is a function marked //weft:extern SYMBOL FILE.
type Extern struct {
	Decl *ast.FuncDecl
	// File is a .cu or .ptx file in the folder of the Go file.
	Symbol, File string
}

// Problem is a directive that is misplaced or malformed.
type Problem struct {
	Pos           token.Pos
	Message, Hint string
}

var (
	// nearMiss matches what was surely meant as a directive, but not prose that
	// happens to start with the word.
	nearMiss = regexp.MustCompile(`^(?i)/[/*]+\s*weft\s*:\s*(kernel|extern|ptx)\b`)
	mention  = regexp.MustCompile(`^(?i)\s*:`)
	symbol   = regexp.MustCompile(`^[A-Za-z_]\w*(::[A-Za-z_]\w*)*$`)
)

// Mentioned reports whether src might hold a directive, well formed or not.
// It is much quicker than parsing.
func Mentioned(src []byte) bool {
	for _, word := range []string{"weft", "Weft", "WEFT"} {
		for rest, found := src, true; found; {
			if _, rest, found = bytes.Cut(rest, []byte(word)); found && mention.Match(rest[:min(len(rest), 8)]) {
				return true
			}
		}
	}
	return false
}

// Parse reads the directives of a file that was parsed with its comments.
func Parse(file *ast.File) File {
	documents := map[*ast.CommentGroup]*ast.FuncDecl{}
	for _, decl := range file.Decls {
		if fn, ok := decl.(*ast.FuncDecl); ok && fn.Doc != nil {
			documents[fn.Doc] = fn
		}
	}
	var f File
	for _, group := range file.Comments {
		seen := ""
		for _, c := range group.List {
			verb, args, ok := f.split(c)
			switch fn := documents[group]; {
			case !ok:
				continue
			case fn == nil:
				f.problem(c, "put it directly above a top-level func, with no blank line between",
					"//weft:%s is not attached to a function", verb)
			case verb == "ptx" && seen == verb: // It has been read with the first.
			case seen != "":
				f.problem(c, "keep one, with all of its options on the same line",
					"%s has more than one //weft: directive", fn.Name.Name)
			case verb == "kernel":
				f.kernel(c, fn, args)
			case verb == "extern":
				f.extern(c, fn, args)
			default:
				if _, problem := ReadPTX(fn); problem != nil {
					f.Problems = append(f.Problems, *problem)
				}
			}
			seen = verb
		}
	}
	return f
}

func (f *File) problem(at ast.Node, hint, format string, args ...any) {
	f.Problems = append(f.Problems, Problem{Pos: at.Pos(), Message: fmt.Sprintf(format, args...), Hint: hint})
}

// split returns the words of a comment, if it is a known directive.
func (f *File) split(c *ast.Comment) (verb string, args []string, ok bool) {
	text, exact := strings.CutPrefix(c.Text, "//weft:")
	text, _, _ = strings.Cut(text, " //")
	words := strings.Fields(text)
	if exact && len(words) > 0 && strings.HasPrefix(text, words[0]) {
		if words[0] == "kernel" || words[0] == "extern" || words[0] == "ptx" {
			return words[0], words[1:], true
		}
		f.problem(c, "the directives are //weft:kernel, //weft:extern and //weft:ptx", "unknown directive %q", "//weft:"+words[0])
	} else if m := nearMiss.FindStringSubmatch(c.Text); m != nil {
		f.problem(c, fmt.Sprintf("write //weft:%s, in lower case and without spaces", strings.ToLower(m[1])),
			"%q is a comment, not a directive", m[0])
	}
	return "", nil, false
}

func (f *File) kernel(c *ast.Comment, fn *ast.FuncDecl, args []string) {
	name := fn.Name.Name
	switch {
	case fn.Recv != nil:
		f.problem(c, "mark a function that takes the receiver as a parameter and calls the method",
			"method %s can't be a kernel", name)
	case name == "_" || name == "init":
		f.problem(c, "give it a name that its launcher can call", "a function named %s can't be a kernel", name)
	case fn.Body == nil:
		f.problem(c, "", "kernel %s has no body", name)
	default:
		// A kernel with a bad option is still one, so that its other errors are found.
		k := Kernel{Decl: fn, Pos: c.Pos()}
		f.Problems = append(f.Problems, k.read(args, func(string) (int64, error) { return 1, nil })...)
		f.Kernels = append(f.Kernels, k)
	}
}

func (f *File) extern(c *ast.Comment, fn *ast.FuncDecl, args []string) {
	const hint = "write //weft:extern SYMBOL FILE, where FILE is a .cu or .ptx file beside the Go file"
	if len(args) != 2 {
		f.problem(c, hint, "//weft:extern takes 2 arguments, not %d", len(args))
		return
	}
	switch ext := filepath.Ext(args[1]); {
	case !symbol.MatchString(args[0]):
		f.problem(c, hint, "%q is not the name of a device function", args[0])
	case strings.ContainsAny(args[1], `/\`) || ext != ".cu" && ext != ".ptx":
		f.problem(c, hint, "%q is not the name of a .cu or .ptx file in this folder", args[1])
	default:
		f.Externs = append(f.Externs, Extern{Decl: fn, Symbol: args[0], File: args[1]})
	}
}
