package gpuhost

import (
	_ "embed"
	"math"
	"sync"
	"unsafe"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/bundle"
)

// The last step of a replay is a small kernel that settles it. That moves the earliest
// fault from the reports to the stream's own ring, where it is like any launch's, and
// clears them. It counts the replays, and finds the stream by the ticket that the host
// left for each. So a replay is one driver call, and a chain of kernels stays a chain,
// which drivers launch fastest.

const settleThreads = 64

// report is where the Go kernels of one chain of steps leave a fault.
type report struct {
	status abi.Status //nolint:unused // the kernel uses it
	_      [statusStride - unsafe.Sizeof(abi.Status{})]byte
	faults abi.Faults
	_      [statusStride - faultsBytes%statusStride]byte
}

const (
	reportBytes  = int(unsafe.Sizeof(report{}))
	reportFaults = uint64(unsafe.Offsetof(report{}.faults))
)

// ticket has a replay's stream and its ID there. It is in mapped host memory, and is read
// only if that replay fails.
type ticket struct{ ring, id uint64 }

type ticketPage [backend.MaxReplays]ticket

// A kernel can't follow an address, and a stream's ring may be anywhere. So every ring is
// at a multiple of its size, and the kernel gets a slice of all such places but zero.
var allRings = deviceSlice{uint64(faultsBytes), math.MaxInt64/uint64(faultsBytes) - 1}

func (r *ring) index() uint64 { return r.addr/uint64(faultsBytes) - 1 }

type deviceSlice struct{ addr, len uint64 }

// settleParams is the argument buffer of the kernel in settle_kernel.go.
type settleParams struct {
	abi.Header
	reports, replays, tickets, rings deviceSlice
}

//go:embed zsettle.ptx
var settlePTX string

const settleEntry = "weft_settle"

// settler is what a context's replayers share.
type settler struct {
	loadMu   sync.Mutex
	function backend.Function

	mu sync.Mutex
	// pages are kept for reuse, since freeing one waits for the whole device.
	pages []*backend.Block
}

func (p *replayer) settleStep() (step backend.Step, err error) {
	if step.Function, err = p.loadSettle(); err != nil {
		return step, err
	}
	if p.tickets, err = p.takePage(); err != nil {
		return step, err
	}
	// After the steps' reports come the kernel's own, as it has a Header too, and the count of replays.
	own := p.reports + uint64(p.reportCount*reportBytes)
	args := &settleParams{
		Header:  abi.Header{Status: own, Faults: own + reportFaults, ID: 1},
		reports: deviceSlice{p.reports, uint64(p.reportCount)}, replays: deviceSlice{own + uint64(reportBytes), 1},
		tickets: deviceSlice{p.tickets.Addr, backend.MaxReplays}, rings: allRings,
	}
	step.Kind, step.Launch.Params = backend.LaunchStep, bytesOf(args)
	step.Launch.Grid = backend.Grid{Blocks: [3]int{1, 1, 1}, Block: [3]int{settleThreads, 1, 1}}
	return step, nil
}

func (r *runtime) loadSettle() (f backend.Function, err error) {
	s := &r.settle
	s.loadMu.Lock()
	defer s.loadMu.Unlock()
	if s.function != nil {
		return s.function, nil
	}
	k := &abi.Kernel{Name: "the end of a replay", Variants: []abi.Variant{{Entry: settleEntry}}, ParamBytes: int(unsafe.Sizeof(settleParams{}))}
	err = r.Memory.WithRoom(func() (err error) {
		s.function, err = r.dev.Load(&backend.Program{Kernel: k, PTX: bundle.Plain(settlePTX)})
		return err
	})
	return s.function, err
}

func (s *settler) unload() error {
	if s.function == nil {
		return nil
	}
	return s.function.Unload()
}

func (r *runtime) takePage() (*backend.Block, error) {
	s := &r.settle
	s.mu.Lock()
	if n := len(s.pages); n > 0 {
		defer s.mu.Unlock()
		page := s.pages[n-1]
		s.pages = s.pages[:n-1]
		return page, nil
	}
	s.mu.Unlock()
	page, err := r.Memory.AllocHost(int(unsafe.Sizeof(ticketPage{})))
	if err != nil {
		return nil, err
	}
	r.keep(page)
	return &page, nil
}

func (s *settler) returnPage(page *backend.Block) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pages = append(s.pages, page)
}
