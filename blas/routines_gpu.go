package blas

import "github.com/weft-gpu/weft/sys/cublas"

type (
	op   = cublas.Operation
	fill = cublas.FillMode
	diag = cublas.DiagType
	side = cublas.SideMode
)

// gpuRoutines is cuBLAS for one element type. A real Hermitian matrix is symmetric,
// so in level 2 the Hermitian names stand for both.
type gpuRoutines[T Scalar] struct {
	swap, copy func(h handle, n int32, x *T, incx int32, y *T, incy int32) error
	axpy       func(h handle, n int32, alpha, x *T, incx int32, y *T, incy int32) error
	scal       func(h handle, n int32, alpha, x *T, incx int32) error
	dot, dotc  func(h handle, n int32, x *T, incx int32, y *T, incy int32, result *T) error

	gemv       func(h handle, t op, m, n int32, alpha, a *T, lda int32, x *T, incx int32, beta, y *T, incy int32) error
	gbmv       func(h handle, t op, m, n, kl, ku int32, alpha, a *T, lda int32, x *T, incx int32, beta, y *T, incy int32) error
	ger        func(h handle, m, n int32, alpha, x *T, incx int32, y *T, incy int32, a *T, lda int32) error
	hemv       func(h handle, u fill, n int32, alpha, a *T, lda int32, x *T, incx int32, beta, y *T, incy int32) error
	hbmv       func(h handle, u fill, n, k int32, alpha, a *T, lda int32, x *T, incx int32, beta, y *T, incy int32) error
	hpmv       func(h handle, u fill, n int32, alpha, a, x *T, incx int32, beta, y *T, incy int32) error
	her2       func(h handle, u fill, n int32, alpha, x *T, incx int32, y *T, incy int32, a *T, lda int32) error
	hpr2       func(h handle, u fill, n int32, alpha, x *T, incx int32, y *T, incy int32, a *T) error
	trmv, trsv func(h handle, u fill, t op, d diag, n int32, a *T, lda int32, x *T, incx int32) error
	tbmv, tbsv func(h handle, u fill, t op, d diag, n, k int32, a *T, lda int32, x *T, incx int32) error
	tpmv, tpsv func(h handle, u fill, t op, d diag, n int32, a, x *T, incx int32) error

	symm, hemm func(h handle, s side, u fill, m, n int32, alpha, a *T, lda int32, b *T, ldb int32, beta, c *T, ldc int32) error
	syrk       func(h handle, u fill, t op, n, k int32, alpha, a *T, lda int32, beta, c *T, ldc int32) error
	syr2k      func(h handle, u fill, t op, n, k int32, alpha, a *T, lda int32, b *T, ldb int32, beta, c *T, ldc int32) error
	trmm       func(h handle, s side, u fill, t op, d diag, m, n int32, alpha, a *T, lda int32, b *T, ldb int32, c *T, ldc int32) error
	trsm       func(h handle, s side, u fill, t op, d diag, m, n int32, alpha, a *T, lda int32, b *T, ldb int32) error
}

// gpuMixed is those that take or give a real number R whatever T is.
type gpuMixed[T Scalar, R Real] struct {
	asum  func(h handle, n int32, x *T, incx int32, result *R) error
	her   func(h handle, u fill, n int32, alpha *R, x *T, incx int32, a *T, lda int32) error
	hpr   func(h handle, u fill, n int32, alpha *R, x *T, incx int32, a *T) error
	herk  func(h handle, u fill, t op, n, k int32, alpha *R, a *T, lda int32, beta *R, c *T, ldc int32) error
	her2k func(h handle, u fill, t op, n, k int32, alpha, a *T, lda int32, b *T, ldb int32, beta *R, c *T, ldc int32) error
}

func gpuFor[T Scalar]() *gpuRoutines[T] {
	return pick[gpuRoutines[T]](&gpuS, &gpuD, &gpuC, &gpuZ)
}

func gpuMixedFor[T Scalar, R Real]() *gpuMixed[T, R] {
	return pick[gpuMixed[T, R]](&gpuMixedS, &gpuMixedD, &gpuMixedC, &gpuMixedZ)
}

var (
	gpuS = gpuRoutines[float32]{
		swap: cublas.Sswap, copy: cublas.Scopy, axpy: cublas.Saxpy, scal: cublas.Sscal, dot: cublas.Sdot, dotc: cublas.Sdot,
		gemv: cublas.Sgemv, gbmv: cublas.Sgbmv, ger: cublas.Sger, hemv: cublas.Ssymv, hbmv: cublas.Ssbmv,
		hpmv: cublas.Sspmv, her2: cublas.Ssyr2, hpr2: cublas.Sspr2, trmv: cublas.Strmv, trsv: cublas.Strsv,
		tbmv: cublas.Stbmv, tbsv: cublas.Stbsv, tpmv: cublas.Stpmv, tpsv: cublas.Stpsv,
		symm: cublas.Ssymm, syrk: cublas.Ssyrk, syr2k: cublas.Ssyr2k, trmm: cublas.Strmm, trsm: cublas.Strsm,
	}
	gpuD = gpuRoutines[float64]{
		swap: cublas.Dswap, copy: cublas.Dcopy, axpy: cublas.Daxpy, scal: cublas.Dscal, dot: cublas.Ddot, dotc: cublas.Ddot,
		gemv: cublas.Dgemv, gbmv: cublas.Dgbmv, ger: cublas.Dger, hemv: cublas.Dsymv, hbmv: cublas.Dsbmv,
		hpmv: cublas.Dspmv, her2: cublas.Dsyr2, hpr2: cublas.Dspr2, trmv: cublas.Dtrmv, trsv: cublas.Dtrsv,
		tbmv: cublas.Dtbmv, tbsv: cublas.Dtbsv, tpmv: cublas.Dtpmv, tpsv: cublas.Dtpsv,
		symm: cublas.Dsymm, syrk: cublas.Dsyrk, syr2k: cublas.Dsyr2k, trmm: cublas.Dtrmm, trsm: cublas.Dtrsm,
	}
	gpuC = gpuRoutines[complex64]{
		swap: cublas.Cswap, copy: cublas.Ccopy, axpy: cublas.Caxpy, scal: cublas.Cscal, dot: cublas.Cdotu, dotc: cublas.Cdotc,
		gemv: cublas.Cgemv, gbmv: cublas.Cgbmv, ger: cublas.Cgeru, hemv: cublas.Chemv, hbmv: cublas.Chbmv,
		hpmv: cublas.Chpmv, her2: cublas.Cher2, hpr2: cublas.Chpr2, trmv: cublas.Ctrmv, trsv: cublas.Ctrsv,
		tbmv: cublas.Ctbmv, tbsv: cublas.Ctbsv, tpmv: cublas.Ctpmv, tpsv: cublas.Ctpsv,
		symm: cublas.Csymm, hemm: cublas.Chemm, syrk: cublas.Csyrk, syr2k: cublas.Csyr2k, trmm: cublas.Ctrmm,
		trsm: cublas.Ctrsm,
	}
	gpuZ = gpuRoutines[complex128]{
		swap: cublas.Zswap, copy: cublas.Zcopy, axpy: cublas.Zaxpy, scal: cublas.Zscal, dot: cublas.Zdotu, dotc: cublas.Zdotc,
		gemv: cublas.Zgemv, gbmv: cublas.Zgbmv, ger: cublas.Zgeru, hemv: cublas.Zhemv, hbmv: cublas.Zhbmv,
		hpmv: cublas.Zhpmv, her2: cublas.Zher2, hpr2: cublas.Zhpr2, trmv: cublas.Ztrmv, trsv: cublas.Ztrsv,
		tbmv: cublas.Ztbmv, tbsv: cublas.Ztbsv, tpmv: cublas.Ztpmv, tpsv: cublas.Ztpsv,
		symm: cublas.Zsymm, hemm: cublas.Zhemm, syrk: cublas.Zsyrk, syr2k: cublas.Zsyr2k, trmm: cublas.Ztrmm,
		trsm: cublas.Ztrsm,
	}

	gpuMixedS = gpuMixed[float32, float32]{
		asum: cublas.Sasum, her: cublas.Ssyr, hpr: cublas.Sspr,
	}
	gpuMixedD = gpuMixed[float64, float64]{
		asum: cublas.Dasum, her: cublas.Dsyr, hpr: cublas.Dspr,
	}
	gpuMixedC = gpuMixed[complex64, float32]{
		asum: cublas.Scasum, her: cublas.Cher, hpr: cublas.Chpr, herk: cublas.Cherk,
		her2k: cublas.Cher2k,
	}
	gpuMixedZ = gpuMixed[complex128, float64]{
		asum: cublas.Dzasum, her: cublas.Zher, hpr: cublas.Zhpr, herk: cublas.Zherk,
		her2k: cublas.Zher2k,
	}
)
