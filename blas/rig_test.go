package blas_test

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/blas"
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

func ok(tb testing.TB, errs ...error) {
	tb.Helper()
	if err := errors.Join(errs...); err != nil {
		tb.Fatal(err)
	}
}

func upload[T any](tb testing.TB, s *cuda.Stream, values ...T) cuda.Slice[T] {
	tb.Helper()
	d, err := cuda.Upload(s, values)
	ok(tb, err)
	return d
}

func download[T any](tb testing.TB, s *cuda.Stream, d cuda.Slice[T]) []T {
	tb.Helper()
	values := make([]T, d.Len())
	ok(tb, d.Download(s, values))
	return values
}

func narrow[T blas.Scalar](v complex128) (x T) {
	switch p := any(&x).(type) {
	case *float32:
		*p = float32(real(v))
	case *float64:
		*p = real(v)
	case *complex64:
		*p = complex64(v)
	case *complex128:
		*p = v
	}
	return x
}

func wide[T blas.Scalar](x T) complex128 {
	switch v := any(x).(type) {
	case float32:
		return complex(float64(v), 0)
	case float64:
		return complex(v, 0)
	case complex64:
		return complex128(v)
	}
	return any(x).(complex128)
}

// dice makes one case's choices. It goes through every combination of its picks,
// and rolls the rest.
type dice struct {
	*rand.Rand
	picks, counts []int
	asked         int
	m, n, k       int
	log           []string
}

func (d *dice) start(seed uint64, sizes [3]int) {
	d.Rand, d.asked, d.log = rand.New(rand.NewPCG(seed, 0)), 0, nil
	d.m, d.n, d.k = sizes[0], sizes[1], sizes[2]
}

func (d *dice) notef(format string, args ...any) { d.log = append(d.log, fmt.Sprintf(format, args...)) }

func pick[V ~byte](d *dice, options ...V) V {
	if d.asked == len(d.picks) {
		d.picks, d.counts = append(d.picks, 0), append(d.counts, len(options))
	}
	v := options[d.picks[d.asked]]
	d.asked++
	d.log = append(d.log, string(rune(v)))
	return v
}

// next moves on to another combination, if there is one.
func (d *dice) next() bool {
	for i := range d.picks {
		if d.picks[i] = (d.picks[i] + 1) % d.counts[i]; d.picks[i] != 0 {
			return true
		}
	}
	return false
}

func (d *dice) trans() blas.Transpose { return pick(d, blas.NoTrans, blas.Trans, blas.ConjTrans) }
func (d *dice) uplo() blas.Uplo       { return pick(d, blas.Upper, blas.Lower) }
func (d *dice) diag() blas.Diag       { return pick(d, blas.NonUnit, blas.Unit) }
func (d *dice) roll(options ...int) int {
	return options[d.IntN(len(options))]
}

// side also returns the order of a matrix on that side of one that is m×n.
func (d *dice) side() (blas.Side, int) {
	if pick(d, blas.Left, blas.Right) == blas.Left {
		return blas.Left, d.m
	}
	return blas.Right, d.n
}

func flip(t blas.Transpose, rows, cols int) (int, int) {
	if t != blas.NoTrans {
		return cols, rows
	}
	return rows, cols
}

// rig cuts a case's arguments from one slice, each no longer than it must be and
// with guards around it. So a wrong write anywhere shows when that is compared.
type rig[T blas.Scalar] struct {
	*dice
	t       *testing.T
	s       *cuda.Stream
	arena   cuda.Slice[T]
	used    int
	result  complex128
	special bool
}

func (r *rig[T]) random() complex128 { return complex(2*r.Float64()-1, 2*r.Float64()-1) }

func (r *rig[T]) scalar() T {
	options := []complex128{0, 1, r.random(), r.random(), r.random()}
	if r.special {
		options = append(options, 0, complex(math.NaN(), 0))
	}
	v := narrow[T](options[r.IntN(len(options))])
	r.notef("%.2f", v)
	return v
}

// take returns n elements. If diagonal is set, it gives the place of each of a
// matrix's order diagonal elements, which are made large enough for a solver.
func (r *rig[T]) take(n, order int, diagonal func(i int) int) cuda.Slice[T] {
	const guard = 3
	values := make([]T, n+2*guard)
	for i := range values {
		values[i] = narrow[T](r.random() / complex(max(float64(order)/4, 1), 0))
	}
	for range n {
		if r.special && r.IntN(3) == 0 {
			values[guard+r.IntN(n)] = 0
		}
	}
	for i := range order {
		values[guard+diagonal(i)] = narrow[T](2 + r.random())
	}
	if r.special && n > 0 && r.IntN(3) > 0 {
		i, v := r.IntN(n), []float64{math.NaN(), math.Inf(1), math.Inf(-1)}[r.IntN(3)]
		r.notef("%v at %d", v, i)
		values[guard+i] = narrow[T](complex(v, 0))
	}
	d := r.arena.Slice(r.used, r.used+len(values))
	r.used += len(values)
	ok(r.t, d.CopyFrom(r.s, values))
	return d.Slice(guard, guard+n)
}

func span(rows, width, stride int) int {
	if rows == 0 || width == 0 {
		return 0
	}
	return (rows-1)*stride + width
}

func (r *rig[T]) stepped(n, inc int) blas.Vector[T] {
	r.notef("vector(%d inc %d)", n, inc)
	return blas.Vector[T]{N: n, Inc: inc, Data: r.take(span(n, 1, max(inc, -inc)), 0, nil)}
}

func (r *rig[T]) vector(n int) blas.Vector[T]  { return r.stepped(n, r.roll(1, -1, 2, -3)) }
func (r *rig[T]) forward(n int) blas.Vector[T] { return r.stepped(n, r.roll(1, 3)) }

func (r *rig[T]) stride(width int) int {
	stride := width + r.roll(0, 3)
	r.notef("stride %d", stride)
	return stride
}

func (r *rig[T]) general(rows, cols int) blas.General[T] {
	stride := r.stride(cols)
	return blas.General[T]{Rows: rows, Cols: cols, Stride: stride, Data: r.take(span(rows, cols, stride), 0, nil)}
}

// batch is laid out one matrix after another, side by side, or as one for all.
func (r *rig[T]) batch(count, rows, cols int, input bool) blas.Batch[T] {
	stride := r.stride(cols)
	step := rows*stride + r.roll(0, 1)
	switch r.IntN(3) {
	case 0:
		step, stride = stride, max(count, 1)*stride
	case 1:
		if input {
			step = 0
		}
	}
	r.notef("batch(%d step %d stride %d)", count, step, stride)
	data := r.take(span(count, span(rows, cols, stride), step), 0, nil)
	return blas.Batch[T]{General: blas.General[T]{Rows: rows, Cols: cols, Stride: stride, Data: data}, Count: count, Step: step}
}

func (r *rig[T]) band(rows, cols int) blas.Band[T] {
	kl, ku := r.roll(0, 1, 4), r.roll(0, 2, 5)
	r.notef("band(%d %d)", kl, ku)
	stride := r.stride(kl + ku + 1)
	data := r.take(span(min(rows, cols+kl), kl+ku+1, stride), 0, nil)
	return blas.Band[T]{Rows: rows, Cols: cols, KL: kl, KU: ku, Stride: stride, Data: data}
}

func (r *rig[T]) square(n int) blas.Symmetric[T] {
	u, stride := r.uplo(), r.stride(n)
	data := r.take(span(n, n, stride), n, func(i int) int { return i*stride + i })
	return blas.Symmetric[T]{Uplo: u, N: n, Stride: stride, Data: data}
}

func (r *rig[T]) squareBand(n int) blas.SymmetricBand[T] {
	u, k, below := r.uplo(), r.roll(0, 2, 5), 0
	r.notef("band(%d)", k)
	if u == blas.Lower {
		below = k
	}
	stride := r.stride(k + 1)
	data := r.take(span(n, k+1, stride), n, func(i int) int { return i*stride + below })
	return blas.SymmetricBand[T]{Uplo: u, N: n, K: k, Stride: stride, Data: data}
}

func (r *rig[T]) packed(n int) blas.SymmetricPacked[T] {
	u := r.uplo()
	return blas.SymmetricPacked[T]{Uplo: u, N: n, Data: r.take(n*(n+1)/2, n, func(i int) int {
		if u == blas.Lower {
			return i*(i+1)/2 + i
		}
		return i*n - i*(i-1)/2
	})}
}

func (r *rig[T]) triangular(n int) blas.Triangular[T] {
	a := r.square(n)
	return blas.Triangular[T]{Uplo: a.Uplo, Diag: r.diag(), N: n, Stride: a.Stride, Data: a.Data}
}

func (r *rig[T]) triangularBand(n int) blas.TriangularBand[T] {
	a := r.squareBand(n)
	return blas.TriangularBand[T]{Uplo: a.Uplo, Diag: r.diag(), N: n, K: a.K, Stride: a.Stride, Data: a.Data}
}

func (r *rig[T]) triangularPacked(n int) blas.TriangularPacked[T] {
	a := r.packed(n)
	return blas.TriangularPacked[T]{Uplo: a.Uplo, Diag: r.diag(), N: n, Data: a.Data}
}

func (r *rig[T]) keep(v T, err error) error {
	r.result = wide(v)
	return err
}

func (r *rig[T]) keepReal(v float64, err error) error {
	r.result = complex(v, 0)
	return err
}

type routine[T blas.Scalar] struct {
	name string
	call func(*rig[T]) error
}

func finite(v complex128) bool { return !cmplx.IsNaN(v) && !cmplx.IsInf(v) }

// moreNaNs reports whether cuBLAS may have a NaN where the CPU device has none. It
// multiplies by the zeros outside a triangle, and can't divide by a complex infinity.
func moreNaNs[T blas.Scalar](routine string) bool {
	solves := slices.Contains([]string{"Trsv", "Tbsv", "Tpsv", "Trsm"}, routine)
	return solves && isComplex[T]() || slices.Contains([]string{"Trmv", "Tpmv", "Trmm"}, routine)
}

func isComplex[T blas.Scalar]() bool { return imag(wide(narrow[T](1i))) != 0 }

// same does not ask which parts of a complex number are NaN and which infinite.
func same[T blas.Scalar](x, y T, tolerance float64) bool {
	got, want := wide(x), wide(y)
	switch {
	case finite(got) && finite(want):
		return cmplx.Abs(got-want) <= tolerance*(1+cmplx.Abs(want))
	case isComplex[T]():
		return finite(got) == finite(want)
	}
	return got == want || cmplx.IsNaN(got) && cmplx.IsNaN(want)
}

// compare runs each routine on ctx and on the CPU device.
func compare[T blas.Scalar](t *testing.T, ctx *cuda.Context, sizes [][3]int, how trial, tolerance float64, routines []routine[T]) {
	var rigs [2]rig[T]
	for i, c := range []*cuda.Context{ctx, devicetest.Open(t, cuda.CPU())} {
		arena, err := cuda.AllocUninit[T](c.Stream(), 1<<16)
		ok(t, err)
		rigs[i] = rig[T]{s: c.Stream(), arena: arena, special: how == special}
	}
	differs := func(t *testing.T, d *dice, routine routine[T], seed uint64, sizes [3]int) error {
		var memory [2][]T
		for i := range rigs {
			r := &rigs[i]
			d.start(seed, sizes)
			r.dice, r.t, r.used, r.result = d, t, 0, 0
			if err := routine.call(r); err != nil {
				return err
			}
			memory[i] = append(download(t, r.s, r.arena.Slice(0, r.used)), narrow[T](r.result))
		}
		lenient := how == special && moreNaNs[T](routine.name)
		for i := range memory[0] {
			if got, want := memory[0][i], memory[1][i]; !same(got, want, tolerance) && (!lenient || finite(wide(got))) {
				return fmt.Errorf("element %d of %d is %v, and the CPU device's is %v", i, len(memory[0]), got, want)
			}
		}
		return nil
	}
	for _, routine := range routines {
		if how == standIn && (routine.name == "Nrm2" || routine.name == "Iamax") {
			continue
		}
		t.Run(routine.name, func(t *testing.T) {
			var d dice
			for seed, more := uint64(0), true; more; more = d.next() {
				for _, size := range sizes {
					seed++
					if err := differs(t, &d, routine, seed, size); err != nil {
						t.Errorf("m, n, k = %v with %s: %v", size, strings.Join(d.log, ", "), err)
					}
				}
			}
		})
	}
}
