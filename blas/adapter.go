package blas

import (
	"errors"
	"fmt"
	"math"
	"reflect"

	"gonum.org/v1/gonum/blas"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/library"
)

// Adapter returns an implementation for gonum's blas64.Use, which gives the GPU
// to packages such as mat with no change to their callers.
//
// A level 3 call whose sizes are all at least minSize copies its matrices to the
// GPU, and the result back. A smaller one would spend longer on the copies than on
// the sums, and runs as on the CPU device. Levels 1 and 2 are gonum's own.
//
// gonum's routines return no errors. So an error from the GPU is a panic, and so is
// an output of level 3 that overlaps an input.
func Adapter(c *cuda.Context, minSize int) blas.Float64 {
	if c == nil {
		panic("blas: Adapter: the context is nil")
	}
	if c.Device().IsCPU() {
		minSize = math.MaxInt
	}
	return adapter{native, c, minSize}
}

type adapter struct {
	blas.Float64
	ctx     *cuda.Context
	minSize int
}

type hostMatrix = matrix[float64]

// whole returns op(a), given its shape.
func whole(t Transpose, rows, cols int, a []float64, stride int) hostMatrix {
	if t != NoTrans {
		rows, cols = cols, rows
	}
	return hostMatrix{layout: generalLayout(rows, cols, stride), data: a}.op(t)
}

// square returns a triangle of the matrix on that side of one that is m×n.
func square(side Side, u Uplo, d Diag, m, n int, a []float64, stride int, rest mirror) hostMatrix {
	if side == Left {
		n = m
	}
	return triangle(shape{full, u, d, n, 0, stride}, a, rest)
}

// row returns the stored elements of a row, and the first one's column.
func (a matrix[T]) row(i int) ([]T, int) {
	lo, hi := a.stored(i)
	if lo >= hi {
		return nil, 0
	}
	return a.data[a.index(i, lo):][:hi-lo], lo
}

// The rest of a matrix's memory may be another goroutine's, so it is neither read nor written.
func (l layout) dense() bool { return l == generalLayout(l.rows, l.cols, l.cols) }

func (a matrix[T]) upload(s *cuda.Stream) (cuda.Slice[T], error) {
	if a.dense() {
		return cuda.Upload(s, a.data[:a.rows*a.cols])
	}
	buf := make([]T, a.rows*a.cols)
	for i := range a.rows {
		row, lo := a.row(i)
		copy(buf[i*a.cols+lo:], row)
	}
	return cuda.Upload(s, buf)
}

func (a matrix[T]) download(s *cuda.Stream, d cuda.Slice[T]) error {
	if a.dense() {
		return d.Download(s, a.data[:d.Len()])
	}
	buf := make([]T, d.Len())
	if err := d.Download(s, buf); err != nil {
		return err
	}
	for i := range a.rows {
		row, lo := a.row(i)
		copy(row, buf[i*a.cols+lo:])
	}
	return nil
}

type matrices = []General[float64]

func isTranspose(t Transpose) bool { return t == NoTrans || t == Trans || t == ConjTrans }
func isSide(s Side) bool           { return s == Left || s == Right }
func isUplo(u Uplo) bool           { return u == Upper || u == Lower }
func isDiag(d Diag) bool           { return d == Unit || d == NonUnit }

// run makes a call on the host, or on the GPU with copies of the matrices, the last
// of which is the output. It leaves to gonum a call with an empty matrix, or with
// sizes that gonum will complain of.
func (ad adapter) run(name string, host func(), gpu func(*cuda.Stream, matrices) error, ms ...hostMatrix) (ran bool) {
	places, least := make([]footprint, len(ms)), math.MaxInt
	for i, m := range ms {
		span, err := generalSpan(m.rows, m.cols, m.stride)
		if err != nil || span == 0 || span > len(m.data) {
			return false
		}
		places[i] = one(m.layout).at(uint64(reflect.ValueOf(&m.data[0]).Pointer()), span, library.SizeOf[float64]())
		least = min(least, m.rows, m.cols)
	}
	last, inputs := len(ms)-1, [...]string{"a", "b"}
	for i, in := range places[:last] {
		if places[last].overlaps(in) {
			panic(fmt.Errorf("blas: %s: %w", name, overlapError("the output", inputs[i])))
		}
	}
	if least < ad.minSize {
		host()
	} else if err := ad.roundTrip(gpu, ms); err != nil {
		panic(err)
	}
	return true
}

func (ad adapter) roundTrip(routine func(*cuda.Stream, matrices) error, ms []hostMatrix) (err error) {
	s, err := ad.ctx.NewStream()
	if err != nil {
		return err
	}
	var copies matrices
	defer func() {
		for _, c := range copies {
			err = errors.Join(err, c.Data.Close())
		}
		err = errors.Join(err, s.Close())
	}()
	for _, m := range ms {
		d, err := m.upload(s)
		if err != nil {
			return err
		}
		copies = append(copies, NewGeneral(m.rows, m.cols, d))
	}
	if err := routine(s, copies); err != nil {
		return err
	}
	return ms[len(ms)-1].download(s, copies[len(ms)-1].Data)
}

func asSymmetric(u Uplo, a General[float64]) Symmetric[float64] {
	return Symmetric[float64]{u, a.Rows, a.Stride, a.Data}
}

func (ad adapter) Dgemm(ta, tb Transpose, m, n, k int, alpha float64, a []float64, lda int, b []float64, ldb int, beta float64, c []float64, ldc int) {
	ma, mb, mc := whole(ta, m, k, a, lda), whole(tb, k, n, b, ldb), whole(NoTrans, m, n, c, ldc)
	host := func() { multiplyOnHost(alpha, ma, mb, beta, mc) }
	gpu := func(s *cuda.Stream, d matrices) error { return Gemm(s, ta, tb, alpha, d[0], d[1], beta, d[2]) }
	if !isTranspose(ta) || !isTranspose(tb) || !ad.run("Dgemm", host, gpu, ma, mb, mc) {
		native.Dgemm(ta, tb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

func (ad adapter) Dsymm(side Side, u Uplo, m, n int, alpha float64, a []float64, lda int, b []float64, ldb int, beta float64, c []float64, ldc int) {
	ma, mb, mc := square(side, u, NonUnit, m, n, a, lda, symmetric), whole(NoTrans, m, n, b, ldb), whole(NoTrans, m, n, c, ldc)
	host := func() { symmOnHost(side, alpha, ma, mb, beta, mc) }
	gpu := func(s *cuda.Stream, d matrices) error {
		return Symm(s, side, alpha, asSymmetric(u, d[0]), d[1], beta, d[2])
	}
	if !isSide(side) || !isUplo(u) || !ad.run("Dsymm", host, gpu, ma, mb, mc) {
		native.Dsymm(side, u, m, n, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

func (ad adapter) Dsyrk(u Uplo, t Transpose, n, k int, alpha float64, a []float64, lda int, beta float64, c []float64, ldc int) {
	ma, mc := whole(t, n, k, a, lda), square(Left, u, NonUnit, n, n, c, ldc, symmetric)
	host := func() { rankKOnHost(alpha, ma, beta, mc) }
	gpu := func(s *cuda.Stream, d matrices) error { return Syrk(s, t, alpha, d[0], beta, asSymmetric(u, d[1])) }
	if !isUplo(u) || !isTranspose(t) || !ad.run("Dsyrk", host, gpu, ma, mc) {
		native.Dsyrk(u, t, n, k, alpha, a, lda, beta, c, ldc)
	}
}

func (ad adapter) Dsyr2k(u Uplo, t Transpose, n, k int, alpha float64, a []float64, lda int, b []float64, ldb int, beta float64, c []float64, ldc int) {
	ma, mb, mc := whole(t, n, k, a, lda), whole(t, n, k, b, ldb), square(Left, u, NonUnit, n, n, c, ldc, symmetric)
	host := func() { rank2KOnHost(alpha, ma, mb, beta, mc) }
	gpu := func(s *cuda.Stream, d matrices) error {
		return Syr2k(s, t, alpha, d[0], d[1], beta, asSymmetric(u, d[2]))
	}
	if !isUplo(u) || !isTranspose(t) || !ad.run("Dsyr2k", host, gpu, ma, mb, mc) {
		native.Dsyr2k(u, t, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

func (ad adapter) Dtrmm(side Side, u Uplo, t Transpose, diag Diag, m, n int, alpha float64, a []float64, lda int, b []float64, ldb int) {
	if !ad.triangular("Dtrmm", multiply, side, u, t, diag, alpha, square(side, u, diag, m, n, a, lda, nothing), whole(NoTrans, m, n, b, ldb)) {
		native.Dtrmm(side, u, t, diag, m, n, alpha, a, lda, b, ldb)
	}
}

func (ad adapter) Dtrsm(side Side, u Uplo, t Transpose, diag Diag, m, n int, alpha float64, a []float64, lda int, b []float64, ldb int) {
	if !ad.triangular("Dtrsm", solve, side, u, t, diag, alpha, square(side, u, diag, m, n, a, lda, nothing), whole(NoTrans, m, n, b, ldb)) {
		native.Dtrsm(side, u, t, diag, m, n, alpha, a, lda, b, ldb)
	}
}

func (ad adapter) triangular(name string, act action, side Side, u Uplo, t Transpose, diag Diag, alpha float64, a, b hostMatrix) (ran bool) {
	host := func() { triangularOnHost(act, side, alpha, a.op(t), b) }
	gpu := func(s *cuda.Stream, d matrices) error {
		return triangularMatrix(begin(name, s), act, side, t, alpha, Triangular[float64]{u, diag, d[0].Rows, d[0].Stride, d[0].Data}, d[1])
	}
	return isSide(side) && isUplo(u) && isTranspose(t) && isDiag(diag) && ad.run(name, host, gpu, a, b)
}
