package nccl_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/weft-gpu/weft/cuda"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/internal/testing/jobtest"
	"github.com/weft-gpu/weft/nccl"
)

// rank is a test's view of its process.
type rank struct {
	*nccl.Comm
	cfg nccl.Config
	ctx *cuda.Context
	s   *cuda.Stream
}

const (
	childVariable = "WEFT_TEST_RANK"
	lastWords     = "this rank dies now"
)

// onRanks runs f in a process for each rank, on each device. The processes run the
// test again from its start. With brief, operations have a timeout that the test can
// wait for.
func onRanks(t *testing.T, size int, brief bool, f func(t *testing.T, r *rank)) {
	jobtest.Each(t, func(t *testing.T, d cuda.Device) {
		if os.Getenv(childVariable) != "" {
			r := &rank{cfg: Try(nccl.ConfigFromEnv()).Must(t), ctx: devicetest.Open(t, d)}
			r.s, r.cfg.Timeout = r.ctx.Stream(), 20*time.Second
			if brief && d.IsCPU() {
				r.cfg.Timeout = 700 * time.Millisecond
			} else if brief {
				r.cfg.Timeout = 8 * time.Second
			}
			r.join(t)
			f(t, r)
			return
		}
		var ranks []*jobtest.Process
		env := []string{childVariable + "=1", fmt.Sprint("WORLD_SIZE=", size), "WEFT_ADDRESS=" + jobtest.Address(t)}
		for i := range size {
			ranks = append(ranks, jobtest.Start(t, d, i, append(env[:3:3], fmt.Sprint("RANK=", i)),
				"-test.v", "-test.run=^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$"))
		}
		for i, p := range ranks {
			out, err := p.Wait()
			passed := err == nil && strings.Contains(out, "--- PASS: "+t.Name()+" ")
			if !passed && !strings.HasSuffix(out, lastWords) {
				t.Errorf("rank %d failed (%v):\n| %s", i, err, strings.ReplaceAll(out, "\n", "\n| "))
			}
		}
	})
}

func (r *rank) join(t *testing.T) {
	t.Helper()
	limit, cancel := context.WithTimeout(t.Context(), 35*time.Second)
	defer cancel()
	comm := Try(nccl.Join(limit, r.ctx, r.cfg)).Must(t)
	t.Cleanup(func() { OK(t, comm.Close()) })
	r.Comm = comm
}

// meet returns once every rank has called it.
func (r *rank) meet(t *testing.T) {
	t.Helper()
	d := r.upload(t, 1)
	OK(t, r.Do(r.s, nccl.AllReduce(d, d, nccl.Sum)))
	r.want(t, "ranks", d, uint32(r.Size()))
}

func (r *rank) upload(t *testing.T, values ...uint32) cuda.Slice[uint32] {
	t.Helper()
	return Try(cuda.Upload(r.s, values)).Must(t)
}

func (r *rank) zeros(t *testing.T, n int) cuda.Slice[uint32] {
	t.Helper()
	return Try(cuda.Alloc[uint32](r.s, n)).Must(t)
}

func (r *rank) want(t *testing.T, what string, d cuda.Slice[uint32], want ...uint32) {
	t.Helper()
	got := make([]uint32, d.Len())
	OK(t, d.Download(r.s, got))
	Same(t, what, got, want)
}

// outcome returns the error of an operation on d, whether the call has it or the download.
func (r *rank) outcome(queued error, d cuda.Slice[uint32]) error {
	if queued == nil {
		queued = Try(d.At(r.s, 0)).Err
	}
	return cmp.Or(queued, r.s.Sync())
}

func die(t *testing.T) {
	if !t.Failed() {
		fmt.Print(lastWords)
	}
	OK(t, Try(os.FindProcess(os.Getpid())).Must(t).Kill())
	select {}
}
