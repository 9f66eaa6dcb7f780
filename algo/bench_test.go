package algo_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/weft-gpu/weft/algo"
	"github.com/weft-gpu/weft/cuda"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

var sink int32

type (
	isOdd  struct{}
	triple struct{}
	xor    struct{}
)

func (xor) Identity() int32          { return 0 }
func (xor) Combine(a, b int32) int32 { return a ^ b }

func (isOdd) Keep(v int32) bool  { return v&1 != 0 }
func (triple) Map(v int32) int32 { return 3 * v }

// BenchmarkAgainstPlainGo reports the CPU device's time over that of a loop or of
// package slices, in the same run.
func BenchmarkAgainstPlainGo(b *testing.B) {
	s, rng := devicetest.Open(b, cuda.CPU()).Stream(), rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{1 << 16, 1 << 26} {
		in, out, bins := build(n, func(int) int32 { return rng.Int32() }), make([]int32, n), make([]int, 256)
		src, dst := Try(cuda.Upload(s, in)).Must(b), Try(cuda.Alloc[int32](s, n)).Must(b)
		counts := Try(cuda.Alloc[int](s, len(bins))).Must(b)
		keep := func(p func(int32) bool) {
			kept := out[:0]
			for _, v := range in {
				if p(v) {
					kept = append(kept, v)
				}
			}
			sink = int32(len(kept))
		}
		for _, c := range []struct {
			name  string
			ours  func() error
			plain func()
		}{
			{"Sum", func() error { return Try(algo.Sum(s, src)).Err }, func() {
				var sum int32
				for _, v := range in {
					sum += v
				}
				sink = sum
			}},
			{"InclusiveSum", func() error { return algo.InclusiveSum(s, dst, src) }, func() {
				var sum int32
				for i, v := range in {
					sum += v
					out[i] = sum
				}
			}},
			{"Min", func() error { _, _, err := algo.Min(s, src); return err }, func() { sink = int32(slices.Index(in, slices.Min(in))) }},
			{"FilterRange", func() error { return Try(algo.FilterRange(s, dst, src, 0, 1<<30)).Err }, func() { keep(func(v int32) bool { return v <= 1<<30 }) }},
			{"HistogramEven", func() error { return algo.HistogramEven(s, counts, src, 0, 1<<23) }, func() {
				clear(bins)
				for _, v := range in {
					bins[v>>23]++
				}
			}},
			{"Sort", func() error { OK(b, dst.Copy(s, src)); return algo.Sort(s, dst, algo.Ascending) }, func() { copy(out, in); slices.Sort(out) }},
			{"Filter", func() error { return Try(algo.Filter(s, dst, src, isOdd{})).Err }, func() { keep(isOdd{}.Keep) }},
			{"Reduce", func() error { return Try(algo.Reduce(s, src, xor{})).Err }, func() {
				var all int32
				for _, v := range in {
					all ^= v
				}
				sink = all
			}},
			{"InclusiveScan", func() error { return algo.InclusiveScan(s, dst, src, xor{}) }, func() {
				var all int32
				for i, v := range in {
					all ^= v
					out[i] = all
				}
			}},
			{"Map", func() error { return algo.Map(s, dst, src, triple{}) }, func() {
				for i, v := range in {
					out[i] = 3 * v
				}
			}},
		} {
			b.Run(fmt.Sprintf("%s/%d", c.name, n), func(b *testing.B) {
				OK(b, errors.Join(c.ours(), s.Sync())) // Neither side is timed while it first touches its pages.
				c.plain()
				var ours, plain time.Duration
				for b.Loop() {
					start := time.Now()
					OK(b, c.ours())
					OK(b, s.Sync())
					middle := time.Now()
					c.plain()
					ours, plain = ours+middle.Sub(start), plain+time.Since(middle)
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(ours.Seconds()/plain.Seconds(), "ratio")
			})
		}
	}
}
