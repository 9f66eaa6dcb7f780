package nccl_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	"github.com/weft-gpu/weft/internal/ffi"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/jobtest"
	"github.com/weft-gpu/weft/internal/testing/standin"
	"github.com/weft-gpu/weft/internal/testing/testenv"
	"github.com/weft-gpu/weft/nccl"
	sys "github.com/weft-gpu/weft/sys/nccl"
)

// standIn controls the stand-ins for NCCL and the driver.
type standIn struct{ nccl, driver ffi.Library }

func (f *standIn) setState(r sys.Result) { ffi.Call(f.nccl.Lookup("standin_set_state"), uintptr(r)) }

func (f *standIn) setBusy(busy uintptr) { ffi.Call(f.driver.Lookup("standin_busy"), busy) }

// wantLog waits for NCCL to get some calls, and no others.
func (f *standIn) wantLog(t *testing.T, want string) {
	t.Helper()
	got := ""
	for start := time.Now(); len(got) < len(want) && time.Since(start) < 5*time.Second; time.Sleep(time.Millisecond) {
		got += ffi.GoString((*byte)(ffi.Pointer(ffi.Call(f.nccl.Lookup("standin_take_log")))))
	}
	Equal(t, "NCCL's calls", got, want)
}

// pair joins two ranks on the stand-in.
func pair(t *testing.T, timeout time.Duration) (ranks [2]*rank) {
	var joining sync.WaitGroup
	var errs [2]error
	address := jobtest.Address(t)
	for i := range ranks {
		r := &rank{ctx: Try(cuda.Open()).Must(t)}
		ranks[i], r.s = r, r.ctx.Stream()
		t.Cleanup(func() { OK(t, r.ctx.Close()) })
		joining.Go(func() {
			limit, cancel := context.WithTimeout(t.Context(), 10*time.Second)
			defer cancel()
			r.Comm, errs[i] = nccl.Join(limit, r.ctx, nccl.Config{Rank: i, Size: 2, Address: address, Token: jobtest.Token, Timeout: timeout})
		})
	}
	joining.Wait()
	OK(t, errors.Join(errs[:]...))
	return ranks
}

func TestOnTheStandIn(t *testing.T) {
	t.Parallel()
	standin.Isolate(t, func() []string {
		include := testenv.CUDAInclude(t)
		if _, err := os.Stat(filepath.Join(include, "nccl.h")); err != nil {
			testenv.Missing(t, "needs NCCL's header: %v", err)
		}
		source := string(Try(os.ReadFile("testdata/standin.c")).Must(t))
		return []string{"WEFT_LIBCUDA=" + standin.Build(t, standin.Config{}), "WEFT_LIBNCCL=" + standin.BuildLibrary(t, "libnccl.so.2", source, "-I"+include)}
	}, func() {
		f := &standIn{ffi.Library{Name: "NCCL", Variable: "WEFT_LIBNCCL"}, ffi.Library{Name: "the driver", Variable: "WEFT_LIBCUDA"}}
		t.Run("arguments", f.testArguments)
		t.Run("ranks that disagree", f.testDisagreement)
		t.Run("work that hangs fails its stream", f.testHang)
		t.Run("a call that hangs", f.testCallHangs)
		t.Run("an error of NCCL's", f.testError)
		t.Run("joining", f.testJoining)
	})
}

func (f *standIn) testArguments(t *testing.T) {
	ranks := pair(t, 0)
	r := ranks[1]
	d := r.zeros(t, 64)
	at := func(i, n int) cuda.Slice[uint32] { return d.Slice(i/4, i/4+n) }
	do := func(ops ...nccl.Op) {
		agreed := make(chan error)
		go func() { agreed <- ranks[0].Agree(ops...) }()
		OK(t, errors.Join(r.Do(r.s, ops...), <-agreed))
	}
	do(nccl.AllReduce(at(16, 2), at(8, 2), nccl.Min), nccl.Reduce(at(32, 1), at(28, 1), nccl.Average, 1), nccl.Reduce(d, at(36, 1), nccl.Product, 0))
	do(nccl.ReduceScatter(at(52, 3), at(40, 6), nccl.Max), nccl.AllGather(at(80, 4), at(88, 2)))
	do(nccl.Broadcast(at(4, 1), 0), nccl.Broadcast(at(8, 2), 1), nccl.Send(at(16, 3), 0), nccl.Recv(at(100, 5), 0))
	f.wantLog(t, "AllReduce 8>16 n=2 type=3 op=3 peer=-1; Reduce 28>32 n=1 type=3 op=4 peer=1; Reduce 36>0 n=1 type=3 op=1 peer=0; end; "+
		"ReduceScatter 40>52 n=3 type=3 op=2 peer=-1; AllGather 88>80 n=8 type=1 op=-1 peer=-1; end; "+
		"Broadcast 4>4 n=4 type=1 op=-1 peer=0; Broadcast 8>8 n=8 type=1 op=-1 peer=1; Send 16>0 n=12 type=1 op=-1 peer=0; Recv 0>100 n=20 type=1 op=-1 peer=0; end; ")
	Says(t, r.Do(r.s, nccl.AllGather(at(80, 4), at(80, 2))), "dst and src overlap")

	// NCCL would wait for the graph to go.
	g := Try(graph.Capture(r.ctx, func(s *cuda.Stream) error { return r.Do(s, nccl.Send(at(0, 1), 0)) })).Must(t)
	OK(t, errors.Join(r.Close(), ranks[0].Close()))
	f.wantLog(t, "Send 0>0 n=4 type=1 op=-1 peer=0; end; destroy; ")
	OK(t, g.Close())
	f.wantLog(t, "destroy; ")
	runtime.KeepAlive(g)
}

func (f *standIn) testDisagreement(t *testing.T) {
	for collectives, want := range map[int]string{1: "all-reduce (sum) of 2 uint32", 40: "and 39 more"} {
		var calls sync.WaitGroup
		var errs [2]error
		ranks := pair(t, 0)
		for i, r := range ranks {
			group := make([]nccl.Op, collectives)
			for j := range group {
				d := r.zeros(t, 1+i*(j+1)/collectives) // only the last differs
				group[j] = nccl.AllReduce(d, d, nccl.Sum)
			}
			calls.Go(func() { errs[i] = r.Do(r.s, group...) })
		}
		calls.Wait()
		f.wantLog(t, "abort; abort; ")
		for i, r := range ranks {
			Is(t, errs[i], nccl.ErrAborted)
			Says(t, errs[i], want)
			_ = r.s.Sync() // may have the same error
		}
	}
}

func (f *standIn) testHang(t *testing.T) {
	r := pair(t, 100*time.Millisecond)[0]
	first, second, apart, other := r.zeros(t, 1), r.zeros(t, 1), r.zeros(t, 1), Try(r.ctx.NewStream()).Must(t)
	g := Try(graph.Capture(r.ctx, func(s *cuda.Stream) error { return r.Do(s, nccl.Recv(first, 1)) })).Must(t)
	exec := Try(g.Instantiate()).Must(t)
	OK(t, r.s.Sync())
	f.setBusy(1)
	OK(t, exec.Launch(other))
	early := other.Done()
	OK(t, errors.Join(exec.Launch(other), r.Do(r.s, nccl.Recv(second, 1))))
	const recv = "Recv 0>0 n=4 type=1 op=-1 peer=1; end; "
	f.wantLog(t, recv+recv+"abort; abort; ")
	f.setBusy(0)

	Is(t, <-early, context.DeadlineExceeded)
	Is(t, r.s.Sync(), nccl.ErrAborted)
	Is(t, Try(first.At(r.s, 0)).Err, nccl.ErrAborted)
	Is(t, Try(second.At(other, 0)).Err, nccl.ErrAborted)
	Is(t, exec.Launch(other), nccl.ErrAborted)
	r.want(t, "another slice", apart, 0)
}

func (f *standIn) testCallHangs(t *testing.T) {
	r := pair(t, 50*time.Millisecond)[0]
	f.setState(sys.InProgress)
	defer f.setState(sys.Success)
	Is(t, r.Do(r.s, nccl.Send(r.zeros(t, 1), 1)), context.DeadlineExceeded)
	f.wantLog(t, "Send 0>0 n=4 type=1 op=-1 peer=1; end; abort; abort; ")
	_ = r.s.Sync() // may have the same error
}

func (f *standIn) testError(t *testing.T) {
	r := pair(t, 0)[0]
	f.setState(sys.RemoteError)
	defer f.setState(sys.Success)
	f.wantLog(t, "abort; abort; ")
	Says(t, r.Do(r.s), "ncclRemoteError (the stand-in was told to fail)")
}

func (f *standIn) testJoining(t *testing.T) {
	ctx, separate := Try(cuda.Open()).Must(t), Try(cuda.Open(cuda.WithSeparateContext())).Must(t)
	alone := nccl.Config{Size: 1, Timeout: 20 * time.Millisecond}
	Says(t, Try(nccl.Join(t.Context(), separate, alone)).Err, "primary context")
	for state, want := range map[sys.Result]error{sys.InProgress: context.DeadlineExceeded, sys.SystemError: sys.SystemError} {
		f.setState(state)
		Is(t, Try(nccl.Join(t.Context(), ctx, alone)).Err, want)
		f.wantLog(t, "abort; ")
	}
	OK(t, errors.Join(ctx.Close(), separate.Close()))
}

func TestALibraryThatIsNotInstalledMatchesErrNotFound(t *testing.T) {
	t.Parallel()
	standin.Run(t, standin.Config{Env: []string{"WEFT_LIBNCCL="}}, func(*standin.Driver) {
		if path, err := sys.Load(); err == nil {
			t.Skipf("NCCL is installed: %s", path)
		}
		ctx := Try(cuda.Open()).Must(t)
		defer ctx.Close()
		Is(t, Try(nccl.Join(t.Context(), ctx, nccl.Config{Size: 1})).Err, nccl.ErrNotFound)
	})
}

func TestAMissingLibraryIsAnErrorBeforeAnyWait(t *testing.T) {
	t.Parallel()
	standin.Run(t, standin.Config{Env: []string{"WEFT_LIBNCCL=" + t.TempDir()}}, func(*standin.Driver) {
		ctx := Try(cuda.Open()).Must(t)
		defer ctx.Close()
		Says(t, Try(nccl.Join(t.Context(), ctx, nccl.Config{Size: 2, Address: jobtest.Address(t), Token: jobtest.Token})).Err, "NCCL cannot be loaded")
	})
}
