package cpudev

import (
	"errors"
	"fmt"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/backend"
)

// goRuntime has little to do. Kernels allocate and print as any Go code does, and a
// panic is passed on as it happens.
type goRuntime struct{ c *Context }

// NewRuntime implements backend.Context.
func (c *Context) NewRuntime(backend.RuntimeConfig) backend.Runtime { return goRuntime{c} }

func (goRuntime) Register(k *abi.Kernel) (*backend.Kernel, error) {
	return &backend.Kernel{Kernel: k, Uses: k.Uses, RunsBody: true}, nil
}

func (goRuntime) NewHeap(func(backend.RuntimeConfig) (backend.Block, error)) (backend.Block, error) {
	return backend.Block{}, fmt.Errorf("kernels on the CPU device use Go's heap: %w", errors.ErrUnsupported)
}

func (goRuntime) Close() error { return nil }

type launcher struct {
	stream backend.Stream
	queue  backend.Queue
	interrupter
}

func (goRuntime) NewLauncher(s backend.Stream, q backend.Queue) backend.Launcher {
	return &launcher{stream: s, queue: q}
}

func (l *launcher) Sign(launch *backend.Launch, seq uint64) error {
	name := launch.Kernel.Name
	launch.Host.Failed = func(p *backend.Panic) { l.queue.Panicked(name, p, seq, seq) }
	launch.Host.Canceler = interruptible{&l.interrupter, seq}
	return nil
}

func (*launcher) Prepare(*backend.Kernel) (func(), error) { return nil, nil }
func (*launcher) Collect()                                {}
func (*launcher) Seal()                                   {}
func (*launcher) Flush(uint64) error                      { return nil }
func (*launcher) Close(uint64) error                      { return nil }
