package core

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"sync"
	"unsafe"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/bundle"
)

// A node's abi.Header is fixed, so it can name neither the stream nor the replay.
// It names a lane instead: a Status and a Faults in the program's device memory.
// The last step of each replay moves the earliest fault from the lanes to the
// stream's own ring, where it is like any launch's, and clears them. It counts
// the replays, and finds the stream by the ticket that the host left for each.
const (
	laneFaults = statusStride // offset in a lane, which starts with the Status
	laneBytes  = (laneFaults + int(unsafe.Sizeof(abi.Faults{})) + statusStride - 1) / statusStride * statusStride

	// A node's ID holds its step, its lane and its kernel's index, in that order.
	laneBits = 24
	maxSteps = 1<<(64-laneBits-kernelBits) - 2

	// maxReplays is how many replays of one program may be in flight.
	maxReplays    = 1024
	settleThreads = 64
)

func nodeID(step, lane, kernel int) uint64 {
	return (uint64(step+1)<<laneBits|uint64(lane))<<kernelBits | uint64(kernel)
}

// ticket is in mapped host memory, and is read only if its replay fails.
type ticket struct{ faults, id uint64 }

type settleArgs struct{ state, lanes, tickets uint64 }

const settleBytes = abi.HeaderBytes + int(unsafe.Sizeof(settleArgs{}))

//go:embed graph_settle.ptx
var settleTemplate string

// settlePTX returns the code of settleKernel.
func settlePTX() string {
	var f abi.Faults
	constants := map[string]int{
		"paramBytes": settleBytes, "stateParam": abi.HeaderBytes, "lanesParam": abi.HeaderBytes + 8, "ticketsParam": abi.HeaderBytes + 16,
		"threads": settleThreads, "tickets": maxReplays,
		"kernelBits": kernelBits, "kernelMask": 1<<kernelBits - 1, "laneMask": 1<<laneBits - 1,
		"laneBytes": laneBytes, "laneFailed": int(unsafe.Offsetof(abi.Status{}.Failed)),
		"laneWritten": laneFaults + int(unsafe.Offsetof(f.Written)), "laneRing": laneFaults + int(unsafe.Offsetof(f.Ring)),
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

// settleKernel is that last step. It is written in PTX, since Go kernels depend on this package.
var settleKernel = sync.OnceValue(func() *Kernel[struct{}] {
	k := abi.Kernel{Name: "the end of a replay", Variants: []abi.Variant{{Entry: "weft_settle"}}, ParamBytes: settleBytes}
	return NewKernel[struct{}](&Code{Kernel: k, PTX: bundle.Plain(settlePTX())}, nil)
})

func (p *program) settleLaunch() backend.Launch {
	args := settleArgs{state: p.state, lanes: uint64(p.needs.lanes), tickets: p.page.res.addr}
	params := append(make([]byte, abi.HeaderBytes, settleBytes), bytesOf(&args)...)
	return backend.Launch{Grid: backend.Grid{Blocks: [3]int{1, 1, 1}, Block: [3]int{settleThreads, 1, 1}}, Params: params}
}

// ticketPage returns memory for a program's tickets. Pages are kept for reuse,
// since freeing one waits for the whole device.
func (c *Context) ticketPage() (*Handle, error) {
	t := &c.graphs
	t.mu.Lock()
	if n := len(t.tickets); n > 0 {
		defer t.mu.Unlock()
		page := t.tickets[n-1]
		t.tickets = t.tickets[:n-1]
		return page, nil
	}
	t.mu.Unlock()
	return c.allocStaging(maxReplays * int(unsafe.Sizeof(ticket{})))
}

func (c *Context) returnTicketPage(page *Handle) {
	c.graphs.mu.Lock()
	defer c.graphs.mu.Unlock()
	c.graphs.tickets = append(c.graphs.tickets, page)
}

// replays is a program's account of the replays in flight, and of their failures
// on the host: in a host node, or anywhere on the CPU device.
type replays struct {
	mu       sync.Mutex
	inFlight [maxReplays]replay // by number
	reported uint64
	err      error // of the running replay
	errStep  int
}

type replay struct {
	point
	result *watch // see script.exports
}

func (r *replays) at(n uint64) replay {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.inFlight[n%maxReplays]
}

func (r *replays) set(n uint64, p replay) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.inFlight[n%maxReplays] = p
}

func (r *replays) fail(step int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err == nil || step < r.errStep {
		r.err, r.errStep = err, step
	}
}

// report ends a replay by giving its earliest failure to its stream.
func (r *replays) report() {
	r.mu.Lock()
	p, err := r.inFlight[r.reported%maxReplays], r.err
	r.reported, r.err = r.reported+1, nil
	r.mu.Unlock()
	if spoilt := p.result.failure(false); err == nil && spoilt != nil {
		err = spoilt.err
	}
	if err != nil {
		p.q.fail(&failure{err: err, since: p.seq, seq: p.seq})
	}
}

// call runs a host node on a goroutine of its own, where nothing that it does can
// harm a driver's thread.
func (r *replays) call(step int, f func() error) {
	done := make(chan error)
	go func() {
		err := errors.New("it ended its goroutine")
		defer func() {
			if v := recover(); v != nil {
				err = fmt.Errorf("it panicked: %v\n\n%s", v, debug.Stack())
			}
			done <- err
		}()
		err = f()
	}()
	if err := <-done; err != nil {
		r.fail(step, fmt.Errorf("a graph's host function failed: %w", err))
	}
}
