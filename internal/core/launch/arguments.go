package launch

import (
	"encoding/binary"
	"fmt"
	"unsafe"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/core/memory"
	"github.com/weft-gpu/weft/internal/core/order"
)

// arguments are the fields of a struct, or else separate values. A param's
// offset and type were checked against them when it was made.
type arguments struct {
	base unsafe.Pointer
	list *[]unsafe.Pointer
}

func (a arguments) at(i int, p *param) unsafe.Pointer {
	if a.list != nil {
		return (*a.list)[i]
	}
	return unsafe.Add(a.base, p.field)
}

func (a arguments) view(i int, p *param) *memory.View { return (*memory.View)(a.at(i, p)) }

// take goes once through the arguments, which is much of a launch's cost. It appends their
// accesses, packs them, and returns the first variant to try: see abi.Variant.
func (b *bound) take(list []order.Access, buffer []byte, args arguments) (_ []order.Access, variant int, err error) {
	if b.module != nil {
		list = append(list, b.module.Use())
	}
	var largest uint64
	slices, writes := 0, false
	for i := range b.params {
		p := &b.params[i]
		src, dst := args.at(i, p), buffer[p.offset:]
		if !p.slice {
			switch p.size {
			case 4:
				*(*[4]byte)(dst) = *(*[4]byte)(src)
			case 8:
				if *(*[8]byte)(dst) = *(*[8]byte)(src); p.small {
					largest |= *(*uint64)(src)
				}
			default:
				copy(dst, unsafe.Slice((*byte)(src), p.size))
			}
			continue
		}
		v := (*memory.View)(src)
		binary.LittleEndian.PutUint64(dst, v.Addr())
		if p.size == sliceParamBytes {
			binary.LittleEndian.PutUint64(dst[pointerBytes:], uint64(v.Len()))
		} else if p.described {
			extents, err := (*memory.Described)(src).Extents((p.size - sliceParamBytes) / 8)
			if err != nil {
				return nil, 0, order.ArgumentError(p.name, err)
			}
			binary.LittleEndian.PutUint64(dst[pointerBytes:], uint64(v.Len()))
			for i, n := range extents {
				binary.LittleEndian.PutUint64(dst[sliceParamBytes+8*i:], uint64(n))
				largest |= uint64(n)
			}
		} else if p.size > sliceParamBytes {
			copy(dst[sliceParamBytes:p.size], v.Extents())
		}
		if p.writes && v.IsReadOnly() {
			return nil, 0, order.ArgumentError(p.name, errKernelWrites)
		}
		if v.Handle() == nil {
			continue
		}
		if p.object && p.reads {
			if err := b.checkSampled(p, v, args); err != nil {
				return nil, 0, err
			}
		}
		largest, slices, writes = largest|uint64(v.Len()), slices+1, writes || p.writes
		list = append(list, order.Access{})
		a := &list[len(list)-1]
		p.access(a, v)
		// Nothing is known of CUDA C++, so it writes all that it may.
		a.Write = a.Write || b.module != nil && !v.IsReadOnly()
	}
	// The limit is one less than a power of two, so the union of the bits will do.
	if b.fast && (largest > abi.FastLimit || slices > 1 && writes && b.overlap(args)) {
		variant = b.code.General()
	}
	return list, variant, nil
}

// access says what the kernel does to a slice.
func (p *param) access(a *order.Access, v *memory.View) {
	a.Handle, a.Lo, a.Hi, a.Name, a.Write, a.Effect = v.Handle(), v.Offset(), v.Offset(), p.name, p.writes, order.Updates
	if p.reads || p.writes {
		a.Hi += v.Bytes()
	}
	if !p.reads || v.IsWriteOnly() {
		a.Effect = order.Overwrites
	}
}

// overlap reports whether a slice that the kernel writes overlaps another.
func (b *bound) overlap(args arguments) bool {
	for i := range b.params {
		p := &b.params[i]
		if !p.slice {
			continue
		}
		for j := range i {
			if o := &b.params[j]; o.slice && (p.writes || o.writes) && args.view(i, p).Overlaps(*args.view(j, o)) {
				return true
			}
		}
	}
	return false
}

var errKernelWrites = fmt.Errorf("%w, and the kernel may write it", memory.ErrReadOnly)

// checkSampled refuses a texture if the kernel may write all that it shows. A GPU's
// texture cache could return the old values, and the CPU device would return the new.
func (b *bound) checkSampled(p *param, v *memory.View, args arguments) error {
	sampled := v.Handle().Behind()
	for i := 0; i < len(b.params) && !sampled.Write; i++ { // which it is for a surface
		o := &b.params[i]
		if !o.slice || !o.writes || args.view(i, o).Handle() == nil {
			continue
		}
		w := args.view(i, o)
		written := order.Range{Resource: w.Handle().Resource()}
		if written.Lo, written.Hi = w.Offset(), w.Offset()+w.Bytes(); o.object {
			written = w.Handle().Behind()
		}
		if written.Resource == sampled.Resource && written.Lo <= sampled.Lo && sampled.Hi <= written.Hi {
			return order.ArgumentError(p.name, fmt.Errorf("the texture is of memory that the kernel writes as %s: write to other memory", o.name))
		}
	}
	return nil
}
