// Package simdev is a GPU for tests, which runs a kernel's PTX on package ptxsim.
// The runtime treats it as it does a GPU: it packs arguments, and provides a heap,
// a ring for panics and a buffer for output. Its memory and streams are the CPU
// device's, and it has nothing else that takes a driver.
//
// Importing the package makes "sim" the name of a device, as in WEFT_DEVICE=sim.
package simdev

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/backend/cpudev"
	"github.com/weft-gpu/weft/internal/backend/gpuhost"
	"github.com/weft-gpu/weft/internal/ptxsim"
)

func init() { backend.Simulator = open }

type device struct {
	*cpudev.Context
	// running is canceled by a trap, which is its cause, or by Close.
	running context.Context
	stop    context.CancelCauseFunc
	atomics sync.Mutex
	// launches seeds each with its number.
	launches atomic.Uint64
}

func open() backend.Context {
	d := &device{Context: cpudev.Open()}
	d.Limits().Traits = backend.Traits{}
	d.running, d.stop = context.WithCancelCause(context.Background())
	return d
}

func (d *device) Reach(other backend.Context) backend.Reach {
	if _, ok := other.(*device); ok {
		return backend.Same
	}
	return backend.Apart
}

func (d *device) NewRuntime(cfg backend.RuntimeConfig) backend.Runtime { return gpuhost.New(d, cfg) }

// Alloc returns memory that, as on a GPU, is not zero.
func (d *device) Alloc(bytes int) (uint64, error) {
	mem, addr, err := d.AllocHost(bytes, false)
	// The front is enough to tell, and leaves the pages of a large heap untouched.
	_, _ = rand.NewChaCha8([32]byte{}).Read(mem[:min(len(mem), 1<<20)])
	return addr, err
}

func (d *device) MemoryInfo() (free, total int, err error) {
	return d.Limits().Memory, d.Limits().Memory, nil
}

// Find implements ptxsim.Memory. The slice is sound because the CPU device keeps
// an allocation alive, and the runtime frees none that a launch uses.
func (d *device) Find(address uint64) (ptxsim.Buffer, bool) {
	base, bytes, err := d.Extent(address)
	if err != nil {
		return ptxsim.Buffer{}, false
	}
	return ptxsim.Buffer{Name: "an allocation", Address: base, Data: unsafe.Slice((*byte)(backend.HostPointer(base)), bytes)}, true
}

// fail ends all launches, and makes later ones and Close fail. Waits don't, so the
// trap is logged too: a test may well stop at the wrong result first.
func (d *device) fail(kernel string, err error) {
	if d.running.Err() == nil {
		err = fmt.Errorf("%w: simulating %s: %w", backend.ErrContextLost, kernel, err)
		log.Print(err)
		d.stop(err)
	}
}

func (d *device) Close() error {
	err := context.Cause(d.running)
	d.stop(backend.ErrClosed)
	return errors.Join(err, d.Context.Close())
}
