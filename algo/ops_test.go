package algo_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/weft-gpu/weft/algo"
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

// matrix is 2×2. Products of those that shear don't commute, and never become zero.
type matrix [4]uint32

type product struct{}

func (product) Identity() matrix { return matrix{1, 0, 0, 1} }

func (product) Combine(a, b matrix) matrix {
	return matrix{a[0]*b[0] + a[1]*b[2], a[0]*b[1] + a[1]*b[3], a[2]*b[0] + a[3]*b[2], a[2]*b[1] + a[3]*b[3]}
}

type shear struct{ by uint32 }

func (s shear) Map(v int32) matrix { return matrix{1 + uint32(v)*s.by, uint32(v), s.by, 1} }

// latest keeps the last number that isn't zero. It embeds an Op that commutes, and doesn't.
type latest struct{ algo.Add[int32] }

func (latest) Combine(a, b int32) int32 {
	if b == 13 {
		panic("unlucky")
	}
	if b == 0 {
		return a
	}
	return b
}

func (l latest) Map(v int32) int32 { return l.Combine(0, v) }

// wide has more numbers than the compiler keeps in registers.
type wide [33]uint16

type wideSum struct{}

func (wideSum) Identity() wide { return wide{} }

func (wideSum) Combine(a, b wide) wide {
	for i := range a {
		a[i] += b[i]
	}
	return a
}

func testOp[T comparable, O algo.Op[T]](r rig, op O, value func(i int) T) {
	for _, n := range r.lengths {
		values, sofar := build(n, value), []T{op.Identity()}
		for i, v := range values {
			sofar = append(sofar, op.Combine(sofar[i], v))
		}
		src, dst := upload(r, values), zeros[T](r, n)
		Equal(r, label[T]("Reduce", n), Try(algo.Reduce(r.s, src, op)).Must(r), sofar[n])
		OK(r, algo.ExclusiveScan(r.s, dst, src, op))
		Same(r, label[T]("ExclusiveScan", n), download(r, dst), sofar[:n])
		OK(r, algo.InclusiveScan(r.s, src, src, op))
		Same(r, label[T]("InclusiveScan in place", n), download(r, src), sofar[1:])
	}
}

func TestOperationsTakeElementsInOrder(t *testing.T) {
	each(t, func(r rig) {
		testOp(r, product{}, func(int) matrix { return shear{r.rng.Uint32()}.Map(r.rng.Int32()) })
		testOp(r, latest{}, func(i int) int32 { return int32(100+i) * int32(r.rng.IntN(20)/19) })
		if r.lengths = []int{1, 257, 256*33 + 1}; !r.slow() {
			r.lengths = append(r.lengths, 256*1025+1)
		} else if devicetest.Simulated(r.s.Context().Device()) {
			r.lengths = r.lengths[:2]
		}
		testOp(r, wideSum{}, func(i int) wide { return wide{0: 1, 32: uint16(i)} })
	})
}

type (
	odd     struct{}
	trace   struct{}
	residue struct{ of uint32 }
)

func (odd) Keep(m matrix) bool              { return m[1]%2 == 1 }
func (trace) Zip(m matrix, add int32) int32 { return int32(m[0]+m[3]) + add }
func (r residue) Bin(m matrix) int          { return int(m[1]%r.of) - 1 }

func TestAUsersTypesAndOperations(t *testing.T) {
	each(t, func(r rig) {
		for _, n := range r.lengths {
			f, numbers := shear{3}, awkward[int32](r, n)
			want, total, bins := build(n, func(i int) matrix { return f.Map(numbers[i]) }), product{}.Identity(), make([]int, 12)
			for _, m := range want {
				total = product{}.Combine(total, m)
				bins[m[1]%12]++
			}
			src, mapped, kept, counts := upload(r, numbers), zeros[matrix](r, n), zeros[matrix](r, n), zeros[int](r, 10)
			OK(r, algo.Map(r.s, mapped, src, f))
			Same(r, label[int32]("Map", n), download(r, mapped), want)
			Equal(r, label[int32]("MapReduce", n), Try(algo.MapReduce(r.s, src, f, product{})).Must(r), total)
			OK(r, algo.Zip(r.s, src, mapped, src, trace{}))
			Same(r, label[int32]("Zip in place", n), download(r, src), build(n, func(i int) int32 { return trace{}.Zip(want[i], numbers[i]) }))
			OK(r, algo.Histogram(r.s, counts, mapped, residue{12}))
			Same(r, label[matrix]("Histogram", n), download(r, counts), bins[1:11])
			count := Try(algo.Filter(r.s, kept, mapped, odd{})).Must(r)
			Same(r, label[matrix]("Filter", n), download(r, kept)[:count], slices.DeleteFunc(want, func(m matrix) bool { return !odd{}.Keep(m) }))
		}
	})
}

func TestAPanicInAnOperationIsAnErrorAndHangsNothing(t *testing.T) {
	each(t, func(r rig) {
		n := 9 * slices.Max(r.lengths)
		values := make([]int32, n)
		values[1] = 13
		src, dst := upload(r, values), zeros[int32](r, n)
		Panics(r, errors.Join(algo.InclusiveScan(r.s, dst, src, latest{}), r.s.Sync()), "ops_test.go", "unlucky")
		Panics(r, errors.Join(algo.Map(r.s, zeros[int32](r, n), src, latest{}), r.s.Sync()), "ops_test.go", "unlucky")
		_, err := algo.Reduce(r.s, src, latest{})
		Panics(r, err, "ops_test.go", "unlucky")
		Equal(r, "the next sum", Try(algo.Sum(r.s, src)).Must(r), 13)
	})
}

//weft:kernel
func cooperate(t gpu.Thread, out [][6]matrix, in []matrix) {
	w, i := t.Warp(), t.Local().Y*t.BlockSize().X+t.Local().X
	result := [6]matrix{0: algo.WarpReduce(w, in[i], product{}), 3: algo.BlockReduce(t, in[i], product{})}
	result[1], result[2] = algo.WarpScan(w, in[i], product{})
	result[4], result[5] = algo.BlockScan(t, in[i], product{})
	out[i] = result
}

func TestBlockAndWarpForms(t *testing.T) {
	each(t, func(r rig) {
		for _, block := range []gpu.Dim{{X: 1, Y: 1}, {X: 32, Y: 1}, {X: 10, Y: 7}, {X: 256, Y: 2}} {
			n := block.X * block.Y
			in, out := build(n, func(int) matrix { return shear{5}.Map(r.rng.Int32()) }), zeros[[6]matrix](r, n)
			over := func(lo, hi int) matrix {
				total := product{}.Identity()
				for _, m := range in[lo:min(hi, n)] {
					total = product{}.Combine(total, m)
				}
				return total
			}
			OK(r, launchCooperate(r.s, cuda.Blocks(gpu.Dim{X: 1}, block), out, upload(r, in)))
			Same(r, label[matrix]("a block", n), download(r, out), build(n, func(i int) [6]matrix {
				warp, all := over(i&^31, i&^31+32), over(0, n)
				return [6]matrix{warp, over(i&^31, i), warp, all, over(0, i), all}
			}))
		}
	})
}

func TestElementsThatHoldBoolsAreMoved(t *testing.T) {
	type flagged struct {
		Flag bool
		N    int16
	}
	each(t, func(r rig) {
		values, flags, got := upload(r, []flagged{{true, 1}, {false, 2}}), upload(r, make([]bool, 2)), make([]bool, 2)
		OK(r, algo.SortPairs(r.s, upload(r, []int32{2, 1}), values, algo.Ascending))
		Equal(r, "the last value", Try(values.At(r.s, 1)).Must(r), flagged{true, 1})
		OK(r, algo.Gather(r.s, flags, upload(r, []bool{false, true}), upload(r, []int32{1, 0})))
		OK(r, flags.Download(r.s, got))
		Same(r, "gathered", got, []bool{true, false})
	})
}

// page is too large for a block to hold a row of in shared memory.
type page [100]uint32

type oddPage struct{}

func (oddPage) Keep(p page) bool { return p[99]&1 != 0 }

func TestFilterTakesLargeElements(t *testing.T) {
	each(t, func(r rig) {
		pages := build(1000, func(i int) page { return page{0: uint32(i), 99: r.rng.Uint32()} })
		src, dst := upload(r, pages), zeros[page](r, len(pages))
		want := slices.DeleteFunc(pages, func(p page) bool { return !oddPage{}.Keep(p) })
		count := Try(algo.Filter(r.s, dst, src, oddPage{})).Must(r)
		Same(r, "Filter", download(r, dst)[:count], want)

		short, total := zeros[page](r, 301), zeros[int](r, 1)
		OK(r, algo.FilterInto(r.s, total, short.Slice(0, 300), src, oddPage{}))
		Same(r, "FilterInto", download(r, short), append(want[:300], page{}))
		Same(r, "the count", download(r, total), []int{len(want)})
	})
}
