package ir

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// funcParser reads a function in two rounds, since a value or a block may be
// named before its own line: the first makes them all, and the second links them.
type funcParser struct {
	*parser
	f      *Func
	values map[string]*Value
	blocks map[string]*Block
	// edges has the blocks that each phi names.
	edges map[*Value][]*Block
}

// function reads the rest of a header, and then the body.
func (p *parser) function(body []line) {
	fp := &funcParser{p, p.lookup(funcType, p.next()).(*Func), map[string]*Value{}, map[string]*Block{}, map[*Value][]*Block{}}
	if fp.header(); len(body) == 0 {
		p.fail("the function has no body")
	}
	if fp.f.Variant {
		p.Variants = append(p.Variants, fp.f)
	}
	b, source := &Builder{Func: fp.f}, &Source{Name: fp.f.Name, Package: "ir"}
	rest := map[*Value]line{}
	for _, p.line = range body {
		if p.ahead(1) == ":" {
			b.Block = fp.label()
			continue
		}
		if b.Block == nil {
			p.fail("the function must start with a block's name")
		}
		b.Loc = &Loc{Pos: p.pos, Func: source}
		v := fp.start(b)
		rest[v] = p.line
	}
	for v := range fp.f.Values() {
		p.line = rest[v]
		fp.finish(v)
	}
	for v := range fp.f.Values() {
		if p.line = rest[v]; v.Op == Phi {
			fp.matchEdges(v)
		}
	}
}

func (p *funcParser) header() {
	for p.expect("("); !p.accept(")"); p.accept(",") {
		name := p.next()
		v := p.f.AddParam(p.typ())
		p.define(name, v)
		p.braces(reflect.ValueOf(v))
	}
	for p.peek() != "" && p.peek() != "{" {
		p.f.Results = append(p.f.Results, p.typ())
	}
	p.braces(reflect.ValueOf(p.f))
	p.end()
}

func (p *funcParser) define(name string, v *Value) {
	if p.values[name] != nil {
		p.fail("%s is defined twice", name)
	}
	p.values[name] = v
}

func (p *funcParser) label() *Block {
	name, b := p.next(), p.f.NewBlock()
	if p.blocks[name] != nil {
		p.fail("%s is defined twice", name)
	}
	p.blocks[name] = b
	p.expect(":")
	p.attributes(reflect.ValueOf(b).Elem())
	p.end()
	return b
}

// start reads an instruction up to its op.
func (p *funcParser) start(b *Builder) *Value {
	v := b.Emit(Alias, Void)
	if p.ahead(1) == "=" || p.ahead(2) == "=" {
		if p.define(p.next(), v); p.peek() != "=" {
			v.Type = p.typ()
		}
		p.expect("=")
	}
	var name string
	name, v.NoWrap = strings.CutSuffix(p.next(), noWrapSuffix)
	i := slices.IndexFunc(ops[:], func(row properties) bool { return row.name == name })
	if v.Op = Op(i); i < 0 || v.Op == Alias || v.Op.is(floating) {
		p.fail("%s is no instruction", name)
	}
	return v
}

func (p *funcParser) finish(v *Value) {
	row := ops[v.Op]
	if row.aux != nil {
		v.Aux = p.lookup(row.aux, p.next())
	}
	numbers := map[int]string{}
	for !slices.Contains([]string{"", "[", "{"}, p.ahead(row.successors)) {
		if v.Op == Phi {
			p.edges[v] = append(p.edges[v], p.block())
			p.expect(":")
		}
		word := p.peek()
		a := p.operand()
		if a == nil {
			numbers[len(v.Args)] = word
		}
		v.Args = append(v.Args, a)
	}
	for i, a := range v.Args {
		if a == nil {
			v.Args[i] = p.number(impliedType(v, i), numbers[i])
		}
	}
	for range row.successors {
		v.Block.Link(p.block())
	}
	if p.accept("[") {
		v.Int = p.integer()
		p.expect("]")
	}
	p.braces(reflect.ValueOf(v))
	p.end()
}

func (p *funcParser) block() *Block {
	name := p.next()
	if p.blocks[name] == nil {
		p.fail("no block is named %s", name)
	}
	return p.blocks[name]
}

// operand returns nil for a bare number, whose type depends on the other operands.
func (p *funcParser) operand() *Value {
	if p.ahead(1) == "(" {
		t := p.typ()
		p.expect("(")
		v := p.number(t, p.next())
		p.expect(")")
		return v
	}
	word := p.next()
	switch {
	case p.values[word] != nil:
		return p.values[word]
	case word == "true" || word == "false":
		return p.f.Bool(word == "true")
	case word == "nil":
		return p.f.Const(Ptr, 0)
	case word[0] == '@':
		return p.f.Address(p.lookup(symbolType, word).(*Symbol))
	case strings.ContainsAny(word[:1], "+-0123456789") || strings.HasPrefix(word, nanPrefix):
		return nil
	}
	for r := range numRegisters {
		if r.String() == word {
			return p.f.Special(r)
		}
	}
	p.fail("no value is named %s", word)
	return nil
}

func (p *funcParser) number(t Type, word string) *Value {
	var bits uint64
	err := strconv.ErrSyntax
	switch hex, isNaN := strings.CutPrefix(word, nanPrefix); {
	case t.IsFloat() && isNaN:
		bits, err = strconv.ParseUint(hex, 16, int(t.Bits()))
	case t.IsFloat():
		var x float64
		x, err = strconv.ParseFloat(word, int(t.Bits()))
		bits = uint64(t.FloatBits(x))
	case t.IsSigned() || t == Ptr:
		var x int64
		x, err = strconv.ParseInt(word, 0, int(t.Bits()))
		bits = uint64(x)
	case t.IsInt() || t == Wide && word == "0":
		bits, err = strconv.ParseUint(word, 0, int(min(t.Bits(), 64)))
	}
	if err != nil {
		p.fail("%s is no %s", word, t)
	}
	return p.f.Const(t, int64(bits))
}

// matchEdges puts a phi's arguments in the order of its block's predecessors.
func (p *funcParser) matchEdges(phi *Value) {
	b, edges, args := phi.Block, p.edges[phi], slices.Clone(phi.Args)
	if len(edges) != len(b.Preds) || slices.ContainsFunc(b.Preds, func(pred *Block) bool { return !slices.Contains(edges, pred) }) {
		p.fail("the phi must name each of the block's %d predecessors once", len(b.Preds))
	}
	for i, pred := range b.Preds {
		phi.Args[i] = args[slices.Index(edges, pred)]
	}
}
