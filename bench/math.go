package main

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/weft-gpu/weft/bench/internal/functions"
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/nvrtc"
)

// sumLauncher launches a kernel of package functions, or its twin.
type sumLauncher[T float32 | float64] func(s *cuda.Stream, shape cuda.Shape, out, xs, ys cuda.Slice[T], step T, n int32) error

// mathFunction is a function that is timed against libdevice's.
type mathFunction struct {
	name, cpp string
	// The arguments are random, so the threads of a warp take different paths.
	lo, hi float64
	narrow sumLauncher[float32]
	wide   sumLauncher[float64]
	want   func(x, y float64) float64
}

func unary(f func(float64) float64) func(x, y float64) float64 {
	return func(x, _ float64) float64 { return f(x) }
}

var mathFunctions = []mathFunction{
	{"Exp", "exp(x)", -20, 20, functions.LaunchExpOf32, functions.LaunchExpOf64, unary(math.Exp)},
	{"Log", "log(x)", 0.5, 1000, functions.LaunchLogOf32, functions.LaunchLogOf64, unary(math.Log)},
	{"Pow", "pow(x, y)", 0.5, 4, functions.LaunchPowOf32, functions.LaunchPowOf64, math.Pow},
	{"Sin", "sin(x)", -10, 10, functions.LaunchSinOf32, functions.LaunchSinOf64, unary(math.Sin)},
	{"Cos", "cos(x)", -10, 10, functions.LaunchCosOf32, functions.LaunchCosOf64, unary(math.Cos)},
	{"Tan", "tan(x)", -1.5, 1.5, functions.LaunchTanOf32, functions.LaunchTanOf64, unary(math.Tan)},
	{"Sincos", "both(x)", -10, 10, functions.LaunchSincosOf32, functions.LaunchSincosOf64, unary(func(x float64) float64 { return math.Sin(x) + math.Cos(x) })},
	{"Asin", "asin(x)", -0.9, 0.9, functions.LaunchAsinOf32, functions.LaunchAsinOf64, unary(math.Asin)},
	{"Acos", "acos(x)", -0.9, 0.9, functions.LaunchAcosOf32, functions.LaunchAcosOf64, unary(math.Acos)},
	{"Atan", "atan(x)", -4, 4, functions.LaunchAtanOf32, functions.LaunchAtanOf64, unary(math.Atan)},
	{"Atan2", "atan2(x, y)", -10, 10, functions.LaunchAtan2Of32, functions.LaunchAtan2Of64, math.Atan2},
	{"Tanh", "tanh(x)", -4, 4, functions.LaunchTanhOf32, functions.LaunchTanhOf64, unary(math.Tanh)},
	{"Erf", "erf(x)", -3, 3, functions.LaunchErfOf32, functions.LaunchErfOf64, unary(math.Erf)},
	{"Erfc", "erfc(x)", -3, 3, functions.LaunchErfcOf32, functions.LaunchErfcOf64, unary(math.Erfc)},
}

// mathTwins returns the kernels of package functions in C++.
func mathTwins() nvrtc.Source {
	var b strings.Builder
	b.WriteString(`
__device__ float both(float x) { float s, c; sincosf(x, &s, &c); return s + c; }
__device__ double both(double x) { double s, c; sincos(x, &s, &c); return s + c; }
#define SUM(name, T, f) \
  extern "C" __global__ void __launch_bounds__(256) name(T* out, const T* xs, const T* ys, T step, int n) { \
    int i = blockIdx.x * blockDim.x + threadIdx.x; \
    T total = 0, x = xs[i], y = ys[i]; \
    for (int k = 0; k < n; k++, x += step, y += step) total += f; \
    out[i] = total; \
  }
`)
	for _, m := range mathFunctions {
		fmt.Fprintf(&b, "SUM(%[1]sOf32, float, %[2]s)\nSUM(%[1]sOf64, double, %[2]s)\n", m.name, m.cpp)
	}
	return nvrtc.Source{Name: "math.cu", Text: b.String()}
}

func runMath() (report, error) {
	ctx, err := cuda.Open()
	if err != nil {
		return report{}, err
	}
	defer ctx.Close()
	if ctx.Device().IsCPU() {
		return report{}, errors.New("there is no GPU to time; weft doctor says why")
	}
	twins, err := ctx.Compile(mathTwins())
	if err != nil {
		return report{}, err
	}
	r := report{heading: ctx.Device().Name(), twins: map[string]float64{}}
	narrow, wide := table{title: "float32", rival: "libdevice", mean: true}, table{title: "float64", rival: "libdevice", mean: true}
	for _, m := range mathFunctions {
		narrow.figures = append(narrow.figures, timeSums(r, ctx, twins, m.name+"Of32", m, m.narrow))
		wide.figures = append(wide.figures, timeSums(r, ctx, twins, m.name+"Of64", m, m.wide))
	}
	r.tables = []table{narrow, wide}
	return r, nil
}

// timeSums checks and times a kernel, and the one of that name among the twins.
func timeSums[T float32 | float64](r report, ctx *cuda.Context, twins *cuda.Module, name string, m mathFunction, ours sumLauncher[T]) figure {
	twin, err := twins.Function(name)
	if err != nil {
		return figure{name: name, err: err}
	}
	theirs := func(s *cuda.Stream, shape cuda.Shape, out, xs, ys cuda.Slice[T], step T, n int32) error {
		return twin.Launch(s, shape, out, xs, ys, step, n)
	}
	var ms [2]float64
	for i, launch := range []sumLauncher[T]{ours, theirs} {
		err = errors.Join(err, sums(m, launch, 1<<12, 512).verify(ctx, sizes{}, func(checked trial) (err error) {
			ms[i], err = timeKernel(ctx, checked)
			return err
		}))
	}
	f := r.pair(name, ms[0], ms[1], "ms")
	f.err = err
	return f
}

// sums has each thread of so many blocks add up the function at so many points.
func sums[T float32 | float64](m mathFunction, launch sumLauncher[T], blocks int, points int32) benchmark {
	const step = 0x1p-16
	return benchmark{m.name, func(f *fixture) trial {
		n := blocks * 256
		argument := func(r *rand.Rand, _ int) T { return T(m.lo + (m.hi-m.lo)*r.Float64()) }
		out, xs, ys := filled(f, n, T(math.NaN())), generate(f, n, argument), generate(f, n, argument)
		shape := cuda.Blocks(gpu.Dim{X: blocks}, gpu.Dim{X: 256})
		return trial{
			launch: func() error { return launch(f.s, shape, out.dev, xs.dev, ys.dev, step, points) },
			check: func() error {
				got := fetch(f, out)
				return sample(n, 256, func(i int) error {
					var want float64
					x, y := xs.host[i], ys.host[i]
					for range points {
						want += m.want(float64(x), float64(y))
						x, y = x+step, y+step
					}
					return near(got[i]/T(points), want/float64(points), 1e-4)
				})
			},
		}
	}}
}
