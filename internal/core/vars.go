package core

import (
	"encoding/binary"
	"fmt"
	"sync"
	"unsafe"

	"github.com/weft-gpu/weft/internal/backend"
)

// varTable holds a context's value of each gpu.Constant and gpu.Global.
type varTable struct {
	mu     sync.Mutex
	values map[unsafe.Pointer]*Handle
}

// Var returns the context's value of the variable at p, which starts as zero.
func (c *Context) Var(p unsafe.Pointer, size int) (View, error) {
	t := &c.vars
	t.mu.Lock()
	defer t.mu.Unlock()
	h, bytes := t.values[p], max(size, 1)
	if h == nil {
		var err error
		if h, err = c.allocInternal(bytes, bytes); err != nil {
			return View{}, err
		}
		if t.values == nil {
			t.values = map[unsafe.Pointer]*Handle{}
		}
		t.values[p] = h
	}
	if h.res.size != bytes {
		return View{}, fmt.Errorf("a variable of %d bytes was compiled as %d: run weft gen", size, h.res.size)
	}
	return View{h: h, bytes: size, packed: 1}, nil
}

func (code *Code) varAddresses() ([]unsafe.Pointer, error) {
	addresses := make([]unsafe.Pointer, len(code.Kernel.Vars))
	for i, v := range code.Kernel.Vars {
		if i < len(code.Vars) && code.Vars[i].p != nil {
			addresses[i] = code.Vars[i].p
		} else if a, ok := varAddresses.Load(v.Package + "." + v.Name); ok {
			addresses[i] = a.(VarAddress).p
		} else {
			return nil, fmt.Errorf("the variable %s.%s is unknown: run weft gen on its package", v.Package, v.Name)
		}
	}
	return addresses, nil
}

// boundVar is a variable as one kernel uses it.
type boundVar struct {
	value  *Handle
	size   int
	writes bool
	// copy is the module's constant memory, if it has any for the variable. It
	// holds the value as it was after version writes.
	copy    *Handle
	version uint64
}

// bindVars runs between Enter and Leave.
func (f *Function) bindVars(addresses []unsafe.Pointer) error {
	c := f.ctx
	for i, v := range f.code.Vars {
		value, err := c.Var(addresses[i], v.Size)
		if err != nil {
			return err
		}
		b := boundVar{value: value.h, size: v.Size, writes: v.Writes}
		addr, size, err := f.dev.Symbol(v.Symbol)
		switch {
		case err != nil:
		case addr == 0 || v.Constant && v.Size == 0:
		case v.Constant && size < v.Size, !v.Constant && size != pointerBytes:
			err = fmt.Errorf("the variable %s.%s is not what was compiled: run weft gen", v.Package, v.Name)
		case v.Constant:
			r := &Resource{ctx: c, what: "constant", addr: addr, size: v.Size, ordered: true}
			b.copy, err = &Handle{res: r}, c.own(r)
		default:
			err = c.chores.do(c.dev, func(s backend.Stream) error {
				return s.Write(addr, binary.LittleEndian.AppendUint64(nil, value.Addr()))
			})
		}
		if err != nil {
			return err
		}
		f.vars = append(f.vars, b)
	}
	return nil
}

// useVars brings the module's constants up to date, and adds the launch's
// accesses. The caller holds f.constMu.
func (f *Function) useVars(s *Stream, accesses []Access) ([]Access, error) {
	for i := range f.vars {
		v := &f.vars[i]
		value := View{h: v.value, bytes: v.size, packed: 1}
		if v.copy == nil {
			accesses = append(accesses, value.Update(v.writes))
			continue
		}
		f.ctx.mu.Lock()
		version := v.value.res.writes
		f.ctx.mu.Unlock()
		constant := View{h: v.copy, bytes: v.size, packed: 1}
		if version != v.version {
			if _, err := s.copy(opCopy, constant, value); err != nil {
				return nil, err
			}
			v.version = version
		}
		accesses = append(accesses, constant.Access(false))
	}
	return accesses, nil
}
