package blas_test

import (
	"testing"

	"github.com/weft-gpu/weft/algo"
	"github.com/weft-gpu/weft/blas"
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

func TestResultsAreSpoiltJustIfTheirInputIs(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		type floats = cuda.Slice[float32]
		s := ctx.Stream()
		good := func() floats { return upload[float32](t, s, 1, 2, 3, 4) }
		square := func(d floats) blas.General[float32] { return blas.NewGeneral(2, 2, d) }
		symmetric := func(d floats) blas.Symmetric[float32] {
			return blas.Symmetric[float32]{Uplo: blas.Upper, N: 2, Stride: 2, Data: d}
		}
		wantSpoilt := func(t *testing.T, err error) {
			t.Helper()
			checktest.Panics(t, err, "gather.go", "algo: index 4 at position 3 is out of range for 4 elements")
		}
		spoilt := good()
		ok(t, algo.Gather(s, spoilt, good(), upload[int32](t, s, 1, 2, 3, 4)))
		wantSpoilt(t, s.Sync())
		wantSpoilt(t, checktest.Try(blas.Asum(s, blas.NewVector(spoilt))).Err)

		for name, run := range map[string]func(dst, src floats, beta float32) error{
			"Gemm": func(dst, src floats, beta float32) error {
				return blas.Gemm(s, blas.NoTrans, blas.NoTrans, 1, square(src), square(good()), beta, square(dst))
			},
			"Symm": func(dst, src floats, beta float32) error {
				return blas.Symm(s, blas.Left, 1, symmetric(good()), square(src), beta, square(dst))
			},
			"Syrk": func(dst, src floats, beta float32) error {
				return blas.Syrk(s, blas.NoTrans, 1, square(src), beta, symmetric(dst))
			},
			"Gemv": func(dst, src floats, beta float32) error {
				return blas.Gemv(s, blas.NoTrans, 1, square(src), blas.NewVector(good().Slice(0, 2)), beta, blas.NewVector(dst.Slice(0, 2)))
			},
			"Copy and Axpy": func(dst, src floats, beta float32) error {
				if beta == 0 {
					return blas.Copy(s, blas.NewVector(src), blas.NewVector(dst))
				}
				return blas.Axpy(s, 1, blas.NewVector(src), blas.NewVector(dst))
			},
		} {
			t.Run(name, func(t *testing.T) {
				dst := good()
				first := func(src floats, beta float32) error {
					ok(t, run(dst, src, beta))
					return checktest.Try(dst.At(s, 0)).Err
				}
				wantSpoilt(t, first(spoilt, 0))
				wantSpoilt(t, first(good(), 1))
				ok(t, first(good(), 0))
			})
		}
	})
}
