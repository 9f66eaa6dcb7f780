package cuda_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/internal/testing/testenv"
	"github.com/weft-gpu/weft/nvrtc"
	"github.com/weft-gpu/weft/sys/cu"
)

const addOnePTX = `.version 7.0
.target sm_70
.address_size 64
.visible .entry addOne(.param .u64 p) {
	.reg .u64 a;
	ld.param.u64 a, [p];
	red.add.u32 [a], 1;
	ret;
}`

const kernelsCU = `
struct __align__(16) Pair { double x, y; };
extern "C" {
__device__ unsigned counter[2];
__global__ void mixed(double *out, char c, Pair p, short s, float f, bool b, long long l) {
	out[0] = c; out[1] = p.x - p.y; out[2] = s; out[3] = f; out[4] = b; out[5] = l;
}
__global__ void count() { atomicAdd(&counter[1], counter[0]); }
__global__ void sumInto(unsigned **table, int n) { for (int i = 1; i < n; i++) table[0][0] += table[i][0]; }
__global__ void __launch_bounds__(128) tile(float *x) {
	__shared__ float fixed[256];
	extern __shared__ float dynamic[];
	fixed[threadIdx.x] = dynamic[threadIdx.x] = x[threadIdx.x];
	__syncthreads();
	x[threadIdx.x] = fixed[(threadIdx.x + 1) % 256] + dynamic[0];
}
}`

func compileKernels(tb testing.TB, ctx *cuda.Context, opts ...cuda.ModuleOption) *cuda.Module {
	tb.Helper()
	return try(ctx.Compile(nvrtc.Source{Name: "kernels.cu", Text: kernelsCU}, opts...)).must(tb)
}

func function(tb testing.TB, m *cuda.Module, name string) *cuda.Function {
	tb.Helper()
	return try(m.Function(name)).must(tb)
}

func wantAddsOne(tb testing.TB, ctx *cuda.Context, m *cuda.Module) {
	tb.Helper()
	s := ctx.Stream()
	d := upload[uint32](tb, s, 41)
	ok(tb, function(tb, m, "addOne").Launch(s, one, d))
	wantElems(tb, s, d, 42)
}

// fatbinOf wraps a cubin in a fatbin of one entry.
func fatbinOf(cubin []byte, arch int) []byte {
	le := binary.LittleEndian
	cubin = append(cubin, make([]byte, -len(cubin)&7)...)
	head := make([]byte, 16+64)
	le.PutUint64(head, 0x0010_0001_ba55ed50)
	le.PutUint64(head[8:], uint64(64+len(cubin)))
	entry := head[16:]
	le.PutUint64(entry, 64<<32|0x0101_0002)
	le.PutUint64(entry[8:], uint64(len(cubin)))
	le.PutUint64(entry[24:], uint64(arch)<<32|0x0001_0007)
	le.PutUint64(entry[40:], 0x11)
	return slices.Concat(head, cubin)
}

func TestModulesLoadFromEachFormat(t *testing.T) {
	ctx := devicetest.GPU(t)
	cubin := try(ctx.Link([]nvrtc.Input{{Name: "a.ptx", Format: nvrtc.FormatPTX, Data: []byte(addOnePTX)}})).must(t).Code
	for ext, image := range map[string][]byte{".ptx": []byte(addOnePTX), ".cubin": cubin, ".fatbin": fatbinOf(cubin, ctx.Device().Arch())} {
		t.Log(ext)
		wantAddsOne(t, ctx, try(ctx.LoadModule(image)).must(t))
		path := filepath.Join(t.TempDir(), "code"+ext)
		ok(t, os.WriteFile(path, image, 0o600))
		wantAddsOne(t, ctx, try(ctx.LoadModuleFile(path)).must(t))
		for _, keep := range []int{0, 5, len(image) / 2} {
			wantText(t, errorOf(ctx.LoadModule(image[:keep])), "load module")
		}
	}
	wantText(t, errorOf(ctx.LoadModule([]byte("\xb1\x43\x62\x46 .version and then an address"))), "not PTX, a cubin or a fatbin")
	wantIs(t, errorOf(ctx.LoadModuleFile("missing.ptx")), os.ErrNotExist)
}

func TestTheDriversCompilerTakesOptionsAndGivesLogs(t *testing.T) {
	ctx := devicetest.GPU(t)
	err := errorOf(ctx.LoadModule([]byte(strings.Replace(addOnePTX, "red.add", "blue.add", 1))))
	wantIs(t, err, cu.CUDA_ERROR_INVALID_PTX)
	wantText(t, err, "line 7")
	wantText(t, errorOf(ctx.LoadModule([]byte(addOnePTX), cuda.WithJIT(cu.CU_JIT_INFO_LOG_BUFFER, 8))), "does not take the number")

	// A number that differs at each run keeps the driver from using its cache.
	hungry := fmt.Sprintf(`extern "C" __global__ void hungry(float *x) {
		float v[64];
		#pragma unroll
		for (int i = 0; i < 64; i++) v[i] = x[i * 7];
		__syncthreads();
		#pragma unroll
		for (int i = 0; i < 64; i++) x[i] = v[63 - i] + %d;
	}`, time.Now().UnixMicro()%1_000_000)
	ptx := try(nvrtc.Compile(nvrtc.Source{Text: hungry}, nvrtc.PTX(ctx.Device().Arch()))).must(t).Code
	free := try(ctx.LoadModule(ptx)).must(t)
	tight := try(ctx.LoadModule(ptx, cuda.WithJIT(cu.CU_JIT_MAX_REGISTERS, 32), cuda.WithJIT(cu.CU_JIT_LOG_VERBOSE, 1))).must(t)
	if a, b := try(function(t, free, "hungry").Info()).must(t), try(function(t, tight, "hungry").Info()).must(t); a.Registers <= 32 || b.Registers > 32 {
		t.Errorf("%d registers with no limit, and %d with one of 32", a.Registers, b.Registers)
	}
	wantText(t, errors.New(tight.Log()), "registers")
}

func TestCUDAArgumentsAreCheckedAndPassed(t *testing.T) {
	type pair struct{ X, Y float64 }
	type args struct {
		Out cuda.Slice[float64]
		C   int8
		P   pair
		S   int16
		F   float32
		B   bool
		L   int
	}
	ctx := devicetest.GPU(t)
	s, m := ctx.Stream(), compileKernels(t, ctx)
	f, out := function(t, m, "mixed"), zeros[float64](t, s, 6)
	list := []any{out, int8(1), pair{5, 3}, int16(-3), float32(4.5), true, 1 << 40}
	ok(t, f.Launch(s, one, list...))
	wantElems(t, s, out, 1, 2, -3, 4.5, 1, 1<<40)
	k := try(cuda.Bind[args](f)).must(t)
	launch := func() { ok(t, k.Launch(s, one, args{out, 9, pair{1, 2}, 8, 7, false, -6})) }
	equal(t, "allocations", testing.AllocsPerRun(100, launch), 0)

	with := func(i int, v any) []any { return slices.Replace(slices.Clone(list), i, i+1, v) }
	wantText(t, f.Launch(s, one, list[:6]...), "launch mixed", "takes 7 arguments, not 6")
	wantText(t, f.Launch(s, one, with(4, 4.5)...), "argument 5", "float64 is passed as 8 bytes, and the kernel takes 4")
	wantText(t, f.Launch(s, one, with(0, new(float64))...), "argument 1", "holds a pointer")
	wantText(t, f.Launch(s, one, with(0, nil)...), "argument 1", "nil")
	wantText(t, errorOf(cuda.Bind[pair](f)), "takes 7 arguments, not 2")
	wantText(t, f.Launch(devicetest.GPU(t).Stream(), one, list...), "another context")
	wantText(t, function(t, m, "tile").Launch(s, cuda.Blocks(gpu.Dim{X: 1}, gpu.Dim{X: 256}), out), "kernel's limit of 128")
	wantText(t, try(saxpyKernel().Function(ctx)).must(t).Launch(s, one), "through its launcher")
	wantIs(t, errorOf(m.Function("absent")), cu.CUDA_ERROR_NOT_FOUND)
	wantElems(t, s, out, 9, -1, 8, 7, 0, -6)
}

func TestCUDAKernelsLaunchCooperativelyAndInClusters(t *testing.T) {
	ctx := devicetest.GPU(t)
	s := ctx.Stream()
	m := try(ctx.Compile(nvrtc.Source{Text: `
		extern "C" __global__ void meet(unsigned *arrived, unsigned *seen) {
			atomicAdd(arrived, 1);
			while (*(volatile unsigned *)arrived < gridDim.x) {}
			seen[blockIdx.x] = *(volatile unsigned *)arrived;
		}
		extern "C" __global__ void clusterSize(unsigned *size) {
		#if __CUDA_ARCH__ >= 900
			asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(*size));
		#endif
		}`})).must(t)
	meet, p := function(t, m, "meet"), try(ctx.Device().Properties()).must(t)
	n := try(meet.ActiveBlocks(one)).must(t) * p.Multiprocessors
	blocks := func(n int) cuda.Shape { return cuda.Blocks(gpu.Dim{X: n}, gpu.Dim{X: 1}) }
	arrived, seen := zeros[uint32](t, s, 1), zeros[uint32](t, s, n)
	wantText(t, meet.Launch(s, blocks(n+1).Cooperative(), arrived, seen), fmt.Sprint("limit of ", n))
	ok(t, meet.Launch(s, blocks(n).Cooperative(), arrived, seen))
	wantElems(t, s, seen, repeat(uint32(n), n)...)
	if p.Clusters {
		f := function(t, m, "clusterSize")
		largest := try(f.MaxClusterSize(blocks(16))).must(t)
		for _, size := range []int{2, largest} {
			ok(t, f.Launch(s, blocks(size).Cluster(gpu.Dim{X: size}), arrived))
			wantElems(t, s, arrived, uint32(size))
		}
	}
}

func TestModuleGlobalsAreOrderedAgainstLaunches(t *testing.T) {
	ctx := devicetest.GPU(t)
	a, b, m := ctx.Stream(), newStream(t, ctx), compileKernels(t, ctx)
	counter, count := try(cuda.ModuleGlobal[uint32](m, "counter")).must(t), function(t, m, "count")
	wantText(t, errorOf(cuda.ModuleGlobal[[3]byte](m, "counter")), "8 bytes")
	g := newGate(t, ctx).block(a)
	ok(t, counter.Set(a, 0, 5))
	ok(t, count.Launch(b, cuda.Blocks(gpu.Dim{X: 3}, gpu.Dim{X: 1})))
	g.openSoon()
	wantElems(t, a, counter, 5, 15)
	ok(t, m.Close())
	wantIs(t, errorOf(counter.At(a, 0)), cuda.ErrClosed)
	wantIs(t, count.Launch(a, one), cuda.ErrClosed)
	wantIs(t, errorOf(count.Info()), cuda.ErrClosed)
}

func TestAModuleLivesAsLongAsItsFunctionsAndLaunches(t *testing.T) {
	ctx := devicetest.GPU(t)
	s := ctx.Stream()
	d := zeros[uint32](t, s, 1)
	f := function(t, try(ctx.LoadModule([]byte(addOnePTX))).must(t), "addOne")
	runtime.GC()
	time.Sleep(5 * time.Millisecond)
	ok(t, f.Launch(s, one, d))

	m := try(ctx.LoadModule([]byte(addOnePTX))).must(t)
	g, last := newGate(t, ctx), function(t, m, "addOne")
	g.block(s)
	ok(t, last.Launch(s, one, d))
	ok(t, m.Close())
	g.open()
	wantElems(t, s, d, 2)
	runtime.KeepAlive(f)
}

func TestModuleHooksRunWhileTheModuleWorks(t *testing.T) {
	ctx := devicetest.GPU(t)
	s := ctx.Stream()
	var seen []uint32
	load := func(v uint32) *cuda.Module {
		return compileKernels(t, ctx,
			cuda.OnLoad(func(m *cuda.Module) error { return try(cuda.ModuleGlobal[uint32](m, "counter")).must(t).Fill(s, v) }),
			cuda.OnUnload(func(m *cuda.Module) error {
				seen = append(seen, download(t, s, try(cuda.ModuleGlobal[uint32](m, "counter")).must(t))[0])
				return nil
			}))
	}
	m := load(1)
	load(2)
	ok(t, errors.Join(m.Close(), m.Close()))
	refused := errors.New("refused")
	wantIs(t, errorOf(ctx.LoadModule([]byte(addOnePTX), cuda.OnLoad(func(*cuda.Module) error { return refused }))), refused)
	ok(t, ctx.Close())
	ok(t, differ(seen, []uint32{1, 2}))
}

func TestAPointerTableKeepsAndOrdersItsTargets(t *testing.T) {
	ctx := devicetest.GPU(t)
	a, b := ctx.Stream(), newStream(t, ctx)
	sumInto := function(t, compileKernels(t, ctx), "sumInto")
	sum, x, y, twenty := upload[uint32](t, a, 1), zeros[uint32](t, a, 1), upload[uint32](t, a, 300), upload[uint32](t, a, 20)
	table := try(cuda.PointerTable(a, sum, x.ReadOnly(), y.ReadOnly())).must(t)
	ok(t, y.Close())
	upload[uint32](t, a, 0) // would take y's memory
	g := newGate(t, ctx).blockThenCopy(a, x, twenty)
	ok(t, sumInto.Launch(b, one, table, int32(3)))
	g.openSoon()
	wantElems(t, a, sum, 321)
}

const (
	mainCU = `#include "scale.h"
__constant__ float offset[2];
extern __device__ float twist(float);
template <class T> __global__ void apply(T *x) { x[threadIdx.x] = twist(scale(x[threadIdx.x])) + offset[threadIdx.x % 2]; }
extern "C" __global__ void run(float *x) { x[threadIdx.x] = twist(scale(x[threadIdx.x])) + offset[threadIdx.x % 2]; }`
	scaleH  = `template <class T> __device__ T scale(T x) { return 10 * x; }`
	twistCU = `__device__ float twist(float x) { return -x; }`
)

func TestSeveralFilesCompileLinkAndRun(t *testing.T) {
	ctx := devicetest.GPU(t)
	s, dir := ctx.Stream(), t.TempDir()
	var inputs []nvrtc.Input
	for name, text := range map[string]string{"main.cu": mainCU, "scale.h": scaleH, "twist.cu": twistCU} {
		ok(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	for _, name := range []string{"main.cu", "twist.cu"} {
		inputs = append(inputs, try(nvrtc.ReadInput(filepath.Join(dir, name))).must(t))
	}
	check := func(m *cuda.Module, kernel string) {
		t.Helper()
		d := upload[float32](t, s, 1, 2, 3)
		ok(t, try(cuda.ModuleGlobal[float32](m, "offset")).must(t).CopyFrom(s, []float32{0.5, 100}))
		ok(t, function(t, m, kernel).Launch(s, cuda.Blocks(gpu.Dim{X: 1}, gpu.Dim{X: 3}), d))
		wantElems(t, s, d, -9.5, 80, -29.5)
	}
	target := try(ctx.Target()).must(t)
	check(try(ctx.LoadModule(try(ctx.Link(inputs)).must(t).Code)).must(t), "run")
	check(try(ctx.LoadModule(try(nvrtc.Link(inputs, target, nvrtc.LinkOptions{LTO: true})).must(t).Code)).must(t), "run")

	// An instance of a template, by its C++ name, through link-time optimisation.
	src := nvrtc.Source{Name: inputs[0].Name, Text: mainCU, Names: []string{"apply<float>"}}
	unit := try(nvrtc.Compile(src, nvrtc.LTOIR(target.Arch))).must(t)
	linked := try(nvrtc.Link([]nvrtc.Input{unit.Input(), inputs[1]}, target, nvrtc.LinkOptions{})).must(t)
	check(try(ctx.LoadModule(linked.Code)).must(t), unit.Names["apply<float>"])
	src.Text += twistCU
	check(try(ctx.Compile(src)).must(t), "apply<float>")

	t.Run("binaries from nvcc", func(t *testing.T) {
		nvcc := testenv.Tool(t, "nvcc")
		for name, flag := range map[string]string{"twist.cubin": "-cubin", "twist.fatbin": "-fatbin", "twist.o": "-c", "twist.a": "-lib"} {
			path := filepath.Join(dir, name)
			cmd := exec.CommandContext(t.Context(), nvcc, fmt.Sprint("-arch=sm_", target.Arch), "-rdc=true", flag, filepath.Join(dir, "twist.cu"), "-o", path)
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%s: %v\n%s", name, err, out)
			}
			both := []nvrtc.Input{inputs[0], try(nvrtc.ReadInput(path)).must(t)}
			check(try(ctx.LoadModule(try(ctx.Link(both)).must(t).Code)).must(t), "run")
			check(try(ctx.LoadModule(try(nvrtc.Link(both, target, nvrtc.LinkOptions{})).must(t).Code)).must(t), "run")
		}
	})

	wantText(t, errorOf(ctx.Link(inputs[:1])), "twist")
	wantIs(t, errorOf(ctx.Link([]nvrtc.Input{unit.Input()})), errors.ErrUnsupported)
	failure, _ := errors.AsType[*nvrtc.Error](errorOf(ctx.Compile(nvrtc.Source{Name: "bad.cu", Text: "__global__ void f() { oops; }"})))
	if failure == nil || !strings.Contains(failure.Log, "bad.cu(1)") || !strings.Contains(failure.Log, "oops") {
		t.Errorf("compile error: %v", failure)
	}
}

func TestFunctionAttributesAndOccupancy(t *testing.T) {
	ctx := devicetest.GPU(t)
	p, f := try(ctx.Device().Properties()).must(t), function(t, compileKernels(t, ctx), "tile")
	if info := try(f.Info()).must(t); info.MaxBlockThreads != 128 || info.SharedMemory != 1024 || info.Registers == 0 || info.Arch != p.Arch {
		t.Errorf("%+v", info)
	}
	const carveout = cu.CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT
	ok(t, f.SetCacheConfig(cu.CU_FUNC_CACHE_PREFER_SHARED))
	ok(t, f.SetSharedMemoryConfig(cu.CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE))
	ok(t, f.SetAttribute(carveout, 100))
	equal(t, "carve-out", try(f.Attribute(carveout)).must(t), 100)

	block := cuda.Blocks(gpu.Dim{X: 16}, gpu.Dim{X: 128})
	equal(t, "active blocks", try(f.ActiveBlocks(block)).must(t), p.ThreadsPerMultiprocessor/128)
	all := try(ctx.Device().Attribute(cu.CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)).must(t)
	equal(t, "with all the shared memory", try(f.ActiveBlocks(block.SharedMemory(p.SharedMemoryPerBlock-1024))).must(t), max(all/(p.SharedMemoryPerBlock+1024), 1))
	forFour := try(f.AvailableSharedMemory(block, 4)).must(t)
	equal(t, "with what four can have", try(f.ActiveBlocks(block.SharedMemory(forFour))).must(t), 4)
	equal(t, "with a byte more", try(f.ActiveBlocks(block.SharedMemory(forFour+1))).must(t), 3)

	threads, blocks, err := f.BestBlock(nil)
	ok(t, err)
	equal(t, "best block", [2]int{threads, blocks}, [2]int{128, p.Multiprocessors * p.ThreadsPerMultiprocessor / 128})
	threads, _, err = f.BestBlock(func(threads int) int { return max(threads-64, 0) << 10 })
	ok(t, err)
	equal(t, "best block when large ones are greedy", threads, 64)

	fixed := try(tiledKernel().Function(ctx)).must(t)
	threads, _, err = fixed.BestBlock(nil)
	ok(t, err)
	equal(t, "best block of a Go kernel with a fixed one", threads, 64)

	clustered := block.Cluster(gpu.Dim{X: 4})
	if !p.Clusters {
		wantIs(t, errorOf(f.ActiveClusters(clustered)), errors.ErrUnsupported)
		return
	}
	if size := try(f.MaxClusterSize(block)).must(t); size < 8 || size > 16 {
		t.Errorf("clusters of up to %d blocks", size)
	}
	if n := try(f.ActiveClusters(clustered)).must(t); n < 1 || 4*n > blocks {
		t.Errorf("%d clusters of 4, with room for %d blocks", n, blocks)
	}
}
