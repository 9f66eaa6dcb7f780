package randprog_test

import (
	"cmp"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/cudaimpl"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/compiler"
	"github.com/weft-gpu/weft/internal/compiler/randprog/sweep"
	"github.com/weft-gpu/weft/internal/compiler/simrun"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/internal/testing/testenv"
)

var expressions = flag.Int("expressions", 2048, "the `number` of the sweep's expressions to try, which -seed picks; 0 means all")

var packed = flag.Bool("packed", false, "try only the sweep's expressions on the parts of words")

const (
	expressionsPerKernel = 64
	kernelsPerBatch      = 16
	// simulatedRows is the number of rows for each expression on the simulator. A GPU has all.
	simulatedRows = 4 * sweep.BlockSize
)

// sweepKernel is one kernel of the sweep for a seed.
type sweepKernel struct {
	Seed  uint64
	Index int
	Code  code
	exprs []*sweep.Expr
}

func (k *sweepKernel) source() source {
	name := fmt.Sprint("Sweep", k.Index)
	return source{name + ".go", name, sweep.Source(name, k.exprs)}
}

// planSweep deals out the expressions at random, so that the first few kernels
// are a fair sample. A limit of zero is none.
func planSweep(seed uint64, limit int) (kernels []*sweepKernel) {
	all := map[bool]func(uint64) []*sweep.Expr{false: sweep.Expressions, true: sweep.Packed}[*packed](seed)
	rand.New(rand.NewPCG(seed, 1)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	for exprs := range slices.Chunk(all, expressionsPerKernel) {
		if limit > 0 && len(kernels)*expressionsPerKernel >= limit {
			break
		}
		kernels = append(kernels, &sweepKernel{Seed: seed, Index: len(kernels), exprs: exprs})
	}
	return kernels
}

// eachSweepBatch calls use, in parallel subtests, with the kernels that the flags select.
func eachSweepBatch(t *testing.T, use func(*testing.T, []*sweepKernel)) {
	testenv.Go(t)
	for batch := range slices.Chunk(planSweep(*firstSeed, *expressions), kernelsPerBatch) {
		t.Run(fmt.Sprint("from", batch[0].Index), func(t *testing.T) {
			t.Parallel()
			var sources []source
			for _, k := range batch {
				sources = append(sources, k.source())
			}
			for i, c := range Try(compile(t, sources, compiler.Config{})).Must(t) {
				batch[i].Code = c
			}
			use(t, batch)
		})
	}
}

// check returns an error for each expression that has a wrong result.
func (k *sweepKernel) check(rows []sweep.Row, out []uint64) error {
	var errs []error
	for i, e := range k.exprs {
		errs = append(errs, e.Check(rows, out[i*len(rows):][:len(rows)]))
	}
	return errors.Join(errs...)
}

func TestSlowSweepOnSimulator(t *testing.T) {
	slowUnlessChosen(t)
	rows := slices.Collect(slices.Chunk(sweep.Rows(), simulatedRows))
	eachSweepBatch(t, func(t *testing.T, batch []*sweepKernel) {
		for _, k := range batch {
			for _, m := range k.Code.Modules {
				fast := k.Index%2 == 0
				if err := k.simulate(t, m.Text, fast, rows[k.Index/2%len(rows)]); err != nil {
					t.Errorf("kernel %d for %v: fast=%v: %v", k.Index, m.Target, fast, err)
				}
			}
		}
	})
}

func (k *sweepKernel) simulate(t *testing.T, ptx string, fast bool, rows []sweep.Row) error {
	program, err := simrun.Load(ptx)
	if err != nil {
		return err
	}
	out := make([]uint64, len(k.exprs)*len(rows))
	rowBytes, outBytes := Try(binary.Append(nil, binary.LittleEndian, rows)).Must(t), make([]byte, 8*len(out))
	l := &simrun.Launch{
		Kernel: &k.Code.Kernel, Grid: [3]int{len(rows) / sweep.BlockSize, len(k.exprs), 1}, Block: [3]int{sweep.BlockSize, 1, 1},
		Args:   []simrun.Arg{{Len: len(rows), ElemBytes: len(rowBytes) / len(rows)}, {Offset: len(rowBytes), Len: len(out), ElemBytes: 8}},
		Memory: []simrun.Segment{{Data: rowBytes}, {Offset: len(rowBytes), Data: outBytes}},
	}
	if l.Variant = l.Kernel.General(); fast {
		l.Variant = l.Variants()[0]
	}
	r, err := program.Run(l)
	if err != nil {
		return err
	}
	if r.Panic != nil {
		return fmt.Errorf("panic %+v", *r.Panic)
	}
	Try(binary.Decode(outBytes, binary.LittleEndian, out)).Must(t)
	return k.check(rows, out)
}

type sweepArguments struct {
	Rows cuda.Slice[sweep.Row]
	Out  cuda.Slice[uint64]
}

func TestSweepOnGPU(t *testing.T) {
	if *saveTo != "" {
		eachSweepBatch(t, func(t *testing.T, batch []*sweepKernel) { save(t, "sweep", uint64(batch[0].Index), batch) })
		return
	}
	ctx := devicetest.GPU(t)
	var saved []*sweepKernel
	if *loadFrom != "" {
		saved = load[*sweepKernel](t, "sweep")
		fillCache(t, len(saved), func(i int) error {
			return saved[i].Code.eachModule(ctx.Device(), func(c *cudaimpl.Code) error {
				_, err := cudaimpl.NewKernel[sweepArguments](c, nil).Function(ctx)
				return err
			})
		})
	}

	rows := sweep.Rows()
	onDevice := Try(cuda.Upload(ctx.Stream(), rows)).Must(t).ReadOnly()
	var counts tally
	t.Cleanup(func() { t.Logf("%d expressions, each on %d rows", counts.programs.Load(), len(rows)) })
	run := func(t *testing.T, batch []*sweepKernel) {
		for _, k := range batch {
			t.Run(fmt.Sprint("Sweep", k.Index), func(t *testing.T) {
				t.Parallel()
				counts.programs.Add(int64(len(k.exprs)))
				OK(t, k.Code.checkSource(k.source().text))
				OK(t, k.Code.eachModule(ctx.Device(), func(c *cudaimpl.Code) error { return k.launch(t, ctx, c, rows, onDevice) }))
			})
		}
	}
	if saved == nil {
		eachSweepBatch(t, run)
		return
	}
	plan := planSweep(saved[0].Seed, 0)
	for _, k := range saved {
		if k.Index < len(plan) { // or else checkSource refuses it
			k.exprs = plan[k.Index].exprs
		}
	}
	run(t, saved)
}

// launch runs the fastest variant, and the general one.
func (k *sweepKernel) launch(t *testing.T, ctx *cuda.Context, c *cudaimpl.Code, rows []sweep.Row, onDevice cuda.Slice[sweep.Row]) error {
	s := Try(ctx.NewStream()).Must(t)
	defer s.Close()
	out := make([]uint64, len(k.exprs)*len(rows))
	memory := Try(cuda.Alloc[uint64](s, 2*len(out))).Must(t)
	defer memory.Close()
	shape := cuda.Blocks(gpu.Dim{X: len(rows) / sweep.BlockSize, Y: len(k.exprs)}, gpu.Dim{X: sweep.BlockSize})
	for i, variant := range []int{0, c.Kernel.General()} {
		only := &cudaimpl.Code{Kernel: c.Kernel, PTX: c.PTX}
		only.Kernel.Variants = c.Kernel.Variants[variant:]
		kernel, results := cudaimpl.NewKernel[sweepArguments](only, nil), memory.Slice(i*len(out), (i+1)*len(out))
		if err := cmp.Or(kernel.Launch(s, shape, sweepArguments{onDevice, results}), results.Download(s, out)); err != nil {
			return err
		}
		if err := k.check(rows, out); err != nil {
			return fmt.Errorf("%s: %w", c.Kernel.Variants[variant].Entry, err)
		}
	}
	return nil
}
