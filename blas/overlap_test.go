package blas_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/blas"
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

// arguments cuts arguments from one slice, and notes which elements they take.
type arguments struct {
	*rand.Rand
	memory        cuda.Slice[float32]
	read, written map[int]bool
}

func (r *arguments) place(set map[int]bool, offsets []int) cuda.Slice[float32] {
	start := r.IntN(24)
	for _, i := range offsets {
		set[start+i] = true
	}
	return r.memory.Slice(start, r.memory.Len())
}

func offsets(count, step, rows, cols, stride int, stored func(i, j int) bool) (all []int) {
	for n := range count * rows * cols {
		if i, j := n/cols%rows, n%cols; stored == nil || stored(i, j) {
			all = append(all, n/cols/rows*step+i*stride+j)
		}
	}
	return all
}

func (r *arguments) vector(set map[int]bool, n int) blas.Vector[float32] {
	inc := 1 + r.IntN(4)
	return blas.Vector[float32]{N: n, Inc: inc * (1 - 2*r.IntN(2)), Data: r.place(set, offsets(1, 0, n, 1, inc, nil))}
}

func (r *arguments) batch(set map[int]bool, count, rows, cols int) blas.Batch[float32] {
	stride := cols + r.IntN(5)
	step := rows*stride + r.IntN(3)
	if r.IntN(2) == 0 {
		step, stride = stride, count*stride
	}
	data := r.place(set, offsets(count, step, rows, cols, stride, nil))
	return blas.Batch[float32]{General: blas.General[float32]{Rows: rows, Cols: cols, Stride: stride, Data: data}, Count: count, Step: step}
}

func (r *arguments) general(set map[int]bool, rows, cols int) blas.General[float32] {
	return r.batch(set, 1, rows, cols).General
}

func (r *arguments) triangle(set map[int]bool, n int, diag blas.Diag) blas.Triangular[float32] {
	stride, uplo := n+r.IntN(5), []blas.Uplo{blas.Upper, blas.Lower}[r.IntN(2)]
	stored := func(i, j int) bool {
		return i == j && diag == blas.NonUnit || i != j && (i < j) == (uplo == blas.Upper)
	}
	return blas.Triangular[float32]{Uplo: uplo, Diag: diag, N: n, Stride: stride, Data: r.place(set, offsets(1, 0, n, n, stride, stored))}
}

func TestAnOutputIsRefusedExactlyIfItOverlaps(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		const none = blas.NoTrans
		s := ctx.Stream()
		r := &arguments{Rand: rand.New(rand.NewPCG(1, 2)), memory: upload(t, s, make([]float32, 256)...)}
		for name, call := range map[string]func(m, n, k int) error{
			"Axpy": func(_, n, _ int) error {
				x, y := r.vector(r.read, n), r.vector(r.written, n)
				if x.Data.Raw() == y.Data.Raw() && (x.Inc == y.Inc || n == 1) { // in place
					clear(r.read)
				}
				return blas.Axpy(s, 1, x, y)
			},
			"Gemv": func(m, n, _ int) error {
				return blas.Gemv(s, none, 1, r.general(r.read, m, n), r.vector(r.read, n), 0, r.vector(r.written, m))
			},
			"Gbmv": func(m, n, k int) error {
				inBand := func(i, j int) bool { return 0 <= i+j-1 && i+j-1 < n }
				a := blas.Band[float32]{Rows: m, Cols: n, KL: 1, KU: k, Stride: k + 3, Data: r.place(r.read, offsets(1, 0, m, k+2, k+3, inBand))}
				return blas.Gbmv(s, none, 1, a, r.vector(r.read, n), 0, r.vector(r.written, m))
			},
			"Gemm": func(m, n, k int) error {
				return blas.Gemm(s, none, none, 1, r.general(r.read, m, k), r.general(r.read, k, n), 0, r.general(r.written, m, n))
			},
			"GemmBatched": func(m, n, k int) error {
				return blas.GemmBatched(s, none, none, 1, r.batch(r.read, 2, m, k), r.batch(r.read, 2, k, n), 0, r.batch(r.written, 2, m, n))
			},
			"Trmm": func(m, n, _ int) error {
				return blas.Trmm(s, blas.Left, none, 1, r.triangle(r.read, m, blas.Unit), r.general(r.written, m, n))
			},
			"Syrk": func(_, n, k int) error {
				c := r.triangle(r.written, n, blas.NonUnit)
				return blas.Syrk(s, none, 1, r.general(r.read, n, k), 0, blas.Symmetric[float32]{Uplo: c.Uplo, N: n, Stride: c.Stride, Data: c.Data})
			},
		} {
			for trial := range 400 {
				r.read, r.written = map[int]bool{}, map[int]bool{}
				err, shared := call(1+r.IntN(3), 1+r.IntN(3), 1+r.IntN(3)), false
				for i := range r.written {
					shared = shared || r.read[i]
				}
				if shared != (err != nil) || shared && !strings.Contains(err.Error(), "is written, and overlaps") {
					t.Fatalf("%s, trial %d, reading %v and writing %v: got %v", name, trial, r.read, r.written, err)
				}
			}
		}
	})
}

func TestAdapterRefusesAnOutputThatOverlaps(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		m, impl := make([]float64, 7), blas.Adapter(ctx, 1)
		err, _ := panicOf(func() { impl.Dgemm(blas.NoTrans, blas.NoTrans, 2, 2, 2, 1, m, 2, m, 2, 0, m[3:], 2) }).(error)
		if err == nil || !strings.Contains(err.Error(), "overlaps a") {
			t.Errorf("got %v", err)
		}
	})
}
