package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/timing"
)

// benchmark is one kernel. A name that ends in -each has the plain name's twin.
type benchmark struct {
	name  string
	setup func(*fixture) trial
}

// trial is a kernel with its data. check holds after exactly one launch. If a
// launch spoils its input, prepare restores that, off the clock.
type trial struct {
	launch, check, prepare func() error
	// checksum takes the place of check where the twin has the same data. A
	// trial that has both is also checked at the small sizes.
	checksum func() checksum
}

// group is kernels that share a mean, and the C++ program that times their twins.
type group struct {
	title, program string
	benchmarks     []benchmark
	partial        bool
}

// The titles of the groups that the summary covers.
const (
	tenKernels     = "Ten kernels"
	fiveKernels    = "Five more kernels"
	suiteKernels   = "The suite"
	extraKernels   = "The extra ten"
	furtherKernels = "A further ten"
	unseenKernels  = "The unseen ten"
)

var kernelGroups = []group{
	{title: tenKernels, program: yardstickProgram, benchmarks: []benchmark{
		{"triad", triad(false)},
		{"reduce", reduce(false)},
		{"transpose", transpose},
		{"stencil", stencil},
		{"histogram", histogram(false)},
		{"sgemm", sgemm},
		{"nbody", nbody},
		{"blackscholes", blackScholes},
		{"mandelbrot", mandelbrot},
		{"spmv", spmv},
	}},
	{title: "With Each and Fill", program: yardstickProgram, benchmarks: []benchmark{
		{"triad-each", triad(true)},
		{"reduce-each", reduce(true)},
		{"histogram-each", histogram(true)},
	}},
	{title: fiveKernels, program: moreProgram, benchmarks: []benchmark{
		{"convolve", convolve},
		{"kmeans", kmeans},
		{"bfs", bfs},
		{"hash", hash},
		{"integrate", integrate},
	}},
	{title: suiteKernels, program: suiteProgram, benchmarks: []benchmark{
		{"srad", srad},
		{"stencil3d", stencil3D},
		{"lj", lennardJones},
		{"nw", needlemanWunsch},
		{"smithwaterman", smithWaterman},
		{"syr2k", syr2k},
		{"layernorm", layerNorm},
		{"xslookup", xsLookup},
		{"hashprobe", hashProbe},
		{"sha256", sha256},
	}},
	{title: extraKernels, program: extraProgram, benchmarks: []benchmark{
		{"hotspot", hotspot},
		{"ninepoint", ninePoint},
		{"biasgrad", biasGrad},
		{"standardize", standardize},
		{"permute", permute},
		{"resize", resize},
		{"btree", bTree},
		{"bvh", bvh},
		{"mriq", mriQ},
		{"tpacf", tpacf},
	}},
	{title: furtherKernels, program: furtherProgram, benchmarks: []benchmark{
		{"pathfinder", pathfinder},
		{"fdtd3d", fdtd3D},
		{"atax", atax},
		{"batchnorm", batchNorm},
		{"im2col", im2col},
		{"maxpool", maxPool},
		{"embedding", embedding},
		{"forest", forest},
		{"kdtree", kdTree},
		{"bitonic", bitonic},
	}},
	{title: unseenKernels, program: unseenProgram, benchmarks: []benchmark{
		{"laplace3d", laplace3D},
		{"wave", wave},
		{"lavamd", lavaMD},
		{"gramschmidt", gramSchmidt},
		{"gammagrad", gammaGrad},
		{"col2im", col2im},
		{"pixelshuffle", pixelShuffle},
		{"rope", rope},
		{"octree", octree},
		{"stab", stab},
	}},
	{title: "Small weights, ten launches", program: quantizedProgram, benchmarks: []benchmark{
		{"matvec_fp8", matVecFP8},
		{"matvec_int8", matVecInt8},
		{"matvec_int4", matVecInt4},
	}},
	{title: "Algorithms", program: cubProgram, benchmarks: []benchmark{
		{"algo/sum", algoSum},
		{"algo/scan", algoScan},
		{"algo/scan-in-place", algoScanInPlace},
		{"algo/filter", algoFilter},
		{"algo/sort", algoSort},
		{"algo/sort-pairs", algoSortPairs},
	}},
	{title: "More algorithms", program: cubProgram, benchmarks: []benchmark{
		{"algo/sum-rows", algoSumRows},
		{"algo/scan-rows", algoScanRows},
		{"algo/sort-rows", algoSortRows},
		{"algo/sort-by", algoSortBy},
		{"algo/run-lengths", algoRunLengths},
		{"algo/top-40", algoTopK(1)},
		{"algo/top-40-rows", algoTopK(64)},
	}},
}

func (g group) measure(ctx *cuda.Context, s sizes) table {
	t := table{title: g.title, rival: "C++", mean: !g.partial}
	for _, b := range g.benchmarks {
		f := figure{name: b.name, twin: "kernel/" + strings.TrimSuffix(b.name, "-each"), unit: "ms"}
		if g.program == cubProgram {
			t.rival, f.twin = "CUB", strings.TrimSuffix(b.name, "-in-place")
		}
		f.err = b.verify(ctx, s, func(checked trial) (err error) {
			if checked.checksum != nil {
				f.checksum = checked.checksum()
			}
			f.value, err = timeKernel(ctx, checked)
			return err
		})
		t.figures = append(t.figures, f)
	}
	return t
}

// verify runs the kernel once and checks its result. If that is right, it calls
// then while the data is still on the device.
func (b benchmark) verify(ctx *cuda.Context, s sizes, then func(trial) error) (err error) {
	f := &fixture{sizes: s, s: ctx.Stream()}
	defer func() { err = errors.Join(cmp.Or(err, f.err), f.close()) }()
	t := b.setup(f)
	if f.err != nil {
		return f.err
	}
	if t.prepare == nil {
		t.prepare = func() error { return nil }
	}
	if err := cmp.Or(t.prepare(), t.launch(), f.s.Sync()); err != nil {
		return err
	}
	if t.checksum == nil || s.small && t.check != nil {
		if wrong := t.check(); wrong != nil || f.err != nil {
			return cmp.Or(f.err, fmt.Errorf("wrong result: %w", wrong))
		}
	}
	return then(t)
}

// timeKernel returns the median device time of 21 launches, after 3 to warm up,
// in milliseconds.
func timeKernel(ctx *cuda.Context, t trial) (float64, error) {
	r, err := timing.Measure(ctx.Stream(), t.launch, timing.WithWarmUp(3), timing.WithRuns(21), timing.WithSetup(t.prepare))
	return milliseconds(r.Median), err
}

// median is for what the host's clock times.
func median(warmUp, runs int, measure func() (time.Duration, error)) (time.Duration, error) {
	times := make([]time.Duration, warmUp+runs)
	for i := range times {
		var err error
		if times[i], err = measure(); err != nil {
			return 0, err
		}
	}
	return middle(times[warmUp:]), nil
}
