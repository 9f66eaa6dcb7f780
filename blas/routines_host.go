package blas

// hostRoutines is gonum for one element type, named as in gpuRoutines.
type hostRoutines[T Scalar] struct {
	swap, copy func(n int, x []T, incx int, y []T, incy int)
	axpy       func(n int, alpha T, x []T, incx int, y []T, incy int)
	scal       func(n int, alpha T, x []T, incx int)
	dot, dotc  func(n int, x []T, incx int, y []T, incy int) T
	iamax      func(n int, x []T, incx int) int

	gemv       func(t Transpose, m, n int, alpha T, a []T, lda int, x []T, incx int, beta T, y []T, incy int)
	gbmv       func(t Transpose, m, n, kl, ku int, alpha T, a []T, lda int, x []T, incx int, beta T, y []T, incy int)
	ger, gerc  func(m, n int, alpha T, x []T, incx int, y []T, incy int, a []T, lda int)
	hemv       func(u Uplo, n int, alpha T, a []T, lda int, x []T, incx int, beta T, y []T, incy int)
	hbmv       func(u Uplo, n, k int, alpha T, a []T, lda int, x []T, incx int, beta T, y []T, incy int)
	hpmv       func(u Uplo, n int, alpha T, a, x []T, incx int, beta T, y []T, incy int)
	her2       func(u Uplo, n int, alpha T, x []T, incx int, y []T, incy int, a []T, lda int)
	hpr2       func(u Uplo, n int, alpha T, x []T, incx int, y []T, incy int, a []T)
	trmv, trsv func(u Uplo, t Transpose, d Diag, n int, a []T, lda int, x []T, incx int)
	tbmv, tbsv func(u Uplo, t Transpose, d Diag, n, k int, a []T, lda int, x []T, incx int)
	tpmv, tpsv func(u Uplo, t Transpose, d Diag, n int, a, x []T, incx int)

	gemm       func(ta, tb Transpose, m, n, k int, alpha T, a []T, lda int, b []T, ldb int, beta T, c []T, ldc int)
	symm, hemm func(s Side, u Uplo, m, n int, alpha T, a []T, lda int, b []T, ldb int, beta T, c []T, ldc int)
	syrk       func(u Uplo, t Transpose, n, k int, alpha T, a []T, lda int, beta T, c []T, ldc int)
	syr2k      func(u Uplo, t Transpose, n, k int, alpha T, a []T, lda int, b []T, ldb int, beta T, c []T, ldc int)
	trmm, trsm func(s Side, u Uplo, t Transpose, d Diag, m, n int, alpha T, a []T, lda int, b []T, ldb int)
}

// hostMixed is those that take or give a real number R whatever T is.
type hostMixed[T Scalar, R Real] struct {
	nrm2, asum func(n int, x []T, incx int) R
	her        func(u Uplo, n int, alpha R, x []T, incx int, a []T, lda int)
	hpr        func(u Uplo, n int, alpha R, x []T, incx int, a []T)
	herk       func(u Uplo, t Transpose, n, k int, alpha R, a []T, lda int, beta R, c []T, ldc int)
	her2k      func(u Uplo, t Transpose, n, k int, alpha T, a []T, lda int, b []T, ldb int, beta R, c []T, ldc int)
}

func hostFor[T Scalar]() *hostRoutines[T] {
	return pick[hostRoutines[T]](&hostS, &hostD, &hostC, &hostZ)
}

func hostMixedFor[T Scalar, R Real]() *hostMixed[T, R] {
	return pick[hostMixed[T, R]](&hostMixedS, &hostMixedD, &hostMixedC, &hostMixedZ)
}

var (
	hostS = hostRoutines[float32]{
		swap: native.Sswap, copy: native.Scopy, axpy: native.Saxpy, scal: native.Sscal, dot: native.Sdot, dotc: native.Sdot,
		iamax: native.Isamax,
		gemv:  native.Sgemv, gbmv: native.Sgbmv, ger: native.Sger, hemv: native.Ssymv, hbmv: native.Ssbmv,
		hpmv: native.Sspmv, her2: native.Ssyr2, hpr2: native.Sspr2, trmv: native.Strmv, trsv: native.Strsv,
		tbmv: native.Stbmv, tbsv: native.Stbsv, tpmv: native.Stpmv, tpsv: native.Stpsv,
		gemm: native.Sgemm, symm: native.Ssymm, syrk: native.Ssyrk, syr2k: native.Ssyr2k, trmm: native.Strmm, trsm: native.Strsm,
	}
	hostD = hostRoutines[float64]{
		swap: native.Dswap, copy: native.Dcopy, axpy: native.Daxpy, scal: native.Dscal, dot: native.Ddot, dotc: native.Ddot,
		iamax: native.Idamax,
		gemv:  native.Dgemv, gbmv: native.Dgbmv, ger: native.Dger, hemv: native.Dsymv, hbmv: native.Dsbmv,
		hpmv: native.Dspmv, her2: native.Dsyr2, hpr2: native.Dspr2, trmv: native.Dtrmv, trsv: native.Dtrsv,
		tbmv: native.Dtbmv, tbsv: native.Dtbsv, tpmv: native.Dtpmv, tpsv: native.Dtpsv,
		gemm: native.Dgemm, symm: native.Dsymm, syrk: native.Dsyrk, syr2k: native.Dsyr2k, trmm: native.Dtrmm, trsm: native.Dtrsm,
	}
	hostC = hostRoutines[complex64]{
		swap: native.Cswap, copy: native.Ccopy, axpy: native.Caxpy, scal: native.Cscal, dot: native.Cdotu, dotc: native.Cdotc,
		iamax: native.Icamax,
		gemv:  native.Cgemv, gbmv: native.Cgbmv, ger: native.Cgeru, gerc: native.Cgerc, hemv: native.Chemv,
		hbmv: native.Chbmv, hpmv: native.Chpmv, her2: native.Cher2, hpr2: native.Chpr2, trmv: native.Ctrmv, trsv: native.Ctrsv,
		tbmv: native.Ctbmv, tbsv: native.Ctbsv, tpmv: native.Ctpmv, tpsv: native.Ctpsv,
		gemm: native.Cgemm, symm: native.Csymm, hemm: native.Chemm, syrk: native.Csyrk, syr2k: native.Csyr2k,
		trmm: native.Ctrmm, trsm: native.Ctrsm,
	}
	hostZ = hostRoutines[complex128]{
		swap: native.Zswap, copy: native.Zcopy, axpy: native.Zaxpy, scal: native.Zscal, dot: native.Zdotu, dotc: native.Zdotc,
		iamax: native.Izamax,
		gemv:  native.Zgemv, gbmv: native.Zgbmv, ger: native.Zgeru, gerc: native.Zgerc, hemv: native.Zhemv,
		hbmv: native.Zhbmv, hpmv: native.Zhpmv, her2: native.Zher2, hpr2: native.Zhpr2, trmv: native.Ztrmv, trsv: native.Ztrsv,
		tbmv: native.Ztbmv, tbsv: native.Ztbsv, tpmv: native.Ztpmv, tpsv: native.Ztpsv,
		gemm: native.Zgemm, symm: native.Zsymm, hemm: native.Zhemm, syrk: native.Zsyrk, syr2k: native.Zsyr2k,
		trmm: native.Ztrmm, trsm: native.Ztrsm,
	}

	hostMixedS = hostMixed[float32, float32]{
		nrm2: native.Snrm2, asum: native.Sasum, her: native.Ssyr, hpr: native.Sspr,
	}
	hostMixedD = hostMixed[float64, float64]{
		nrm2: native.Dnrm2, asum: native.Dasum, her: native.Dsyr, hpr: native.Dspr,
	}
	hostMixedC = hostMixed[complex64, float32]{
		nrm2: native.Scnrm2, asum: native.Scasum, her: native.Cher, hpr: native.Chpr, herk: native.Cherk,
		her2k: native.Cher2k,
	}
	hostMixedZ = hostMixed[complex128, float64]{
		nrm2: native.Dznrm2, asum: native.Dzasum, her: native.Zher, hpr: native.Zhpr, herk: native.Zherk,
		her2k: native.Zher2k,
	}
)
