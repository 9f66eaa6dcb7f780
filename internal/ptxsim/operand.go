package ptxsim

import (
	"math"
	"strconv"
	"strings"
)

// An operand is as it was written.
type operand struct {
	kind operandKind
	// name is empty for a number, and for an address that is one.
	name string
	// number is a literal, or what is added to the name.
	number uint64
	// format is set if the number is a float.
	format   *format
	negated  bool
	elements []operand
}

type operandKind uint8

const (
	scalarOperand  operandKind = iota
	addressOperand             // [x+4], or [map, {x, y}]
	vectorOperand              // {x, y}
	listOperand                // (x, y)
	pairOperand                // x|p
)

func (p *parser) operand() operand {
	var o operand
	element := func() { o.elements = append(o.elements, p.operand()) }
	switch {
	case p.accept("{"):
		o.kind = vectorOperand
		p.list("}", element)
	case p.accept("("):
		o.kind = listOperand
		p.list(")", element)
	case p.accept("["):
		o = p.operand()
		if o.kind = addressOperand; p.accept(",") {
			o.elements = p.operand().elements
		}
		p.expect("]")
	case p.atNumber():
		o = p.number()
	default:
		o.negated = p.accept("!")
		o.name = p.word()
		o.number = p.offset()
		if p.accept("|") {
			o = operand{kind: pairOperand, elements: []operand{o, p.operand()}}
		}
	}
	return o
}

func (p *parser) atNumber() bool { return p.token == "-" || p.token != "" && isDigit(p.token[0]) }

func (p *parser) offset() uint64 {
	if p.accept("+") || p.token == "-" {
		return p.number().number
	}
	return 0
}

func (p *parser) number() operand {
	minus, word := p.accept("-"), p.word()
	var o operand
	var err error
	switch prefix := strings.ToLower(word[:min(2, len(word))]); {
	case prefix == "0f" && len(word) == 10:
		o.format = single
		o.number, err = strconv.ParseUint(word[2:], 16, 32)
	case prefix == "0d" && len(word) == 18:
		o.format = double
		o.number, err = strconv.ParseUint(word[2:], 16, 64)
	case strings.Contains(word, "."):
		var x float64
		x, err = strconv.ParseFloat(word, 64)
		o.format, o.number = double, math.Float64bits(x)
	default:
		o.number, err = strconv.ParseUint(strings.TrimSuffix(word, "U"), 0, 64)
	}
	switch {
	case err != nil:
		p.fail("%q is not a number", word)
	case minus && o.format != nil:
		o.number ^= o.format.sign()
	case minus:
		o.number = -o.number
	}
	return o
}

// literal returns the bits of a number as a value of type t, cut to its width
// unless whole is set.
func (p *parser) literal(o operand, t dataType, whole bool) uint64 {
	switch {
	case whole:
		return o.number
	case t.kind == float && o.format == nil:
		p.fail("the integer %d is given for a float", int64(o.number))
	case t.kind == float && o.format != t.format:
		return t.format.round(o.format.float(o.number), nearest)
	case o.format != nil && o.format.bits != t.bits:
		p.fail("a float of %d bits is given for an operand of %d", o.format.bits, t.bits)
	}
	return o.number & t.mask()
}
