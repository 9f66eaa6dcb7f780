package ffi

import (
	"errors"
	"fmt"
	"sync/atomic"
)

// Proc is a function of a library, looked up on first use.
type Proc struct {
	Library *Library
	// Symbol is the exported name, which fixes the version of the ABI.
	Symbol string
	// Since is the first CUDA version with the symbol, as in 12030, if that is
	// later than 12.0.
	Since int
	// Params describes the arguments for the log: each is a kind (see the kind
	// constants) and a name, and spaces part them.
	Params string

	addr atomic.Uintptr
}

// Call calls a function that takes integers and pointers and returns a status.
// It allocates nothing. Pointers must come from Addr.
func (p *Proc) Call(args ...uintptr) error {
	addr := p.addr.Load()
	if addr == 0 {
		var err error
		if addr, err = p.find(); err != nil {
			return err
		}
	}
	var code int32 // C leaves the upper half of the register undefined.
	if len(args) <= maxQuickArgs {
		code = callQuickly(addr, args)
	} else {
		code = int32(Call(addr, args...))
	}
	if code == 0 && logger.Load() == nil {
		return nil
	}
	return p.Finish(code, args...)
}

// CallWord is Call for a function whose result is not a status.
func (p *Proc) CallWord(args ...uintptr) (uintptr, error) {
	addr, err := p.find()
	if err != nil {
		return 0, err
	}
	r := Call(addr, args...)
	p.trace(args, nil)
	return r, nil
}

// CallWithStruct is Call for a function that takes, as its argument number
// index, a struct of more than 16 bytes by value. That argument is given as the
// Addr of a copy, and words is the copy's content.
func (p *Proc) CallWithStruct(index int, words []uintptr, args ...uintptr) error {
	addr, err := p.find()
	if err != nil {
		return err
	}
	return p.Finish(int32(Call(addr, placeStruct(index, words, args)...)), args...)
}

// Bind points *fn, a Go function variable, at the C function. Calls through it
// are slow, but unlike Call it puts floating-point arguments in their registers.
func Bind[F any](p *Proc, fn *F) error {
	addr, err := p.find()
	if err == nil {
		register(fn, addr)
	}
	return err
}

// Finish logs a call that has been made, and turns its status into an error.
func (p *Proc) Finish(code int32, args ...uintptr) error {
	var err error
	if code != 0 {
		err = p.Library.Status(code)
	}
	p.trace(args, err)
	return err
}

func (p *Proc) find() (uintptr, error) {
	if addr := p.addr.Load(); addr != 0 {
		return addr, nil
	}
	path, err := p.Library.Path()
	if err != nil {
		return 0, err
	}
	addr := p.Library.Lookup(p.Symbol)
	if addr == 0 {
		err := &SymbolError{Library: p.Library.Name, Path: path, Symbol: p.Symbol, Since: p.Since, ownVersions: p.Library.OwnVersions}
		p.trace(nil, err)
		return 0, err
	}
	p.addr.Store(addr)
	return addr, nil
}

// SymbolError reports a function that the installed library lacks. It matches
// errors.ErrUnsupported.
type SymbolError struct {
	Library, Path, Symbol string
	// Since is the CUDA version that added the function, as in 12030, or zero
	// if 12.0 has it.
	Since int

	ownVersions bool
}

func (e *SymbolError) Error() string {
	if e.ownVersions {
		return fmt.Sprintf("%s needs a newer %s than %s", e.Symbol, e.Library, e.Path)
	}
	since := max(e.Since, 12000)
	return fmt.Sprintf("%s needs %s of CUDA %d.%d or later, and %s lacks it", e.Symbol, e.Library, since/1000, since%1000/10, e.Path)
}

// Unwrap returns errors.ErrUnsupported.
func (e *SymbolError) Unwrap() error { return errors.ErrUnsupported }
