package driver

import (
	"errors"
	"slices"
	"sync"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/sys/cu"
)

// reservation is virtual memory, with an allocation mapped for each Extend.
type reservation struct {
	c           *Context
	addr        cu.CUdeviceptr
	size        uint64
	granularity int

	mu     sync.Mutex // against ShareReserved
	pieces []uint64   // their sizes
	mapped uint64
	users  []cu.CUmemAccessDesc
}

func deviceLocation(d cu.CUdevice) cu.CUmemLocation {
	return cu.CUmemLocation{Type: cu.CU_MEM_LOCATION_TYPE_DEVICE, Id: int32(d)}
}

func accessFor(d cu.CUdevice) cu.CUmemAccessDesc {
	return cu.CUmemAccessDesc{Location: deviceLocation(d), Flags: cu.CU_MEM_ACCESS_FLAGS_PROT_READWRITE}
}

func (c *Context) physicalMemory() *cu.CUmemAllocationProp {
	return &cu.CUmemAllocationProp{Type: cu.CU_MEM_ALLOCATION_TYPE_PINNED, Location: deviceLocation(c.Device.Raw)}
}

// Reserve implements backend.Context.
func (c *Context) Reserve(bytes int) (backend.Reservation, error) {
	a := Attributes{Device: c.Device.Raw}
	if a.Get(cu.CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) == 0 {
		return nil, a.Err
	}
	var unit uint64
	err := c.Call("cuMemGetAllocationGranularity", func() error {
		return cu.MemGetAllocationGranularity(&unit, c.physicalMemory(), cu.CU_MEM_ALLOC_GRANULARITY_RECOMMENDED)
	})
	if err != nil {
		return nil, err
	}
	r := &reservation{c: c, size: uint64(backend.RoundUp(bytes, int(unit))), granularity: int(unit), users: []cu.CUmemAccessDesc{accessFor(c.Device.Raw)}}
	if err := c.Call("cuMemAddressReserve", func() error { return cu.MemAddressReserve(&r.addr, r.size, unit, 0, 0) }); err != nil {
		return nil, err
	}
	c.reservations.Store(r.Addr(), r)
	return r, nil
}

func (r *reservation) Addr() uint64     { return uint64(r.addr) }
func (r *reservation) Granularity() int { return r.granularity }

func (r *reservation) Extend(bytes int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	c, at, size := r.c, r.addr+cu.CUdeviceptr(r.mapped), uint64(bytes)
	var piece cu.CUmemGenericAllocationHandle
	if err := c.Call("cuMemCreate", func() error { return cu.MemCreate(&piece, size, c.physicalMemory(), 0) }); err != nil {
		return err
	}
	err := c.Call("cuMemMap", func() error { return cu.MemMap(at, size, 0, piece, 0) })
	mapped := err == nil
	if mapped {
		err = r.allow(at, size, r.users)
	}
	// The mapping keeps the memory.
	err = backend.Join(err, c.Release("cuMemRelease", func() error { return cu.MemRelease(piece) }))
	if err == nil {
		r.pieces, r.mapped = append(r.pieces, size), r.mapped+size
	} else if mapped {
		err = backend.Join(err, r.unmap(at, size))
	}
	return err
}

func (r *reservation) allow(at cu.CUdeviceptr, size uint64, users []cu.CUmemAccessDesc) error {
	return r.c.Call("cuMemSetAccess", func() error { return cu.MemSetAccess(at, size, &users[0], uint64(len(users))) })
}

func (r *reservation) unmap(at cu.CUdeviceptr, size uint64) error {
	return r.c.Release("cuMemUnmap", func() error { return cu.MemUnmap(at, size) })
}

func (r *reservation) Free() (err error) {
	r.c.reservations.Delete(r.Addr())
	at := r.addr
	for _, size := range r.pieces {
		err, at = backend.Join(err, r.unmap(at, size)), at+cu.CUdeviceptr(size)
	}
	return errors.Join(err, r.c.Release("cuMemAddressFree", func() error { return cu.MemAddressFree(r.addr, r.size) }))
}

// ShareReserved lets another GPU into the reservation that starts at an address, if there is
// one, since peer access does not cover it. The caller keeps it from being freed.
func (c *Context) ShareReserved(addr uint64, with cu.CUdevice) error {
	found, ok := c.reservations.Load(addr)
	if !ok {
		return nil
	}
	r, user := found.(*reservation), accessFor(with)
	r.mu.Lock()
	defer r.mu.Unlock()
	if slices.Contains(r.users, user) {
		return nil
	}
	err := r.allow(r.addr, r.mapped, []cu.CUmemAccessDesc{user})
	if err == nil {
		r.users = append(r.users, user)
	}
	return err
}
