package langtest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/internal/compiler"
	"github.com/weft-gpu/weft/internal/compiler/load/loadtest"
	"github.com/weft-gpu/weft/internal/testing/testenv"
)

// doubling declares grow0, which reaches 2^levels instances of a function with the given body.
func doubling(levels int, body string) string {
	return "type left[T any] struct{ v *T }\ntype right[T any] struct{ v *T }\n" +
		fmt.Sprintf("func grow%d[T any]() { %s }\n", levels, body) +
		lines(levels, "func grow%d[T any]() { grow%d[left[T]](); grow%[2]d[right[T]]() }")
}

// limits are rows of docs/limits.md. Each makes a program of a given size. Those
// that take seconds to compile at the limit are only tried past it.
var limits = []struct {
	name     string
	at, past int
	refusal  string
	program  func(n int) (decls, body string)
}{
	{"Parameters", 4048 - 16, 4048 - 15, "take 4049 bytes, and the limit is 4048", func(n int) (string, string) {
		return fmt.Sprintf("//weft:kernel\nfunc wide(t gpu.Thread, out []byte, v [%d]byte) { out[0] = v[len(out)] }", n), ""
	}},
	{"SharedMemory", 48 << 10, 48<<10 + 1, "static shared memory, and the limit is 49152", func(n int) (string, string) {
		return fmt.Sprintf("//weft:kernel\nfunc wide(t gpu.Thread, out []byte) { out[0] = gpu.Shared[[%d]byte](t)[len(out)] }", n), ""
	}},
	{"ConstantMemory", 64 << 10, 64<<10 + 1, "constant memory, and the limit is 65536", func(n int) (string, string) {
		return fmt.Sprintf("var c gpu.Constant[[%d]byte]\n//weft:kernel\nfunc wide(t gpu.Thread, out []byte) { out[0] = c.Get(t)[len(out)] }", n), ""
	}},
	{"Tables", 0, 16<<20 + 1, "package-level tables, and the limit is 16777216", func(n int) (string, string) {
		return lines(n>>18+1, "var table%d = [1 << 18]byte{%d: 1}"), lines(n>>18+1, "n += int(table%d[n]) // %d")
	}},
	{"Tokens", 0, 2_000_000, "limit of 2000000 tokens", func(n int) (string, string) {
		return "var table = []int{" + strings.Repeat("1,", n/2) + "}", ""
	}},
	{"Blocks", 500, 501, "nest more than 500 deep", func(n int) (string, string) {
		return "", strings.Repeat("{", n-1) + strings.Repeat("}", n-1)
	}},
	{"FunctionLiterals", 0, 501, "nest more than 500 deep", func(n int) (string, string) {
		return "", strings.Repeat("func() {", n-1) + strings.Repeat("}()", n-1)
	}},
	{"ElseIfs", 0, 2001, "more than 2000 else ifs", func(n int) (string, string) {
		return "", "if n == 0 {}" + strings.Repeat(" else if n == 1 {}", n)
	}},
	{"Parentheses", 10_000, 10_001, "nests more than 10000 deep", func(n int) (string, string) {
		return "", "n = " + strings.Repeat("(", n-1) + "n" + strings.Repeat(")", n-1)
	}},
	{"Operators", 0, 10_001, "nests more than 10000 deep", func(n int) (string, string) {
		return "", "n = n" + strings.Repeat(" + n", n-1)
	}},
	{"JoinedText", 10_001, 0, "", func(n int) (string, string) {
		return `const text = ""` + strings.Repeat(` + "a"`, n), ""
	}},
	{"TypeLiterals", 250, 251, "types nest more than 250 deep", func(n int) (string, string) {
		return "", "var v " + strings.Repeat("[1]", n) + "int\n_ = v"
	}},
	{"NamedTypes", 250, 251, "types nest more than 250 deep", func(n int) (string, string) {
		return lines(n, "type t%d struct{ v t%d }") + fmt.Sprintf("type t%d int", n), ""
	}},
	{"Fields", 0, 19, "more than 1000000 fields", func(n int) (string, string) {
		return lines(n, "type t%d struct{ a, b t%d }") + fmt.Sprintf("type t%d int", n), ""
	}},
	{"FieldsOfLocalInstances", 0, 19, "more than 1000000 fields", func(n int) (string, string) {
		return "type pair[T any] struct{ a, b T }", "type t0 int\n" + lines(n, "type t%[2]d pair[t%[1]d]")
	}},
	{"FieldsBehindPointers", 30, 0, "", func(n int) (string, string) {
		return "type pair[T any] struct{ a, b *T }\ntype t0 int\n" + lines(n, "type t%[2]d pair[t%[1]d]"), ""
	}},
	{"InstanceSource", 0, 10, "more than 16 MiB of instances", func(n int) (string, string) {
		return doubling(n, strings.Repeat("println();", 1700)), "grow0[int]()"
	}},
	{"Functions", 0, 20_000, "more than 20000 functions", func(n int) (string, string) {
		return lines(n, "func f%d() {} // %d"), lines(n, "f%d() // %d")
	}},
	{"CallDepth", 1000, 1001, "calls nest more than 1000 deep", func(n int) (string, string) {
		return lines(n-2, "func f%d() { f%d() }") + fmt.Sprintf("func f%d() {}", n-2), "f0()"
	}},
	{"Operations", 0, 100_000, "limit of 100000 operations", func(n int) (string, string) {
		return "", "var a, b [32]int\np := &a\n" + strings.Repeat("b = *p; *p = b; b[n] = 1\n", n/100)
	}},
	{"Branches", 0, 5001, "more than 5000 branches", func(n int) (string, string) {
		return "", "switch n {\n" + lines(n, "case %d: return %d") + "}"
	}},
	{"Checks", 0, 5001, "run-time checks, and the limit is 5000", func(n int) (string, string) {
		return "", lines(n, "n = %d - %d/n")
	}},
}

func TestSlowProgramsPastALimitAreRefused(t *testing.T) {
	testenv.Slow(t)
	testenv.Go(t)
	for _, l := range limits {
		program := func(n int) snippet {
			decls, body := l.program(n)
			return snippet{name: l.name, decls: decls, body: body + "\nreturn n", refusal: l.refusal}
		}
		if l.past > 0 {
			testSnippets(t, []snippet{program(l.past)})
		}
		if l.at > 0 {
			t.Run(l.name+"AtTheLimit", func(t *testing.T) {
				if _, err := loadtest.Source(t, program(l.at).source()).Compile(compiler.Config{}); err != nil {
					t.Errorf("%.2000v", err)
				}
			})
		}
	}
}

func TestSlowTokensAreCountedAcrossFiles(t *testing.T) {
	testenv.Slow(t)
	testenv.Go(t)
	half := "package snippet\nfunc _() {" + strings.Repeat(";", 1_000_000) + "}"
	files := map[string]string{"a.go": snippet{name: "K", body: "return n"}.source(), "b.go": half, "c.go": half}
	_, err := loadtest.Sources(t, files).Compile(compiler.Config{})
	if err == nil || !strings.HasPrefix(err.Error(), "c.go:2:") || !strings.Contains(err.Error(), "2000000 tokens") {
		t.Errorf("got the error %.2000v", err)
	}
}
