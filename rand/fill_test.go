package rand_test

import (
	"errors"
	"math"
	"strings"
	"sync"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/rand"
)

const seed = 0x123456789abcdef

// places are in the first groups, on both sides of the return to the first sequence,
// and in a last group that is not whole.
var places = []int{0, 1, 2, 3, 4, 262143, 262144, 524294}

type element interface{ uint32 | float32 | float64 }

type fill[T element] struct {
	name      string
	run       func(*cuda.Stream, cuda.Slice[T]) error
	tolerance float64
	// want is what cuRAND 10.4's generator for the host gives at the places.
	want []T
}

func uniform[T rand.Real](s *cuda.Stream, d cuda.Slice[T]) error { return rand.Uniform(s, d, seed) }
func normal[T rand.Real](s *cuda.Stream, d cuda.Slice[T]) error {
	return rand.Normal(s, d, seed, 1, 0.5)
}
func logNormal[T rand.Real](s *cuda.Stream, d cuda.Slice[T]) error {
	return rand.LogNormal(s, d, seed, 1, 0.5)
}

func TestFillsGiveCuRANDsNumbers(t *testing.T) {
	if testing.Short() {
		t.Skip("fills millions of elements")
	}
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		fill[uint32]{"Bits", func(s *cuda.Stream, d cuda.Slice[uint32]) error { return rand.Bits(s, d, seed) }, 0,
			[]uint32{3092259374, 3314331723, 346529824, 2055536633, 4204658526, 2729935290, 2915701862, 3611772077}}.test(t, ctx)
		for _, f := range []fill[float32]{
			{"Uniform32", uniform[float32], 0, []float32{0.71997273, 0.771677971, 0.080682762, 0.478591919, 0.978973329, 0.635612607, 0.678864717, 0.840931237}},
			{"Normal32", normal[float32], 1e-4, []float32{0.598450303, 1.05503452, 1.15045047, -0.111746311, 1.04844749, 0.432799697, 1.3966974, 0.982676089}},
			{"LogNormal32", logNormal[float32], 1e-4, []float32{1.81929731, 2.87207437, 3.15961599, 0.894271076, 2.85321808, 1.54156744, 4.04182959, 2.67159605}},
		} {
			f.test(t, ctx)
		}
		for _, f := range []fill[float64]{
			{"Uniform64", uniform[float64], 0, []float64{0.7716783009246393, 0.4785918808165697, 0.32125907654757385, 0.6976600338244949,
				0.4221269860717987, 0.10946980461388728, 0.5087402459333141, 0.8629484891801884}},
			{"Normal64", normal[float64], 1e-12, []float64{1.048276970237217, 0.643260464245406, 0.28688499582261795, 0.7566469940996858,
				1.0894356918803458, 1.4064967067344072, 1.3526876604295097, 0.754030593525929}},
			{"LogNormal64", logNormal[float64], 1e-12, []float64{2.8527315396422273, 1.9026743787590523, 1.3322709879360386, 2.1311185742339744,
				2.972596139034126, 4.081631176722704, 3.8678069252380824, 2.125550002357593}},
		} {
			f.test(t, ctx)
		}
	})
}

// values fills n elements at an offset in a slice, and checks that the rest stays zero.
func values[T element](t *testing.T, s *cuda.Stream, offset, n int, run func(*cuda.Stream, cuda.Slice[T]) error) []T {
	t.Helper()
	all := make([]T, offset+n+4)
	d, err := cuda.Alloc[T](s, len(all))
	ok(t, err)
	ok(t, run(s, d.Slice(offset, offset+n)), d.Download(s, all), d.Close())
	if [4]T(all[offset+n:]) != [4]T{} || offset > 0 && all[offset-1] != 0 {
		t.Errorf("a fill of %d at %d wrote outside them", n, offset)
	}
	return all[offset : offset+n]
}

func (f fill[T]) test(t *testing.T, ctx *cuda.Context) {
	t.Run(f.name, func(t *testing.T) {
		s := ctx.Stream()
		agree := func(what string, got, want []T) {
			t.Helper()
			for i := range got {
				if x, y := float64(got[i]), float64(want[i]); !(math.Abs(x-y) <= f.tolerance*(1+math.Abs(y))) {
					t.Errorf("%s: element %d of %d is %v, want %v", what, i, len(got), got[i], want[i])
					return
				}
			}
		}
		long := values(t, s, 0, places[len(places)-1]+1, f.run)
		var chosen []T
		for _, i := range places {
			chosen = append(chosen, long[i])
		}
		agree("against known values", chosen, f.want)
		for _, n := range []int{0, 1, 4, 6, 1001} {
			agree("a short fill", values(t, s, 0, n, f.run), long)
		}
		if !ctx.Device().IsCPU() { // the kernel does these, and cuRAND did the long one
			agree("a fill that is not aligned", values(t, s, 1, len(long), f.run), long)
		}
		agree("a graph's second replay", values(t, s, 0, 1001, func(s *cuda.Stream, d cuda.Slice[T]) error {
			g, err := graph.Capture(ctx, func(s *cuda.Stream) error { return f.run(s, d) })
			ok(t, err)
			replay, err := g.Instantiate()
			ok(t, err)
			return errors.Join(replay.Launch(s), d.Fill(s, 0), replay.Launch(s))
		}), long)
	})
}

func TestGoroutinesFillAtOnce(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		const n = 1 << 16
		var wg sync.WaitGroup
		for g := range uint64(8) {
			s, errStream := ctx.NewStream()
			d, errAlloc := cuda.Alloc[uint32](s, n)
			ok(t, errStream, errAlloc)
			wg.Go(func() {
				err := errors.Join(rand.Bits(s, d, 100+g), rand.Bits(s, d, g))
				got, errAt := d.At(s, n-4)
				r := rand.NewPhilox(g, n/4-1)
				if want := r.Uint32(); got != want || err != nil || errAt != nil {
					t.Errorf("seed %d gave %x, %v, want %x", g, got, errors.Join(err, errAt), want)
				}
			})
		}
		wg.Wait()
	}, cuda.WithoutOrdering())
}

func TestBadArgumentsAreRefusedByName(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		d, errD := cuda.Alloc[float64](s, 8)
		closed, errClosed := cuda.Alloc[float64](s, 8)
		foreign, errForeign := cuda.Alloc[float64](devicetest.Open(t, cuda.CPU()).Stream(), 8)
		ok(t, errD, errClosed, errForeign, closed.Close())
		for _, tt := range []struct {
			err    error
			text   string
			target error
		}{
			{rand.Uniform(nil, d, 1), "rand: Uniform: the stream is nil", nil},
			{rand.Uniform(s, d.ReadOnly(), 1), "read-only", cuda.ErrReadOnly},
			{rand.Uniform(s, closed, 1), "closed", cuda.ErrClosed},
			{rand.Uniform(s, foreign, 1), "another context", nil},
			{rand.Normal(s, d, 1, 0, -1), "the deviation -1", nil},
			{rand.Normal(s, d, 1, 0, math.NaN()), "the deviation NaN", nil},
			{rand.LogNormal(s, d, 1, math.Inf(-1), 1), "rand: LogNormal: the mean is -Inf", nil},
		} {
			if tt.err == nil || !strings.Contains(tt.err.Error(), tt.text) || tt.target != nil && !errors.Is(tt.err, tt.target) {
				t.Errorf("got error %v, want %q", tt.err, tt.text)
			}
		}
	})
}

// BenchmarkNormal compares cuRAND with the kernel that fills what it can't.
func BenchmarkNormal(b *testing.B) {
	const n = 1 << 26
	s := devicetest.GPU(b).Stream()
	all, err := cuda.AllocUninit[float32](s, n+1)
	ok(b, err)
	for offset, name := range []string{"cuRAND", "kernel"} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(4 * n)
			run := func() { ok(b, normal(s, all.Slice(offset, offset+n)), s.Sync()) }
			run()
			for b.Loop() {
				run()
			}
		})
	}
}
