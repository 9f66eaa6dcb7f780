package core

import (
	"encoding/binary"
	"fmt"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/weft-gpu/weft/internal/snapshot"
)

// hostVariables gives one kernel the values that ordinary package-level variables
// have at its launch.
//
// A GPU has them in an image, whose address is in a symbol of the kernel's module.
// Each launch reads the symbol, so the write of a new address waits for the launches
// that use the old one. The CPU device reads the variables themselves.
type hostVariables struct {
	addresses []unsafe.Pointer
	reader    snapshot.Reader
	seen      atomic.Pointer[snapshot.Snapshot]
	// symbol is nil if the device needs no image.
	symbol *Handle

	mu    sync.Mutex
	image *Handle
}

// bindVariables makes the first image, so that a graph has one even if Weft never
// replays it. It runs between Enter and Leave.
func (f *Function) bindVariables(variables []VarAddress) error {
	k, c, v := f.code, f.ctx, &hostVariables{}
	if len(variables) != len(k.Variables) {
		return fmt.Errorf("%d package-level variables were compiled, and %d are named: run weft gen", len(k.Variables), len(variables))
	}
	if len(variables) == 0 {
		return nil
	}
	for _, a := range variables {
		v.addresses, v.reader = append(v.addresses, a.p), a.reader
	}
	seen, image, err := v.reader.Take(k, v.addresses)
	if err != nil {
		return err
	}
	v.seen.Store(seen)
	if f.variables = v; k.Image == "" {
		return nil
	}
	addr, _, err := f.dev.Symbol(k.Image)
	if err != nil || addr == 0 {
		return err
	}
	first, err := c.allocAside(Source{}, image.Size(), func(s *Stream, dst View) error {
		return join(s.Upload(dst, image.At(dst.Addr())), s.Submit(nil, func() error { return s.q.dev.Write(addr, addressBytes(dst)) }))
	})
	if err != nil {
		return err
	}
	r := &Resource{ctx: c, what: "constant", addr: addr, size: pointerBytes, ordered: true}
	v.symbol, v.image = &Handle{res: r}, first.h
	return c.own(r)
}

func addressBytes(v View) []byte { return binary.LittleEndian.AppendUint64(nil, v.Addr()) }

// use appends the access that a launch makes.
func (v *hostVariables) use(accesses []Access) []Access {
	if v == nil || v.symbol == nil {
		return accesses
	}
	return append(accesses, Access{Handle: v.symbol, Hi: pointerBytes})
}

// refreshVariables brings the device's copy up to date, in the order of s.
func (f *Function) refreshVariables(s *Stream) error {
	v := f.variables
	if v == nil || v.seen.Load().Current() {
		return nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.seen.Load().Current() {
		return nil
	}
	seen, image, err := v.reader.Take(f.code, v.addresses)
	if err == nil && v.symbol != nil {
		err = v.replace(s, image)
	}
	if err == nil {
		v.seen.Store(seen)
	}
	return err
}

func (v *hostVariables) replace(s *Stream, image *snapshot.Image) error {
	fresh, err := s.allocOrdered(Source{}, image.Size())
	if err != nil {
		return err
	}
	if err = s.Upload(fresh, image.At(fresh.Addr())); err == nil {
		accesses := []Access{{Handle: v.symbol, Hi: pointerBytes, Write: true}, {Handle: v.image, Hi: 1, Write: true}}
		err = s.Submit(accesses, func() error { return s.q.dev.Write(v.symbol.res.addr, addressBytes(fresh)) })
	}
	if err == nil {
		v.image, fresh.h = fresh.h, v.image
	}
	return join(err, fresh.h.Close())
}

// readsInPlace reports whether the kernel reads variables that the program may set as
// soon as the launch returns, which must therefore wait for it.
func (f *Function) readsInPlace() bool {
	return f.variables != nil && f.ctx.limits.Host && f.variables.seen.Load().MayChange()
}
