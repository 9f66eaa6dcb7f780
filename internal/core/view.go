package core

import (
	"errors"
	"fmt"
	"reflect"
	"sync"
	"unsafe"

	"github.com/weft-gpu/weft/internal/backend"
)

// View is a range of an allocation. One with no handle is empty.
//
// Go keeps a struct of up to four words in registers. With a fifth, the methods
// of each instance of Slice would take twice as long to compile.
type View struct {
	h          *Handle
	off, bytes int
	packed     int // the number of elements, and flags above it
}

const (
	// MaxLen is the most elements that a View can have.
	MaxLen        = 1<<61 - 1
	ownerFlag     = 1 << 61
	readOnlyFlag  = 1 << 62
	writeOnlyFlag = -1 << 63
)

// Slice is a View with its element type.
type Slice[T any] struct {
	_ [0]*T
	v View
}

// SliceOf gives v its element type.
func SliceOf[T any](v View) Slice[T] { return Slice[T]{v: v} }

// View drops the element type.
func (d Slice[T]) View() View { return d.v }

// Elems returns the elements of a slice on the CPU device.
func (d Slice[T]) Elems() []T {
	if d.v.Len() == 0 {
		return nil
	}
	return unsafe.Slice((*T)(backend.HostPointer(d.v.Addr())), d.v.Len())
}

// Whole returns the view that owns h, as n elements in the given bytes.
func Whole(h *Handle, n, bytes int) View { return View{h: h, bytes: bytes, packed: n | ownerFlag} }

// Len is in elements.
func (v View) Len() int { return v.packed & MaxLen }

func (v *View) setLen(n int) { v.packed = v.packed&^MaxLen | n }

// Bytes is the size.
func (v View) Bytes() int { return v.bytes }

// Offset is the distance in bytes from the start of the allocation.
func (v View) Offset() int { return v.off }

// Handle returns the allocation, or nil.
func (v View) Handle() *Handle { return v.h }

// Owner reports whether closing the view frees the allocation.
func (v View) Owner() bool { return v.packed&ownerFlag != 0 }

// IsReadOnly reports whether writes are refused.
func (v View) IsReadOnly() bool { return v.packed&readOnlyFlag != 0 }

// Kind says where the memory is.
func (v View) Kind() Kind {
	if v.h == nil || v.h.res.kind == Object {
		return DeviceMemory
	}
	return v.h.res.kind
}

// Addr is the device's address, or zero if the view is empty.
func (v View) Addr() uint64 {
	if v.Len() == 0 {
		return 0
	}
	return v.h.res.addr + uint64(v.off)
}

// HostAddr is the host's address of host or managed memory.
func (v View) HostAddr() unsafe.Pointer { return unsafe.Add(v.h.res.host, v.off) }

// Part returns n elements that take the given bytes, from an offset in bytes.
func (v View) Part(off, bytes, n int) View {
	return View{h: v.h, off: v.off + off, bytes: bytes, packed: n | v.packed&(readOnlyFlag|writeOnlyFlag)}
}

// Protect makes the view read-only.
func (v View) Protect() View {
	v.packed = v.packed&^writeOnlyFlag | readOnlyFlag
	return v
}

// WriteOnly promises that work which writes the view doesn't read it first.
func (v View) WriteOnly() View {
	v.packed |= writeOnlyFlag
	return v
}

func (v View) isWriteOnly() bool { return v.packed&writeOnlyFlag != 0 }

// Access returns a read of the view, which must have a handle, or a write of all of it.
func (v View) Access(write bool) Access {
	return Access{Handle: v.h, Lo: v.off, Hi: v.off + v.bytes, Write: write}
}

// Update is Access for code of which nothing is known but whether it may write.
func (v View) Update(write bool) Access {
	a := v.Access(write)
	if a.Effect = Updates; v.isWriteOnly() {
		a.Effect = Overwrites
	}
	return a
}

// Order is Access for an operation that leaves the bytes alone.
func (v View) Order(write bool) Access {
	a := v.Access(write)
	a.Effect = Orders
	return a
}

// ErrReadOnly is matched by an attempt to write through a read-only view.
var ErrReadOnly = errors.New("the slice is read-only")

// Close frees the allocation if the view owns it.
func (v View) Close() error {
	if !v.Owner() {
		return nil
	}
	return v.h.Close()
}

func (v View) overlaps(w View) bool {
	a, b := v.Addr(), w.Addr()
	return a < b+uint64(w.bytes) && b < a+uint64(v.bytes)
}

func argumentError(name string, err error) error {
	if name == "" {
		return err
	}
	return fmt.Errorf("argument %s: %w", name, err)
}

var pointerFree sync.Map // reflect.Type → struct{}

// CheckPointerFree says where t holds a pointer, if it does.
func CheckPointerFree(t reflect.Type) error {
	if t.Kind() >= reflect.Bool && t.Kind() <= reflect.Complex128 {
		return nil
	}
	if _, ok := pointerFree.Load(t); ok {
		return nil
	}
	path, inner := findPointer(t)
	switch {
	case inner == nil:
		pointerFree.Store(t, struct{}{})
		return nil
	case path == "":
		return fmt.Errorf("type %v holds a pointer, which means nothing on a device", t)
	}
	return fmt.Errorf("type %v holds a pointer, which means nothing on a device: %s is a %v", t, path, inner)
}

func findPointer(t reflect.Type) (path string, inner reflect.Type) {
	switch k := t.Kind(); {
	case k <= reflect.Complex128, k == reflect.Array && t.Len() == 0:
	case k == reflect.Array:
		path, inner = findPointer(t.Elem())
		return "[i]" + path, inner
	case k == reflect.Struct:
		for i := range t.NumField() {
			if path, inner = findPointer(t.Field(i).Type); inner != nil {
				return "." + t.Field(i).Name + path, inner
			}
		}
	default:
		return "", t
	}
	return "", nil
}

// isSlice reports whether t is defined as some Slice.
func isSlice(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.NumField() == 2 && t.Field(1).Type == reflect.TypeFor[View]()
}
