package nccl_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	"github.com/weft-gpu/weft/gpu"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	. "github.com/weft-gpu/weft/internal/testing/sharetest"
	"github.com/weft-gpu/weft/nccl"
)

func TestThreeRanksExchangeData(t *testing.T) {
	onRanks(t, 3, false, func(t *testing.T, r *rank) {
		i, me := r.Rank(), uint32(r.Rank())
		next, previous := (i+1)%3, (i+2)%3
		t.Run("all-reduce", func(t *testing.T) {
			const n = 300_001 // more than a link reads ahead, with the next two
			src, dst, same := r.upload(t, Count(me, n)...), r.zeros(t, n), r.upload(t, me, 10)
			OK(t, r.Do(r.s, nccl.AllReduce(dst, src.ReadOnly(), nccl.Sum), nccl.AllReduce(same, same, nccl.Sum)))
			want := Count(1, n)
			for j := range want {
				want[j] *= 3
			}
			r.want(t, "dst", dst, want...)
			r.want(t, "src", src, Count(me, n)...)
			r.want(t, "in place", same, 3, 30)
		})
		t.Run("bools", func(t *testing.T) {
			if !r.s.Context().Device().IsCPU() {
				t.Skip("only the CPU device's kernels need them to be proper")
			}
			flags := Try(cuda.Alloc[bool](r.s, 4)).Must(t)
			OK(t, r.Do(r.s, nccl.Send(r.upload(t, 0xff0200), next), nccl.Recv(flags, previous)))
			r.want(t, "their bytes", Try(cuda.Reinterpret[uint32](flags)).Must(t), 0x010100)
		})
		t.Run("reduce", func(t *testing.T) {
			src, dst := r.upload(t, me+1, 5), r.zeros(t, 2)
			OK(t, r.Do(r.s, nccl.Reduce(dst, src, nccl.Product, 1)))
			r.want(t, "dst", dst, [][]uint32{{0, 0}, {6, 125}, {0, 0}}[i]...)
			OK(t, r.Do(r.s, nccl.Reduce([]cuda.Slice[uint32]{{}, {}, src}[i], src, nccl.Sum, 2)))
			r.want(t, "in place", src, [][]uint32{{1, 5}, {2, 5}, {6, 15}}[i]...)
		})
		t.Run("broadcast", func(t *testing.T) {
			d := r.upload(t, me, me+7, 99)
			OK(t, r.Do(r.s, nccl.Broadcast([]cuda.Slice[uint32]{d, d, d.ReadOnly()}[i].Slice(0, 2), 2)))
			r.want(t, "d", d, 2, 9, 99)
		})
		t.Run("all-gather", func(t *testing.T) {
			dst, same := r.zeros(t, 6), r.upload(t, me+10, me+20, me+30)
			OK(t, r.Do(r.s, nccl.AllGather(dst, r.upload(t, me, me+5)), nccl.AllGather(same, same.Slice(i, i+1))))
			r.want(t, "dst", dst, 0, 5, 1, 6, 2, 7)
			r.want(t, "in place", same, 10, 21, 32)
		})
		t.Run("reduce-scatter", func(t *testing.T) {
			dst, same := r.zeros(t, 2), r.upload(t, Count(me, 3)...)
			OK(t, r.Do(r.s, nccl.ReduceScatter(dst, r.upload(t, Count(10*me, 6)...), nccl.Sum), nccl.ReduceScatter(same.Slice(i, i+1), same, nccl.Max)))
			r.want(t, "dst", dst, 30+6*me, 33+6*me)
			r.want(t, "in place", same.Slice(i, i+1), 2+me)
		})
		t.Run("a ring of messages", func(t *testing.T) {
			const n = 3 << 20 // more than any buffer, so the group must go on together
			big, got, small := r.upload(t, Count(me, n)...), r.zeros(t, n), r.zeros(t, 2)
			OK(t, r.Do(r.s,
				nccl.Send(big, next), nccl.Send(big.Slice(7, 8), next), nccl.Send(big.Slice(9, 10), i),
				nccl.Recv(got, previous), nccl.Recv(small.Slice(0, 1), previous), nccl.Recv(small.Slice(1, 2), i)))
			r.want(t, "first", got, Count(uint32(previous), n)...)
			r.want(t, "second, and own", small, uint32(previous)+7, me+9)
		})
		t.Run("nothing", func(t *testing.T) {
			var none cuda.Slice[uint32]
			OK(t, errors.Join(r.Do(r.s), r.Do(r.s, nccl.AllReduce(none, none, nccl.Sum), nccl.Send(none, next))))
			r.meet(t)
		})
		t.Run("automatic ordering", func(t *testing.T) {
			writer, other := Try(r.ctx.NewStream()).Must(t), Try(r.ctx.NewStream()).Must(t)
			src, dst := r.upload(t, me), r.zeros(t, 1)
			OK(t, errors.Join(AddSlowly(writer, src, 100), r.Do(other, nccl.AllReduce(dst, src, nccl.Sum)), src.Set(r.s, 0, 0), src.Close()))
			r.want(t, "dst", dst, 303)
		})
		t.Run("goroutines", func(t *testing.T) {
			var callers sync.WaitGroup
			var all []cuda.Slice[uint32]
			for range 4 {
				s, d := Try(r.ctx.NewStream()).Must(t), r.upload(t, me+1)
				all = append(all, d)
				callers.Go(func() { Equal(t, "error", r.Do(s, nccl.AllReduce(d, d, nccl.Sum)), nil) })
			}
			callers.Wait()
			for _, d := range all {
				r.want(t, "d", d, 6)
			}
		})
	})
}

// reduction adds an all-reduce of values[rank] to a group, and returns its check.
func reduction[T nccl.Number](t *testing.T, r *rank, group *[]nccl.Op, how nccl.Reduction, want T, values ...T) func() {
	d := Try(cuda.Upload(r.s, values[r.Rank():][:1])).Must(t)
	*group = append(*group, nccl.AllReduce(d, d, how))
	return func() { Equal(t, fmt.Sprintf("%v of %T %v", how, want, values), Try(d.At(r.s, 0)).Must(t), want) }
}

func TestReductionsOfEachKind(t *testing.T) {
	onRanks(t, 2, false, func(t *testing.T, r *rank) {
		var group []nccl.Op
		g, half, brain, nan := &group, gpu.ToFloat16[float64], gpu.ToBFloat16[float64], math.NaN()
		checks := []func(){
			reduction[int8](t, r, g, nccl.Sum, -56, 100, 100),
			reduction[int8](t, r, g, nccl.Min, -3, 2, -3),
			reduction[int](t, r, g, nccl.Average, -3, -8, 1),
			reduction[uint32](t, r, g, nccl.Max, 1<<31, 1<<31, 1),
			reduction(t, r, g, nccl.Product, -7.5, 2.5, -3),
			reduction(t, r, g, nccl.Average, math.MaxFloat64, math.MaxFloat64, math.MaxFloat64),
			reduction(t, r, g, nccl.Min, 2, nan, 2),
			reduction(t, r, g, nccl.Max, -2, -2, nan),
			reduction(t, r, g, nccl.Sum, half(2048), half(2048), half(1)),
			reduction(t, r, g, nccl.Sum, brain(1.75), brain(0.25), brain(1.5)),
		}
		OK(t, r.Do(r.s, group...))
		for _, check := range checks {
			check()
		}
	})
}

func TestAGraphReplaysOperations(t *testing.T) {
	onRanks(t, 2, false, func(t *testing.T, r *rank) {
		me, peer := uint32(r.Rank()), 1-r.Rank()
		d, sum, theirs := r.upload(t, me), r.zeros(t, 1), r.zeros(t, 1)
		g := Try(graph.Capture(r.ctx, func(s *cuda.Stream) error {
			if err := LaunchAdd(s, cuda.Fill(), d, 10); err != nil {
				return err
			}
			// Only the communicator orders these two.
			branch := Try(s.Fork()).Must(t)
			return errors.Join(r.Do(s, nccl.AllReduce(sum, d, nccl.Sum)), r.Do(branch, nccl.Send(d, peer), nccl.Recv(theirs, peer)))
		})).Must(t)
		exec, other := Try(g.Instantiate()).Must(t), Try(r.ctx.NewStream()).Must(t)
		OK(t, g.Close())
		r.want(t, "before a replay", sum, 0)
		OK(t, errors.Join(exec.Launch(other), exec.Launch(other)))
		r.want(t, "sum", sum, 41)
		r.meet(t)

		OK(t, r.Close())
		Is(t, r.Do(r.s), cuda.ErrClosed)
		OK(t, exec.Launch(other))
		r.want(t, "the peer's, after Close", theirs, uint32(peer)+30)
		OK(t, exec.Close())
	})
}

func TestOneRankAndWhatItRefuses(t *testing.T) {
	onRanks(t, 1, false, func(t *testing.T, r *rank) {
		d, closed := r.upload(t, 1, 2, 3, 4), r.zeros(t, 2)
		OK(t, closed.Close())
		a, b := d.Split(2)
		alien := Try(cuda.Alloc[uint32](devicetest.Open(t, cuda.CPU()).Stream(), 2)).Must(t)
		for want, group := range map[string][]nccl.Op{
			"nccl: all-reduce: dst has 2 elements, and src has 4":       {nccl.AllReduce(a, d, nccl.Sum)},
			"nccl: reduce: dst has 0 elements, and src has 4":           {nccl.Reduce(cuda.Slice[uint32]{}, d, nccl.Sum, 0)},
			"dst has 4 elements, and needs src's 2 from each of 1 rank": {nccl.AllGather(d, a)},
			"src has 4 elements, and needs dst's 2 for each of 1 rank":  {nccl.ReduceScatter(a, d, nccl.Sum)},
			"dst and src overlap":                      {nccl.AllReduce(a, d.Slice(1, 3), nccl.Sum)},
			"dst: the slice is read-only":              {nccl.AllReduce(a.ReadOnly(), b, nccl.Sum)},
			"there is no reduction 9":                  {nccl.AllReduce(a, b, 9)},
			"there is no rank 1 among 1":               {nccl.Broadcast(a, 1)},
			"operation 2 (send): there is no rank -1":  {nccl.AllReduce(a, b, nccl.Sum), nccl.Send(b, -1)},
			"needs a receive of its size":              {nccl.Send(a, 0), nccl.Recv(b.Slice(0, 1), 0)},
			"operations 1 and 2 use the same elements": {nccl.Send(d.Slice(1, 3), 0), nccl.Recv(a, 0)},
			"operations 1 and 3 use the same elements": {nccl.Broadcast(d, 0), nccl.Broadcast(a, 0), nccl.AllReduce(b, b, nccl.Sum)},
			"the slice is closed":                      {nccl.AllReduce(a, closed, nccl.Sum)},
			"the slice belongs to another context":     {nccl.AllReduce(a, alien, nccl.Sum)},
			"it describes nothing":                     {{}},
		} {
			Says(t, r.Do(r.s, group...), want)
		}
		Says(t, r.Do(nil), "the stream is nil")
		Says(t, r.Do(alien.Context().Stream()), "the communicator belongs to another context")
		r.want(t, "after refusals", d, 1, 2, 3, 4)
		OK(t, r.Do(r.s, nccl.AllReduce(a, b, nccl.Sum)))
		r.want(t, "d", d, slices.Repeat([]uint32{3, 4}, 2)...)
	})
}
