package graph_test

import (
	"errors"
	"testing"
	"time"
	"unsafe"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/sys/cu"
)

// relay writes late, long after it has let the next kernel start. Each block reads another's result.
//
//weft:kernel dependent block=1
func relay(t gpu.Thread, dst, src []uint32, shift int) {
	b := t.Block().X
	v := src[(b+1)%len(src)+shift]
	linger(t, 200*time.Microsecond)
	dst[b] = v + 1
}

// awaitNext notes whether the flag goes up while it runs.
//
//weft:kernel dependent
func awaitNext(t gpu.Thread, met, flag []uint32, limit time.Duration) {
	for start := t.Now(); gpu.AtomicLoad(&flag[0]) == 0 && t.Now()-start < limit; {
		t.Pause(50 * time.Microsecond)
	}
	met[0] = gpu.AtomicLoad(&flag[0])
}

var four = cuda.Blocks(gpu.Dim{X: 4}, gpu.Dim{X: 1})

func TestADependentKernelReadsOnlyFinishedData(t *testing.T) {
	bothWays(t, func(r rig, ready func(work) func() error) {
		x, y := r.upload(0, 10, 20, 30), r.upload(0, 0, 0, 0)
		r.ok(ready(func(s *cuda.Stream) (err error) {
			for range 5 {
				err = errors.Join(err, launchRelay(s, four, y, x, 0), launchRelay(s, four, x, y, 0))
			}
			return err
		})())
		holds(r, x, 30, 40, 10, 20)
	})
}

func TestADependentKernelMissesNoPanic(t *testing.T) {
	bothWays(t, func(r rig, ready func(work) func() error) {
		x, y, z := r.upload(0, 0, 0, 0), r.upload(0, 0, 0, 0), r.upload(0, 0, 0, 0)
		err := ready(func(s *cuda.Stream) error {
			return errors.Join(launchRelay(s, four, y, x, 1), launchRelay(s, four, z, y, 0))
		})()
		for _, err := range []error{err, errorOf(z.At(r.s, 0))} {
			if p, ok := errors.AsType[*cuda.PanicError](err); !ok || p.Block.X != 2 {
				r.Errorf("got error %v, want the panic of block 2", err)
			}
		}
	})
}

func TestAnUpdateToAKernelThatDoesNotWaitLosesNoOrder(t *testing.T) {
	each(t, func(r rig) {
		x, y, z := r.upload(1, 2, 3, 4), r.upload(0, 0, 0, 0), r.upload(0, 0, 0, 0)
		followedBy := func(last work) *graph.Graph {
			return r.capture(func(s *cuda.Stream) error { return errors.Join(launchRelay(s, four, y, x, 0), last(s)) })
		}
		exec := r.instantiate(followedBy(func(s *cuda.Stream) error { return launchRelay(s, four, z, y, 0) }))
		r.ok(exec.Update(followedBy(func(s *cuda.Stream) error { return launchMix(s, four, z, y, 0) })), exec.Launch(r.s))
		holds(r, z, 3, 4, 5, 2)
	})
}

// dependentGPU skips the test unless kernels can start early, in graphs too.
func dependentGPU(t *testing.T) rig {
	t.Helper()
	r := newRig(t, devicetest.GPU(t))
	major := must(r.ctx.Device().Attribute(cu.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR))(r)
	if major < 9 || !cu.Has("cuGraphAddDependencies_v2") {
		t.Skip("needs compute capability 9.0 and CUDA 12.3")
	}
	return r
}

func TestDependentKernelsGetProgrammaticEdges(t *testing.T) {
	r := dependentGPU(t)
	x, y := r.upload(0, 0, 0, 0), r.upload(0, 0, 0, 0)
	exec := r.instantiate(r.capture(func(s *cuda.Stream) error {
		return errors.Join(launchRelay(s, four, y, x, 0), launchRelay(s, four, x, y, 0), launchMix(s, four, y, x, 0))
	}))
	const room = 8
	from, to, data, n := new([room]cu.CUgraphNode), new([room]cu.CUgraphNode), new([room]cu.CUgraphEdgeData), uint64(room)
	r.ok(r.ctx.Do(func() error { return cu.GraphGetEdges_v2(exec.RawGraph(), &from[0], &to[0], &data[0], &n) }))
	programmatic := 0
	for _, edge := range data[:n] {
		programmatic += int(edge.Type)
	}
	same(r, "programmatic edges", programmatic, 1)
	r.ok(exec.Close())
}

// Nothing of a Go kernel runs before its wait, so the next one here is PTX that has none.
func TestTheNextKernelStartsWhileADependentOneRuns(t *testing.T) {
	r := dependentGPU(t)
	m := must(r.ctx.LoadModule([]byte(`.version 7.0
.target sm_70
.address_size 64
.entry raise(.param .u64 flag) {
	.reg .b64 %a;
	ld.param.u64 %a, [flag];
	st.volatile.u32 [%a], 1;
	ret;
}`)))(r)
	raise, met, flag := must(m.Function("raise"))(r), r.upload(0), r.upload(0)
	address := new(flag.Raw())
	params, attr := new(unsafe.Pointer(address)), &cu.CUlaunchAttribute{Id: cu.CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION}
	*attr.Value.ProgrammaticStreamSerializationAllowed() = 1
	// Loading a kernel waits for the GPU, so each has run once before.
	r.ok(raise.Launch(r.s, one, met), launchAwaitNext(r.s, one, met, flag, 0), r.s.Sync())
	r.ok(r.s.Lend(func(raw cu.CUstream) error {
		config := &cu.CUlaunchConfig{GridDimX: 1, GridDimY: 1, GridDimZ: 1, BlockDimX: 1, BlockDimY: 1, BlockDimZ: 1, HStream: raw, Attrs: attr, NumAttrs: 1}
		return errors.Join(launchAwaitNext(r.s, one, met, flag, 2*time.Second), cu.LaunchKernelEx(config, raise.Raw(), params, nil))
	}, met, flag))
	holds(r, met, 1)
	r.ok(m.Close())
}
