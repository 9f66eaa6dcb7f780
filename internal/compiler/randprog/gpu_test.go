package randprog_test

import (
	"bytes"
	"crypto/subtle"
	"encoding/gob"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/cudaimpl"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler"
	"github.com/weft-gpu/weft/internal/compiler/randprog"
	"github.com/weft-gpu/weft/internal/devicetest"
	"github.com/weft-gpu/weft/internal/testenv"
)

var (
	saveTo   = flag.String("save", "", "write compiled programs and Go's results to a `folder`, for a GPU host with no Go")
	loadFrom = flag.String("load", "", "run the programs that -save wrote to a `folder`")
)

// bundle is all that a GPU needs to test a batch.
type bundle struct {
	Samples []sample
	Source  string
	Kernels []*abi.Kernel
}

func TestGPUMatchesGo(t *testing.T) {
	if *saveTo != "" {
		if err := os.MkdirAll(*saveTo, 0o777); err != nil {
			t.Fatal(err)
		}
		eachBundle(t, save)
		return
	}
	// Locals that recur are copied into each frame, and some here are large.
	ctx := devicetest.GPU(t, cuda.WithStackSize(32<<10))
	testenv.NVRTC(t)
	run := &gpuRun{ctx: ctx, big: uploadBig(t, ctx.Stream())}
	t.Cleanup(func() { t.Logf("%d programs: %v", run.programs.Load(), &run.tally) })
	if *loadFrom == "" {
		eachBundle(t, run.bundle)
		return
	}
	names, err := filepath.Glob(filepath.Join(*loadFrom, "*.gob"))
	if len(names) == 0 {
		t.Fatalf("no programs in %s: %v", *loadFrom, err)
	}
	for _, name := range names {
		run.bundle(t, load(t, name))
	}
}

func eachBundle(t *testing.T, use func(*testing.T, *bundle)) {
	eachBatch(t, func(t *testing.T, batch []sample) {
		source, kernels, err := compile(t, batch, compiler.Config{})
		if err != nil {
			t.Fatal(err)
		}
		use(t, &bundle{batch, source, kernels})
	})
}

// flip turns each wanted memory into its difference from the input's, or back.
func (b *bundle) flip() {
	for _, s := range b.Samples {
		for i, want := range s.Want {
			subtle.XORBytes(want.Memory, want.Memory, s.Inputs[i].Memory)
		}
	}
}

// save leaves out what the seeds give, which is random and wouldn't compress.
func save(t *testing.T, b *bundle) {
	b.flip()
	for i, s := range b.Samples {
		b.Samples[i].Program = &randprog.Program{Seed: s.Seed}
	}
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(b); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(*saveTo, fmt.Sprint(b.Samples[0].Seed, ".gob")), data.Bytes(), 0o666); err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T, name string) (b *bundle) {
	data, err := os.ReadFile(name)
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(&b)
	}
	if err != nil {
		t.Fatal(err)
	}
	for i, s := range b.Samples {
		b.Samples[i].Program = randprog.Generate(s.Seed)
	}
	b.flip()
	return b
}

func uploadBig(t *testing.T, s *cuda.Stream) cuda.Slice[uint8] {
	big, err := cuda.Alloc[uint8](s, randprog.BigBytes)
	if errors.Is(err, cuda.ErrOutOfMemory) {
		t.Skipf("needs over 4 GiB on the GPU: %v", err)
	} else if err != nil {
		t.Fatal(err)
	}
	for offset, window := range randprog.BigWindows() {
		if err := big.Slice(offset, offset+len(window)).CopyFrom(s, window); err != nil {
			t.Fatal(err)
		}
	}
	return big.ReadOnly()
}

type gpuRun struct {
	ctx *cuda.Context
	big cuda.Slice[uint8]
	tally
}

// bundle runs the programs in parallel, since NVRTC takes most of the time.
func (r *gpuRun) bundle(t *testing.T, b *bundle) {
	for i, s := range b.Samples {
		t.Run(s.Kernel, func(t *testing.T) {
			t.Parallel()
			code := &cudaimpl.Code{Kernel: *b.Kernels[i], Source: b.Source}
			if code.Kernel.Image == "" { // Its variables are compiled in, and this process has none to compare them with.
				code.Kernel.Variables, code.Kernel.Types = nil, nil
			}
			if err := r.program(s, code); err != nil {
				s.fail(t, err)
			}
		})
	}
}

func (r *gpuRun) program(s sample, code *cudaimpl.Code) (err error) {
	stream, err := r.ctx.NewStream()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stream.Close()) }()
	r.programs.Add(1)
	launch := launcherFor(s, code)
	for i := range s.Inputs {
		in := &s.Inputs[i]
		if s.Want[i].Endless || in.Blocks != 0 {
			continue
		}
		memory, err := cuda.Upload(stream, in.Memory)
		if err != nil {
			return err
		}
		if err := launch(stream, in, memory, r.big.Slice(0, in.BigLen)); err != nil {
			return err
		}
		got, panicked, err := finish(stream, in, memory)
		if err != nil {
			return fmt.Errorf("%s: %w", describe(in), err)
		}
		r.count(panicked != nil)
		if err := s.compare(i, &code.Kernel, got, panicked); err != nil {
			return err
		}
	}
	return nil
}

// finish waits for a launch, and returns its memory. That of one that panicked
// can't be downloaded, and is given as it was.
func finish(s *cuda.Stream, in *randprog.Input, memory cuda.Slice[byte]) (_ []byte, _ *randprog.Panic, err error) {
	defer func() { err = errors.Join(err, memory.Close()) }()
	got := bytes.Clone(in.Memory)
	err = s.Sync()
	if p, ok := errors.AsType[*cuda.PanicError](err); ok {
		position := func(d gpu.Dim) [3]int { return [3]int{d.X, d.Y, d.Z} }
		return got, &randprog.Panic{Block: position(p.Block), Thread: position(p.Thread), File: p.File, Line: p.Line, Message: p.Message}, nil
	}
	if err == nil {
		err = memory.Download(s, got)
	}
	return got, nil, err
}

type launcher func(s *cuda.Stream, in *randprog.Input, memory, big cuda.Slice[byte]) error

// launcherFor stands in for weft gen. The runtime needs only the elements' sizes.
func launcherFor(s sample, code *cudaimpl.Code) launcher {
	return map[int]func(int, *cudaimpl.Code) launcher{
		1: withX[uint8], 2: withX[uint16], 4: withX[uint32], 8: withX[uint64], 16: withX[[4]uint32],
	}[s.ElemBytes[0]](s.ElemBytes[2], code)
}

func withX[X any](zBytes int, code *cudaimpl.Code) launcher {
	return map[int]func(*cudaimpl.Code) launcher{
		1: typed[X, uint8], 2: typed[X, uint16], 4: typed[X, uint32], 8: typed[X, uint64], 16: typed[X, [4]uint32],
	}[zBytes](code)
}

type arguments[X, Z any] struct {
	N, M int
	X, Y cuda.Slice[X]
	Z    cuda.Slice[Z]
	Big  cuda.Slice[uint8]
	Out  cuda.Slice[uint64]
}

func typed[X, Z any](code *cudaimpl.Code) launcher {
	kernel := cudaimpl.NewKernel[arguments[X, Z]](code, nil)
	return func(s *cuda.Stream, in *randprog.Input, memory, big cuda.Slice[byte]) error {
		x, xErr := view[X](memory, in.X)
		y, yErr := view[X](memory, in.Y)
		z, zErr := view[Z](memory, in.Z)
		out, outErr := view[uint64](memory, in.Out)
		if err := errors.Join(xErr, yErr, zErr, outErr); err != nil {
			return err
		}
		dim := func(d [3]int) gpu.Dim { return gpu.Dim{X: d[0], Y: d[1], Z: d[2]} }
		return kernel.Launch(s, cuda.Blocks(dim(in.Grid), dim(in.Block)), arguments[X, Z]{in.N, in.M, x, y, z, big, out})
	}
}

func view[T any](memory cuda.Slice[byte], span randprog.Span) (cuda.Slice[T], error) {
	return cuda.Reinterpret[T](memory.Slice(span.Offset, span.Offset+span.Len*int(reflect.TypeFor[T]().Size())))
}
