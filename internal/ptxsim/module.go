package ptxsim

import (
	"encoding/binary"
	"strconv"
	"strings"
)

// Module is decoded PTX, with its own copy of the variables that it declares.
// Several launches may run it at once.
type Module struct {
	functions map[string]*function
	files     map[int]string
	symbols   *scope
	// variables has those of global, constant and shared memory, in the order of
	// their addresses. Each block copies the shared ones.
	variables [spaces][]*region
	// dynamic is the shared variable whose size a launch gives.
	dynamic *region
	// nonCoherent says that some function has an ld.global.nc.
	nonCoherent bool
}

// Variable returns the bytes of a variable in global or constant memory, or nil.
func (m *Module) Variable(name string) []byte {
	if s := m.symbols.names[name]; s != nil && s.region != nil && s.space != shared {
		return s.region.data
	}
	return nil
}

// Parse decodes a module. If it holds an instruction that the simulator doesn't
// know, the error wraps [errors.ErrUnsupported].
func Parse(text string) (m *Module, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case parseError:
			m, err = nil, r.error
		default:
			panic(r)
		}
	}()
	m = &Module{functions: map[string]*function{}, files: map[int]string{}, symbols: newScope(nil)}
	p := &parser{lexer: lexer{text: text, line: 1}, module: m}
	for p.next(); p.token != ""; {
		p.directive()
	}
	for _, c := range p.calls {
		if c.callee.code == nil {
			p.line = c.line
			p.fail("%s is called but not defined", c.callee.name)
		}
	}
	return m, nil
}

type parser struct {
	lexer
	module *Module
	calls  []callSite
}

type callSite struct {
	callee *function
	line   int
}

func (p *parser) directive() {
	line := p.line
	switch d := p.next(); d {
	case ".version", ".target", ".address_size":
		p.skipLine(line)
	case ".file":
		p.file(line)
	case ".visible", ".weak", ".extern", ".common":
	case ".pragma":
		p.list(";", func() { p.next() })
	case ".section":
		for p.token != "" && p.next() != "}" {
			continue
		}
	case ".entry", ".func":
		p.function(d == ".entry")
	case ".global", ".const", ".shared":
		p.variable(spaceNames[d[1:]], p.module.symbols)
	default:
		p.line = line
		p.fail("unexpected %q", d)
	}
}

func (p *parser) file(line int) {
	n, name := p.integer(), p.next()
	if unquoted, err := strconv.Unquote(name); err == nil {
		name = unquoted
	}
	p.module.files[n] = name
	p.skipLine(line)
}

func (p *parser) integer() int {
	n, err := strconv.ParseUint(p.token, 0, 31)
	if err != nil {
		p.fail("found %q, want a count", p.token)
	}
	p.next()
	return int(n)
}

// A declaration is a variable or a parameter.
type declaration struct {
	name        string
	element     dataType
	size, align int
	// open says that the array's length was left out.
	open bool
}

func (p *parser) declaration() declaration {
	var d declaration
	for pointer := false; strings.HasPrefix(p.token, "."); {
		word := p.next()[1:]
		t, isType := dataTypes[word]
		switch {
		case isType:
			d.element = t
		case word == "ptr":
			pointer = true
		case word == "align" && pointer:
			p.integer()
		case word == "align":
			if d.align = p.integer(); d.align&(d.align-1) != 0 {
				p.fail("the alignment %d is not a power of two", d.align)
			}
		case !pointer:
			p.fail("unexpected .%s in a declaration", word)
		}
	}
	d.name, d.size = p.word(), d.element.bytes()
	if d.size == 0 {
		p.fail("%s has no type that memory can hold", d.name)
	}
	d.align = max(d.align, d.size)
	for p.accept("[") {
		if d.open = p.token == "]"; !d.open {
			if d.size *= p.integer(); d.size > 1<<30 {
				p.fail("%s is too large", d.name)
			}
		}
		p.expect("]")
	}
	return d
}

// variable declares a variable that lasts as long as the module or a block.
func (p *parser) variable(in space, names *scope) {
	m, d := p.module, p.declaration()
	r := m.dynamic
	if dynamic := in == shared && d.open; !dynamic || r == nil {
		r = &region{name: d.name, base: variableAddress(in, len(m.variables[in]), d.align), readOnly: in == constant}
		m.variables[in] = append(m.variables[in], r)
		if dynamic {
			m.dynamic = r
		}
	}
	p.declare(names, d.name, &symbol{kind: fixedSymbol, space: in, address: r.base, region: r})
	if p.accept("=") {
		r.data = p.initializer(nil, d.element)
	}
	if !d.open {
		if len(r.data) > d.size {
			p.fail("%s has %d bytes, and its initializer %d", d.name, d.size, len(r.data))
		}
		r.data = append(r.data, make([]byte, d.size-len(r.data))...)
	}
	if in != global && (len(r.data) > slotBytes/2 || len(m.variables[in]) > 1<<32/slotBytes) {
		p.fail("%s doesn't fit in %v memory", d.name, in)
	}
	p.expect(";")
}

func (p *parser) initializer(data []byte, t dataType) []byte {
	if p.accept("{") {
		p.list("}", func() { data = p.initializer(data, t) })
		return data
	}
	return binary.LittleEndian.AppendUint64(data, p.initialValue(t))[:len(data)+t.bytes()]
}

// initialValue reads a number, an address, or a byte of one as in 0xFF00(generic(x)+4).
func (p *parser) initialValue(t dataType) uint64 {
	if p.atNumber() {
		n := p.literal(p.number(), t, p.token == "(")
		if n == 0 || !p.accept("(") {
			return n
		}
		x := p.initialValue(b64) & n
		p.expect(")")
		return x / (n & -n)
	}
	generic := p.accept("generic")
	if generic {
		p.expect("(")
	}
	name := p.word()
	s := p.module.symbols.names[name]
	if s == nil {
		p.fail("%s is not a variable", name)
	}
	address := s.address
	if generic {
		p.expect(")")
		address += s.space.window()
	}
	return address + p.offset()
}
