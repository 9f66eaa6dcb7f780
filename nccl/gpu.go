package nccl

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/ffi"
	"github.com/weft-gpu/weft/nccl/internal/mesh"
	"github.com/weft-gpu/weft/sys/cu"
	sys "github.com/weft-gpu/weft/sys/nccl"
)

// Between ranks of one process NCCL would read and write the other GPU's slices in
// place, which faults on memory from a pool or from virtual mappings: peer access
// doesn't cover those. This makes it use its own buffers, as between processes.
func init() { ffi.DefaultEnv("NCCL_P2P_DIRECT_DISABLE", "1") }

// gpuEngine is a communicator of NCCL's, in its non-blocking mode. A blocking call
// waits for other ranks as it makes connections, and could not then be aborted safely.
type gpuEngine struct {
	ctx        *cuda.Context
	mesh       *mesh.Mesh
	rank, size int

	// mu is held for each use of raw, which is zero once it is being released.
	mu      sync.Mutex
	raw     sys.Comm
	aborted chan struct{} // closed when NCCL's threads have ended
}

const (
	// headStart lets the other ranks hear of an abort before NCCL does, whose kernels
	// may pass on rubbish as they quit.
	headStart = 50 * time.Millisecond
	// abortTime is ample for NCCL to stop queueing. The rest of its abort waits until
	// no graph has its work.
	abortTime = time.Second
)

var errPerThread = fmt.Errorf("NCCL queues from a thread of its own, and so can't use a per-thread stream: %w", errors.ErrUnsupported)

// start makes the communicator. The caller must abort it after an error.
func (e *gpuEngine) start() error {
	const label = "NCCL's id"
	var id sys.UniqueId
	var err error
	if e.rank == 0 {
		err = e.ctx.Do(func() error { return explain("ncclGetUniqueId", sys.GetUniqueId(&id)) })
		for to := 1; to < e.size && err == nil; to++ {
			err = e.mesh.Send(to, label, id.Internal[:])
		}
	} else {
		err = e.mesh.Recv(0, label, id.Internal[:])
	}
	if err != nil {
		return err
	}
	return e.ctx.Do(func() error {
		config := sys.NewConfig()
		config.Blocking = 0
		if err := explain("ncclCommInitRankConfig", sys.CommInitRankConfig(&e.raw, int32(e.size), id, int32(e.rank), &config)); err != nil {
			return err
		}
		return e.settle()
	})
}

// explain names a call that failed, and takes one that is under way for a success.
func explain(call string, err error) error {
	if err == nil || errors.Is(err, sys.InProgress) {
		return nil
	}
	if _, ours := errors.AsType[sys.Result](err); !ours {
		return err
	}
	detail, _ := sys.GetLastError(0)
	return fmt.Errorf("%s: %w (%s)", call, err, cmp.Or(strings.TrimSpace(detail), "NCCL_DEBUG=WARN shows more"))
}

// use calls f unless the communicator has gone.
func (e *gpuEngine) use(f func() error) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.raw == 0 {
		return e.mesh.Err()
	}
	return f()
}

// run is called on a locked thread, as NCCL's groups need, and no caller's code runs
// within the group. It returns once NCCL has queued the work, so that the loan of the
// slices covers it.
func (e *gpuEngine) run(stream cu.CUstream, ops []Op) {
	if e.agree(ops) != nil {
		return
	}
	err := e.use(func() error {
		if err := explain("ncclGroupStart", sys.GroupStart()); err != nil {
			return err
		}
		var err error
		for i := 0; i < len(ops) && err == nil; i++ {
			err = e.add(stream, &ops[i])
		}
		return cmp.Or(err, explain("ncclGroupEnd", sys.GroupEnd()))
	})
	if err == nil {
		err = e.settle()
	}
	if err != nil {
		_ = e.mesh.Abort(err)
		e.awaitAbort() // NCCL's thread may still be at work on the stream
	}
}

func (e *gpuEngine) awaitAbort() {
	select {
	case <-e.aborted:
	case <-time.After(abortTime):
	}
}

func (e *gpuEngine) add(s cu.CUstream, op *Op) error {
	dst, src, peer := pointer(op.dst), pointer(op.src), int32(op.peer)
	dstLen, srcLen := uint64(op.dst.Len()), uint64(op.src.Len())
	var t sys.DataType
	if op.kind.reduces() {
		t, dstLen, srcLen = numberOf(op.elem).raw, uint64(op.count(op.dst.Len())), uint64(op.count(op.src.Len()))
	}
	switch op.kind {
	case allReduce:
		return explain("ncclAllReduce", sys.AllReduce(src, dst, srcLen, t, op.how.raw(), e.raw, s))
	case reduce:
		return explain("ncclReduce", sys.Reduce(src, dst, srcLen, t, op.how.raw(), peer, e.raw, s))
	case reduceScatter:
		return explain("ncclReduceScatter", sys.ReduceScatter(src, dst, dstLen, t, op.how.raw(), e.raw, s))
	case allGather:
		return explain("ncclAllGather", sys.AllGather(src, dst, srcLen, sys.Uint8, e.raw, s))
	case broadcast:
		d := cmp.Or(dst, src) // in place, where the root writes nothing
		return explain("ncclBroadcast", sys.Broadcast(d, d, dstLen+srcLen, sys.Uint8, peer, e.raw, s))
	case send:
		return explain("ncclSend", sys.Send(src, srcLen, sys.Uint8, peer, e.raw, s))
	}
	return explain("ncclRecv", sys.Recv(dst, dstLen, sys.Uint8, peer, e.raw, s))
}

// state reports whether a call is under way, or why NCCL has failed.
func (e *gpuEngine) state() (busy bool, err error) {
	err = e.use(func() error {
		var state sys.Result
		if err := sys.CommGetAsyncError(e.raw, &state); err != nil {
			return explain("ncclCommGetAsyncError", err)
		}
		if busy = state == sys.InProgress; state == sys.Success {
			return nil
		}
		return explain("NCCL", state)
	})
	return busy, err
}

func (e *gpuEngine) poll() error {
	_, err := e.state()
	return err
}

// settle waits for the call that is under way. That takes microseconds, unless it
// makes connections.
func (e *gpuEngine) settle() error {
	for start := time.Now(); ; {
		busy, err := e.state()
		if err = cmp.Or(e.mesh.Err(), err); !busy || err != nil {
			return err
		}
		if time.Since(start) < time.Millisecond {
			runtime.Gosched()
		} else {
			time.Sleep(200 * time.Microsecond)
		}
	}
}

func (e *gpuEngine) abort() error {
	defer close(e.aborted)
	time.Sleep(headStart)
	return e.release("ncclCommAbort", sys.CommAbort)
}

func (e *gpuEngine) close() error { return e.release("ncclCommDestroy", sys.CommDestroy) }

func (e *gpuEngine) release(name string, call func(sys.Comm) error) error {
	e.mu.Lock()
	raw := e.raw
	e.raw = 0
	e.mu.Unlock()
	if raw == 0 {
		return nil
	}
	// NCCL goes back to the thread's device afterwards, and would open GPU 0 for a
	// thread that has none. A context that is lost can't be made current.
	once := sync.OnceValue(func() error { return explain(name, call(raw)) })
	_ = e.ctx.Do(once)
	return once()
}
