package stale

import (
	"go/build/constraint"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
)

// The words that the go command knows in the names of files.
var (
	unixSystems = strings.Fields("aix android darwin dragonfly freebsd hurd illumos ios linux netbsd openbsd solaris")
	systems     = append(strings.Fields("js nacl plan9 wasip1 windows zos"), unixSystems...)
	processors  = strings.Fields(`386 amd64 amd64p32 arm armbe arm64 arm64be loong64 mips mipsle mips64 mips64le
		mips64p32 mips64p32le ppc ppc64 ppc64le riscv riscv64 s390 s390x sparc sparc64 wasm`)
)

// PortableTags ask a package for its pure Go files.
var PortableTags = []string{"purego", "math_big_pure_go", "noasm"}

// nameTags returns the operating system and architecture in a name such as x_linux_arm64.go.
func nameTags(name string) []string {
	stem, _, _ := strings.Cut(name, ".")
	words := strings.Split(strings.TrimSuffix(stem, "_test"), "_")[1:]
	switch n := len(words); {
	case n >= 2 && slices.Contains(systems, words[n-2]) && slices.Contains(processors, words[n-1]):
		return words[n-2:]
	case n >= 1 && (slices.Contains(systems, words[n-1]) || slices.Contains(processors, words[n-1])):
		return words[n-1:]
	}
	return nil
}

// Constraint joins what a file's name, the comments above its package clause and its use of
// cgo demand. It returns nil if that is nothing.
func Constraint(path string, lines []string, cgo bool) constraint.Expr {
	var all constraint.Expr
	and := func(x constraint.Expr) {
		if all == nil {
			all = x
		} else if all.String() != x.String() {
			all = &constraint.AndExpr{X: all, Y: x}
		}
	}
	if i := slices.IndexFunc(lines, constraint.IsGoBuild); i >= 0 {
		lines = lines[i : i+1] // It overrides any +build lines.
	}
	for _, line := range lines {
		if x, err := constraint.Parse(line); err == nil {
			and(x)
		}
	}
	for _, tag := range nameTags(filepath.Base(path)) {
		and(&constraint.TagExpr{Tag: tag})
	}
	if cgo {
		and(&constraint.TagExpr{Tag: "cgo"})
	}
	return all
}

// tagSet is the tags that a program was built with.
type tagSet struct {
	system, processor string
	others            []string
	// flag is the value of -tags.
	flag string
	// release is N for Go 1.N.
	release int
}

func newTagSet(info *debug.BuildInfo) tagSet {
	s := tagSet{system: runtime.GOOS, processor: runtime.GOARCH, others: []string{runtime.Compiler}}
	_, minor, _ := strings.Cut(info.GoVersion, "go1.")
	s.release, _ = strconv.Atoi(strings.TrimSuffix(minor, strings.TrimLeft(minor, "0123456789")))
	for _, setting := range info.Settings {
		switch key := setting.Key; {
		case key == "-tags":
			s.flag, s.others = setting.Value, append(s.others, strings.Split(setting.Value, ",")...)
		case key == "-race" || key == "-msan" || key == "-asan":
			s.others = append(s.others, key[1:])
		case key == "CGO_ENABLED" && setting.Value == "1":
			s.others = append(s.others, "cgo")
		}
	}
	return s
}

// of returns the tags that choose a package's files.
func (s tagSet) of(p Package) tagSet {
	if p.Portable {
		s.processor, s.others = "", slices.Concat(s.others, PortableTags)
	}
	return s
}

// satisfy evaluates a constraint, which may be nil. The result is not known if it
// turns on a tag such as amd64.v3 or goexperiment.simd, whose defaults are the toolchain's own.
func (s tagSet) satisfy(x constraint.Expr) (holds, known bool) {
	switch x := x.(type) {
	case *constraint.TagExpr:
		return s.has(x.Tag)
	case *constraint.NotExpr:
		holds, known = s.satisfy(x.X)
		return !holds, known
	case *constraint.AndExpr:
		return s.either(x.X, x.Y, false)
	case *constraint.OrExpr:
		return s.either(x.X, x.Y, true)
	}
	return true, true
}

// either evaluates an operator whose result is decisive if either operand's is.
func (s tagSet) either(x, y constraint.Expr, decisive bool) (holds, known bool) {
	a, knowA := s.satisfy(x)
	b, knowB := s.satisfy(y)
	if knowA && a == decisive || knowB && b == decisive {
		return decisive, true
	}
	return !decisive, knowA && knowB
}

// alsoSystem has the systems that satisfy another's tag too.
var alsoSystem = map[string]string{"android": "linux", "illumos": "solaris", "ios": "darwin"}

func (s tagSet) has(tag string) (holds, known bool) {
	family, level, dotted := strings.Cut(tag, ".")
	switch {
	case s.system == "": // There is no build information.
		return false, false
	case tag == s.system || tag == alsoSystem[s.system] || tag == s.processor || slices.Contains(s.others, tag):
		return true, true
	case tag == "unix":
		return slices.Contains(unixSystems, s.system), true
	case family == "go1":
		n, err := strconv.Atoi(level)
		return err == nil && n <= s.release, true
	}
	return false, !dotted || family != "goexperiment" && family != s.processor
}
