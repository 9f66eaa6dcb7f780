package tensor_test

import (
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/tensor"
)

type pixel struct{ r, g, b int8 }

// shade has an operand of each kind: narrow, wide, a bool, and one that is not like a word.
type shade struct{ table [4]int8 }

func (f shade) Zip(p pixel, lit bool, gain gpu.Float16, i int) int8 {
	if !lit {
		return f.table[i]
	}
	return p.r + p.g*int8(gain.Float32()) - p.b
}

// moments is too large for a block to exchange all its totals at once.
type moments struct{ n, sum, squares int }

type difference struct{}

func (difference) Zip(a int8, b int32) moments {
	d := int(a) - int(b)
	return moments{1, d, d * d}
}

type gather struct{}

func (gather) Identity() moments { return moments{} }
func (gather) Combine(a, b moments) moments {
	return moments{a.n + b.n, a.sum + b.sum, a.squares + b.squares}
}

// randomOperand returns one that broadcasts to a shape, and its elements once it has.
func randomOperand[T any](t *testing.T, s *cuda.Stream, r *rand.Rand, shape []int, element func(n int) T) (tensor.Tensor[T], []T) {
	own, all := make([]int, len(shape)), make([]T, 8<<10)
	for i := range own {
		own[i] = []int{shape[i], shape[i], shape[i], 1}[r.IntN(4)]
	}
	for i := range all {
		all[i] = element(r.IntN(4))
	}
	x, _ := scattered(r, Try(cuda.Upload(s, all)).Must(t), own)
	return x, contents(t, s, x.Broadcast(shape...))
}

func TestAUsersOperationsAgreeWithLoops(t *testing.T) {
	onEach(t, func(t *testing.T, s *cuda.Stream) {
		for seed := range uint64(*chains / 10) {
			r := rand.New(rand.NewPCG(seed, 3))
			shape, f := [][]int{{3, 5}, {2, 520}, {130, 8}, {4, 9, 32}, {3, 0}}[seed%5], shade{[4]int8{5, 6, 7, 8}}
			p, ps := randomOperand(t, s, r, shape, func(n int) pixel { return pixel{int8(n), int8(n * n), -1} })
			lit, lits := randomOperand(t, s, r, shape, func(n int) bool { return n > 0 })
			gain, gains := randomOperand(t, s, r, shape, gpu.ToFloat16[int])
			i, is := randomOperand(t, s, r, shape, same[int])
			b, bs := randomOperand(t, s, r, shape, func(n int) int32 { return int32(n) })
			shaded := tensor.Zip4(p.Broadcast(shape...), lit, gain, i, f)
			axis, kept := r.IntN(len(shape)), append([]int{}, shape...)
			kept[axis] = 1
			want, totals := make([]int8, len(ps)), make([]moments, len(placesIn(kept, kept)))
			for at, place := range placesIn(shape, kept) {
				want[at] = f.Zip(ps[at], lits[at], gains[at], is[at])
				totals[place] = gather{}.Combine(totals[place], difference{}.Zip(want[at], bs[at]))
			}
			Same(t, "zipped", results(t, s, shaded), want)
			Same(t, "reduced", results(t, s, tensor.ZipReduce(shaded, b, difference{}, gather{}, axis)), totals)
		}
		const n = 70001 // for two launches
		ones := upload(t, s, []int8{1}, 1).Broadcast(n)
		Equal(t, "totals", Try(tensor.ZipReduce(ones, tensor.Scalar[int32](3), difference{}, gather{}).Value(s)).Must(t), moments{n, -2 * n, 4 * n})
	})
}

func TestAUsersOperationKeepsItsChecks(t *testing.T) {
	onEach(t, func(t *testing.T, s *cuda.Stream) {
		_, err := tensor.Zip4(upload(t, s, []pixel{{}}, 1), tensor.Scalar(false), tensor.Scalar(gpu.Float16{}), tensor.Scalar(4), shade{}).Value(s)
		if p, ok := errors.AsType[*cuda.PanicError](err); !ok || p.Line != 21 {
			t.Fatalf("got %v, want a panic in Zip", err)
		}
		Says(t, err, "index out of range [4] with length 4")
		_ = s.Sync()
	})
}
