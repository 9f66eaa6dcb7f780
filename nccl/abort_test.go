package nccl_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/internal/testing/jobtest"
	"github.com/weft-gpu/weft/nccl"
)

func TestARankThatDiesAbortsTheOthers(t *testing.T) {
	onRanks(t, 3, false, func(t *testing.T, r *rank) {
		r.meet(t)
		if r.Rank() == 2 {
			r.pause() // until the others are in the next operation
			die(t)
		}
		d := r.upload(t, 1)
		err := r.outcome(r.Do(r.s, nccl.AllReduce(d, d, nccl.Sum)), d)
		if Is(t, err, nccl.ErrAborted); errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the death went unnoticed until the timeout: %v", err)
		}
		if r.ctx.Device().IsCPU() { // NCCL may notice first
			Says(t, err, "lost rank 2")
		}
		Is(t, r.Do(r.s), nccl.ErrAborted)
		OK(t, r.Close())

		_ = r.s.Sync() // has the same error, if no wait has yet
		r.cfg.Size = 2
		r.join(t)
		r.meet(t)
	})
}

func TestRanksThatDisagreeGetAnError(t *testing.T) {
	onRanks(t, 3, false, func(t *testing.T, r *rank) {
		d, how := r.upload(t, 1), []nccl.Reduction{nccl.Sum, nccl.Sum, nccl.Max}[r.Rank()]
		// A slow rank hears of the abort while it still waits for the operation before.
		err := r.outcome(r.Do(r.s, nccl.AllReduce(d, d, nccl.Sum)), d)
		if err == nil {
			err = r.outcome(r.Do(r.s, nccl.AllReduce(d, d, how)), d)
		}
		Is(t, err, nccl.ErrAborted)
		Says(t, err, "all-reduce (max) of 1 uint32")
		_ = r.s.Sync() // has the same error, if no wait has yet
	})
}

func (r *rank) pause() {
	if r.ctx.Device().IsCPU() {
		time.Sleep(100 * time.Millisecond)
	} else {
		time.Sleep(time.Second)
	}
}

func TestARankThatStallsAbortsAReplay(t *testing.T) {
	onRanks(t, 2, true, func(t *testing.T, r *rank) {
		d := r.upload(t, 1)
		g := Try(graph.Capture(r.ctx, func(s *cuda.Stream) error { return r.Do(s, nccl.AllReduce(d, d, nccl.Sum)) })).Must(t)
		defer g.Close()
		exec := Try(g.Instantiate()).Must(t)
		defer exec.Close()
		OK(t, exec.Launch(r.s))
		r.want(t, "d", d, 2)

		var err error
		if r.Rank() == 0 {
			err = r.outcome(exec.Launch(r.s), d)
			Is(t, err, context.DeadlineExceeded)
			Is(t, exec.Launch(r.s), nccl.ErrAborted)
		}
		for ; err == nil; time.Sleep(20 * time.Millisecond) {
			err = r.Do(r.s)
		}
		Is(t, err, nccl.ErrAborted)
		Says(t, err, "waiting for other ranks took over")
		_ = r.s.Sync() // has the same error, if no wait has yet
	})
}

// inProcess runs the ranks of a job on the CPU device as goroutines, and returns
// their errors.
func inProcess(t *testing.T, size int, timeout time.Duration, f func(c *nccl.Comm, s *cuda.Stream, d cuda.Slice[uint32]) error) []error {
	var ranks sync.WaitGroup
	errs, address := make([]error, size), jobtest.Address(t)
	for i := range size {
		ctx := devicetest.Open(t, cuda.CPU())
		d := Try(cuda.Alloc[uint32](ctx.Stream(), 4)).Must(t)
		ranks.Go(func() {
			limit, cancel := context.WithTimeout(t.Context(), 10*time.Second)
			defer cancel()
			var c *nccl.Comm
			if c, errs[i] = nccl.Join(limit, ctx, nccl.Config{Rank: i, Size: size, Address: address, Token: jobtest.Token, Timeout: timeout}); c != nil {
				errs[i] = errors.Join(f(c, ctx.Stream(), d), c.Close(), c.Close())
				_ = ctx.Stream().Sync() // may have the same error
			}
		})
	}
	ranks.Wait()
	return errs
}

func TestTheCPUDeviceNamesRanksThatDisagree(t *testing.T) {
	for _, tt := range []struct {
		op   func(rank int, d cuda.Slice[uint32]) nccl.Op
		want [2]string
	}{
		{func(rank int, d cuda.Slice[uint32]) nccl.Op {
			return nccl.AllReduce(d.Slice(rank, 4), d.Slice(rank, 4), nccl.Sum)
		}, [2]string{"all-reduce (sum) of 4 uint32", "all-reduce (sum) of 3 uint32"}},
		{func(rank int, d cuda.Slice[uint32]) nccl.Op { return nccl.Broadcast(d, rank) },
			[2]string{"broadcast of 16 bytes with root 0", "broadcast of 16 bytes with root 1"}},
		{func(rank int, d cuda.Slice[uint32]) nccl.Op {
			return []nccl.Op{nccl.Recv(d, 1), nccl.Reduce(d, d, nccl.Max, 1)}[rank]
		}, [2]string{"a message of 16 bytes", "reduce (max) of 4 uint32 with root 1"}},
	} {
		for _, err := range inProcess(t, 2, 0, func(c *nccl.Comm, s *cuda.Stream, d cuda.Slice[uint32]) error { return c.Do(s, tt.op(c.Rank(), d)) }) {
			Is(t, err, nccl.ErrAborted)
			Says(t, err, tt.want[0])
			Says(t, err, tt.want[1])
		}
	}
}

func TestAbortGivesEveryRankItsCause(t *testing.T) {
	cause := errors.New("the disk is full\x1b[2J" + strings.Repeat("!", 1000))
	errs := inProcess(t, 3, 0, func(c *nccl.Comm, s *cuda.Stream, d cuda.Slice[uint32]) error {
		if c.Rank() == 0 {
			c.Abort(cause)
		}
		return c.Do(s, nccl.AllReduce(d, d, nccl.Sum))
	})
	Is(t, errs[0], cause)
	Says(t, errs[1], "rank 0: the disk is full [2J!")
	Says(t, errs[2], "rank 0: the disk is full [2J!")
}

func TestARankMayLeaveUnlessItIsNeeded(t *testing.T) {
	errs := inProcess(t, 3, 0, func(c *nccl.Comm, s *cuda.Stream, d cuda.Slice[uint32]) error {
		if c.Rank() == 0 {
			return c.Do(s, nccl.Send(d, 1))
		}
		time.Sleep(20 * time.Millisecond)
		a, b := d.Split(2)
		if err := c.Do(s, nccl.Send(a, 3-c.Rank()), nccl.Recv(b, 3-c.Rank())); err != nil || c.Rank() == 2 {
			return err
		}
		Equal(t, "the error of what it sent before", c.Do(s, nccl.Recv(d, 0)), nil)
		time.Sleep(20 * time.Millisecond)
		return c.Do(s, nccl.Recv(d, 0))
	})
	OK(t, errs[0])
	Says(t, errs[1], "rank 0 has closed its communicator")
}

func TestAnOperationEndsByTheTimeout(t *testing.T) {
	finished := make(chan struct{})
	errs := inProcess(t, 2, 50*time.Millisecond, func(c *nccl.Comm, s *cuda.Stream, d cuda.Slice[uint32]) error {
		if c.Rank() == 0 {
			<-finished
			return nil
		}
		defer close(finished)
		return c.Do(s, nccl.Recv(d, 0))
	})
	Is(t, errs[1], context.DeadlineExceeded)
}

func TestClosingTheContextLeavesTheJob(t *testing.T) {
	errs := inProcess(t, 2, 0, func(c *nccl.Comm, s *cuda.Stream, d cuda.Slice[uint32]) error {
		if c.Rank() == 0 {
			return errors.Join(s.Context().Close(), c.Do(s))
		}
		return c.Do(s, nccl.Recv(d, 0))
	})
	Is(t, errs[0], cuda.ErrClosed)
	Says(t, errs[1], "rank 0 has closed its communicator")
}
