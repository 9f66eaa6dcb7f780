package ir

import (
	"fmt"
	"go/token"
	"reflect"
	"slices"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
)

// Parse reads a program as [Program.Format] prints it, though values and blocks
// may have any names. Each value's location is its line in the text, which is
// that of the named file. The caller verifies the functions.
func Parse(filename, text string) (program *Program, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case syntaxError:
			program, err = nil, r.error
		default:
			panic(r)
		}
	}()
	p := &parser{Program: &Program{Fset: token.NewFileSet()}, declared: map[declared]fmt.Stringer{}, fields: attributeFields{}}
	file := p.Fset.AddFile(filename, -1, len(text))
	file.SetLinesForContent([]byte(text))
	lines := scan(file, text)
	for _, p.line = range lines {
		p.declareName()
	}
	for len(lines) > 0 {
		p.line, lines = lines[0], lines[1:]
		if !p.accept("func") {
			p.declaration()
			continue
		}
		n := slices.IndexFunc(lines, isDeclaration)
		if n < 0 {
			n = len(lines)
		}
		p.function(lines[:n])
		lines = lines[n:]
	}
	if p.Entry, _ = p.declared[declared{funcType, entryName}].(*Func); p.Entry == nil {
		return nil, fmt.Errorf("%s: no function is named %s", filename, entryName)
	}
	return p.Program, nil
}

type parser struct {
	*Program
	line
	declared map[declared]fmt.Stringer
	fields   attributeFields
}

// isDeclaration reports whether l is no part of a function's body. The words
// that start declarations can't name values or blocks.
func isDeclaration(l line) bool {
	return slices.Contains([]string{"program", "kernel", "param", "input"}, l.peek()) || typeDeclaredBy(l.peek()) != nil
}

func typeDeclaredBy(word string) reflect.Type {
	if i := slices.IndexFunc(declaredTypes, func(t reflect.Type) bool { return keyword(t) == word }); i >= 0 {
		return declaredTypes[i]
	}
	return nil
}

// declareName makes what the line declares, still empty, so that any line can refer to it.
func (p *parser) declareName() {
	t := typeDeclaredBy(p.next())
	if t == nil {
		return
	}
	key, x := declared{t, p.next()}, reflect.New(t.Elem())
	if p.declared[key] != nil {
		p.fail("%s is declared twice", key.name)
	}
	if field := x.Elem().FieldByName("Name"); field.IsValid() {
		name, _ := unquoteName(key.name)
		field.SetString(name)
	}
	p.declared[key] = x.Interface().(fmt.Stringer)
}

func (p *parser) lookup(t reflect.Type, name string) fmt.Stringer {
	key := declared{t, name}
	if p.declared[key] == nil {
		if t != messageType {
			p.fail("no %s is named %s", keyword(t), name)
		}
		m := impliedMessage(name)
		p.declared[key] = &m
	}
	return p.declared[key]
}

func (p *parser) declaration() {
	var target reflect.Value
	switch word := p.next(); {
	case word == "program":
		target = reflect.ValueOf(p.Program)
	case word == "kernel":
		target = reflect.ValueOf(&p.Kernel)
	case word == "param":
		p.Kernel.Params = append(p.Kernel.Params, abi.Param{})
		target = reflect.ValueOf(&p.Kernel.Params[len(p.Kernel.Params)-1])
	case word == "input":
		p.Inputs = append(p.Inputs, Input{})
		target = reflect.ValueOf(&p.Inputs[len(p.Inputs)-1])
	case typeDeclaredBy(word) != nil:
		x := p.lookup(typeDeclaredBy(word), p.next())
		if e, ok := x.(*Extern); ok && p.accept("=") {
			p.copyIntrinsic(e)
		}
		target = reflect.ValueOf(x)
	default:
		p.fail("no declaration starts with %s", word)
	}
	p.attributes(target.Elem())
	p.end()
}

// copyIntrinsic reads the name of a row of package intrinsic's table, which saves
// a test from spelling it out.
func (p *parser) copyIntrinsic(e *Extern) {
	name := p.quoted()
	row := intrinsic.Lookup(name)
	if row == nil {
		p.fail("no intrinsic is named %s", name)
	}
	e.Intrinsic = *row
}
