package cpudev

import (
	"errors"
	"fmt"

	"github.com/weft-gpu/weft/internal/backend"
)

// reservation is addresses from the operating system, since Go's heap would count all of
// them as in use. The race detector doesn't watch such memory.
type reservation struct {
	c     *Context
	mem   []byte
	front int
}

// reserveUnit is a multiple of every system's page.
const reserveUnit = 64 << 10

// Reserve implements backend.Context.
func (c *Context) Reserve(bytes int) (backend.Reservation, error) {
	mem, err := reserve(backend.RoundUp(bytes, reserveUnit))
	if errors.Is(err, errors.ErrUnsupported) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("%w: reserve %d bytes of addresses: %w", backend.ErrOutOfMemory, bytes, err)
	}
	return &reservation{c: c, mem: mem}, nil
}

func (r *reservation) Addr() uint64     { return address(r.mem) }
func (r *reservation) Granularity() int { return reserveUnit }

func (r *reservation) Extend(bytes int) error {
	if err := commit(r.mem[r.front:][:bytes]); err != nil {
		return fmt.Errorf("%w: map %d bytes: %w", backend.ErrOutOfMemory, bytes, err)
	}
	r.front += bytes
	r.c.mu.Lock()
	defer r.c.mu.Unlock()
	remove(&r.c.allocated, r.Addr())
	r.c.allocated.At(keyOf(r.mem[:r.front]))
	return nil
}

func (r *reservation) Free() error {
	r.c.mu.Lock()
	remove(&r.c.allocated, r.Addr())
	r.c.mu.Unlock()
	return unreserve(r.mem)
}
