/* A stand-in for cuBLAS, for tests only. It is the column-major definition of
 * each routine, in long form, over the stand-in driver's memory. It refuses what
 * cuBLAS documents as invalid, and a handle that is not ready for a stream.
 * NVIDIA's header checks its signatures. */
#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <cuda.h>
#include <cublas_v2.h>

typedef double complex num;
typedef cudaDataType type;
typedef cublasStatus_t status;
typedef cublasHandle_t handle;
typedef cublasOperation_t op;
typedef cublasFillMode_t fill;
typedef cublasDiagType_t diag;
typedef cublasSideMode_t side;

#define OK CUBLAS_STATUS_SUCCESS
#define NEED(condition) if (!(condition)) return CUBLAS_STATUS_INVALID_VALUE
#define COUNT(counter, by) __atomic_add_fetch(&counter, by, __ATOMIC_SEQ_CST)

/* ---- Handles. ---- */

struct cublasContext { CUcontext context; void *stream; char *workspace; int on_device, busy; };

static long live, calls, failure;
long standin_handles(void) { return live; }
long standin_routines(void) { return calls; }
void standin_refuse(long code) { failure = code; }

static CUcontext current(void) { CUcontext c = 0; return cuCtxGetCurrent(&c), c; }
static int on_device(const void *p) { return cuMemGetAddressRange(0, 0, (CUdeviceptr)p) == CUDA_SUCCESS; }

status cublasCreate(handle *h) {
	NEED(current());
	*h = calloc(1, sizeof **h);
	(*h)->context = current();
	return COUNT(live, 1), OK;
}
status cublasDestroy(handle h) { NEED(h->context == current()); free(h); return COUNT(live, -1), OK; }
status cublasSetMathMode(handle h, cublasMath_t mode) { return OK; }
status cublasSetPointerMode(handle h, cublasPointerMode_t mode) { return h->on_device = mode == CUBLAS_POINTER_MODE_DEVICE, OK; }
status cublasSetStream(handle h, cudaStream_t s) { return h->stream = s, h->workspace = 0, OK; }
status cublasSetWorkspace(handle h, void *p, size_t n) {
	NEED((size_t)p % 256 == 0 && n >= 16 << 10 && on_device(p) && on_device((char *)p + n - 1));
	return h->workspace = p, OK;
}

static void leave(handle *h) { COUNT((*h)->busy, -1); }

/* ENTER starts a routine, one of whose scalars is at p. */
#define ENTER(p) \
	__attribute__((cleanup(leave))) handle held = h; \
	NEED(COUNT(h->busy, 1) == 1 && h->context == current() && h->stream && on_device(h->workspace)); \
	NEED(!(p) || on_device(p) == h->on_device); \
	if (failure) return failure; \
	COUNT(calls, 1)

/* ---- Elements. ---- */

static int size(type t) { return t == CUDA_C_64F ? 16 : t == CUDA_R_64F || t == CUDA_C_32F ? 8 : t == CUDA_R_32F ? 4 : 2; }

static num load(type t, const void *p, long i) {
	if ((size_t)p % size(t)) abort();
	switch (t) {
	case CUDA_R_16F: return ((_Float16 *)p)[i];
	case CUDA_R_16BF: return (union { unsigned u; float f; }){(unsigned)((unsigned short *)p)[i] << 16}.f;
	case CUDA_R_32F: return ((float *)p)[i];
	case CUDA_R_64F: return ((double *)p)[i];
	case CUDA_C_32F: return ((float complex *)p)[i];
	default: return ((num *)p)[i];
	}
}

static void store(type t, const void *p, long i, num v) {
	unsigned bits = (union { float f; unsigned u; }){creal(v)}.u;
	switch (t) {
	case CUDA_R_16F: ((_Float16 *)p)[i] = creal(v); break;
	case CUDA_R_16BF: ((unsigned short *)p)[i] = (bits + 0x7fff + (bits >> 16 & 1)) >> 16; break;
	case CUDA_R_32F: ((float *)p)[i] = v; break;
	case CUDA_R_64F: ((double *)p)[i] = v; break;
	case CUDA_C_32F: ((float complex *)p)[i] = v; break;
	default: ((num *)p)[i] = v;
	}
}

/* ---- Matrices. A vector is one of a single column. ---- */

typedef struct {
	type t;
	const void *p;
	enum { FULL, BAND, PACKED, VECTOR } storage;
	long rows, cols, ld, below, above; /* the last two count the stored diagonals */
	enum { ZERO, SYMMETRIC, HERMITIAN } rest;
	int unit, transposed, conjugated;
} matrix;

static matrix full(type t, const void *p, long m, long n, long ld) { return (matrix){t, p, FULL, m, n, ld, m, n}; }
static matrix band(type t, const void *p, long m, long n, long kl, long ku, long ld) { return (matrix){t, p, BAND, m, n, ld, kl, ku}; }
static matrix packed(type t, const void *p, long n) { return (matrix){t, p, PACKED, n, n, 0, n, n}; }
static matrix vector(type t, const void *p, long n, long inc) { return (matrix){t, p, VECTOR, n, 1, inc, n, 1}; }

static matrix half_of(matrix a, fill u, int rest, diag d) {
	*(u == CUBLAS_FILL_MODE_UPPER ? &a.below : &a.above) = 0;
	a.rest = rest, a.unit = d == CUBLAS_DIAG_UNIT;
	return a;
}

static matrix apply(op o, matrix a) { return a.transposed ^= o != CUBLAS_OP_N, a.conjugated ^= o == CUBLAS_OP_C, a; }
static long height(matrix a) { return a.transposed ? a.cols : a.rows; }
static long width(matrix a) { return a.transposed ? a.rows : a.cols; }

/* operand is op(A), given that shape. */
static matrix operand(op o, type t, const void *p, long m, long n, long ld) {
	return apply(o, o == CUBLAS_OP_N ? full(t, p, m, n, ld) : full(t, p, n, m, ld));
}

static int valid(matrix a) {
	long least = a.storage == BAND ? a.below + a.above + 1 : a.storage == FULL ? a.rows : 0;
	return a.rows > 0 && a.cols > 0 && on_device(a.p) && (a.storage == VECTOR ? a.ld != 0 : a.ld >= least);
}

static int stored(matrix a, long i, long j) { return i - j <= a.below && j - i <= a.above; }

static long place(matrix a, long i, long j) {
	switch (a.storage) {
	case VECTOR: return a.ld > 0 ? i * a.ld : (i + 1 - a.rows) * a.ld;
	case BAND: return a.above + i - j + j * a.ld;
	case PACKED: return a.below == 0 ? i + j * (j + 1) / 2 : i + j * (2 * a.rows - j - 1) / 2;
	default: return i + j * a.ld;
	}
}

static num get(matrix a, long row, long col) {
	long i = a.transposed ? col : row, j = a.transposed ? row : col;
	num v = i == j && a.unit ? 1 : stored(a, i, j) ? load(a.t, a.p, place(a, i, j)) : 0;
	if (i == j && a.rest == HERMITIAN) v = creal(v);
	if (!stored(a, i, j) && a.rest != ZERO && stored(a, j, i)) {
		v = load(a.t, a.p, place(a, j, i));
		if (a.rest == HERMITIAN) v = conj(v);
	}
	return a.conjugated ? conj(v) : v;
}

static void set(matrix a, long row, long col, num v) {
	long i = a.transposed ? col : row, j = a.transposed ? row : col;
	if (stored(a, i, j)) store(a.t, a.p, place(a, i, j), i == j && a.rest == HERMITIAN ? creal(v) : v);
}

/* C = alpha A B + beta C, where C may be A or B. */
static status multiply(num alpha, matrix a, matrix b, num beta, matrix c) {
	long m = height(c), n = width(c), k = width(a);
	NEED(valid(a) && valid(b) && valid(c) && height(a) == m && height(b) == k && width(b) == n);
	num *sum = calloc(m * n, sizeof *sum);
	for (long i = 0; i < m; i++)
		for (long l = 0; l < k; l++) {
			num left = get(a, i, l);
			for (long j = 0; j < n; j++) sum[i + j * m] += left * get(b, l, j);
		}
	for (long i = 0; i < m * n; i++) set(c, i % m, i / m, alpha * sum[i] + (beta == 0 ? 0 : beta * get(c, i % m, i / m)));
	return free(sum), OK;
}

/* Solves A X = alpha B for a triangular A, into B. */
static status solve(num alpha, matrix a, matrix b) {
	long m = height(b), upper = (a.below == 0) != a.transposed;
	NEED(valid(a) && valid(b) && height(a) == m);
	for (long j = 0; j < width(b); j++)
		for (long step = 0; step < m; step++) {
			long i = upper ? m - 1 - step : step;
			num v = alpha * get(b, i, j);
			for (long l = upper ? i + 1 : 0; l < (upper ? m : i); l++) v -= get(a, i, l) * get(b, l, j);
			set(b, i, j, v / get(a, i, i));
		}
	return OK;
}

/* C = alpha A adj(B) + alpha' B adj(A) + beta C. */
static status update2(op adjoint, num alpha, matrix a, matrix b, num beta, matrix c) {
	return multiply(alpha, a, apply(adjoint, b), beta, c) ?: multiply(adjoint == CUBLAS_OP_C ? conj(alpha) : alpha, b, apply(adjoint, a), 1, c);
}

/* ---- Level 1. ---- */

/* Sets each pair to (h[0] x + h[2] y, h[1] x + h[3] y), but not an element that stays the same. */
static status mix(matrix x, matrix y, num h0, num h1, num h2, num h3) {
	NEED(valid(x) && valid(y));
	for (long i = 0; i < x.rows; i++) {
		num u = get(x, i, 0), v = get(y, i, 0);
		if (h0 != 1 || h2 != 0) set(x, i, 0, h0 * u + h2 * v);
		set(y, i, 0, h1 * u + (h3 == 0 ? 0 : h3 * v));
	}
	return OK;
}

static status scale(num alpha, matrix x) {
	NEED(valid(x) && x.ld > 0);
	for (long i = 0; i < x.rows; i++) set(x, i, 0, alpha * get(x, i, 0));
	return OK;
}

static double sum_of_sizes(matrix x) {
	double sum = 0;
	for (long i = 0; i < x.rows && x.ld > 0; i++) sum += fabs(creal(get(x, i, 0))) + fabs(cimag(get(x, i, 0)));
	return sum;
}

/* ---- The entry points. E is an element's C type, and t its code. R and r are those of its real part. ---- */

#define DEFINE(name, scalar, params, ...) status cublas##name params { ENTER(scalar); return __VA_ARGS__; }
#define X vector(t, x, n, incx)
#define Y vector(t, y, n, incy)
#define ALPHA load(t, alpha, 0)
#define BETA load(t, beta, 0)
#define SQUARE(n) full(t, a, n, n, lda)
#define BANDED band(t, a, n, n, k, k, lda)
#define TRIANGLE(a) apply(o, half_of(a, u, ZERO, d))
#define MIRRORED(a, rest) half_of(a, u, rest, CUBLAS_DIAG_NON_UNIT)
#define LEFT (s == CUBLAS_SIDE_LEFT)
#define MB full(t, b, m, n, ldb)
#define MC full(t, c, m, n, ldc)
#define ADJOINT(rest) (rest == HERMITIAN ? CUBLAS_OP_C : CUBLAS_OP_T)

#define XY(E, cx, cy) handle h, int n, cx E *x, int incx, cy E *y, int incy
#define PRODUCT(E) const E *x, int incx, const E *beta, E *y, int incy
#define UPDATE(E) const E *alpha, const E *x, int incx, const E *y, int incy, E *a
#define FACTORS(E) const E *alpha, const E *a, int lda, const E *b, int ldb
#define TRIANGULAR handle h, fill u, op o, diag d, int n

#define DOT(name, E, o) DEFINE(name##_v2, result, (XY(E, const, const), E *result), multiply(1, apply(o, X), Y, 0, vector(t, result, 1, 1)))
#define GER(name, E, o) DEFINE(name##_v2, alpha, (handle h, int m, int n, UPDATE(E), int lda), \
	multiply(ALPHA, vector(t, x, m, incx), apply(o, Y), 1, full(t, a, m, n, lda)))
#define SYMM(name, E, rest) DEFINE(name##_v2, alpha, (handle h, side s, fill u, int m, int n, FACTORS(E), const E *beta, E *c, int ldc), \
	LEFT ? multiply(ALPHA, MIRRORED(SQUARE(m), rest), MB, BETA, MC) : multiply(ALPHA, MB, MIRRORED(SQUARE(n), rest), BETA, MC))

#define FACTOR(p, ld) operand(o, t, p, n, k, ld)
#define RESULT(rest) MIRRORED(full(t, c, n, n, ldc), rest)
#define ALLOWED(rest) o != CUBLAS_OP_N && o != ADJOINT(rest) ? CUBLAS_STATUS_INVALID_VALUE :
#define RANK(P, kind, E, S, s, rest) \
	DEFINE(P##kind##rk_v2, alpha, (handle h, fill u, op o, int n, int k, const S *alpha, const E *a, int lda, const S *beta, E *c, int ldc), \
		ALLOWED(rest) multiply(load(s, alpha, 0), FACTOR(a, lda), apply(ADJOINT(rest), FACTOR(a, lda)), load(s, beta, 0), RESULT(rest))) \
	DEFINE(P##kind##r2k_v2, alpha, (handle h, fill u, op o, int n, int k, FACTORS(E), const S *beta, E *c, int ldc), \
		ALLOWED(rest) update2(ADJOINT(rest), ALPHA, FACTOR(a, lda), FACTOR(b, ldb), load(s, beta, 0), RESULT(rest)))

/* The letters are s and y for symmetric, or h and e for Hermitian. */
#define SELF_ADJOINT(P, l1, l2, E, R, rest) \
	DEFINE(P##l1##l2##mv_v2, alpha, (handle h, fill u, int n, const E *alpha, const E *a, int lda, PRODUCT(E)), \
		multiply(ALPHA, MIRRORED(SQUARE(n), rest), X, BETA, Y)) \
	DEFINE(P##l1##bmv_v2, alpha, (handle h, fill u, int n, int k, const E *alpha, const E *a, int lda, PRODUCT(E)), \
		multiply(ALPHA, MIRRORED(BANDED, rest), X, BETA, Y)) \
	DEFINE(P##l1##pmv_v2, alpha, (handle h, fill u, int n, const E *alpha, const E *a, PRODUCT(E)), \
		multiply(ALPHA, MIRRORED(packed(t, a, n), rest), X, BETA, Y)) \
	DEFINE(P##l1##l2##r_v2, alpha, (handle h, fill u, int n, const R *alpha, const E *x, int incx, E *a, int lda), \
		multiply(load(r, alpha, 0), X, apply(ADJOINT(rest), X), 1, MIRRORED(SQUARE(n), rest))) \
	DEFINE(P##l1##pr_v2, alpha, (handle h, fill u, int n, const R *alpha, const E *x, int incx, E *a), \
		multiply(load(r, alpha, 0), X, apply(ADJOINT(rest), X), 1, MIRRORED(packed(t, a, n), rest))) \
	DEFINE(P##l1##l2##r2_v2, alpha, (handle h, fill u, int n, UPDATE(E), int lda), update2(ADJOINT(rest), ALPHA, X, Y, 1, MIRRORED(SQUARE(n), rest))) \
	DEFINE(P##l1##pr2_v2, alpha, (handle h, fill u, int n, UPDATE(E)), update2(ADJOINT(rest), ALPHA, X, Y, 1, MIRRORED(packed(t, a, n), rest)))

#define GENERAL_PRODUCT(a) multiply(ALPHA, apply(o, a), vector(t, x, width(apply(o, a)), incx), BETA, vector(t, y, height(apply(o, a)), incy))

/* P is the type's letter, and N what its asum starts with. */
#define EVERY_TYPE(P, N, E, R) \
	DEFINE(P##copy_v2, NULL, (XY(E, const, )), mix(X, Y, 1, 1, 0, 0)) \
	DEFINE(P##swap_v2, NULL, (XY(E, , )), mix(X, Y, 0, 1, 1, 0)) \
	DEFINE(P##axpy_v2, alpha, (handle h, int n, const E *alpha, const E *x, int incx, E *y, int incy), mix(X, Y, 1, ALPHA, 0, 1)) \
	DEFINE(P##scal_v2, alpha, (handle h, int n, const E *alpha, E *x, int incx), scale(ALPHA, X)) \
	DEFINE(N##asum_v2, result, (handle h, int n, const E *x, int incx, R *result), *result = sum_of_sizes(X), OK) \
	DEFINE(P##gemv_v2, alpha, (handle h, op o, int m, int n, const E *alpha, const E *a, int lda, PRODUCT(E)), GENERAL_PRODUCT(full(t, a, m, n, lda))) \
	DEFINE(P##gbmv_v2, alpha, (handle h, op o, int m, int n, int kl, int ku, const E *alpha, const E *a, int lda, PRODUCT(E)), \
		GENERAL_PRODUCT(band(t, a, m, n, kl, ku, lda))) \
	DEFINE(P##trmv_v2, NULL, (TRIANGULAR, const E *a, int lda, E *x, int incx), multiply(1, TRIANGLE(SQUARE(n)), X, 0, X)) \
	DEFINE(P##tbmv_v2, NULL, (TRIANGULAR, int k, const E *a, int lda, E *x, int incx), multiply(1, TRIANGLE(BANDED), X, 0, X)) \
	DEFINE(P##tpmv_v2, NULL, (TRIANGULAR, const E *a, E *x, int incx), multiply(1, TRIANGLE(packed(t, a, n)), X, 0, X)) \
	DEFINE(P##trsv_v2, NULL, (TRIANGULAR, const E *a, int lda, E *x, int incx), solve(1, TRIANGLE(SQUARE(n)), X)) \
	DEFINE(P##tbsv_v2, NULL, (TRIANGULAR, int k, const E *a, int lda, E *x, int incx), solve(1, TRIANGLE(BANDED), X)) \
	DEFINE(P##tpsv_v2, NULL, (TRIANGULAR, const E *a, E *x, int incx), solve(1, TRIANGLE(packed(t, a, n)), X)) \
	DEFINE(P##trmm_v2, alpha, (handle h, side s, fill u, op o, diag d, int m, int n, FACTORS(E), E *c, int ldc), \
		LEFT ? multiply(ALPHA, TRIANGLE(SQUARE(m)), MB, 0, MC) : multiply(ALPHA, MB, TRIANGLE(SQUARE(n)), 0, MC)) \
	DEFINE(P##trsm_v2, alpha, (handle h, side s, fill u, op o, diag d, int m, int n, const E *alpha, const E *a, int lda, E *b, int ldb), \
		LEFT ? solve(ALPHA, TRIANGLE(SQUARE(m)), MB) : solve(ALPHA, apply(CUBLAS_OP_T, TRIANGLE(SQUARE(n))), apply(CUBLAS_OP_T, MB))) \
	SYMM(P##symm, E, SYMMETRIC) \
	RANK(P, sy, E, E, t, SYMMETRIC)

#define REAL(P, E) \
	EVERY_TYPE(P, P, E, E) SELF_ADJOINT(P, s, y, E, E, SYMMETRIC) DOT(P##dot, E, CUBLAS_OP_T) GER(P##ger, E, CUBLAS_OP_T) \
	DEFINE(P##scal_v2_64, alpha, (handle h, int64_t n, const E *alpha, E *x, int64_t incx), scale(ALPHA, X)) \
	DEFINE(P##rot_v2, c, (XY(E, , ), const E *c, const E *s), mix(X, Y, *c, -*s, *s, *c)) \
	DEFINE(P##rotm_v2, q, (XY(E, , ), const E *q), q[0] == -2 ? OK : \
		mix(X, Y, q[0] == 0 ? 1 : q[1], q[0] == 1 ? -1 : q[2], q[0] == 1 ? 1 : q[3], q[0] == 0 ? 1 : q[4]))

#define COMPLEX(P, N, E, R) \
	EVERY_TYPE(P, N, E, R) SELF_ADJOINT(P, h, e, E, R, HERMITIAN) SYMM(P##hemm, E, HERMITIAN) RANK(P, he, E, R, r, HERMITIAN) \
	DOT(P##dotu, E, CUBLAS_OP_T) DOT(P##dotc, E, CUBLAS_OP_C) GER(P##geru, E, CUBLAS_OP_T) GER(P##gerc, E, CUBLAS_OP_C)

status cublasGemmStridedBatchedEx(handle h, op oa, op ob, int m, int n, int k, const void *alpha, const void *a, type ta, int lda, long long sa,
		const void *b, type tb, int ldb, long long sb, const void *beta, void *c, type tc, int ldc, long long sc,
		int count, cublasComputeType_t compute, cublasGemmAlgo_t algo) {
	ENTER(alpha);
	type t = size(ta) == 2 ? CUDA_R_32F : ta;
	NEED(ta == tb && (tc == ta || tc == t) && algo == CUBLAS_GEMM_DEFAULT);
	NEED(compute == (t == CUDA_R_64F || t == CUDA_C_64F ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F));
	status result = OK;
	for (int i = 0; i < count && result == OK; i++)
		result = multiply(ALPHA, operand(oa, ta, a + i * sa * size(ta), m, k, lda), operand(ob, tb, b + i * sb * size(tb), k, n, ldb),
			BETA, full(tc, c + i * sc * size(tc), m, n, ldc));
	return result;
}

status cublasGemmEx(handle h, op oa, op ob, int m, int n, int k, const void *alpha, const void *a, type ta, int lda,
		const void *b, type tb, int ldb, const void *beta, void *c, type tc, int ldc, cublasComputeType_t compute, cublasGemmAlgo_t algo) {
	return cublasGemmStridedBatchedEx(h, oa, ob, m, n, k, alpha, a, ta, lda, 0, b, tb, ldb, 0, beta, c, tc, ldc, 0, 1, compute, algo);
}

#define r CUDA_R_32F
#define t CUDA_R_32F
REAL(S, float)
#undef t
#define t CUDA_C_32F
COMPLEX(C, Sc, cuComplex, float)
#undef r
#undef t
#define r CUDA_R_64F
#define t CUDA_R_64F
REAL(D, double)
#undef t
#define t CUDA_C_64F
COMPLEX(Z, Dz, cuDoubleComplex, double)
