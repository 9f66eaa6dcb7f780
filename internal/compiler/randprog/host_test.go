package randprog_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler"
	"github.com/weft-gpu/weft/internal/compiler/hostrun"
	"github.com/weft-gpu/weft/internal/compiler/randprog"
)

// bigOffset places the parameter big beyond any input's memory.
const bigOffset = 1 << 20

func TestGeneratedCodeMatchesGo(t *testing.T) {
	if testing.Short() {
		t.Skip("g++ takes long")
	}
	hostrun.Require(t)
	var counts tally
	t.Cleanup(func() { t.Logf("%d programs: %v; %d took the fast entry", *count, &counts, counts.fast.Load()) })
	eachBatch(t, func(t *testing.T, batch []sample) {
		for name, cfg := range map[string]compiler.Config{
			"optimised": {Verify: true},
			"plain":     {Verify: true, NoOptimize: true},
		} {
			t.Run(name, func(t *testing.T) {
				bisect(t, batch, func(batch []sample) error { return runOnHost(t, batch, cfg, &counts) })
			})
		}
	})
}

// runOnHost returns an error if the batch doesn't build, and reports wrong
// results itself.
func runOnHost(t *testing.T, batch []sample, cfg compiler.Config, counts *tally) error {
	source, kernels, err := compile(t, batch, cfg)
	if err != nil {
		return err
	}
	program, err := hostrun.Build(t.TempDir(), source)
	if err != nil {
		return err
	}
	defer program.Close()
	for i, s := range batch {
		if s.Mode == randprog.Cooperative {
			continue // hostrun has no barriers
		}
		if err := s.launchOnHost(program, kernels[i], counts); err != nil {
			s.fail(t, err)
		}
	}
	return nil
}

func (s sample) launchOnHost(program *hostrun.Program, k *abi.Kernel, counts *tally) error {
	for i := range s.Inputs {
		for _, fast := range []bool{false, true} {
			l := s.hostLaunch(&s.Inputs[i], k)
			if l.Fast = fast; s.Want[i].Endless || fast && !l.FastAllowed() {
				continue
			}
			r, err := program.Run(l)
			if err != nil {
				return fmt.Errorf("fast=%v: %s: %w", fast, describe(&s.Inputs[i]), err)
			}
			counts.count(r.Panic != nil)
			if fast {
				counts.fast.Add(1)
			}
			var panicked *randprog.Panic
			if p := r.Panic; p != nil {
				panicked = &randprog.Panic{Block: p.Block, Thread: p.Thread, File: p.File, Line: p.Line, Message: p.Message}
			}
			if err := s.compare(i, k, l.Memory[0].Data, panicked); err != nil {
				return fmt.Errorf("fast=%v: %w", fast, err)
			}
			if r.Leaked || r.Allocs != r.Frees {
				return fmt.Errorf("fast=%v: the heap is not as it was: %+v", fast, r)
			}
		}
	}
	return nil
}

func (s sample) hostLaunch(in *randprog.Input, k *abi.Kernel) *hostrun.Launch {
	l := &hostrun.Launch{
		Kernel: k, Grid: in.Grid, Block: in.Block, FirstBlock: in.FirstBlock, Blocks: in.Blocks,
		Memory: []hostrun.Segment{{Data: bytes.Clone(in.Memory)}},
	}
	for offset, window := range randprog.BigWindows() {
		l.Memory = append(l.Memory, hostrun.Segment{Offset: bigOffset + offset, Data: window})
	}
	var args []hostrun.Arg
	for _, arg := range s.slices(in) {
		args = append(args, hostrun.Arg{Offset: arg.Offset, Len: arg.Len, ElemBytes: arg.elemBytes})
	}
	big := hostrun.Arg{Offset: bigOffset, Len: in.BigLen, ElemBytes: 1}
	l.Args = []hostrun.Arg{hostrun.Int(in.N), hostrun.Int(in.M), args[0], args[1], args[2], big, args[3]}
	return l
}
