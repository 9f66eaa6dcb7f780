package launch

import (
	"encoding/binary"
	"fmt"
	"unsafe"

	"github.com/weft-gpu/weft/internal/core/memory"
	"github.com/weft-gpu/weft/internal/core/order"
)

// arguments are the fields of a struct, or else separate values. A param's
// offset and type were checked against them when it was made.
type arguments struct {
	base unsafe.Pointer
	list []unsafe.Pointer
}

func (a arguments) at(i int, p *param) unsafe.Pointer {
	if a.list != nil {
		return a.list[i]
	}
	return unsafe.Add(a.base, p.field)
}

func (a arguments) view(i int, p *param) *memory.View { return (*memory.View)(a.at(i, p)) }

// appendArguments appends the accesses of the module and the arguments.
func (b *bound) appendArguments(list []order.Access, args arguments) ([]order.Access, error) {
	if b.module != nil {
		list = append(list, b.module.Use())
	}
	for i := range b.params {
		p := &b.params[i]
		if !p.slice {
			continue
		}
		v := args.view(i, p)
		if p.writes && v.IsReadOnly() {
			return nil, order.ArgumentError(p.name, errKernelWrites)
		}
		if v.Handle() == nil {
			continue
		}
		if p.object && p.reads {
			if err := b.checkSampled(p, v, args); err != nil {
				return nil, err
			}
		}
		// Nothing is known of CUDA C++, so it writes all that it may.
		list = append(list, order.Access{})
		a := &list[len(list)-1]
		a.Handle, a.Lo, a.Hi, a.Name = v.Handle(), v.Offset(), v.Offset(), p.name
		if a.Write = p.writes || b.module != nil && !v.IsReadOnly(); p.reads || p.writes {
			a.Hi += v.Bytes()
		}
		if a.Effect = order.Updates; !p.reads || v.IsWriteOnly() {
			a.Effect = order.Overwrites
		}
	}
	return list, nil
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

// pack fills an argument buffer, which it may enlarge, apart from a Header.
func (b *bound) pack(params *[]byte, args arguments) []byte {
	if cap(*params) < b.bytes {
		*params = make([]byte, max(b.bytes, 256))
	}
	buffer := (*params)[:b.bytes]
	for i := range b.params {
		p := &b.params[i]
		dst := buffer[p.offset:][:p.size]
		if !p.slice {
			copy(dst, unsafe.Slice((*byte)(args.at(i, p)), p.size))
			continue
		}
		v := args.view(i, p)
		binary.LittleEndian.PutUint64(dst, v.Addr())
		if p.size == sliceParamBytes {
			binary.LittleEndian.PutUint64(dst[pointerBytes:], uint64(v.Len()))
		} else if p.size > sliceParamBytes {
			copy(dst[sliceParamBytes:], v.Extents())
		}
	}
	return buffer
}
