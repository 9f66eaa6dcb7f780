package randprog_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/randprog"
	"github.com/weft-gpu/weft/internal/testing/testenv"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the first program's seed")
	count     = flag.Uint64("programs", 60, "the number of programs")
	onlySized = flag.Bool("sized", false, "leave out the programs that are not of the sized family")
	keep      = flag.String("keep", "", "a `folder` to write the programs that fail to")
)

// batchSize spreads the fixed cost of go build.
const batchSize = 100

// sample is a program with what Go makes of each of its inputs.
type sample struct {
	*randprog.Program
	Want []randprog.Outcome
	// Code is from all the passes.
	Code code
}

// tally counts what was compared.
type tally struct{ programs, launches, fast, conditional, panicked atomic.Int64 }

func (c *tally) count(panicked bool) {
	c.launches.Add(1)
	if panicked {
		c.panicked.Add(1)
	}
}

func (c *tally) String() string {
	return fmt.Sprintf("%d launches, of which %d panicked", c.launches.Load(), c.panicked.Load())
}

// eachBatch calls test, in parallel subtests, with the programs that the flags select.
func eachBatch(t *testing.T, test func(*testing.T, []sample)) {
	testenv.Go(t)
	end := *firstSeed + *count
	for first := *firstSeed; first < end; first += batchSize {
		t.Run(fmt.Sprint("from", first), func(t *testing.T) {
			t.Parallel()
			var programs []*randprog.Program
			for seed := first; seed < min(first+batchSize, end); seed++ {
				if !*onlySized || randprog.IsSized(seed) {
					programs = append(programs, randprog.Generate(seed))
				}
			}
			var batch []sample
			for _, p := range programs {
				batch = append(batch, sample{Program: p})
			}
			if bisect(t, batch, func(batch []sample) error { return compileSamples(t, batch) }) > 0 {
				return
			}
			for _, s := range batch {
				addEdges(s.Program, &s.Code.Kernel)
			}
			outcomes, err := randprog.RunWithGo(t.TempDir(), programs)
			if err != nil {
				t.Fatal(err)
			}
			for i := range batch {
				batch[i].Want = outcomes[i]
			}
			test(t, batch)
		})
	}
}

// bisect calls try with a batch, and after an error with its halves, down to
// the programs at fault. It gives up after a few of those.
func bisect(t *testing.T, batch []sample, try func([]sample) error) (failures int) {
	err := try(batch)
	switch {
	case err == nil:
		return 0
	case len(batch) == 1:
		batch[0].fail(t, err, "")
		return 1
	}
	if failures = bisect(t, batch[:len(batch)/2], try); failures < 3 {
		failures += bisect(t, batch[len(batch)/2:], try)
	}
	if failures == 0 {
		t.Errorf("seeds %d to %d fail only together: %v", batch[0].Seed, batch[len(batch)-1].Seed, err)
		return 1
	}
	return failures
}

// fail reports a program, with the PTX that went wrong if there is any.
func (s sample) fail(t *testing.T, err error, ptx string) {
	t.Helper()
	t.Errorf("-seed=%d -programs=1: %v", s.Seed, err)
	if *keep == "" {
		return
	}
	if err := os.MkdirAll(*keep, 0o777); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{s.File: s.Source, s.Kernel + ".ptx": ptx, "common.go": randprog.Common} {
		if err := os.WriteFile(filepath.Join(*keep, name), []byte(text), 0o666); err != nil {
			t.Error(err)
		}
	}
}

// compare says how what a device did with input i differs from what Go did.
func (s sample) compare(i int, k *abi.Kernel, memory []byte, panicked *randprog.Panic) error {
	in, want := &s.Inputs[i], &s.Want[i]
	var err error
	switch {
	case panicked != nil:
		if err = s.comparePanic(want.Panics, panicked); err == nil {
			err = s.compareMemory(in, memory, s.withoutWritten(in, k, memory))
		}
	case len(want.Panics) > 0:
		err = fmt.Errorf("no panic, but Go has %+v", want.Panics[0])
	default:
		if err = s.compareMemory(in, memory, want.Memory); err == nil && !bytes.Equal(memory, s.withoutWritten(in, k, memory)) {
			err = fmt.Errorf("a slice changed that isn't marked as written: %+v", k.Params)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", describe(in), err)
	}
	return nil
}

func describe(in *randprog.Input) string {
	return fmt.Sprintf("n=%d m=%d signed=%d unsigned=%d dims=%v x=%v y=%v z=%v len(big)=%d grid=%v block=%v from block %d",
		in.N, in.M, in.Signed, in.Unsigned, in.Dims, in.X, in.Y, in.Z, in.BigLen, in.Grid, in.Block, in.FirstBlock)
}

func (s sample) comparePanic(want []randprog.Panic, got *randprog.Panic) error {
	if len(want) == 0 {
		return fmt.Errorf("panic %+v, but Go has none", *got)
	}
	nearest := want[0]
	for _, w := range want {
		if s.Mode != randprog.Each && (w.Block != got.Block || w.Thread != got.Thread) {
			continue
		}
		nearest = w
		if w.File == path.Base(got.File) && w.Line == got.Line &&
			(w.Message == got.Message || strings.HasSuffix(s.Line(w.Line), randprog.Unordered)) {
			return nil
		}
	}
	return fmt.Errorf("panic %+v, but Go has %+v", *got, nearest)
}

// slice is one of the arguments that lie in an input's memory.
type slice struct {
	name string
	randprog.Span
	elemBytes int
}

func (s slice) end() int { return s.Offset + s.Len*s.elemBytes }

func (s sample) slices(in *randprog.Input) []slice {
	return []slice{{"x", in.X, s.ElemBytes[0]}, {"y", in.Y, s.ElemBytes[1]}, {"z", in.Z, s.ElemBytes[2]}, {"out", in.Out, 8}}
}

// withoutWritten returns the input's memory, except that the slices that the
// kernel is said to write are taken from after. Even a launch that panics must
// leave all else alone.
func (s sample) withoutWritten(in *randprog.Input, k *abi.Kernel, after []byte) []byte {
	memory := bytes.Clone(in.Memory)
	for _, arg := range s.slices(in) {
		for _, p := range k.Params {
			if p.Name == arg.name && p.Writes {
				copy(memory[arg.Offset:arg.end()], after[arg.Offset:])
			}
		}
	}
	return memory
}

func (s sample) compareMemory(in *randprog.Input, got, want []byte) error {
	for at := range want {
		if got[at] == want[at] {
			continue
		}
		for _, arg := range s.slices(in) {
			if arg.Offset <= at && at < arg.end() {
				i := (at - arg.Offset) / arg.elemBytes
				at = arg.Offset + i*arg.elemBytes
				return fmt.Errorf("%s[%d] has the bytes %x, want %x", arg.name, i, got[at:][:arg.elemBytes], want[at:][:arg.elemBytes])
			}
		}
		return fmt.Errorf("byte %d changed, which is outside every slice", at)
	}
	return nil
}
