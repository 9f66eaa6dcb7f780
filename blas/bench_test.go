package blas_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/weft-gpu/weft/blas"
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/ffi"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/internal/testing/standin"
	"github.com/weft-gpu/weft/internal/testing/testenv"
	"github.com/weft-gpu/weft/sys/cublas"
)

// BenchmarkGemmAgainstC reports, as x-C, the time of a product of order 4096 over
// that of the same call from C, on the same memory and stream.
func BenchmarkGemmAgainstC(b *testing.B) {
	const n = 4096
	c := loadC(b, devicetest.GPU(b))
	b.Run("float32", func(b *testing.B) { againstC(b, c, n, 4, func(v float32) float32 { return v }, blas.Gemm[float32]) })
	b.Run("float16", func(b *testing.B) {
		againstC(b, c, n, 40, gpu.ToFloat16[float32], blas.GemmHalf[gpu.Float16, gpu.Float16])
	})
}

// fromC is testdata/gemm.c, linked to the cuBLAS that this process uses.
type fromC struct {
	library ffi.Library
	s       *cuda.Stream
}

func loadC(tb testing.TB, ctx *cuda.Context) *fromC {
	path, errLoad := cublas.Load()
	source, errRead := os.ReadFile(filepath.Join("testdata", "gemm.c"))
	ok(tb, errLoad, errRead)
	const variable = "WEFT_TEST_GEMM"
	wheel := filepath.Join(filepath.Dir(path), "..", "include")
	tb.Setenv(variable, standin.BuildLibrary(tb, "gemm.so", string(source), "-O2", "-I"+testenv.CUDAInclude(tb), "-I"+wheel, "-xnone", path))
	c := &fromC{ffi.Library{Name: "the C side", Variable: variable}, ctx.Stream()}
	ok(tb, c.library.Load(), c.call("gemm_open", uintptr(c.s.Raw())))
	tb.Cleanup(func() { ok(tb, c.call("gemm_close")) })
	return c
}

func (c *fromC) call(symbol string, args ...uintptr) error {
	return c.s.Context().Do(func() error {
		if status := cublas.Status(ffi.Call(c.library.Lookup(symbol), args...)); status != cublas.CUBLAS_STATUS_SUCCESS {
			return status
		}
		return nil
	})
}

type gemmFunc[T any] func(*cuda.Stream, blas.Transpose, blas.Transpose, float32, blas.General[T], blas.General[T], float32, blas.General[T]) error

// againstC times runs of calls, with the wait for them. The sides take turns to go
// first, since a GPU's clock drifts as it warms.
func againstC[T comparable](b *testing.B, c *fromC, n, calls int, convert func(float32) T, gemm gemmFunc[T]) {
	s, values := c.s, make([]T, n*n)
	random := rand.New(rand.NewPCG(1, 2))
	for i := range values {
		values[i] = convert(float32(random.IntN(5)-2) / 2)
	}
	x, y, z := upload(b, s, values...), upload(b, s, values...), upload(b, s, values...)
	defer func() { ok(b, x.Close(), y.Close(), z.Close()) }()
	var half uintptr
	if _, is := any(values[0]).(gpu.Float16); is {
		half = 1
	}
	sides := [2]func(){
		func() {
			for range calls {
				ok(b, gemm(s, blas.NoTrans, blas.NoTrans, 1, blas.NewGeneral(n, n, x), blas.NewGeneral(n, n, y), 0, blas.NewGeneral(n, n, z)))
			}
		},
		func() {
			ok(b, c.call("gemm_queue", uintptr(calls), uintptr(n), half, uintptr(x.Raw()), uintptr(y.Raw()), uintptr(z.Raw())))
		},
	}
	var firstRows [2][]T
	for i, side := range sides {
		ok(b, z.Slice(0, n).Fill(s, convert(float32(i))))
		side()
		firstRows[i] = download(b, s, z.Slice(0, n))
	}
	if !slices.Equal(firstRows[0], firstRows[1]) {
		b.Fatal("Go and C give different products")
	}

	var ratios, seconds []float64
	for b.Loop() {
		var took [2]time.Duration
		for _, i := range []int{0, 1, 1, 0} {
			start := time.Now()
			sides[i]()
			ok(b, s.Sync())
			took[i] += time.Since(start)
		}
		ratios, seconds = append(ratios, float64(took[0])/float64(took[1])), append(seconds, took[0].Seconds()/float64(2*calls))
	}
	slices.Sort(ratios)
	slices.Sort(seconds)
	b.ReportMetric(ratios[len(ratios)/2], "x-C")
	b.ReportMetric(2e-12*float64(n)*float64(n)*float64(n)/seconds[len(seconds)/2], "TFLOP/s")
	b.ReportMetric(0, "ns/op")
}
