package texture

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/weft-gpu/weft/internal/backend/driver"
	"github.com/weft-gpu/weft/internal/core/memory"
	"github.com/weft-gpu/weft/internal/core/order"
	"github.com/weft-gpu/weft/sys/cu"
)

// tiles is the memory behind a sparse array. On a GPU it comes in chunks of the least size
// that the driver allocates, each of which has slots for some tiles. The array's resource
// refers to it, so it must not refer to the array.
type tiles struct {
	device
	Sparse
	raw handles

	slots  map[tile]slot
	chunks map[*chunk]struct{}
	spare  []slot
}

// tile is a level, and the position of a tile's first element.
type tile struct {
	level int
	at    [3]int
}

// slot is empty on the CPU device, where the array has all of its memory.
type slot struct {
	*chunk
	offset int
}

type chunk struct {
	handle *order.Handle
	raw    cu.CUmemGenericAllocationHandle
	used   int // slots
}

func (t *tiles) size() [3]int { return [3]int{t.Tile.X, t.Tile.Y, max(t.Tile.Z, 1)} }

func (t *tiles) bytes(a *array) int { return t.Tile.X * t.Tile.Y * t.size()[2] * a.format.Size() }

func (t *tiles) inTail(level int) bool { return t.TailBytes > 0 && level >= t.TailLevel }

// of returns the tiles that a part of a level touches, and that have memory or that lack it.
func (t *tiles) of(level int, b *memory.Box, committed bool) (found []tile) {
	if t.inTail(level) || b.Empty() {
		return nil
	}
	size := t.size()
	first := func(i int) int { return b.Origin[i] / size[i] * size[i] }
	for z := first(2); z < b.Origin[2]+b.Size[2]; z += size[2] {
		for y := first(1); y < b.Origin[1]+b.Size[1]; y += size[1] {
			for x := first(0); x < b.Origin[0]+b.Size[0]; x += size[0] {
				if _, has := t.slots[tile{level, [3]int{x, y, z}}]; has == committed {
					found = append(found, tile{level, [3]int{x, y, z}})
				}
			}
		}
	}
	return found
}

// runs joins the tiles that lie side by side, and yields the position and size of each run.
func (t *tiles) runs(list []tile) iter.Seq2[[3]int, [3]int] {
	return func(yield func(at, size [3]int) bool) {
		for i := 0; i < len(list); {
			at, size := list[i].at, t.size()
			for i++; i < len(list) && list[i].at == [3]int{at[0] + size[0], at[1], at[2]}; i++ {
				size[0] += t.Tile.X
			}
			if !yield(at, size) {
				return
			}
		}
	}
}

// zero is for tiles of one level.
func (t *tiles) zero(s *order.Stream, a *array, list []tile) error {
	for at, size := range t.runs(list) {
		if err := memory.FillBox(s, within(a.boxes[list[0].level], at, size), make([]byte, a.format.Size())); err != nil {
			return err
		}
	}
	return nil
}

// start checks the levels' sizes, and gives memory to those that are smaller than a tile.
func (t *tiles) start(s *order.Stream, a *array) error {
	for level, b := range a.boxes {
		for i, n := range t.size() {
			if !t.inTail(level) && b.Size[i]%n != 0 {
				return fmt.Errorf("level %d has a %s of %d, which is not whole tiles of %d", level, memory.DimensionNames[i], b.Size[i], n)
			}
		}
	}
	if t.TailBytes == 0 {
		return nil
	}
	tails := max(a.Layers, 1)
	if t.SingleTail {
		tails = 1
	}
	var parts []cu.CUarrayMapInfo
	for layer := range tails {
		for offset := 0; offset < t.TailBytes; offset += t.bytes(a) {
			part := cu.CUarrayMapInfo{SubresourceType: cu.CU_ARRAY_SPARSE_SUBRESOURCE_TYPE_MIPTAIL}
			tail := part.Subresource.Miptail()
			tail.Layer, tail.Offset, tail.Size = uint32(layer), uint64(offset), uint64(t.bytes(a))
			parts = append(parts, part)
		}
	}
	_, err := t.fill(s, a, parts)
	for level := t.TailLevel; level < len(a.boxes) && err == nil; level++ {
		err = memory.FillBox(s, a.boxes[level], make([]byte, a.format.Size()))
	}
	return err
}

// commit gives zeroed memory to tiles that have none.
func (t *tiles) commit(s *order.Stream, a *array, list []tile) error {
	if len(list) == 0 {
		return nil
	}
	slots, err := t.fill(s, a, t.parts(a, list))
	if err != nil {
		return err
	}
	for i, each := range list {
		t.slots[each] = slots[i]
	}
	if err := t.zero(s, a, list); err != nil {
		return errors.Join(err, t.release(s, a, list))
	}
	return nil
}

// release undoes commit.
func (t *tiles) release(s *order.Stream, a *array, list []tile) (err error) {
	slots := make([]slot, len(list))
	for i, each := range list {
		slots[i] = t.slots[each]
	}
	if t.gpu == nil {
		err = t.zero(s, a, list)
	} else if len(list) > 0 {
		err = t.queue(s, a, cu.CU_MEM_OPERATION_TYPE_UNMAP, t.parts(a, list), slots)
	}
	if err != nil {
		return err
	}
	for _, each := range list {
		delete(t.slots, each)
	}
	return t.giveBack(slots)
}

func (t *tiles) parts(a *array, list []tile) []cu.CUarrayMapInfo {
	parts, size := make([]cu.CUarrayMapInfo, len(list)), t.size()
	for i, each := range list {
		parts[i].SubresourceType = cu.CU_ARRAY_SPARSE_SUBRESOURCE_TYPE_SPARSE_LEVEL
		p := parts[i].Subresource.SparseLevel()
		p.Level, p.OffsetX, p.OffsetY = uint32(each.level), uint32(each.at[0]), uint32(each.at[1])
		p.ExtentWidth, p.ExtentHeight, p.ExtentDepth = uint32(size[0]), uint32(size[1]), uint32(size[2])
		if a.Layers > 0 {
			p.Layer = uint32(each.at[2])
		} else {
			p.OffsetZ = uint32(each.at[2])
		}
	}
	return parts
}

// fill maps a slot to each part.
func (t *tiles) fill(s *order.Stream, a *array, parts []cu.CUarrayMapInfo) (slots []slot, err error) {
	if t.gpu == nil {
		return make([]slot, len(parts)), nil
	}
	for len(slots) < len(parts) && err == nil {
		if last := len(t.spare) - 1; last >= 0 {
			t.spare[last].used++
			slots, t.spare = append(slots, t.spare[last]), t.spare[:last]
		} else {
			err = t.addChunk(t.bytes(a))
		}
	}
	if err == nil {
		err = t.queue(s, a, cu.CU_MEM_OPERATION_TYPE_MAP, parts, slots)
	}
	if err != nil {
		return nil, errors.Join(err, t.giveBack(slots))
	}
	return slots, nil
}

// queue maps or unmaps. That is ordered as a write of all of the array, so a slot has been
// unmapped before it is mapped again, on whatever stream.
func (t *tiles) queue(s *order.Stream, a *array, op cu.CUmemOperationType, parts []cu.CUarrayMapInfo, slots []slot) error {
	accesses := []order.Access{a.view.Order(true)}
	for i := range parts {
		p := &parts[i]
		p.MemOperationType, p.MemHandleType, p.DeviceBitMask = op, cu.CU_MEM_HANDLE_TYPE_GENERIC, 1<<t.gpu.Device.Raw
		if p.ResourceType, *p.Resource.Mipmap() = cu.CU_RESOURCE_TYPE_MIPMAPPED_ARRAY, t.raw.mipmap; t.raw.mipmap == 0 {
			p.ResourceType, *p.Resource.Array() = cu.CU_RESOURCE_TYPE_ARRAY, t.raw.levels[0]
		}
		if op == cu.CU_MEM_OPERATION_TYPE_MAP {
			*p.MemHandle.MemHandle(), p.Offset = slots[i].raw, uint64(slots[i].offset)
		}
		if i == 0 || slots[i].chunk != slots[i-1].chunk {
			accesses = append(accesses, slots[i].handle.Use())
		}
	}
	return s.Submit(accesses, func() error {
		return s.Backend().(*driver.Stream).Queue("cuMemMapArrayAsync", func(raw cu.CUstream) error {
			return cu.MemMapArrayAsync(&parts[0], uint32(len(parts)), raw)
		})
	})
}

func (t *tiles) addChunk(tileBytes int) error {
	props := &cu.CUmemAllocationProp{
		Type:     cu.CU_MEM_ALLOCATION_TYPE_PINNED,
		Location: cu.CUmemLocation{Type: cu.CU_MEM_LOCATION_TYPE_DEVICE, Id: int32(t.gpu.Device.Raw)},
	}
	props.AllocFlags.Usage = cu.CU_MEM_CREATE_USAGE_TILE_POOL
	var least uint64
	err := t.gpu.Call("cuMemGetAllocationGranularity", func() error {
		return cu.MemGetAllocationGranularity(&least, props, cu.CU_MEM_ALLOC_GRANULARITY_MINIMUM)
	})
	if err != nil {
		return err
	}
	// Both are powers of two.
	c, bytes, gpu := new(chunk), max(int(least), tileBytes), t.gpu
	c.handle, err = memory.Of(t.Context).OwnArray(bytes, func() (uint64, func() error, error) {
		err := gpu.Call("cuMemCreate", func() error { return cu.MemCreate(&c.raw, uint64(bytes), props, 0) })
		raw := c.raw
		return 0, func() error { return gpu.Release("cuMemRelease", func() error { return cu.MemRelease(raw) }) }, err
	})
	if err != nil {
		return err
	}
	t.chunks[c] = struct{}{}
	for offset := bytes - tileBytes; offset >= 0; offset -= tileBytes {
		t.spare = append(t.spare, slot{c, offset})
	}
	return nil
}

// giveBack takes slots that are no longer mapped, and frees the chunks that then have none that are.
func (t *tiles) giveBack(slots []slot) (err error) {
	if t.gpu == nil {
		return nil
	}
	t.spare = append(t.spare, slots...)
	had := len(t.chunks)
	for _, s := range slots {
		if s.used--; s.used == 0 {
			delete(t.chunks, s.chunk)
			err = errors.Join(err, s.handle.Close())
		}
	}
	if len(t.chunks) < had {
		t.spare = slices.DeleteFunc(t.spare, func(s slot) bool { return s.used == 0 })
	}
	return err
}

// free runs once nothing uses or holds the array.
func (t *tiles) free() error {
	err := t.destroy(t.raw)
	for c := range t.chunks {
		err = errors.Join(err, c.handle.Close())
	}
	return err
}
