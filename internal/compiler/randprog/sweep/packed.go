package sweep

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/weft-gpu/weft/gpu"
)

// Packed returns expressions on the parts of words, of the shapes that the compiler makes single
// instructions of, and near misses: fields that become floats, bytes that are gathered, sums of
// their products, and small floats side by side.
func Packed(seed uint64) (all []*Expr) {
	g := packer{rand.New(rand.NewPCG(seed, 2))}
	for range 500 {
		all = append(all, g.float(), g.gathered(), g.dot(), g.smallFloats())
	}
	return all
}

type packer struct{ *rand.Rand }

func typeNamed(name string) *typ {
	return types[slices.IndexFunc(types, func(t *typ) bool { return t.name == name })]
}

func oneOf[T any](g packer, options ...T) T { return options[g.IntN(len(options))] }

func (g packer) typeOf(names ...string) *typ { return typeNamed(oneOf(g, names...)) }

func (g packer) operand(names ...string) *Expr {
	return &Expr{typ: g.typeOf(names...), column: g.IntN(columns)}
}

func (g packer) word() *Expr { return g.operand("uint32", "uint32", "int32", "uint64", "int64") }

func (e *Expr) with(operator string, other *Expr) *Expr {
	i := slices.IndexFunc(e.typ.operations, func(op *operation) bool { return strings.HasPrefix(op.format, "$v := $a "+operator+" ") })
	return &Expr{typ: e.typ, op: e.typ.operations[i], args: []*Expr{e, other}}
}

func (e *Expr) by(operator string, n int) *Expr {
	return e.with(operator, &Expr{typ: e.typ, constant: true, value: e.typ.wrap(uint64(n))})
}

func (e *Expr) as(t *typ) *Expr {
	if t == e.typ {
		return e
	}
	i := slices.IndexFunc(t.operations, func(op *operation) bool { return op.converts && op.operands[0] == e.typ })
	return &Expr{typ: t, op: t.operations[i], args: []*Expr{e}}
}

// call makes an expression of an operation that the rest of the sweep lacks.
func call(result, format string, apply func(a, b uint64) uint64, args ...*Expr) *Expr {
	t := typeNamed(result)
	return &Expr{typ: t, op: &operation{format: format, apply: func(a, b uint64) uint64 { return t.wrap(apply(a, b)) }}, args: args}
}

// field takes bits out of a word, in one of the ways that Go has.
func (g packer) field(x *Expr, low, width int, signed bool) *Expr {
	prefix := map[bool]string{false: "uint", true: "int"}[signed]
	switch n := x.typ.bits; {
	case (width == 8 || width == 16) && g.IntN(2) == 0:
		return x.by(">>", low).as(typeNamed(fmt.Sprint(prefix, width)))
	case signed || g.IntN(4) == 0:
		return x.by("<<", n-low-width).as(typeNamed(fmt.Sprint(prefix, n))).by(">>", n-width)
	}
	return x.by(">>", low).by("&", 1<<width-1)
}

func (g packer) float() *Expr {
	x := oneOf(g, g.word(), g.word(), g.operand("uint8", "int8", "uint16", "int16"))
	width := min(oneOf(g, 1, 2, 4, 4, 8, 8, 10, 16, 17), x.typ.bits)
	x = g.field(x, g.IntN(x.typ.bits-width+1), width, g.IntN(2) == 0)
	for range g.IntN(3) {
		x = x.as(oneOf(g, types...))
	}
	if g.IntN(2) == 0 {
		x = x.by(oneOf(g, "+", "-"), oneOf(g, 1, 8, 127, 128, 1<<20, 1<<24+1))
	}
	offset, signed := oneOf[float32](g, 0, 8, -128, 7.5, 1<<20, 1<<24), x.typ.name[0] == 'i'
	return call("uint32", fmt.Sprintf("$v := math.Float32bits(float32($a) - (%v))", offset), func(a, _ uint64) uint64 {
		if signed {
			return uint64(math.Float32bits(float32(int64(a)) - offset))
		}
		return uint64(math.Float32bits(float32(a) - offset))
	}, x)
}

func (g packer) gathered() (all *Expr) {
	t, from := g.typeOf("uint32", "uint32", "int32", "uint64"), []*Expr{g.word(), g.word(), g.operand("uint16", "int16", "uint32")}
	for at := 0; at < t.bits; {
		x, width := from[g.IntN(1+g.IntN(len(from)))], min(oneOf(g, 8, 8, 16), t.bits-at)
		part := g.field(x, 8*g.IntN((x.typ.bits-width)/8+1), width, g.IntN(16) == 0).as(t).by("<<", at)
		if at += width; all != nil {
			part = all.with("|", part)
		}
		all = part
	}
	return all
}

func (g packer) dot() *Expr {
	t, a, b := g.typeOf("int32", "int32", "uint32", "int64", "uint64", "int16"), g.word(), g.word()
	product, signedA, signedB, alone := oneOf(g, t, t, g.typeOf("int32", "int16", "uint32")), g.IntN(2) == 0, g.IntN(2) == 0, g.IntN(5) == 0
	sum := g.operand(t.name)
	for _, i := range g.Perm(a.typ.bits / 8) {
		term := g.field(a, 8*i, 8, signedA).as(product)
		if g.IntN(24) == 0 {
			i++
		}
		if !alone {
			term = term.with("*", g.field(b, 8*i%b.typ.bits, 8, signedB != (g.IntN(24) == 0)).as(product))
		}
		sum = sum.with("+", term.as(t))
	}
	return sum
}

// smallFloats gives the two halves of a word the same operations, but now and then on other parts.
func (g packer) smallFloats() *Expr {
	seed, word := g.Uint64(), typeNamed("uint32")
	half := func(index int) *Expr {
		same := packer{rand.New(rand.NewPCG(seed, 0))}
		if index ^= g.IntN(8) / 7; seed%2 == 0 {
			return halfOf(same, "Float16", gpu.Float16FromBits, index, 2).as(word)
		}
		return halfOf(same, "BFloat16", gpu.BFloat16FromBits, index, 2).as(word)
	}
	return half(0).with("|", half(1).by("<<", 16))
}

type half[H any] interface {
	gpu.Half
	Add(H) H
	Sub(H) H
	Mul(H) H
	FMA(y, z H) H
}

// halfOf returns the bits of a 16-bit float. Its operands are each the part of a word that has the index.
func halfOf[H half[H]](g packer, name string, from func(uint16) H, index, depth int) *Expr {
	method := func(text string, op func(x, y H) H) *Expr {
		format := strings.NewReplacer("X", "gpu."+name+"FromBits($a)", "Y", "gpu."+name+"FromBits($b)").Replace("$v := X." + text + ".Bits()")
		return call("uint16", format, func(a, b uint64) uint64 { return uint64(op(from(uint16(a)), from(uint16(b))).Bits()) },
			halfOf(g, name, from, index, depth-1), halfOf(g, name, from, index, depth-1))
	}
	narrowed := func(text string, value func(uint64) float32, x *Expr) *Expr {
		return call("uint16", "$v := gpu.To"+name+"("+text+").Bits()", func(a, _ uint64) uint64 { return uint64(gpu.ToHalf[H](value(a)).Bits()) }, x)
	}
	part := func(width, low int) *Expr {
		return g.operand("uint32", "uint64").by(">>", low+width*index).as(typeNamed(fmt.Sprint("uint", width)))
	}
	single := func(a uint64) float32 { return math.Float32frombits(uint32(a)) }
	switch g.IntN(1 + 6*depth) {
	case 1:
		return method("Add(Y)", H.Add)
	case 2:
		return method("Sub(Y)", H.Sub)
	case 10, 11:
		format := "first$v, second$v := gpu.Float4E2M1x2FromBits($a).Float32(); $v := gpu.To" + name + "(first$v*16 + second$v).Bits()"
		return call("uint16", format, func(a, _ uint64) uint64 {
			first, second := gpu.Float4E2M1x2FromBits(uint8(a)).Float32()
			return uint64(gpu.ToHalf[H](first*16 + second).Bits())
		}, part(8, 4*g.IntN(5)))
	case 3, 12:
		return method("Mul(Y)", H.Mul)
	case 4:
		return method("FMA(Y, X)", func(x, y H) H { return x.FMA(y, x) })
	case 5:
		return narrowed("gpu.Float8E4M3FromBits($a).Float32()", func(a uint64) float32 { return gpu.Float8E4M3FromBits(uint8(a)).Float32() }, part(8, 8*g.IntN(3)))
	case 6:
		return narrowed("gpu.Float8E5M2FromBits($a).Float32()", func(a uint64) float32 { return gpu.Float8E5M2FromBits(uint8(a)).Float32() }, part(8, 8*g.IntN(3)))
	case 7:
		return narrowed("gpu."+name+"FromBits($a).Float32()", func(a uint64) float32 { return from(uint16(a)).Float32() }, part(16, 0))
	case 8:
		return narrowed("math.Float32frombits($a)", single, g.operand("uint32").by("*", 0x2f31+index))
	case 9:
		x := g.operand("uint32").by("*", 0x2f31+index).by("&", 0x8fffffff).by("+", 0x38000000)
		return call("uint16", "$v := uint16(gpu.ToFloat8E4M3(math.Float32frombits($a)).Bits())<<8 | uint16(gpu.ToFloat8E5M2(math.Float32frombits($a)).Bits())",
			func(a, _ uint64) uint64 {
				return uint64(gpu.ToFloat8E4M3(single(a)).Bits())<<8 | uint64(gpu.ToFloat8E5M2(single(a)).Bits())
			}, x)
	}
	return part(16, 0)
}
