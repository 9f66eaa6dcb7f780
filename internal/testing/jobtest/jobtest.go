// Package jobtest starts the ranks of a job as processes of the test's own binary,
// on loopback. On a GPU they all share the first card.
package jobtest

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/sys/nccl"
)

// Token is the secret of every test's job.
const Token = "a token for tests"

// patience ends a process that hangs, soon enough for the test to show its output.
const patience = 45 * time.Second

// Address returns a free port of loopback. It is below those that the system gives
// out, one of which NCCL could take before the job listens.
func Address(tb testing.TB) string {
	tb.Helper()
	for tries := 0; ; tries++ {
		l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", 10000+rand.IntN(10000)))
		if err == nil {
			checktest.OK(tb, l.Close())
			return l.Addr().String()
		}
		if tries == 100 {
			tb.Fatal(err)
		}
	}
}

// Each runs test on each device, beside the package's other tests.
func Each(t *testing.T, test func(t *testing.T, d cuda.Device)) {
	t.Helper()
	t.Parallel()
	for _, d := range devicetest.Devices(t) {
		t.Run(devicetest.Name(d), func(t *testing.T) {
			if !d.IsCPU() {
				if _, err := nccl.Load(); err != nil {
					t.Skipf("needs NCCL: %v", err)
				}
			}
			test(t, d)
		})
	}
}

// Process is a rank.
type Process struct {
	cmd  *exec.Cmd
	done chan struct{}
	err  error

	mu  sync.Mutex
	out bytes.Buffer
}

// Start starts a rank with further NAME=value settings, and those of no launcher
// that the test itself runs under.
func Start(tb testing.TB, d cuda.Device, rank int, env []string, args ...string) *Process {
	tb.Helper()
	ctx, cancel := context.WithTimeout(tb.Context(), patience)
	p := &Process{cmd: exec.CommandContext(ctx, checktest.Try(os.Executable()).Must(tb), args...), done: make(chan struct{})}
	inherited := slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return slices.ContainsFunc([]string{"RANK=", "WORLD_SIZE=", "LOCAL_", "MASTER_", "OMPI_", "SLURM_", "WEFT_ADDRESS="},
			func(prefix string) bool { return strings.HasPrefix(setting, prefix) })
	})
	p.cmd.Env = slices.Concat([]string{"NCCL_DEBUG=WARN"}, inherited, []string{
		"WEFT_DEVICE=" + devicetest.Name(d), "WEFT_TOKEN=" + Token, "GORACE=atexit_sleep_ms=0 " + os.Getenv("GORACE"),
		// NCCL refuses two ranks on one GPU, unless it takes them for two hosts.
		fmt.Sprint("NCCL_HOSTID=weft-test-", rank), "NCCL_SOCKET_IFNAME=lo", "NCCL_IB_DISABLE=1",
	}, env)
	p.cmd.Stdout, p.cmd.Stderr = p, p
	p.cmd.Cancel = func() error { return p.cmd.Process.Signal(syscall.SIGQUIT) } // which shows where it hangs
	p.cmd.WaitDelay = time.Second
	if err := p.cmd.Start(); err != nil {
		cancel()
		tb.Fatal(err)
	}
	go func() {
		defer close(p.done)
		defer cancel()
		p.err = p.cmd.Wait()
	}()
	tb.Cleanup(func() { <-p.done })
	return p
}

// Write takes the process's output.
func (p *Process) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.out.Write(b)
}

func (p *Process) output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.out.String()
}

// Wait returns all that the process has written, once it has ended.
func (p *Process) Wait() (output string, err error) {
	<-p.done
	return p.output(), p.err
}

// AwaitOutput returns once the process has written some text.
func (p *Process) AwaitOutput(tb testing.TB, text string) {
	tb.Helper()
	for ended := false; !strings.Contains(p.output(), text); {
		if ended {
			tb.Fatalf("the process ended (%v) without writing %q:\n%s", p.err, text, p.output())
		}
		select {
		case <-p.done:
			ended = true
		case <-time.After(2 * time.Millisecond):
		}
	}
}

// Kill ends the process with no chance to clean up.
func (p *Process) Kill(tb testing.TB) {
	tb.Helper()
	checktest.OK(tb, p.cmd.Process.Kill())
}
