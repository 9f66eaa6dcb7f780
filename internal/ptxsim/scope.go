package ptxsim

import (
	"strconv"
	"strings"
)

// A symbol is what a name stands for.
type symbol struct {
	kind symbolKind
	// slot is the first of the frame's slots that it takes. A local variable's holds its address.
	slot slot
	// bits is a register's width, and size the bytes of a parameter.
	bits, size int
	space      space
	address    uint64
	region     *region
}

type symbolKind uint8

const (
	registerSymbol symbolKind = iota
	fixedSymbol               // a variable or a kernel's parameter, whose address is known
	localSymbol
	// A parameter or result of a device function. It is kept in slots, 8 bytes to each.
	paramSymbol
)

// A scope holds the names of a module, or those between two braces.
type scope struct {
	outer  *scope
	names  map[string]*symbol
	ranges map[string]registerRange
	labels map[string]int
}

// A registerRange is declared as %r<10>. Only those that are used get a slot.
type registerRange struct{ count, bits int }

func newScope(outer *scope) *scope {
	return &scope{outer, map[string]*symbol{}, map[string]registerRange{}, map[string]int{}}
}

func (p *parser) declare(s *scope, name string, sym *symbol) {
	if s.names[name] != nil {
		p.fail("%s is declared twice", name)
	}
	s.names[name] = sym
}

// lookup returns what a name stands for, or nil.
func (b *builder) lookup(name string) *symbol {
	for s := b.scope; s != nil; s = s.outer {
		if sym := s.names[name]; sym != nil {
			return sym
		}
		prefix := strings.TrimRight(name, "0123456789")
		if r, ok := s.ranges[prefix]; ok {
			if n, err := strconv.Atoi(name[len(prefix):]); err == nil && n < r.count {
				s.names[name] = b.newRegister(r.bits)
				return s.names[name]
			}
		}
	}
	return nil
}

func (b *builder) newSlot(initial value) slot {
	b.fn.initial = append(b.fn.initial, initial)
	return slot(len(b.fn.initial) - 1)
}

func (b *builder) newRegister(bits int) *symbol {
	return &symbol{slot: b.newSlot(undefinedValue(ones(bits))), bits: bits}
}

func (b *builder) temporary() slot { return b.newSlot(value{}) }

func (b *builder) constant(bits uint64) slot {
	s, ok := b.constants[bits]
	if !ok {
		s = b.newSlot(value{bits: bits})
		b.constants[bits] = s
	}
	return s
}

func (b *builder) declareRegisters() {
	word := b.word()
	t, ok := dataTypes[word[1:]]
	if !ok {
		b.fail("%s is not a type of register", word)
	}
	b.list(";", func() {
		name := b.word()
		if b.accept("<") {
			b.scope.ranges[name] = registerRange{b.integer(), t.bits}
			b.expect(">")
		} else {
			b.declare(b.scope, name, b.newRegister(t.bits))
		}
	})
}

func (b *builder) declareParam() *symbol {
	d := b.declaration()
	s := &symbol{kind: paramSymbol, slot: slot(len(b.fn.initial)), size: d.size}
	for range s.words() {
		b.newSlot(undefinedValue(ones(64)))
	}
	b.declare(b.scope, d.name, s)
	return s
}

func (s *symbol) words() slot { return slot(s.size+7) / 8 }

func (b *builder) declareLocal() {
	d := b.declaration()
	s := &symbol{kind: localSymbol, space: local, slot: b.temporary()}
	b.declare(b.scope, d.name, s)
	b.fn.locals = append(b.fn.locals, localVariable{d, s.slot})
	b.expect(";")
}
