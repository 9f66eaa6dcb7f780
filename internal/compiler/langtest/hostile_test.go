package langtest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/internal/testing/testenv"
)

// lines repeats a format with the arguments i and i+1, for each i below n.
func lines(n int, format string) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format+"\n", i, i+1)
	}
	return b.String()
}

// A hang shows as the test's timeout.
func TestSlowHostileProgramsCompileOrAreRefused(t *testing.T) {
	testenv.Slow(t)
	testSnippets(t, hostilePrograms)
}

// hostilePrograms are valid Go of a shape or size that could crash or hang a compiler.
var hostilePrograms = []snippet{
	{
		name: "CallTree",
		decls: lines(60, "func tree%d(n int) int { if n <= 0 { return 1 }; return tree%d(n-1) + tree%[2]d(n-2) }") +
			"func tree60(n int) int { return n }",
		body: "return tree0(n)", want: 5,
	},
	{
		name: "ClosureTree",
		decls: lines(20, "func wrap%d(n int, f func() int) int { if n == 0 { return f() }; g := func() int { return f() + f() }; return wrap%d(n-1, g) + wrap%[2]d(n-1, f) }") +
			"func wrap20(n int, f func() int) int { return 0 }",
		body: "return wrap0(n, func() int { return 1 })", want: 27,
	},
	{
		name:  "CallChain",
		decls: lines(998, "func link%d(n int) int { return link%d(n) + 1 }") + "func link998(n int) int { return n }",
		body:  "return link0(n)", want: 1001,
	},
	{
		name: "NestedConstantLoops",
		body: "sum := 0\n" + lines(24, "for i%d := range 4 { if i%[1]d > n - 3 { continue }; sum += %d") + strings.Repeat("}", 24) + "\nreturn sum",
		want: 300,
	},
	{
		name: "NestedConditions",
		body: "sum := 0\n" + lines(300, "if n + %d != sum * %d * 9 { sum++") + strings.Repeat("}", 300) + "\nreturn sum", want: 300,
	},
	{
		name: "NestedClosures",
		body: strings.Repeat("return func() int { n++\n", 100) + "return n" + strings.Repeat(" }()", 100), want: 103,
	},
	{
		name:  "NestedIterators",
		decls: "func once(yield func(int) bool) { _ = yield(1) && yield(2) }",
		body:  lines(12, "for i%d := range once { n += i%[1]d * %d") + "return n" + strings.Repeat("}", 12) + "\nreturn 0", want: 81,
	},
	{
		name: "DeepExpression",
		body: "return " + strings.Repeat("(n ^ (1 + ", 1000) + "n" + strings.Repeat(")) & 1023", 1000) + " & 0 + n", want: 3,
	},
	{
		name: "SharedSubexpressions",
		body: "v0 := n\n" + lines(200, "v%[2]d := min(v%[1]d + v%[1]d - 3, v%[1]d * v%[1]d)") + "return [8]int{3: 7}[v200]", want: 7,
	},
	{
		name: "WideSwitch",
		body: "switch n {\n" + lines(300, "case %d: return n * %d") + "}\nreturn 0", want: 12,
	},
	{
		name: "TangledJumps",
		body: "steps := 0\n" + lines(30, "L%d: if steps++; steps > 1000 { return steps }; if (steps + n) %% 3 == 0 { goto L%d }; if steps %% 7 == 1 { goto M%[1]d }") +
			"L30: goto M15\n" + lines(30, "M%d: if steps++; steps %% %d == 0 { steps--; goto L%[1]d }; steps--") + "goto L0",
		want: 1001,
	},
	{
		name:  "EndlessLoops",
		decls: "func forever() int { for {} }\nfunc again() int { return again() }",
		body:  "switch n {\ncase 0: for {}\ncase 1: here: goto here\ncase 2: return forever()\ncase 4: for { n++ }\ncase 5: return again()\n}\nreturn n", want: 3,
	},
	{
		name: "RecursiveTypes",
		decls: `type self *self
type nest []nest
type machine func(int) (machine, int)
type holder struct{ next any }
func step(n int) (machine, int) { return step, n + 1 }`,
		body: `var p self
p = &p
s := nest{nil}
s[0] = s
m, v := step(len(s[0][0][0]))
m, v = m(v)
if ****p == p && any(holder{holder{n}}) == any(holder{holder{3}}) && m != nil { return v }
return 0`,
		want: 3,
	},
	{
		name:  "DoublingTypes",
		decls: lines(16, "type pair%[2]d struct{ a, b pair%[1]d }") + "type pair0 struct{ v int8 }",
		body:  "p, q := new(pair16), new(pair16)\np" + strings.Repeat(".b", 16) + ".v = int8(n)\nif *p == *q { return 0 }\n*q = *p\nreturn int(q" + strings.Repeat(".b", 16) + ".v)",
		want:  3,
	},
	{
		name: "DoublingInstances",
		decls: "type left[T any] struct{ v *T }\ntype right[T any] struct{ v *T }\nfunc grow30[T any](n int) int { return n }\n" +
			lines(30, "func grow%d[T any](n int) int { return grow%d[left[T]](n) + grow%[2]d[right[T]](n) }"),
		body: "return grow0[int](n)", refusal: "more than 100000 instances of generic code",
	},
	{
		name: "ManyPathsToFewInstances",
		decls: lines(30, "func join%d[T any](n int) int { if n == 0 { return 1 }; return a%[1]d[T](n) + b%[1]d[T](n) }\n"+
			"func a%[1]d[T any](n int) int { return join%d[T](n-1) }\nfunc b%[1]d[U any](n int) int { return join%[2]d[U](n-1) }") +
			"func join30[T any](n int) int { return n }",
		body: "return join0[int](n)", want: 8,
	},
	{
		name:  "ZeroSizes",
		decls: "type void [1 << 30][1 << 30]struct{}\nfunc pass(v void, w [0][1 << 40]int) (void, struct{}) { return v, struct{}{} }",
		body:  "var v void\nv, v[n][n] = pass(v, [0][1 << 40]int{})\nif v == (void{}) && any(v) != nil { return len(v[n][n:]) }\nreturn 0", want: 1<<30 - 3,
	},
	{
		name: "LargeLocal",
		body: "var a [1 << 17]int\na[n] = 5\nb := a\nb[n+1]++\nif a == b { return 0 }\nreturn b[3] + b[4]", want: 6,
	},
	{
		name: "HugeLocalNeverMade",
		body: "if n == 0 { var a [1 << 40]byte; a[n] = 1; return int(a[n+1]) }\nreturn n", want: 3,
	},
	{
		name:  "LargeTable",
		decls: "var sparse = [1 << 16]int32{3: 8, 1<<16 - 1: 9}",
		body:  "return int(sparse[n] + sparse[uint16(-n/3)])", want: 17,
	},
}
