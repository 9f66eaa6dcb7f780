package gpuhost

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"unsafe"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/backend/cpudev"
)

// hostMemory serves a runtime from the CPU device, and counts the blocks that are out.
type hostMemory struct {
	backend.Memory // for what only the heap calls
	dev            *cpudev.Context
	out            int
}

func (m *hostMemory) Alloc(bytes int) (backend.Block, error) {
	mem, addr, err := m.dev.AllocHost(bytes, false)
	m.out++
	return backend.Block{Addr: addr, Host: unsafe.Pointer(&mem[0]), Free: func() error {
		m.out--
		return m.dev.Free(addr)
	}}, err
}

func (m *hostMemory) AllocPooled(bytes int) (backend.Block, error) { return m.Alloc(bytes) }
func (m *hostMemory) AllocHost(bytes int) (backend.Block, error)   { return m.Alloc(bytes) }
func (m *hostMemory) WithRoom(alloc func() error) error            { return alloc() }

func (m *hostMemory) Do(job func(backend.Stream) error) error {
	s, _ := m.dev.NewStream(backend.StreamConfig{})
	return errors.Join(job(s), s.Sync())
}

func open(t *testing.T) *runtime {
	m := &hostMemory{dev: cpudev.Open()}
	r := New(m.dev, backend.RuntimeConfig{HeapBytes: 1, OutputBytes: 64, Memory: m})
	t.Cleanup(func() {
		if err := r.Close(); err != nil || m.out != 0 {
			t.Errorf("closing left %d blocks, and the error %v", m.out, err)
		}
	})
	return r.(*runtime)
}

func register(t *testing.T, r *runtime, k abi.Kernel) *backend.Kernel {
	t.Helper()
	known, err := r.Register(&k)
	if err != nil {
		t.Fatal(err)
	}
	return known
}

// stream is a Stream and a Queue, which notes the last Header and each panic.
type stream struct {
	backend.Stream
	backend.Queue
	header abi.Header
	panics []string
}

func (s *stream) Hold() error      { return nil }
func (s *stream) Release()         {}
func (s *stream) Finished() uint64 { return 0 }

func (s *stream) Launch(_ backend.Function, l *backend.Launch) error {
	copy(bytesOf(&s.header), l.Params)
	return nil
}

func (s *stream) Panicked(kernel string, p *backend.Panic, since, seq uint64) {
	s.panics = append(s.panics, fmt.Sprintf("%s:%d in %d to %d", kernel, p.Line, since, seq))
}

func TestFaultsNameTheirLaunchesThoughStreamsShareARing(t *testing.T) {
	r := open(t)
	register(t, r, abi.Kernel{Name: "other"})
	k, ids := register(t, r, abi.Kernel{Name: "k", Sites: []abi.Site{{Line: 7}}}), map[uint64]bool{}
	for range 2 {
		s := new(stream)
		l := r.NewLauncher(s, s)
		launch := func(seq uint64) *abi.Faults {
			_, err := l.Prepare(k)
			signed := &backend.Launch{Kernel: k, Params: make([]byte, 64)}
			if err = errors.Join(err, l.Sign(signed, seq), s.Launch(nil, signed)); err != nil || ids[s.header.ID] {
				t.Fatalf("got the ID %#x after %v, and the error %v", s.header.ID, ids, err)
			}
			ids[s.header.ID] = true
			return (*abi.Faults)(backend.HostPointer(s.header.Faults))
		}
		ring := launch(3)
		ring.Ring[ring.Written%abi.FaultRing] = abi.Fault{ID: s.header.ID}
		ring.Written++
		launch(5).Dropped = s.header.ID
		if err := l.Close(5); err != nil || !slices.Equal(s.panics, []string{"k:7 in 3 to 3", "k:0 in 3 to 5"}) {
			t.Errorf("got the panics %q, and the error %v", s.panics, err)
		}
	}
}

func TestOnlyStepsThatRunInTurnShareAReport(t *testing.T) {
	r := open(t)
	plain, prints := register(t, r, abi.Kernel{}), register(t, r, abi.Kernel{Uses: abi.Print})
	step := func(k *backend.Kernel, after ...int) backend.Step {
		return backend.Step{Kind: backend.LaunchStep, Launch: backend.Launch{Kernel: k}, After: after}
	}
	steps := []backend.Step{step(plain), step(prints, 0), step(plain, 0), step(nil), step(plain, 1, 2)}
	p := &replayer{runtime: r, places: make([]place, len(steps))}
	p.assign(steps)
	var reports []int
	for _, at := range p.places {
		reports = append(reports, at.report)
	}
	if want := []int{0, 0, 1, none, 0}; !slices.Equal(reports, want) {
		t.Errorf("got the reports %v, want %v", reports, want)
	}
	for name, c := range map[string]struct {
		at     int
		kernel *backend.Kernel
		want   bool
	}{
		"CUDA C++ for Go":    {0, nil, true},
		"the same printer":   {1, prints, true},
		"Go with no report":  {3, plain, false},
		"a new printer":      {0, prints, false},
		"no more printing":   {1, plain, false},
		"a new grid barrier": {0, register(t, r, abi.Kernel{Uses: abi.GridSync}), false},
		"the first to panic": {0, register(t, r, abi.Kernel{Sites: make([]abi.Site, 1)}), true},
	} {
		if changed := step(c.kernel); p.Accepts(c.at, &changed) != c.want {
			t.Errorf("%s: it is accepted: %t", name, !c.want)
		}
	}
}
