package cpudev

import (
	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/backend"
)

// goRuntime has little to do. Kernels allocate and print as any Go code does, and a
// panic is passed on as it happens.
type goRuntime struct{ c *Context }

// NewRuntime implements backend.Context.
func (c *Context) NewRuntime(backend.RuntimeConfig) backend.Runtime { return goRuntime{c} }

func (goRuntime) Register(k *abi.Kernel) (*backend.Kernel, error) {
	return &backend.Kernel{Kernel: k, RunsBody: true}, nil
}

func (goRuntime) Heap() (uint64, error) { return 0, nil }
func (goRuntime) Close() error          { return nil }

type launcher struct {
	stream backend.Stream
	queue  backend.Queue
}

func (goRuntime) NewLauncher(s backend.Stream, q backend.Queue) backend.Launcher {
	return &launcher{s, q}
}

func (l *launcher) Launch(f backend.Function, launch *backend.Launch, seq uint64) error {
	name := launch.Kernel.Name
	launch.Host.Failed = func(p *backend.Panic) { l.queue.Panicked(name, p, seq, seq) }
	return l.stream.Launch(f, launch)
}

func (*launcher) Prepare(*backend.Kernel) (func(), error) { return nil, nil }
func (*launcher) Collect()                                {}
func (*launcher) Seal()                                   {}
func (*launcher) Flush(uint64) error                      { return nil }
func (*launcher) Close(uint64) error                      { return nil }

type replayer struct{ graph backend.Graph }

func (r goRuntime) NewReplayer(steps []backend.Step, end func()) (backend.Replayer, error) {
	if end != nil {
		steps = backend.EndWith(steps, backend.Step{Kind: backend.CallStep, Call: end})
	}
	g, err := r.c.NewGraph(steps)
	return replayer{g}, err
}

func (r replayer) Launch(on backend.Launcher, _ uint64) error {
	return r.graph.Launch(on.(*launcher).stream)
}

func (r replayer) Graph() backend.Graph             { return r.graph }
func (r replayer) Accepts(int, *backend.Step) bool  { return true }
func (r replayer) Set(i int, s *backend.Step) error { return r.graph.Set(i, s) }
func (r replayer) Prepare(backend.Launcher) error   { return nil }
func (r replayer) Prints() bool                     { return false }
func (r replayer) Destroy() error                   { return r.graph.Destroy() }

func (r replayer) PassOutput(backend.Launcher, func(func(uint64) error) error) error { return nil }
