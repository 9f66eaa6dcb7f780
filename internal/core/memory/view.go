package memory

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/core/order"
)

// View is a range of an allocation. One with no handle is empty.
//
// Go keeps a struct of up to four words in registers. With a fifth, the methods
// of each instance of Slice would take twice as long to compile.
type View struct {
	h          *order.Handle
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

// Slice is a View with its element type. Its fields are those of cuda.Slice.
type Slice[T any] struct {
	_ [0]*T
	viewer
}

// viewer gives a method to each type that is defined as a Slice.
type viewer struct{ v View }

func (d viewer) view() View { return d.v }

// Viewer is a Slice of any type, or a type that is defined as one.
type Viewer interface{ view() View }

// ViewOf drops the element type.
func ViewOf(d Viewer) View { return d.view() }

// Updates returns what foreign code may do to the slices.
func Updates[S Viewer](slices []S) ([]order.Access, error) {
	var accesses []order.Access
	for i, d := range slices {
		if Viewer(d) == nil {
			return nil, fmt.Errorf("slice %d is nil", i+1)
		}
		if v := d.view(); v.h != nil {
			accesses = append(accesses, v.Update(!v.IsReadOnly()))
		}
	}
	return accesses, nil
}

// SliceOf gives v its element type.
func SliceOf[T any](v View) Slice[T] { return Slice[T]{viewer: viewer{v}} }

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
func Whole(h *order.Handle, n, bytes int) View {
	return View{h: h, bytes: bytes, packed: n | ownerFlag}
}

// Within returns a view of memory that belongs to an object, such as a module's
// variable. Work that uses the object may write it.
func Within(h *order.Handle, addr uint64, bytes, n int) View {
	h.ShowVariables()
	return View{h: h, off: int(addr), bytes: bytes, packed: n}
}

// Len is in elements.
func (v View) Len() int { return v.packed & MaxLen }

func (v *View) setLen(n int) { v.packed = v.packed&^MaxLen | n }

// Bytes is the size.
func (v View) Bytes() int { return v.bytes }

// Offset is the distance in bytes from the start of the allocation.
func (v View) Offset() int { return v.off }

// Handle returns the allocation, or nil.
func (v View) Handle() *order.Handle { return v.h }

// Owner reports whether closing the view frees the allocation.
func (v View) Owner() bool { return v.packed&ownerFlag != 0 }

// IsReadOnly reports whether writes are refused.
func (v View) IsReadOnly() bool { return v.packed&readOnlyFlag != 0 }

// Kind says where the memory is.
func (v View) Kind() order.Kind {
	if v.h == nil || v.h.Kind() == order.Object {
		return order.DeviceMemory
	}
	return v.h.Kind()
}

// Addr is the device's address, or zero if the view is empty.
func (v View) Addr() uint64 {
	if v.Len() == 0 {
		return 0
	}
	return v.h.Addr() + uint64(v.off)
}

// HostAddr is the host's address of host or managed memory.
func (v View) HostAddr() unsafe.Pointer { return unsafe.Add(v.h.Host(), v.off) }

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

// IsWriteOnly reports whether WriteOnly has made its promise.
func (v View) IsWriteOnly() bool { return v.packed&writeOnlyFlag != 0 }

// Access returns a read of the view, which must have a handle, or a write of all of it.
func (v View) Access(write bool) order.Access {
	return order.Access{Handle: v.h, Lo: v.off, Hi: v.off + v.bytes, Write: write}
}

// Update is Access for code of which nothing is known but whether it may write.
func (v View) Update(write bool) order.Access {
	a := v.Access(write)
	if a.Effect = order.Updates; v.IsWriteOnly() {
		a.Effect = order.Overwrites
	}
	return a
}

// Order is Access for an operation that leaves the bytes alone.
func (v View) Order(write bool) order.Access {
	a := v.Access(write)
	a.Effect = order.Orders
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

// Overlaps reports whether two views share an address.
func (v View) Overlaps(w View) bool {
	a, b := v.Addr(), w.Addr()
	return a < b+uint64(w.bytes) && b < a+uint64(v.bytes)
}

// Spoilt returns the panic that has spoilt v so far, and doesn't wait.
func (v View) Spoilt() error {
	if v.bytes == 0 {
		return nil
	}
	return order.NewWatch(v.Access(false)).End(false)
}
