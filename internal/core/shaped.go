package core

import (
	"fmt"
	"reflect"
	"strings"
	"unsafe"

	"github.com/weft-gpu/weft/internal/backend"
)

// Shaped is an argument that travels as a slice does, with its extents behind.
type Shaped struct {
	View View
	Size [3]int
	// Steps are the strides of pitched memory, or else an object's geometry.
	Steps [2]int
}

// maxShapedBytes is the most that a Shaped takes in an argument buffer.
const maxShapedBytes = sliceParamBytes + 5*8

// Sampled is a texture or a surface whose elements a kernel sees as T.
type Sampled[T any] struct {
	_ [0]*T
	s Shaped
}

// SampledOf gives s its element type.
func SampledOf[T any](s Shaped) Sampled[T] { return Sampled[T]{s: s} }

// Shaped drops the element type.
func (o Sampled[T]) Shaped() Shaped { return o.s }

// InKernel returns s as the CPU device's kernels have it. G is a type of package
// gpu that starts with a pointer, and whose other words are those of s in order.
func InKernel[G any](s Shaped) G {
	words := struct {
		p     unsafe.Pointer
		size  [3]int
		steps [2]int
	}{backend.HostPointer(s.View.Addr()), s.Size, s.Steps}
	return *(*G)(unsafe.Pointer(&words))
}

// shapedKind reports whether t is one of the public types that start with a
// Shaped and that kernels take, and whether its address is an object's handle.
func shapedKind(t reflect.Type) (shaped, object bool) {
	root := strings.TrimSuffix(reflect.TypeFor[Shaped]().PkgPath(), "internal/core")
	name, _, _ := strings.Cut(t.Name(), "[")
	switch strings.TrimPrefix(t.PkgPath(), root) + "." + name {
	case "cuda/pitched.Slice":
		return true, false
	case "cuda/texture.Texture", "cuda/texture.Surface":
		return true, true
	}
	return false, false
}

// extents returns the words that follow a Shaped's View.
func (v *View) extents() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&(*Shaped)(unsafe.Pointer(v)).Size)), maxShapedBytes-sliceParamBytes)
}

// OwnProxy makes an object through which kernels reach some memory, such as a
// texture. It keeps that memory, and a use of it is a use of that memory: a write
// only if both the use and the given access are. With the memory held, create
// returns the object's handle and what destroys it.
func OwnProxy(what string, of Access, create func() (handle uint64, free func() error, err error)) (View, error) {
	if err := of.Handle.Hold(); err != nil {
		return View{}, err
	}
	c := of.Handle.Context()
	r := &Resource{ctx: c, what: what, more: &extras{needs: []*Resource{of.Handle.res}, targets: []target{of.target()}, proxy: true}}
	_ = c.Enter() // can't fail while something is held
	defer c.Leave()
	var err error
	if r.addr, r.free, err = create(); err != nil {
		of.Handle.Release()
		return View{}, err
	}
	if err := c.own(r); err != nil {
		return View{}, err
	}
	return Whole(collected(r), 1, 1), nil
}

// throughProxy splits a use of an object from OwnProxy. That object never changes,
// so for its own sake no use waits for another.
func (t target) throughProxy() (object, memory target) {
	memory = t.res.more.targets[0]
	memory.write, memory.effect = memory.write && t.write, t.effect
	t.write = false
	return t, memory
}

// checkSampled refuses a texture if the kernel may write all that it shows. A GPU's
// texture cache could return the old values, and the CPU device would return the new.
func (b *bound) checkSampled(p *param, v *View, args arguments) error {
	_, sampled := target{res: v.h.res, write: true}.throughProxy()
	for i := 0; i < len(b.params) && !sampled.write; i++ { // which it is for a surface
		o := &b.params[i]
		if !o.slice || !o.writes || args.view(i, o).h == nil {
			continue
		}
		written := args.view(i, o).target()
		if o.object {
			_, written = written.throughProxy()
		}
		if written.res == sampled.res && written.lo <= sampled.lo && sampled.hi <= written.hi {
			return argumentError(p.name, fmt.Errorf("the texture is of memory that the kernel writes as %s: write to other memory", o.name))
		}
	}
	return nil
}

// OwnArray makes device memory that may have no address, and counts it towards
// the context's limit. If create is out of memory it may be called again.
func (c *Context) OwnArray(bytes int, create func() (addr uint64, free func() error, err error)) (*Handle, error) {
	if err := c.Enter(); err != nil {
		return nil, err
	}
	defer c.Leave()
	r := &Resource{ctx: c, what: "array", kind: DeviceMemory, size: bytes, counted: true}
	err := c.withRoom(bytes, true, func() (err error) {
		r.addr, r.free, err = create()
		return err
	})
	if err == nil {
		err = c.own(r)
	}
	if err != nil {
		return nil, err
	}
	return collected(r), nil
}
