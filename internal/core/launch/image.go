package launch

import (
	"encoding/binary"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/core/memory"
	"github.com/weft-gpu/weft/internal/core/order"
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
	seen      atomic.Pointer[snapshot.Snapshot]
	// symbol is nil if the device needs no image.
	symbol *order.Handle

	mu    sync.Mutex
	image memory.View
}

// bindVariables makes the first image, so that a graph has one even if Weft never
// replays it. It runs between Enter and Leave.
func (f *Function) bindVariables(variables []VarAddress) error {
	k, c, v := f.code, f.ctx, &hostVariables{}
	if len(variables) == 0 {
		return nil
	}
	for _, a := range variables {
		v.addresses = append(v.addresses, a.p)
	}
	seen, image, err := snapshot.Take(k, v.addresses)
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
	v.image, err = memory.Of(c).AllocAside(memory.Source{}, image.Size(), func(s *order.Stream, dst memory.View) error {
		return backend.Join(memory.Upload(s, dst, image.At(dst.Addr())), s.Submit(nil, func() error { return s.Backend().Write(addr, addressBytes(dst)) }))
	})
	if err != nil {
		return err
	}
	symbol, err := ownSymbol(c, addr, pointerBytes)
	v.symbol = symbol.Handle()
	return err
}

func addressBytes(v memory.View) []byte { return binary.LittleEndian.AppendUint64(nil, v.Addr()) }

// ReadsVariables reports whether the kernel reads ordinary package-level variables.
func (f *Function) ReadsVariables() bool { return f.variables != nil }

// RefreshVariables brings the device's copy up to date, in the order of s. It is for a
// kernel that ReadsVariables.
func (f *Function) RefreshVariables(s *order.Stream) error {
	v := f.variables
	if v.seen.Load().Current() {
		return nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.seen.Load().Current() {
		return nil
	}
	seen, image, err := snapshot.Take(f.code, v.addresses)
	if err == nil && v.symbol != nil {
		err = v.replace(s, image)
	}
	if err == nil {
		v.seen.Store(seen)
	}
	return err
}

func (v *hostVariables) replace(s *order.Stream, image *snapshot.Image) error {
	fresh, err := memory.AllocOrdered(s, memory.Source{}, image.Size())
	if err != nil {
		return err
	}
	if err = memory.Upload(s, fresh, image.At(fresh.Addr())); err == nil {
		accesses := []order.Access{{Handle: v.symbol, Hi: pointerBytes, Write: true}, v.image.Access(true)}
		err = s.Submit(accesses, func() error { return s.Backend().Write(v.symbol.Addr(), addressBytes(fresh)) })
	}
	if err == nil {
		v.image, fresh = fresh, v.image
	}
	return backend.Join(err, fresh.Close())
}

// ReadsInPlace reports whether the kernel reads variables that the program may set as
// soon as the launch returns, which must therefore wait for it.
func (f *Function) ReadsInPlace() bool {
	return f.variables != nil && f.runsBody && f.variables.seen.Load().MayChange()
}
