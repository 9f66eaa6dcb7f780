package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// dotProducts are by whether the bytes of each word are signed.
var dotProducts = map[[2]bool]*ir.Extern{
	{true, true}: pureExtern("DotSigned", ir.I32), {true, false}: pureExtern("DotMixed", ir.I32), {false, false}: pureExtern("DotUnsigned", ir.I32),
}

// maxDotTerms bounds a sum that is taken apart. So many products of bytes fit in 32 bits.
const maxDotTerms = 1 << 10

// findDotProducts makes one instruction of a sum's terms that are the products of two
// words' bytes, or that are the bytes of one word.
func findDotProducts(_ *kernel, f *ir.Func) {
	uses, inner := f.Uses(), map[*ir.Value]bool{}
	isSum := func(v *ir.Value) bool { return v.Op == ir.Add && v.Type.IsInt() && v.Type.Size() >= 4 }
	for v := range f.Values() {
		for _, a := range v.Args {
			if isSum(v) && isSum(a) && uses[a.ID] == 1 && a.Block == v.Block {
				inner[a] = true
			}
		}
	}
	replaceValues(f, func(b *ir.Builder, v *ir.Value) *ir.Value {
		if !isSum(v) || inner[v] {
			return nil
		}
		terms := slices.Clone(v.Args)
		for i := 0; i < len(terms) && len(terms) < maxDotTerms; {
			if t := terms[i]; inner[t] {
				terms = slices.Replace(terms, i, i+1, t.Args...)
			} else {
				i++
			}
		}
		dots, rest := groupProducts(terms)
		if len(dots) == 0 {
			return nil
		}
		return addDots(b, v.Type, dots, rest)
	})
}

// dot is the products of two words' bytes. With no second word, that is all ones.
type dot struct {
	words  [2]word
	signed [2]bool
}

// byteProduct returns the dot that a term belongs to, and which of its bytes it has.
func byteProduct(term *ir.Value) (d dot, index int64, ok bool) {
	x := fieldOf(term)
	if x.isElement(8) {
		return dot{[2]word{x.word()}, [2]bool{x.signed}}, x.low % 32 / 8, true
	}
	// A product of 32 bits may have been widened.
	if term = term.Resolved(); term.Op == ir.Convert && term.Args[0].Type == ir.I32 {
		term = term.Args[0].Resolved()
	}
	if term.Op != ir.Mul {
		return d, 0, false
	}
	x, y := fieldOf(term.Args[0]), fieldOf(term.Args[1])
	if y.signed && !x.signed {
		x, y = y, x
	}
	return dot{[2]word{x.word(), y.word()}, [2]bool{x.signed, y.signed}}, x.low % 32 / 8, x.isElement(8) && y.isElement(8) && x.low%32 == y.low%32
}

// groupProducts returns the dots that have all four of their terms, and the other terms.
func groupProducts(terms []*ir.Value) (dots []dot, rest []*ir.Value) {
	found, taken := map[dot][4]int{}, make([]bool, len(terms)) // indices plus 1
	for i, term := range terms {
		d, index, ok := byteProduct(term)
		if !ok {
			continue
		}
		have := found[d]
		if have[index] = i + 1; !slices.Contains(have[:], 0) {
			for _, j := range have {
				taken[j-1] = true
			}
			dots, have = append(dots, d), [4]int{}
		}
		found[d] = have
	}
	for i, term := range terms {
		if !taken[i] {
			rest = append(rest, term)
		}
	}
	return dots, rest
}

func addDots(b *ir.Builder, t ir.Type, dots []dot, rest []*ir.Value) *ir.Value {
	sum := b.Const(ir.I32, 0)
	if t.Size() == 4 && len(rest) > 0 {
		sum, rest = b.Convert(ir.I32, rest[0].Resolved()), rest[1:]
	}
	for _, d := range dots {
		second := b.Const(ir.U32, 0x01010101)
		if d.words[1].source != nil {
			second = d.words[1].build(b)
		}
		sum = callPure(b, dotProducts[d.signed], d.words[0].build(b), second, sum)
	}
	sum = b.Convert(t, sum)
	for _, term := range rest {
		sum = b.Binary(ir.Add, sum, term)
	}
	return sum
}
