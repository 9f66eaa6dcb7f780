package ptxsim

import "strings"

// A function is a kernel's entry or a device function.
type function struct {
	name  string
	entry bool
	code  []instruction
	// sources has an element for each of code's.
	sources []source
	// initial is what a new frame's slots hold: registers, parameters and constants.
	initial         []value
	locals          []localVariable
	params, results []*symbol

	// For an entry. The shapes are zero where no directive gives them.
	paramBytes               int
	maxBlock, block, cluster [3]int
}

type localVariable struct {
	declaration
	slot slot
}

// A source says where an instruction came from.
type source struct {
	text                string
	ptxLine, file, line int
}

// A builder decodes one function.
type builder struct {
	*parser
	fn        *function
	scope     *scope
	constants map[uint64]slot
	source    source
	branches  []branch
	carry     slot
}

// A branch waits for its label to be defined.
type branch struct {
	at    int
	label string
	scope *scope
}

func (p *parser) function(entry bool) {
	fn := &function{entry: entry}
	b := &builder{parser: p, fn: fn, scope: newScope(p.module.symbols), constants: map[uint64]slot{}}
	b.constant(0) // an operand that is left out is slot 0
	b.carry = b.newRegister(1).slot
	b.signature()

	// Calls that follow a prototype already point to the function.
	if known := p.module.functions[fn.name]; known == nil {
		p.module.functions[fn.name] = fn
	} else if p.token != ";" {
		if known.code != nil {
			p.fail("%s is defined twice", fn.name)
		}
		*known, b.fn = *fn, known
	}
	if p.accept(";") {
		return
	}
	p.expect("{")
	b.block()
	b.source.text, b.source.ptxLine = "}", p.line
	b.control((*thread).leave)
	b.resolveBranches()
}

func (b *builder) signature() {
	fn := b.fn
	if b.accept("(") {
		b.list(")", func() { b.expect(".param"); fn.results = append(fn.results, b.declareParam()) })
	}
	fn.name = b.word()
	if b.accept("(") {
		b.list(")", func() {
			b.expect(".param")
			if !fn.entry {
				fn.params = append(fn.params, b.declareParam())
				return
			}
			d := b.declaration()
			offset := alignUp(fn.paramBytes, d.align)
			fn.paramBytes = offset + d.size
			b.declare(b.scope, d.name, &symbol{kind: fixedSymbol, space: param, address: uint64(offset)})
		})
	}
	for strings.HasPrefix(b.token, ".") {
		switch d := b.next(); d {
		case ".maxntid":
			fn.maxBlock = b.shape()
		case ".reqntid":
			fn.block = b.shape()
		case ".reqnctapercluster":
			fn.cluster = b.shape()
		case ".minnctapersm", ".maxnreg", ".maxclusterrank":
			b.integer()
		case ".noreturn", ".explicitcluster":
		case ".pragma":
			b.list(";", func() { b.next() })
		default:
			b.fail("unexpected %s after the parameters of %s", d, fn.name)
		}
	}
}

func (b *builder) shape() [3]int {
	s := [3]int{b.integer(), 1, 1}
	for i := 1; i < 3 && b.accept(","); i++ {
		s[i] = b.integer()
	}
	return s
}

// block decodes statements up to the closing brace.
func (b *builder) block() {
	b.scope = newScope(b.scope)
	for !b.accept("}") {
		line := b.line
		switch {
		case b.accept("{"):
			b.block()
		case b.accept(".reg"):
			b.declareRegisters()
		case b.accept(".param"):
			b.declareParam()
			b.expect(";")
		case b.accept(".local"):
			b.declareLocal()
		case b.token == ".shared", b.token == ".const", b.token == ".global":
			b.variable(spaceNames[b.next()[1:]], b.scope)
		case b.accept(".pragma"):
			b.list(";", func() { b.next() })
		case b.accept(".loc"):
			b.source.file, b.source.line = b.integer(), b.integer()
			b.skipLine(line)
		default:
			b.statement()
		}
	}
	b.scope = b.scope.outer
}

func (b *builder) emit(in instruction) {
	b.fn.code = append(b.fn.code, in)
	b.fn.sources = append(b.fn.sources, b.source)
}

// effect adds an instruction after which the thread goes straight on.
func (b *builder) effect(run func(t *thread, r []value)) { b.emit(instruction{op: opEffect, run: run}) }

// control adds an instruction that may change the thread's state or frame.
func (b *builder) control(run func(t *thread, r []value)) {
	b.emit(instruction{op: opControl, run: run})
}

func (b *builder) resolveBranches() {
	for _, br := range b.branches {
		target, ok := 0, false
		for s := br.scope; s != nil && !ok; s = s.outer {
			target, ok = s.labels[br.label]
		}
		if !ok {
			b.line = b.fn.sources[br.at].ptxLine
			b.fail("the label %s is not defined", br.label)
		}
		b.fn.code[br.at].mask = uint64(target)
	}
}
