package algo_test

import (
	"testing"

	"github.com/weft-gpu/weft/algo"
	"github.com/weft-gpu/weft/cuda"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
)

// halves has the size of an int32, and less alignment.
type halves [2]int16

type (
	halve    struct{}
	subtract struct{}
)

func (halve) Map(v int32) halves { return halves{int16(v >> 16), int16(v)} }

func (subtract) Zip(a, b int32) int32 { return 3*a - b }

func TestMapsReplaceTheirSources(t *testing.T) {
	each(t, func(r rig) {
		for _, n := range r.lengths {
			for _, skipped := range []int{0, 1} { // so that an unaligned variant runs too
				a, b := awkward[int32](r, n), awkward[int32](r, n)
				fresh := func(values []int32) cuda.Slice[int32] {
					return upload(r, append(make([]int32, skipped), values...)).Slice(skipped, skipped+n)
				}
				d := fresh(a)
				OK(r, algo.Map(r.s, d, d.ReadOnly(), triple{}))
				Same(r, label[int32]("Map", n), download(r, d), build(n, func(i int) int32 { return 3 * a[i] }))

				d = fresh(a)
				recast := Try(cuda.Reinterpret[halves](d)).Must(r)
				OK(r, algo.Map(r.s, recast, d, halve{}))
				Same(r, label[halves]("Map", n), download(r, recast), build(n, func(i int) halves { return halve{}.Map(a[i]) }))

				want := build(n, func(i int) int32 { return 3*a[i] - b[i] })
				d = fresh(a)
				OK(r, algo.Zip(r.s, d, d, fresh(b), subtract{}))
				Same(r, label[int32]("Zip over a", n), download(r, d), want)
				d = fresh(b)
				OK(r, algo.Zip(r.s, d, fresh(a), d, subtract{}))
				Same(r, label[int32]("Zip over b", n), download(r, d), want)
				d = fresh(a)
				OK(r, algo.Zip(r.s, d, d, d, subtract{}))
				Same(r, label[int32]("Zip over both", n), download(r, d), build(n, func(i int) int32 { return 2 * a[i] }))
			}
		}
	})
}

func TestAClosedSourceAtTheDestinationsAddressIsRefused(t *testing.T) {
	each(t, func(r rig) {
		dst := upload(r, []int32{1, 2, 3})
		closed := Try(cuda.AdoptSlice[int32](r.s.Context(), dst.Raw(), dst.Len(), nil)).Must(r)
		OK(r, closed.Close())
		for _, err := range []error{
			algo.InclusiveSum(r.s, dst, closed),
			algo.Map(r.s, dst, closed, triple{}),
			algo.Zip(r.s, dst, closed, dst, subtract{}),
			algo.Zip(r.s, dst, dst, closed, subtract{}),
		} {
			Says(r, err, cuda.ErrClosed.Error())
		}
		Same(r, "dst", download(r, dst), []int32{1, 2, 3})
	})
}
