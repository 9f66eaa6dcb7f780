package bundle

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Version is a version of PTX, as in 80 for 8.0.
type Version int

// BaseVersion is that of CUDA 12.0, which every supported driver loads.
const BaseVersion Version = 80

func (v Version) String() string { return fmt.Sprintf("%d.%d", v/10, v%10) }

// Earlier returns the versions from BaseVersion up to the one before v.
func (v Version) Earlier() []Version {
	var list []Version
	for e := BaseVersion; e < v; e++ {
		if e != 89 { // 9.0 follows 8.8
			list = append(list, e)
		}
	}
	return list
}

// directive returns the name and the first operand of a line such as ".target sm_80, debug".
func directive(line string) (name, operand string) {
	if line = strings.TrimLeft(line, " \t"); !strings.HasPrefix(line, ".") {
		return "", ""
	}
	words := append(strings.Fields(strings.ReplaceAll(line, ",", " ")), "")
	return words[0], words[1]
}

func operandOf(module, wanted string) string {
	for line := range strings.Lines(module) {
		if name, operand := directive(line); name == wanted {
			return operand
		}
	}
	return ""
}

// VersionOf returns the version that a module states, or zero.
func VersionOf(module string) Version {
	n, _ := strconv.Atoi(strings.Replace(operandOf(module, ".version"), ".", "", 1))
	return Version(n)
}

// TargetOf returns the target that a module states, or zero. One for a family of
// GPUs, such as sm_100f, counts as exact.
func TargetOf(module string) Target {
	_, name, _ := strings.Cut(operandOf(module, ".target"), "_")
	digits := strings.TrimRight(name, "af")
	arch, _ := strconv.Atoi(digits)
	return Target{arch, arch != 0 && digits != name}
}

// WithVersion returns a module that states another version.
func WithVersion(module string, v Version) string { return restate(module, ".version", v.String()) }

func restate(module, wanted, operand string) string {
	offset := 0
	for line := range strings.Lines(module) {
		if name, _ := directive(line); name == wanted {
			return module[:offset] + name + " " + operand + "\n" + module[offset+len(line):]
		}
		offset += len(line)
	}
	return module
}

// Definitions returns a module without the directives that only a whole module may
// have, and without line information, which would clash with a kernel's.
func Definitions(module string) string {
	var out strings.Builder
	for line := range strings.Lines(module) {
		name, _ := directive(line)
		if !slices.Contains([]string{".version", ".target", ".address_size", ".file", ".loc"}, name) {
			out.WriteString(line)
		}
	}
	return out.String()
}

// foreignMark is where a kernel's module has room for the functions that it calls.
const foreignMark = "\n// foreign\n"

// Splice adds the definitions of another module to a kernel's. The result states the
// later of their versions and of their targets, and has room for more.
func Splice(kernel, other string) string {
	a, b := TargetOf(kernel), TargetOf(other)
	if order := cmp.Compare(a.Arch, b.Arch); order < 0 || order == 0 && b.Exact {
		kernel = restate(kernel, ".target", b.String())
	}
	kernel = WithVersion(kernel, max(VersionOf(kernel), VersionOf(other)))
	return strings.Replace(kernel, foreignMark, "\n"+Definitions(other)+foreignMark, 1)
}

// IsSpliced reports whether a module may hold code that isn't the compiler's.
func IsSpliced(module string) bool {
	return !strings.Contains(module, "\n.address_size 64\n"+foreignMark)
}
