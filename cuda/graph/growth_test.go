package graph_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

// A job readies work of some size, and returns the part to time.
type job func(r rig, n int) (timed func())

// BenchmarkGrowth reports the host's median time for jobs of two sizes. Ten times the size
// should take little over ten times as long, and a replay of views no longer at all.
func BenchmarkGrowth(b *testing.B) {
	for _, c := range []struct {
		name string
		size int
		job  job
	}{
		{"views", 100, launchOnViews},
		{"streams", 100, shareASlice},
		{"slices", 1000, allocateSlices},
		{"capture/views", 1000, instantiating(separateViews)},
		{"capture/prefixes", 1000, instantiating(growingPrefix)},
		{"capture/scratch", 1000, instantiating(scratchSlices)},
		{"capture/branches", 1000, instantiating(twoBranches)},
		{"replay/views", 1000, replaying(separateViews)},
		{"replay/branches", 1000, replaying(twoBranches)},
	} {
		for _, d := range devicetest.Devices(b) {
			for _, n := range []int{c.size, 10 * c.size} {
				b.Run(fmt.Sprintf("%s/%s/%d", c.name, devicetest.Name(d), n), func(b *testing.B) {
					r := newRig(b, devicetest.Open(b, d))
					timed := c.job(r, n)
					var times []time.Duration
					for b.Loop() {
						start := time.Now()
						timed()
						times = append(times, time.Since(start))
						r.ok(r.ctx.Sync())
					}
					slices.Sort(times)
					b.ReportMetric(float64(times[len(times)/2]), "ns/op")
				})
			}
		}
	}
}

// view returns the ith of some views that don't touch.
func view(d words, i int) words { return d.Slice(8*i, 8*i+4) }

func (r rig) forViews(n int) words { return must(cuda.Alloc[uint32](r.s, 8*n))(r) }

// check is ok without the cost of marking a helper.
func (r rig) check(err error) {
	if err != nil {
		r.Fatal(err)
	}
}

// launchOnViews holds up the stream, so that most of the launches are in flight at once.
func launchOnViews(r rig, n int) func() {
	work, gate := separateViews(r, n), r.upload(0)
	return func() { r.ok(launchSlowSet(r.s, one, gate, 1), work(r.s)) }
}

// shareASlice has each stream read one slice and write a view of another, which one then reads.
func shareASlice(r rig, n int) func() {
	shared, parts, streams := r.forViews(n), r.forViews(n), make([]*cuda.Stream, n)
	for i := range streams {
		streams[i] = r.stream()
	}
	return func() {
		for i, s := range streams {
			r.check(launchMix(s, one, view(parts, i), shared, 1))
		}
		r.check(launchMix(r.s, one, view(shared, 0), parts, 1))
	}
}

func allocateSlices(r rig, n int) func() {
	all := make([]words, n)
	return func() {
		for i := range all {
			var err error
			all[i], err = cuda.AllocUninit[uint32](r.s, 4)
			r.check(err)
		}
		for _, d := range all {
			r.check(d.Close())
		}
	}
}

// A pattern returns work of about n launches.
type pattern func(r rig, n int) func(*cuda.Stream) error

func instantiating(p pattern) job {
	return func(r rig, n int) func() {
		work := p(r, n)
		return func() {
			g := r.capture(work)
			r.ok(r.instantiate(g).Close(), g.Close())
		}
	}
}

func replaying(p pattern) job {
	return func(r rig, n int) func() {
		x := r.instantiate(r.capture(p(r, n)))
		return func() { r.check(x.Launch(r.s)) }
	}
}

func separateViews(r rig, n int) func(*cuda.Stream) error {
	x, y := r.forViews(n), r.forViews(n)
	return func(s *cuda.Stream) error {
		for i := range n {
			r.check(launchMix(s, one, view(y, i), view(x, i), 1))
		}
		return nil
	}
}

// growingPrefix reads all that it has written so far, as a decoder reads its cache.
func growingPrefix(r rig, n int) func(*cuda.Stream) error {
	x := r.forViews(n + 1)
	return func(s *cuda.Stream) error {
		for i := 1; i <= n; i++ {
			r.check(launchMix(s, one, view(x, i), x.Slice(0, 8*i), 1))
		}
		return nil
	}
}

// scratchSlices keeps every other slice to the end.
func scratchSlices(r rig, n int) func(*cuda.Stream) error {
	x := r.forViews(1)
	return func(s *cuda.Stream) error {
		for i := range n {
			d, err := cuda.AllocUninit[uint32](s, 4)
			r.check(err)
			if r.check(launchMix(s, one, d, x, 1)); i%2 == 0 {
				r.check(d.Close())
			} else {
				defer d.Close()
			}
		}
		return nil
	}
}

// twoBranches has one branch read what the other has written, view by view.
func twoBranches(r rig, n int) func(*cuda.Stream) error {
	x, y, z := r.forViews(n), r.forViews(n), r.forViews(n)
	return func(s *cuda.Stream) error {
		other := must(s.Fork())(r)
		for i := range n / 2 {
			r.check(launchMix(s, one, view(y, i), view(x, i), 1))
		}
		for i := range n / 2 {
			r.check(launchMix(other, one, view(z, i), view(y, i), 1))
		}
		return nil
	}
}

// A replay treats its many views of a slice as one use, and must still leave out the gaps.
func TestAReplayOfManyViewsSpoilsOnlyThose(t *testing.T) {
	each(t, func(r rig) {
		const n = 50
		y, table, at := r.forViews(n), r.upload(7), r.upload(1)
		x := r.instantiate(r.capture(func(s *cuda.Stream) error {
			for i := range n {
				r.ok(view(y, i).Fill(s, 1))
			}
			return launchPick(s, one, view(y, 0), table, at)
		}))
		r.replay(x, 2)
		r.panicked(r.s.Sync(), "pick", "index out of range")
		for _, i := range []int{0, 1, n - 1} {
			r.panicked(errorOf(y.At(r.s, 8*i+3)), "pick", "index out of range")
			r.ok(errorOf(y.At(r.s, 8*i+4)))
		}
	})
}
