package programs

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"log"
	"os"
	"path"
	"runtime"
	"runtime/debug"
	"unsafe"

	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/randprog"
)

type kernel struct {
	name string
	mode randprog.Mode
	call func(gpu.Thread, *randprog.Input)
}

var big []uint8

// Main reads the inputs of each kernel, and writes their outcomes.
func Main() {
	debug.SetGCPercent(5) // of a heap that is nearly all big
	big = make([]uint8, randprog.BigBytes)
	for offset, window := range randprog.BigWindows() {
		copy(big[offset:], window)
	}
	var inputs [][]randprog.Input
	if err := gob.NewDecoder(os.Stdin).Decode(&inputs); err != nil {
		log.Fatal(err)
	}
	outcomes := make([][]randprog.Outcome, len(inputs))
	for i, k := range kernels {
		for _, in := range inputs[i] {
			outcomes[i] = append(outcomes[i], k.launch(in))
		}
	}
	if err := gob.NewEncoder(os.Stdout).Encode(outcomes); err != nil {
		log.Fatal(err)
	}
}

func bind[X, Y, Z any](k func(gpu.Thread, int, int, []X, []Y, []Z, []uint8, []uint64, int32, uint32, dimensions)) func(gpu.Thread, *randprog.Input) {
	return func(t gpu.Thread, in *randprog.Input) {
		k(t, in.N, in.M, view[X](in, in.X), view[Y](in, in.Y), view[Z](in, in.Z), big[:in.BigLen:in.BigLen], view[uint64](in, in.Out),
			in.Signed, in.Unsigned, dimensions(in.Dims))
	}
}

// view is sound because elements hold no pointers, and spans are aligned.
func view[T any](in *randprog.Input, s randprog.Span) []T {
	if s.Len == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&in.Memory[s.Offset])), s.Len)
}

func (k kernel) launch(in randprog.Input) randprog.Outcome {
	if k.mode == randprog.Cooperative {
		return k.launchBothWays(in)
	}
	if k.mode == randprog.Each {
		in.Grid, in.Block = [3]int{1, 1, 1}, [3]int{randprog.OutWords, 1, 1}
	}
	if in.Blocks == 0 {
		in.Blocks = in.Grid[0] * in.Grid[1]
	}
	outcome := randprog.Outcome{Memory: in.Memory}
	for b := in.FirstBlock; b < in.FirstBlock+in.Blocks; b++ {
		for i := range in.Block[0] * in.Block[1] {
			p := randprog.Panic{Block: [3]int{b % in.Grid[0], b / in.Grid[0]}, Thread: [3]int{i % in.Block[0], i / in.Block[0]}}
			gpu.Fuel = 3000
			k.thread(gpu.Thread{InBlock: dim(p.Thread), InGrid: dim(p.Block), Threads: dim(in.Block), Blocks: dim(in.Grid)}, &in, &p)
			if gpu.Fuel < 0 {
				return randprog.Outcome{Endless: true}
			}
			if p.File != "" {
				outcome.Panics = append(outcome.Panics, p)
			}
		}
	}
	return outcome
}

func dim(d [3]int) gpu.Dim { return gpu.Dim{X: d[0], Y: d[1], Z: d[2]} }

// launchBothWays runs blocks and threads in two opposite orders, to show that
// the program has no race.
func (k kernel) launchBothWays(in randprog.Input) randprog.Outcome {
	again := in
	again.Memory = bytes.Clone(in.Memory)
	if !k.cooperate(&in, false) || !k.cooperate(&again, true) {
		return randprog.Outcome{Endless: true}
	}
	if !bytes.Equal(in.Memory, again.Memory) {
		log.Fatalf("the result of %s depends on the order of its threads", k.name)
	}
	return randprog.Outcome{Memory: in.Memory}
}

// cooperate reports whether the launch came to an end.
func (k kernel) cooperate(in *randprog.Input, backwards bool) bool {
	size := in.Block[0] * in.Block[1]
	for b := range in.Grid[0] {
		if backwards {
			b = in.Grid[0] - 1 - b
		}
		team := &gpu.Block{}
		gpu.Fuel = 300 * size
		team.Run(size, backwards, func(rank int) {
			p := randprog.Panic{Block: [3]int{b}, Thread: [3]int{rank % in.Block[0], rank / in.Block[0]}}
			k.thread(gpu.Thread{InBlock: dim(p.Thread), InGrid: dim(p.Block), Threads: dim(in.Block), Blocks: dim(in.Grid), Team: team}, in, &p)
			if p.File != "" && gpu.Fuel >= 0 {
				log.Fatalf("%s panicked: %+v", k.name, p)
			}
		})
		if gpu.Fuel < 0 {
			return false
		}
	}
	return true
}

// thread runs one thread, and fills in p if it panics.
func (k kernel) thread(t gpu.Thread, in *randprog.Input, p *randprog.Panic) {
	defer func() {
		v := recover()
		if v == nil {
			return
		}
		pcs := make([]uintptr, 16)
		frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs)])
		for more := true; more; {
			var f runtime.Frame
			if f, more = frames.Next(); path.Base(path.Dir(f.File)) == "programs" {
				p.File, p.Line, p.Message = path.Base(f.File), f.Line, fmt.Sprint(v)
				return
			}
		}
		log.Fatal("no line for the panic: ", v)
	}()
	k.call(t, in)
}
