// Tensorcores times kernels that use package tile against cuBLAS, Triton and cuDNN, and checks their results
// against float64. The rivals run in Python, which needs PyTorch and Triton. Both sides take
// the median of a tenth of a second's runs, on normal random numbers and with the cache cleared.
//
//	go run ./bench/tensorcores
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/weft-gpu/weft/cuda"
)

//go:generate go tool weft gen

type benchmark struct {
	name   string
	make   func(*inputs, sizes) work
	sizes  []sizes
	rivals []string
	// tiles is the value of WEFT_TILES.
	tiles string
}

var products = []sizes{{4096, 4096, 4096}, {8192, 8192, 8192}, {2048, 14336, 4096}, {4000, 5000, 3000}}

var benchmarks = []benchmark{
	{"bf16", plainProduct, products, []string{"cuBLAS", "Triton"}, ""},
	{"bf16, bias, GELU", layerWork, products, []string{"cuBLAS+GELU"}, ""},
	{"FP8", float8Work, products[:1], []string{"cuBLASLt"}, ""},
	{"causal, 64", attentionWork(launchAttend64, 128, 64), []sizes{{32, 4096, 64}}, []string{"cuDNN", "FlashAttention-2"}, ""},
	{"causal, 128", attentionWork(launchAttend128, 256, 128), []sizes{{32, 4096, 128}}, []string{"cuDNN", "FlashAttention-2"}, ""},
	{"bf16, portable", plainProduct, products, []string{"cuBLAS"}, "portable"},
}

// measure returns the median time of a launch whose result is right.
func measure(s *cuda.Stream, w *work) (time.Duration, error) {
	if err := w.check(s); err != nil {
		return 0, err
	}
	const cacheBytes = 256 << 20
	cache, err := cuda.AllocUninit[int32](s, cacheBytes/4)
	if err != nil {
		return 0, err
	}
	defer cache.Close()
	// Each run is queued behind the last, so that the GPU never rests.
	times := func(runs int) (each []time.Duration, all time.Duration, err error) {
		events := make([]*cuda.Event, 2*runs+1)
		for i := range events {
			if events[i], err = s.Context().NewEvent(); err != nil {
				return nil, 0, err
			}
			defer events[i].Close()
		}
		err = events[0].Record(s)
		for i := range runs {
			err = errors.Join(err, cache.Fill(s, 0), events[2*i+1].Record(s), w.launch(), events[2*i+2].Record(s))
		}
		if err = errors.Join(err, s.Sync()); err != nil {
			return nil, 0, err
		}
		for i := range runs {
			d, e := events[2*i+2].Since(events[2*i+1])
			each, err = append(each, d), errors.Join(err, e)
		}
		all, e := events[2*runs].Since(events[0])
		return each, all, errors.Join(err, e)
	}
	_, five, err := times(5)
	if err != nil {
		return 0, err
	}
	runs := int(125*time.Millisecond*5/max(five, time.Millisecond/10)) + 1
	each, _, err := times(runs)
	if err != nil {
		return 0, err
	}
	each = slices.Sorted(slices.Values(each[runs/5:]))
	return each[len(each)/2], nil
}

// run prints a line for each size, and then the geometric mean of each ratio. r may be nil.
func (b benchmark) run(out io.Writer, r *rivals) (err error) {
	if err := os.Setenv("WEFT_TILES", b.tiles); err != nil {
		return err
	}
	ctx, err := cuda.Open()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, ctx.Close()) }()
	logs, counts := map[string]float64{}, map[string]float64{}
	for _, s := range b.sizes {
		in := &inputs{s: ctx.Stream()}
		w := b.make(in, s)
		ours, err := measure(in.s, &w)
		if err = errors.Join(in.err, err, in.close()); err != nil {
			return fmt.Errorf("%s, %v: %w", b.name, s, err)
		}
		fmt.Fprintf(out, "%-17s %-16v %5.0f TFLOP/s", b.name, s, w.flops/ours.Seconds()/1e12)
		for _, rival := range b.rivals {
			if r == nil {
				break
			}
			theirs, err := r.time(rival, s)
			if err != nil {
				return err
			}
			if ratio := theirs.Seconds() / ours.Seconds(); ratio > 0 {
				fmt.Fprintf(out, "   %.3f of %s's %.0f", ratio, rival, w.flops/theirs.Seconds()/1e12)
				logs[rival], counts[rival] = logs[rival]+math.Log(ratio), counts[rival]+1
			}
		}
		fmt.Fprintln(out)
	}
	for _, rival := range b.rivals {
		if counts[rival] > 1 {
			fmt.Fprintf(out, "%-17s geometric mean: %.3f of %s\n", b.name, math.Exp(logs[rival]/counts[rival]), rival)
		}
	}
	return nil
}

func run(python, pattern string) (err error) {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return err
	}
	// This also keeps the GPU's context between the benchmarks.
	ctx, err := cuda.Open()
	if err != nil {
		return err
	}
	defer ctx.Close()
	if ctx.Device().IsCPU() {
		return errors.New("the benchmarks need a GPU")
	}
	fmt.Println(ctx.Device())
	var r *rivals
	if python != "" {
		if r, err = startRivals(python); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, r.close()) }()
	}
	for _, b := range benchmarks {
		if wanted.MatchString(b.name) {
			err = errors.Join(err, b.run(os.Stdout, r))
		}
	}
	return err
}

func main() {
	python := flag.String("python", "python3", "the `command` that runs the rivals, or nothing for none")
	pattern := flag.String("run", "", "run only the benchmarks whose names match a `regexp`")
	flag.Parse()
	if err := run(*python, *pattern); err != nil {
		log.Fatal(err)
	}
}
