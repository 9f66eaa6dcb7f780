// Package coretest opens the runtime for the tests of its own packages, without package cuda.
package coretest

import (
	"errors"
	"sync"
	"testing"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/backend/cpudev"
	"github.com/weft-gpu/weft/internal/core"
	"github.com/weft-gpu/weft/internal/core/memory"
	"github.com/weft-gpu/weft/internal/core/order"
)

// Open returns a context on the CPU device, which is closed as the test ends.
func Open(tb testing.TB, cfg memory.Config) *order.Context {
	tb.Helper()
	c, err := core.Open(cpudev.Open(), core.Config{Memory: cfg, Order: order.Config{
		PanicError: func(_ string, p *backend.Panic) error { return errors.New(p.Message) },
	}})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := c.Close(); err != nil {
			tb.Errorf("closing the context: %v", err)
		}
	})
	return c
}

// Alloc returns bytes of device memory.
func Alloc(tb testing.TB, s *order.Stream, bytes int) memory.View {
	tb.Helper()
	h, err := memory.Alloc(s, memory.Source{}, bytes)
	if err != nil {
		tb.Fatal(err)
	}
	return memory.Whole(h, bytes, bytes)
}

// Block holds up a stream until open is called, which the end of the test does too.
func Block(tb testing.TB, s *order.Stream) (open func()) {
	tb.Helper()
	gate := make(chan struct{})
	open = sync.OnceFunc(func() { close(gate) })
	tb.Cleanup(open)
	g, err := s.Context().Backend().NewGraph([]backend.Step{{Kind: backend.CallStep, Call: func() { <-gate }}})
	if err == nil {
		err = s.Submit(nil, func() error { return g.Launch(s.Backend()) })
	}
	if err != nil {
		tb.Fatal(err)
	}
	return open
}
