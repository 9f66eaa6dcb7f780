package ir_test

import (
	"strings"
	"testing"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// everything has each kind of declaration and operand.
const everything = `program image=@image strict resident=2
kernel name="K[int]" block=[128 1 1] uses=barriers|heap vars=[{name="v" constant}]
param name="x" kind=slice size=16 writes
input invariant
input offset=8
extern "my own" effects=reads|ordered results=[f32] foreign={file="a.cu" text="x;\n"}
symbol @"a;b" size=16 data="\x00\xff\"" pointers=[{at=8 to=@t#2}]
symbol @t space=shared size=4
message index format="%d" args="i" check="index"
table methods results=[i8] targets=[{tag=1 func="f[a b]"} {tag=2 func="f[a b]"#2}]
symbol @image space=host
symbol @t#2 size=1

func "f[a b]"() i8 {neverinline}
b0:
	return i8(-128)

func "f[a b]"#2() i8
b0:
	panic "no way"

func entry(v0 ptr, v1 i64 {limit=9})
b0:
	v2 = external "my own" @"a;b" @t nil u64(18446744073709551615)
	v3 f32 = result v2 [0]
	v4 bool = lt -0 v3
	check index v4 f64(+Inf)
	check nil true
	if v4 b1 b2 [1]
b1: cold
	v5 = dispatch methods v1
	jump b2
b2:
	v6 f32 = phi b0:1e-45 b1:NaN#7fc00001
	v7 i64 = add.nowrap thread.y -3 {limit=5}
	v8 ptr = offset v0 v7 [4]
	store v8 v6
	store v8 wide(0)
	return
`

func mustParse(t *testing.T, text string) *ir.Program {
	t.Helper()
	p, err := ir.Parse("x.ir", text)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestFormatGivesBackWhatWasParsed(t *testing.T) {
	p := mustParse(t, everything)
	if got := p.Format(); got != everything {
		t.Errorf("got:\n%s", got)
	}
	for _, f := range p.Funcs() {
		if err := f.Verify(); err != nil {
			t.Error(err)
		}
	}
	s := p.Entry.Blocks[0].Values[0].Args[0].Symbol()
	if s.Name != "a;b" || string(s.Data) != "\x00\xff\"" || s.Pointers[0].To.Name != "t" || s.Pointers[0].To.Size != 1 {
		t.Errorf("got the symbol %+v", *s)
	}
	if line := p.Fset.Position(p.Entry.Blocks[2].Last().Loc.Pos).Line; line != strings.Count(everything, "\n") {
		t.Errorf("the last value is on line %d", line)
	}
}

func TestFormatRenumbersAndPhisMatchByName(t *testing.T) {
	p := mustParse(t, `func entry(c bool) u8 u8 ; any names will do
		start:
			if c left done
		done:
			x u8 = phi left:1 start:2
			y u8 = phi start:3 left:z
			return x y
		left:
			z u8 = convert c
			jump done`)
	const want = `func entry(v0 bool) u8 u8
b0:
	if v0 b2 b1
b1:
	v1 u8 = phi b0:2 b2:1
	v2 u8 = phi b0:3 b2:v3
	return v1 v2
b2:
	v3 u8 = convert v0
	jump b1
`
	if got := p.Format(); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestParseSaysWhatIsWrongAndWhere(t *testing.T) {
	const start = "func entry(x i8)\nb:\n"
	for text, want := range map[string]string{
		"":                           "no function is named entry",
		"banana":                     ":1: no declaration starts with banana",
		"symbol @s colour=3":         ":1: ir.Symbol has no attribute colour",
		"symbol @s space=outer":      ":1: outer is no ir.Space",
		"symbol @s\nsymbol @s":       ":2: @s is declared twice",
		`extern e = "nope"`:          ":1: no intrinsic is named nope",
		"func entry()":               ":1: the function has no body",
		"func entry()\nreturn":       ":2: the function must start with a block's name",
		start + "leap":               ":3: leap is no instruction",
		start + "x i8 = neg x":       ":3: x is defined twice",
		start + "y i8 = neg z":       ":3: no value is named z",
		start + "y i8 = add x 128":   ":3: 128 is no i8",
		start + "y i9 = neg x":       ":3: i9 is no type",
		start + "y i8 = load @s":     ":3: no symbol is named @s",
		start + "y = call f":         ":3: no func is named f",
		start + "y i8 = phi b:1":     ":3: the phi must name each",
		start + "jump c":             ":3: no block is named c",
		start + "jump":               ":3: the line ends too soon",
		start + "return [1] nothing": ":3: nothing is out of place",
	} {
		if _, err := ir.Parse("x.ir", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestParseNeverPanicsOnTextWithAGap(t *testing.T) {
	refused := 0
	for i := range len(everything) {
		end := i + strings.IndexAny(everything[i:], " \n")
		if _, err := ir.Parse("x.ir", everything[:i]+everything[end:]); err != nil {
			refused++
		}
	}
	if refused < len(everything)/2 {
		t.Errorf("only %d of %d were refused", refused, len(everything))
	}
}
