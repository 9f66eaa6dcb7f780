package gpuhost

import (
	_ "embed"
	"fmt"
	"os"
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
const (
	reportFaults     = statusStride // offset in a report, which starts with the Status
	reportBytes      = (reportFaults + faultsBytes + statusStride - 1) / statusStride * statusStride
	replayCountBytes = 8 // after the last report

	settleThreads = 64
)

// ticket is in mapped host memory, and is read only if its replay fails.
type ticket struct{ faults, id uint64 }

type ticketPage [backend.MaxReplays]ticket

type settleArgs struct{ reports, count, tickets uint64 }

const settleBytes = abi.HeaderBytes + int(unsafe.Sizeof(settleArgs{}))

//go:embed settle.ptx
var settleTemplate string

func settlePTX() string {
	var f abi.Faults
	constants := map[string]int{
		"paramBytes": settleBytes, "stateParam": abi.HeaderBytes, "lanesParam": abi.HeaderBytes + 8, "ticketsParam": abi.HeaderBytes + 16,
		"threads": settleThreads, "tickets": backend.MaxReplays,
		"kernelBits": kernelBits, "kernelMask": 1<<kernelBits - 1, "laneMask": 1<<reportBits - 1,
		"laneBytes": reportBytes, "laneFailed": int(unsafe.Offsetof(abi.Status{}.Failed)),
		"laneWritten": reportFaults + int(unsafe.Offsetof(f.Written)), "laneRing": reportFaults + int(unsafe.Offsetof(f.Ring)),
		"written": int(unsafe.Offsetof(f.Written)), "taken": int(unsafe.Offsetof(f.Taken)), "dropped": int(unsafe.Offsetof(f.Dropped)),
		"ring": int(unsafe.Offsetof(f.Ring)), "ringLength": abi.FaultRing, "faultBytes": int(unsafe.Sizeof(f.Ring[0])),
	}
	return os.Expand(settleTemplate, func(name string) string {
		if v, ok := constants[name]; ok {
			return fmt.Sprint(v)
		}
		return "" // which no assembler takes
	})
}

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
	args := settleArgs{p.reports, uint64(p.reportCount), p.tickets.Addr}
	step.Kind, step.Launch.Params = backend.LaunchStep, append(make([]byte, abi.HeaderBytes, settleBytes), bytesOf(&args)...)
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
	k := &abi.Kernel{Name: "the end of a replay", Entry: "weft_settle", ParamBytes: settleBytes}
	err = r.Memory.WithRoom(func() (err error) {
		s.function, err = r.dev.Load(&backend.Program{Kernel: k, PTX: bundle.Plain(settlePTX())})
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
