package main

import (
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/jobtest"
)

const asProgram = "WEFT_TEST_HEAT"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	m.Run()
}

// A launcher tells a process its place, by variables or by flags.
type launcher func(rank, size int, address string) (env, args []string)

func byFlags(rank, size int, address string) (env, args []string) {
	return nil, []string{fmt.Sprint("-rank=", rank), fmt.Sprint("-size=", size), "-address=" + address}
}

func byTorchrun(rank, size int, address string) (env, args []string) {
	var port int
	_, _ = fmt.Sscanf(address, "127.0.0.1:%d", &port) // a port of 0 fails the test
	return strings.Fields(fmt.Sprintf("RANK=%d LOCAL_RANK=0 WORLD_SIZE=%d MASTER_ADDR=127.0.0.1 MASTER_PORT=%d", rank, size, port-1)), nil
}

func bySlurm(rank, size int, address string) (env, args []string) {
	return strings.Fields(fmt.Sprintf("SLURM_PROCID=%d SLURM_STEP_NUM_TASKS=%d SLURM_STEP_NUM_NODES=1 WEFT_ADDRESS=%s", rank, size, address)), nil
}

func byOpenMPI(rank, size int, address string) (env, args []string) {
	return strings.Fields(fmt.Sprintf("OMPI_COMM_WORLD_RANK=%d OMPI_COMM_WORLD_SIZE=%d", rank, size)), []string{"-address", address}
}

// start starts the first few ranks of a job.
func start(t *testing.T, d cuda.Device, by launcher, few, size int, flags string) (ranks []*jobtest.Process) {
	address := jobtest.Address(t)
	for rank := range few {
		env, args := by(rank, size, address)
		if !d.IsCPU() {
			env = append(env, "WEFT_DEVICE=0") // on a host with more GPUs too
		}
		ranks = append(ranks, jobtest.Start(t, d, rank, append(env, asProgram+"=1"), append(args, strings.Fields(flags)...)...))
	}
	return ranks
}

// result returns rank 0's own lines, among which may be some of NCCL's.
func result(t *testing.T, ranks []*jobtest.Process) string {
	t.Helper()
	var lines []string
	for rank, p := range ranks {
		out, err := p.Wait()
		if err != nil {
			t.Errorf("rank %d of %d failed (%v):\n%s", rank, len(ranks), err, out)
		}
		for line := range strings.Lines(out) {
			if strings.HasPrefix(line, "step ") || strings.HasPrefix(line, "mean ") {
				lines = append(lines, line)
			}
		}
	}
	return strings.Join(lines, "")
}

func TestRanksAgreeWithOneProcessAndWithTheExactSolution(t *testing.T) {
	// The rows don't divide evenly. The residual passes the tolerance at step 12.
	const n, steps, flags = 13, 12, "-n 13 -every 4 -steps 100 -tolerance 0.0168 -timeout 35s"
	jobtest.Each(t, func(t *testing.T, d cuda.Device) {
		jobs := map[string][]*jobtest.Process{"2 by flags": start(t, d, byFlags, 2, 2, flags), "4 by torchrun": start(t, d, byTorchrun, 4, 4, flags)}
		if d.IsCPU() {
			jobs["4 by Slurm"], jobs["2 by Open MPI"] = start(t, d, bySlurm, 4, 4, flags), start(t, d, byOpenMPI, 2, 2, flags)
		}
		alone := result(t, start(t, d, byFlags, 1, 1, flags))
		for name, ranks := range jobs {
			Equal(t, name, result(t, ranks), alone)
		}

		// Each step scales the hump by one factor.
		angle := math.Pi / (2 * (n + 1))
		factor := 1 - 8*rate*math.Pow(math.Sin(angle), 2)
		wantMean, wantResidual := math.Pow(factor, steps)/math.Pow(n*math.Tan(angle), 2), math.Pow(factor, steps-1)*(1-factor)
		var residual, mean float64
		_, last, _ := strings.Cut(alone, fmt.Sprint("step ", steps))
		if _, err := fmt.Sscanf(last, ": residual %g\nmean temperature %g,", &residual, &mean); err != nil ||
			math.Abs(mean-wantMean) > 1e-6 || math.Abs(residual-wantResidual) > 1e-6 {
			t.Errorf("one process printed\n%swant it to stop at step %d, with residual %g and mean %g", alone, steps, wantResidual, wantMean)
		}
	})
}

// wantFailure wants each rank to end by itself, with one of some messages.
func wantFailure(t *testing.T, ranks []*jobtest.Process, messages ...string) {
	t.Helper()
	for _, p := range ranks {
		out, err := p.Wait()
		said := false
		for _, message := range messages {
			said = said || strings.Contains(out, message)
		}
		if fmt.Sprint(err) != "exit status 1" || !said || strings.Contains(out, "mean ") {
			t.Errorf("a rank ended with %v, want status 1 and one of %q:\n%s", err, messages, out)
		}
	}
}

func TestTheOthersFailWhenARankDies(t *testing.T) {
	jobtest.Each(t, func(t *testing.T, d cuda.Device) {
		// No timeout ends this within the test's patience.
		ranks := start(t, d, byFlags, 3, 3, "-n 13 -every 3 -steps 1000000000 -tolerance -1")
		ranks[0].AwaitOutput(t, "step 3:")
		ranks[2].Kill(t)
		wantFailure(t, ranks[:2], "aborted: lost rank 2", "aborted: rank 0: lost rank 2", "aborted: rank 1: lost rank 2", "ncclRemoteError", "ncclSystemError")
	})
}

func TestTheOthersFailWhenARankNeverJoins(t *testing.T) {
	jobtest.Each(t, func(t *testing.T, d cuda.Device) {
		wantFailure(t, start(t, d, byFlags, 2, 3, "-timeout 500ms"), "joining took over 500ms")
	})
}

func TestBadFlagsAreNamed(t *testing.T) {
	for flags, want := range map[string]string{
		"-size 4 -n 3": "-n is 3, and must be from 4", "-every 0": "-every is 0", "-rank 1": "the rank is 1", "64": `"64" is not a flag`,
	} {
		wantFailure(t, start(t, cuda.CPU(), byFlags, 1, 1, flags), want)
	}
}

func TestNCCLStaysOnLoopbackWithTheJob(t *testing.T) {
	for address, want := range map[string]string{"": "lo", ":1": "lo", "127.0.0.1:1": "lo", "::1": "lo", "head": "", "10.0.0.1:1": ""} {
		t.Setenv("NCCL_SOCKET_IFNAME", "")
		OK(t, confineNCCL(address))
		Equal(t, address, os.Getenv("NCCL_SOCKET_IFNAME"), want)
	}
}
