package blas_test

import (
	"slices"
	"testing"

	gonum "gonum.org/v1/gonum/blas"

	"github.com/weft-gpu/weft/blas"
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

// smallSizes repeats some, since each gets other strides, increments and scalars.
var smallSizes = [][3]int{{0, 3, 2}, {3, 0, 2}, {4, 3, 0}, {1, 1, 1}, {2, 7, 3}, {7, 2, 5}, {5, 6, 4}, {5, 6, 4}, {6, 5, 8}, {6, 5, 8}}

func TestDevicesAgree(t *testing.T) {
	everyRoutine(t, devicetest.GPU(t), append(slices.Clone(smallSizes), [3]int{70, 45, 33}), ordinary)
}

func TestDevicesAgreeOnSpecialValues(t *testing.T) {
	everyRoutine(t, devicetest.GPU(t), slices.Repeat(append(slices.Clone(smallSizes[2:]), [3]int{70, 45, 33}, [3]int{33, 70, 45}), 4), special)
}

// trial is a way to compare the devices.
type trial int

const (
	ordinary trial = iota
	// special puts zeros, NaNs and infinities among the elements.
	special
	// standIn leaves out the routines that are kernels, which the stand-in driver doesn't run.
	standIn
)

func everyRoutine(t *testing.T, ctx *cuda.Context, sizes [][3]int, how trial) {
	t.Run("float32", func(t *testing.T) { compare(t, ctx, sizes, how, 1e-4, realRoutines[float32]()) })
	t.Run("float64", func(t *testing.T) { compare(t, ctx, sizes, how, 1e-12, realRoutines[float64]()) })
	t.Run("complex64", func(t *testing.T) { compare(t, ctx, sizes, how, 1e-4, complexRoutines[complex64]()) })
	t.Run("complex128", func(t *testing.T) { compare(t, ctx, sizes, how, 1e-12, complexRoutines[complex128]()) })
}

// commonRoutines is given the transposes that Syrk and Syr2k take.
func commonRoutines[T blas.Scalar](adjoints ...blas.Transpose) []routine[T] {
	return []routine[T]{
		{"Copy", func(r *rig[T]) error { return blas.Copy(r.s, r.vector(r.n), r.vector(r.n)) }},
		{"Swap", func(r *rig[T]) error { return blas.Swap(r.s, r.vector(r.n), r.vector(r.n)) }},
		{"Axpy", func(r *rig[T]) error { return blas.Axpy(r.s, r.scalar(), r.vector(r.n), r.vector(r.n)) }},
		{"Scal", func(r *rig[T]) error { return blas.Scal(r.s, r.scalar(), r.forward(r.n)) }},
		{"Dot", func(r *rig[T]) error { return r.keep(blas.Dot(r.s, r.vector(r.n), r.vector(r.n))) }},
		{"Dotc", func(r *rig[T]) error { return r.keep(blas.Dotc(r.s, r.vector(r.n), r.vector(r.n))) }},
		{"Nrm2", func(r *rig[T]) error { return r.keepReal(blas.Nrm2(r.s, r.forward(r.n))) }},
		{"Asum", func(r *rig[T]) error { return r.keepReal(blas.Asum(r.s, r.forward(r.n))) }},
		{"Iamax", func(r *rig[T]) error {
			i, err := blas.Iamax(r.s, r.forward(r.n))
			return r.keepReal(float64(i), err)
		}},

		{"Gemv", func(r *rig[T]) error {
			t := r.trans()
			return blas.Gemv(r.s, t, r.scalar(), r.general(flip(t, r.m, r.n)), r.vector(r.n), r.scalar(), r.vector(r.m))
		}},
		{"Gbmv", func(r *rig[T]) error {
			t := r.trans()
			return blas.Gbmv(r.s, t, r.scalar(), r.band(flip(t, r.m, r.n)), r.vector(r.n), r.scalar(), r.vector(r.m))
		}},
		{"Ger", func(r *rig[T]) error {
			return blas.Ger(r.s, r.scalar(), r.vector(r.m), r.vector(r.n), r.general(r.m, r.n))
		}},
		{"Trmv", func(r *rig[T]) error { return blas.Trmv(r.s, r.trans(), r.triangular(r.n), r.vector(r.n)) }},
		{"Tbmv", func(r *rig[T]) error { return blas.Tbmv(r.s, r.trans(), r.triangularBand(r.n), r.vector(r.n)) }},
		{"Tpmv", func(r *rig[T]) error { return blas.Tpmv(r.s, r.trans(), r.triangularPacked(r.n), r.vector(r.n)) }},
		{"Trsv", func(r *rig[T]) error { return blas.Trsv(r.s, r.trans(), r.triangular(r.n), r.vector(r.n)) }},
		{"Tbsv", func(r *rig[T]) error { return blas.Tbsv(r.s, r.trans(), r.triangularBand(r.n), r.vector(r.n)) }},
		{"Tpsv", func(r *rig[T]) error { return blas.Tpsv(r.s, r.trans(), r.triangularPacked(r.n), r.vector(r.n)) }},

		{"Gemm", func(r *rig[T]) error {
			ta, tb := r.trans(), r.trans()
			return blas.Gemm(r.s, ta, tb, r.scalar(), r.general(flip(ta, r.m, r.k)), r.general(flip(tb, r.k, r.n)), r.scalar(), r.general(r.m, r.n))
		}},
		{"GemmBatched", func(r *rig[T]) error {
			ta, tb, count := r.trans(), r.trans(), r.roll(0, 1, 2, 3, 3, 3)
			arows, acols := flip(ta, r.m, r.k)
			brows, bcols := flip(tb, r.k, r.n)
			a, b := r.batch(count, arows, acols, true), r.batch(count, brows, bcols, true)
			return blas.GemmBatched(r.s, ta, tb, r.scalar(), a, b, r.scalar(), r.batch(count, r.m, r.n, false))
		}},
		{"Symm", func(r *rig[T]) error {
			side, n := r.side()
			return blas.Symm(r.s, side, r.scalar(), r.square(n), r.general(r.m, r.n), r.scalar(), r.general(r.m, r.n))
		}},
		{"Syrk", func(r *rig[T]) error {
			t := pick(r.dice, adjoints...)
			return blas.Syrk(r.s, t, r.scalar(), r.general(flip(t, r.n, r.k)), r.scalar(), r.square(r.n))
		}},
		{"Syr2k", func(r *rig[T]) error {
			t := pick(r.dice, adjoints...)
			return blas.Syr2k(r.s, t, r.scalar(), r.general(flip(t, r.n, r.k)), r.general(flip(t, r.n, r.k)), r.scalar(), r.square(r.n))
		}},
		{"Trmm", func(r *rig[T]) error {
			side, n := r.side()
			return blas.Trmm(r.s, side, r.trans(), r.scalar(), r.triangular(n), r.general(r.m, r.n))
		}},
		{"Trsm", func(r *rig[T]) error {
			side, n := r.side()
			return blas.Trsm(r.s, side, r.trans(), r.scalar(), r.triangular(n), r.general(r.m, r.n))
		}},
	}
}

func realRoutines[T blas.Real]() []routine[T] {
	return append(commonRoutines[T](blas.NoTrans, blas.Trans, blas.ConjTrans), []routine[T]{
		{"Rot", func(r *rig[T]) error { return blas.Rot(r.s, r.vector(r.n), r.vector(r.n), r.scalar(), r.scalar()) }},
		{"Rotm", func(r *rig[T]) error {
			flag := gonum.Identity + gonum.Flag(pick[byte](r.dice, '0', '1', '2', '3')-'0')
			return blas.Rotm(r.s, r.vector(r.n), r.vector(r.n), gonum.DrotmParams{Flag: flag, H: [4]float64{0.5, -2, 3, 0.25}})
		}},
		{"Symv", func(r *rig[T]) error {
			return blas.Symv(r.s, r.scalar(), r.square(r.n), r.vector(r.n), r.scalar(), r.vector(r.n))
		}},
		{"Sbmv", func(r *rig[T]) error {
			return blas.Sbmv(r.s, r.scalar(), r.squareBand(r.n), r.vector(r.n), r.scalar(), r.vector(r.n))
		}},
		{"Spmv", func(r *rig[T]) error {
			return blas.Spmv(r.s, r.scalar(), r.packed(r.n), r.vector(r.n), r.scalar(), r.vector(r.n))
		}},
		{"Syr", func(r *rig[T]) error { return blas.Syr(r.s, r.scalar(), r.vector(r.n), r.square(r.n)) }},
		{"Spr", func(r *rig[T]) error { return blas.Spr(r.s, r.scalar(), r.vector(r.n), r.packed(r.n)) }},
		{"Syr2", func(r *rig[T]) error {
			return blas.Syr2(r.s, r.scalar(), r.vector(r.n), r.vector(r.n), r.square(r.n))
		}},
		{"Spr2", func(r *rig[T]) error {
			return blas.Spr2(r.s, r.scalar(), r.vector(r.n), r.vector(r.n), r.packed(r.n))
		}},
	}...)
}

func complexRoutines[T blas.Complex]() []routine[T] {
	re := func(r *rig[T]) float64 { return real(wide(r.scalar())) }
	return append(commonRoutines[T](blas.NoTrans, blas.Trans), []routine[T]{
		{"Gerc", func(r *rig[T]) error {
			return blas.Gerc(r.s, r.scalar(), r.vector(r.m), r.vector(r.n), r.general(r.m, r.n))
		}},
		{"Hemv", func(r *rig[T]) error {
			return blas.Hemv(r.s, r.scalar(), r.square(r.n), r.vector(r.n), r.scalar(), r.vector(r.n))
		}},
		{"Hbmv", func(r *rig[T]) error {
			return blas.Hbmv(r.s, r.scalar(), r.squareBand(r.n), r.vector(r.n), r.scalar(), r.vector(r.n))
		}},
		{"Hpmv", func(r *rig[T]) error {
			return blas.Hpmv(r.s, r.scalar(), r.packed(r.n), r.vector(r.n), r.scalar(), r.vector(r.n))
		}},
		{"Her", func(r *rig[T]) error { return blas.Her(r.s, re(r), r.vector(r.n), r.square(r.n)) }},
		{"Hpr", func(r *rig[T]) error { return blas.Hpr(r.s, re(r), r.vector(r.n), r.packed(r.n)) }},
		{"Her2", func(r *rig[T]) error {
			return blas.Her2(r.s, r.scalar(), r.vector(r.n), r.vector(r.n), r.square(r.n))
		}},
		{"Hpr2", func(r *rig[T]) error {
			return blas.Hpr2(r.s, r.scalar(), r.vector(r.n), r.vector(r.n), r.packed(r.n))
		}},
		{"Hemm", func(r *rig[T]) error {
			side, n := r.side()
			return blas.Hemm(r.s, side, r.scalar(), r.square(n), r.general(r.m, r.n), r.scalar(), r.general(r.m, r.n))
		}},
		{"Herk", func(r *rig[T]) error {
			t := pick(r.dice, blas.NoTrans, blas.ConjTrans)
			return blas.Herk(r.s, t, re(r), r.general(flip(t, r.n, r.k)), re(r), r.square(r.n))
		}},
		{"Her2k", func(r *rig[T]) error {
			t := pick(r.dice, blas.NoTrans, blas.ConjTrans)
			return blas.Her2k(r.s, t, r.scalar(), r.general(flip(t, r.n, r.k)), r.general(flip(t, r.n, r.k)), re(r), r.square(r.n))
		}},
	}...)
}
