package tensor

import (
	"encoding/binary"

	"github.com/weft-gpu/weft/cuda/cudaimpl"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/raw"
)

// port gives a loop on the CPU device an operand's tiles as slices: in place where it can, and otherwise through a buffer.
type port[T any] struct {
	*track
	slot   int
	memory []byte
	buffer []T
}

func portOf[T any](j *job, slot int) *port[T] {
	p := &port[T]{track: &j.plan.tracks[slot], slot: slot, memory: cudaimpl.Elems(j.memory[slot])}
	if p.access == byConstant {
		p.memory = binary.LittleEndian.AppendUint64(nil, uint64(p.start))
	}
	return p
}

func (at *spot) len() int { return min(int(at.room), at.width) }

func (p *port[T]) spare(at *spot) []T {
	if p.buffer == nil {
		p.buffer = make([]T, at.width)
	}
	return p.buffer[:at.len()]
}

func (p *port[T]) isDirect() bool { return p.stride == p.size && p.size == sizeOf[T]() }

// tile returns the slice that stands for the operand's. Unless that is in place, gather fills it.
func (p *port[T]) tile(at *spot, gather func(dst []T, memory []byte, offset int, k *track)) []T {
	switch {
	case p.isDirect():
		return raw.Slice[T](p.memory, at.offsets[p.slot], at.len())
	case p.access != byConstant:
		gather(p.spare(at), p.memory, at.offsets[p.slot], p.track)
	case p.buffer == nil:
		gather(p.spare(at)[:at.width], p.memory, 0, p.track)
	}
	return p.spare(at)
}

func (p *port[T]) read(at *spot) []T { return p.tile(at, gather[T]) }

// result returns the slice for the destination's tile, which then goes to write or writeNumbers.
func (p *port[T]) result(at *spot) []T {
	if p.isDirect() {
		return raw.Slice[T](p.memory, at.offsets[0], at.len())
	}
	return p.spare(at)
}

func (p *port[T]) write(at *spot, result []T) {
	if !p.isDirect() {
		scatter(p.memory, at.offsets[0], p.track, result)
	}
}

func readNumbers[C wide](p *port[C], at *spot) []C { return p.tile(at, gatherNumbers[C]) }

func writeNumbers[C wide](p *port[C], at *spot, result []C) {
	if !p.isDirect() {
		scatterNumbers(p.memory, at.offsets[0], p.track, result)
	}
}

func gather[T any](dst []T, memory []byte, offset int, k *track) {
	for i, stride := 0, k.stride; i < len(dst); i++ {
		dst[i] = raw.Load[T](memory, offset+i*stride)
	}
}

func scatter[T any](memory []byte, offset int, k *track, src []T) {
	for i, stride := 0, k.stride; i < len(src); i++ {
		raw.Store(memory, offset+i*stride, src[i])
	}
}

func gatherNumbers[C wide](dst []C, memory []byte, offset int, k *track) {
	switch signed := k.kind == signedKind; {
	case k.size == sizeOf[C]():
		gather(dst, memory, offset, k)
	case k.kind == bfloatKind:
		for i := range dst {
			dst[i] = C(raw.Load[gpu.BFloat16](memory, offset+i*k.stride).Float32())
		}
	case k.kind == floatKind:
		for i := range dst {
			dst[i] = C(raw.Load[gpu.Float16](memory, offset+i*k.stride).Float32())
		}
	case k.size == 4 && signed:
		gatherIntegers[int32](dst, memory, offset, k.stride)
	case k.size == 4:
		gatherIntegers[uint32](dst, memory, offset, k.stride)
	case k.size == 2 && signed:
		gatherIntegers[int16](dst, memory, offset, k.stride)
	case k.size == 2:
		gatherIntegers[uint16](dst, memory, offset, k.stride)
	case signed:
		gatherIntegers[int8](dst, memory, offset, k.stride)
	default:
		gatherIntegers[uint8](dst, memory, offset, k.stride)
	}
}

func gatherIntegers[I Integer, C wide](dst []C, memory []byte, offset, stride int) {
	for i := range dst {
		dst[i] = C(raw.Load[I](memory, offset+i*stride))
	}
}

// scatterNumbers also serves a GPU, for a reduction's one result.
func scatterNumbers[C wide](memory []byte, offset int, k *track, src []C) {
	switch stride := k.stride; {
	case k.kind == boolKind:
		for i, v := range src {
			raw.Store(memory, offset+i*stride, v != 0)
		}
	case k.size == sizeOf[C]() || isFloat[C]() && sizeOf[C]() == 8:
		scatter(memory, offset, k, src)
	case isFloat[C]() && k.kind == bfloatKind:
		for i, v := range src {
			raw.Store(memory, offset+i*stride, gpu.ToBFloat16(v))
		}
	case isFloat[C]():
		for i, v := range src {
			raw.Store(memory, offset+i*stride, gpu.ToFloat16(v))
		}
	case k.size == 4:
		scatterIntegers[uint32](memory, offset, stride, src)
	case k.size == 2:
		scatterIntegers[uint16](memory, offset, stride, src)
	default:
		scatterIntegers[uint8](memory, offset, stride, src)
	}
}

func scatterIntegers[W word, C wide](memory []byte, offset, stride int, src []C) {
	for i, v := range src {
		raw.Store(memory, offset+i*stride, W(v))
	}
}
