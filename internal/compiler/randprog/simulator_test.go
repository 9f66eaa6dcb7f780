package randprog_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler"
	"github.com/weft-gpu/weft/internal/compiler/opt"
	"github.com/weft-gpu/weft/internal/compiler/randprog"
	"github.com/weft-gpu/weft/internal/compiler/simrun"
)

// bigOffset places the parameter big beyond any input's memory.
const bigOffset = 1 << 20

func TestSimulatorMatchesGo(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles each program many times")
	}
	var counts tally
	t.Cleanup(func() { t.Logf("%d programs: %v; %d were plain", *count, &counts, counts.fast.Load()) })
	eachBatch(t, func(t *testing.T, batch []sample) {
		s := &simulation{tally: &counts, tried: map[string]bool{}, failed: map[uint64]bool{}}
		try := func(name string, cfg compiler.Config) {
			t.Run(name, func(t *testing.T) {
				bisect(t, batch, func(batch []sample) error { return s.batch(t, batch, cfg) })
			})
		}
		try("optimised", compiler.Config{Verify: true})
		try("plain", compiler.Config{Verify: true, NoOptimize: true})
		for _, pass := range opt.Optional() {
			try("without-"+pass, compiler.Config{Skip: []string{pass}})
		}
	})
}

// simulation runs a batch as compiled in several ways.
type simulation struct {
	*tally
	// tried has the modules that have run. Leaving out a pass changes few of them.
	tried map[string]bool
	// failed has the seeds that have been reported.
	failed map[uint64]bool
}

// batch returns an error if the batch doesn't compile, and reports wrong results itself.
func (sim *simulation) batch(t *testing.T, batch []sample, cfg compiler.Config) error {
	codes, err := compile(t, sourcesOf(batch), cfg)
	if err != nil {
		return err
	}
	for i, s := range batch {
		for _, m := range codes[i].Modules {
			if sim.tried[m.Text] || sim.failed[s.Seed] {
				continue
			}
			sim.tried[m.Text] = true
			if err := sim.module(s, &codes[i].Kernel, m.Text); err != nil {
				sim.failed[s.Seed] = true
				s.fail(t, fmt.Errorf("for %v: %w", m.Target, err), m.Text)
			}
		}
	}
	return nil
}

func (sim *simulation) module(s sample, k *abi.Kernel, ptx string) error {
	program, err := simrun.Load(ptx)
	if err != nil {
		return err
	}
	for i := range s.Inputs {
		if s.Want[i].Endless {
			continue
		}
		for _, variant := range s.simulatedLaunch(&s.Inputs[i], k).Variants() {
			l := s.simulatedLaunch(&s.Inputs[i], k)
			l.Variant, l.Seed = variant, s.Seed+uint64(i)
			if err := sim.launch(program, l, s, i); err != nil {
				return fmt.Errorf("%s: %w", k.Variants[variant].Entry, err)
			}
		}
	}
	return nil
}

func (sim *simulation) launch(program *simrun.Program, l *simrun.Launch, s sample, input int) error {
	r, err := program.Run(l)
	if err != nil {
		return fmt.Errorf("%s: %w", describe(&s.Inputs[input]), err)
	}
	sim.count(r.Panic != nil)
	if l.Variant != l.Kernel.General() {
		sim.fast.Add(1)
	}
	var panicked *randprog.Panic
	if p := r.Panic; p != nil {
		panicked = &randprog.Panic{Block: p.Block, Thread: p.Thread, File: p.File, Line: p.Line, Message: p.Message}
	}
	if err := s.compare(input, l.Kernel, l.Memory[0].Data, panicked); err != nil {
		return err
	}
	if r.Leaked || r.Allocs != r.Frees {
		return fmt.Errorf("the heap is not as it was: %+v", r)
	}
	return nil
}

func (s sample) simulatedLaunch(in *randprog.Input, k *abi.Kernel) *simrun.Launch {
	l := &simrun.Launch{
		Kernel: k, Grid: in.Grid, Block: in.Block, FirstBlock: in.FirstBlock, Blocks: in.Blocks,
		Memory: []simrun.Segment{{Data: bytes.Clone(in.Memory)}},
	}
	for offset, window := range randprog.BigWindows() {
		l.Memory = append(l.Memory, simrun.Segment{Offset: bigOffset + offset, Data: window})
	}
	var args []simrun.Arg
	for _, arg := range s.slices(in) {
		args = append(args, simrun.Arg{Offset: arg.Offset, Len: arg.Len, ElemBytes: arg.elemBytes})
	}
	big := simrun.Arg{Offset: bigOffset, Len: in.BigLen, ElemBytes: 1}
	l.Args = []simrun.Arg{simrun.Int(in.N), simrun.Int(in.M), args[0], args[1], args[2], big, args[3]}
	return l
}
