package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/weft-gpu/weft/cuda"
)

const (
	benchPackage = "github.com/weft-gpu/weft/bench"
	// cpuElements is large enough to hide a launch, and small enough to stay in
	// the cache, where a loop's own cost shows.
	cpuElements = 1 << 18
)

// runCPU times the CPU device. Code layout alone can move a tight loop by 2×,
// so it builds this program under several layouts and takes the median.
func runCPU(layouts int, dir string) (report, error) {
	var cores []int
	for n := 1; n < runtime.GOMAXPROCS(0); n *= 2 {
		cores = append(cores, n)
	}
	cores = append(cores, runtime.GOMAXPROCS(0))

	byCores := map[int]samples{}
	for _, n := range cores {
		byCores[n] = samples{}
	}
	exe := filepath.Join(dir, "bench.exe")
	for seed := range layouts {
		if _, err := execute(exec.Command("go", "build", fmt.Sprintf("-ldflags=-randlayout=%d", seed+1), "-o", exe, benchPackage)); err != nil {
			return report{}, err
		}
		for _, n := range cores {
			cmd := exec.Command(exe)
			cmd.Env = append(os.Environ(), childVariable+"=cpu", fmt.Sprintf("GOMAXPROCS=%d", n))
			out, err := execute(cmd)
			if err := cmp.Or(err, parseFigures(string(out), byCores[n], map[string]checksum{})); err != nil {
				return report{}, err
			}
		}
	}
	took := func(name string, cores int) float64 { return middle(byCores[cores][name]) }

	r := report{heading: fmt.Sprintf("%v, median of %d layouts", cuda.CPU(), layouts), twins: map[string]float64{}}
	one, many := table{title: "One core", rival: "Go loop"}, table{title: "More cores", rival: "Linear"}
	for _, name := range []string{"triad-each", "triad"} {
		one.figures = append(one.figures, r.pair(name, took(name, 1), took("loop", 1), "ms"))
	}
	for _, name := range []string{"triad-each", "integrate"} {
		for _, n := range cores[1:] {
			many.figures = append(many.figures, r.pair(fmt.Sprintf("%s on %d", name, n), took(name, n), took(name, 1)/float64(n), "ms"))
		}
	}
	r.tables = []table{one, many}
	return r, nil
}

//go:noinline
func triadLoop(a, b, c []float32, s float32) {
	for i := range a {
		a[i] = b[i] + s*c[i]
	}
}

// cpuFigures prints the times of one build on the cores that GOMAXPROCS allows.
func cpuFigures() error {
	ctx, err := cuda.Open(cuda.WithDevice(cuda.CPU()))
	if err != nil {
		return err
	}
	defer ctx.Close()
	// Each batch ends in one wait, so that waking the waiter is not what is timed.
	clock := func(name string, call func() error) error {
		const calls = 8
		took, err := median(2, 11, func() (time.Duration, error) {
			start := time.Now()
			for range calls {
				if err := call(); err != nil {
					return 0, err
				}
			}
			err := ctx.Stream().Sync()
			return time.Since(start) / calls, err
		})
		fmt.Println(name, milliseconds(took), "ms")
		return err
	}

	f := &fixture{s: ctx.Stream()}
	a, b, c := f.floats(cpuElements), f.floats(cpuElements), f.floats(cpuElements)
	if err := clock("loop", func() error { triadLoop(a.host, b.host, c.host, 0.5); return f.err }); err != nil {
		return err
	}
	for _, b := range []benchmark{{"triad-each", triad(true)}, {"triad", triad(false)}, {"integrate", integrate}} {
		if err := b.verify(ctx, sizes{n: cpuElements, items: 1 << 13}, func(t trial) error { return clock(b.name, t.launch) }); err != nil {
			return fmt.Errorf("%s: %w", b.name, err)
		}
	}
	return nil
}
