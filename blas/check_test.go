package blas_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	gonum "gonum.org/v1/gonum/blas"

	"github.com/weft-gpu/weft/blas"
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

func errorOf[T any](_ T, err error) error { return err }

func TestBadArgumentsAreRefusedByName(t *testing.T) { devicetest.Each(t, badArguments) }

func badArguments(t *testing.T, ctx *cuda.Context) {
	type (
		vector  = blas.Vector[float32]
		general = blas.General[float32]
	)
	const none, big = blas.NoTrans, math.MaxInt32
	s, ones := ctx.Stream(), slices.Repeat([]float32{1}, 12)
	p, q, out, closed := upload(t, s, ones...), upload(t, s, ones...), upload(t, s, ones...), upload(t, s, ones...)
	foreign := upload(t, devicetest.Open(t, cuda.CPU()).Stream(), ones...)
	ok(t, closed.Close())
	odd, err := cuda.Reinterpret[complex64](p.Slice(1, 9))
	ok(t, err)
	z, zOut := upload[complex64](t, s, 1), upload[complex64](t, s, 1)

	x, y := blas.NewVector(p.Slice(0, 3)), blas.NewVector(out.Slice(0, 3))
	a, b, c := blas.NewGeneral(3, 3, p), blas.NewGeneral(3, 3, q), blas.NewGeneral(3, 3, out)
	tri := blas.Triangular[float32]{Uplo: blas.Upper, Diag: blas.Unit, N: 3, Stride: 3, Data: q}
	gemm := func(a, b, c general) error { return blas.Gemm(s, none, none, 1, a, b, 0, c) }
	batched := func(aStep, cStep, count int) error {
		a, c := blas.NewBatch(count, 2, 2, p), blas.NewBatch(count, 2, 2, out)
		a.Step, c.Step = aStep, cStep
		return blas.GemmBatched(s, none, none, 1, a, a, 0, c)
	}
	update := blas.Symmetric[complex64]{Uplo: blas.Upper, N: 1, Stride: 1, Data: zOut}

	for _, tt := range []struct {
		err    error
		text   string
		target error
	}{
		{blas.Copy(nil, x, y), "blas: Copy: the stream is nil", nil},
		{errorOf(blas.Dot(nil, x, y)), "blas: Dot: the stream is nil", nil},
		{blas.Copy(s, blas.NewVector(p), y), "x.N is 12, but y.N is 3", nil},
		{blas.Copy(s, vector{N: 3, Data: p}, y), "x: its Inc is 0", nil},
		{blas.Copy(s, vector{N: 3, Inc: -6, Data: p}, y), "x: it spans 13 elements, and its Data has 12", nil},
		{blas.Copy(s, vector{N: 3, Inc: math.MinInt, Data: p}, y), "x: its Inc is", nil},
		{blas.Copy(s, vector{N: -1, Inc: 1, Data: p}, y), "x: N is -1", nil},
		{blas.Copy(s, vector{N: 1<<32 + 3, Inc: 1, Data: p}, y), "outside 0 to 2147483647", nil},
		{blas.Copy(s, vector{N: 3, Inc: big, Data: p}, y), "the limit is 2147483647", nil},
		{blas.Copy(s, x, blas.NewVector(out.Slice(0, 3).ReadOnly())), "y: the slice is read-only", cuda.ErrReadOnly},
		{blas.Copy(s, blas.NewVector(closed), blas.NewVector(out)), "closed", cuda.ErrClosed},
		{blas.Copy(s, blas.NewVector(foreign), blas.NewVector(out)), "another context", nil},
		{blas.Scal(s, 2, vector{N: 3, Inc: -1, Data: out}), "must be positive", nil},
		{errorOf(blas.Iamax(s, vector{N: 3, Inc: -1, Data: p})), "must be positive", nil},
		{blas.Scal(s, 2, blas.NewVector(odd)), "not a multiple of 8", nil},
		{blas.Rotm(s, x, y, gonum.DrotmParams{Flag: 2}), "Flag is 2", nil},

		{blas.Gemv(s, 0, 1, b, x, 0, y), "is not NoTrans, Trans or ConjTrans", nil},
		{blas.Gemv(s, blas.Trans, 1, blas.NewGeneral(3, 4, q), x, 0, y), "y.N is 3, but the height of op(a) is 4", nil},
		{blas.Gemv(s, none, 1, b, y, 0, y), "y is written, and overlaps x", nil},
		{blas.Gbmv(s, none, 1, blas.Band[float32]{Rows: 3, Cols: 3, KL: big, KU: big, Stride: 3, Data: q}, x, 0, y), "a row has 4294967295", nil},
		{blas.Ger(s, 1, x, x, blas.NewGeneral(3, 4, out)), "y.N is 3, but a.Cols is 4", nil},
		{blas.Symv(s, 1, blas.Symmetric[float32]{N: 3, Stride: 3, Data: q}, x, 0, y), "a: its Uplo must be", nil},
		{blas.Sbmv(s, 1, blas.SymmetricBand[float32]{Uplo: blas.Lower, N: 3, K: 2, Stride: 2, Data: q}, x, 0, y), "its Stride is 2, and a row has 3", nil},
		{blas.Spr(s, 1, x, blas.SymmetricPacked[float32]{Uplo: blas.Lower, N: 3, Data: out.Slice(0, 5)}), "a: it spans 6 elements", nil},
		{blas.Spr(s, 1, x, blas.SymmetricPacked[float32]{Uplo: blas.Lower, N: 1 << 16, Data: out}), "the limit is", nil},
		{blas.Trsv(s, none, blas.Triangular[float32]{Uplo: blas.Upper, N: 3, Stride: 3, Data: q}, y), "a: its Diag must be", nil},

		{gemm(blas.NewGeneral(3, 4, p), b, c), "the width of op(a) is 4, but the height of op(b) is 3", nil},
		{gemm(a, b, blas.NewGeneral(3, 4, out)), "c.Cols is 4, but the width of op(b) is 3", nil},
		{gemm(a, blas.NewGeneral(3, 3, q.Slice(0, 8)), c), "b: it spans 9 elements, and its Data has 8", nil},
		{gemm(general{Rows: 3, Cols: 3, Stride: 1 << 62, Data: p}, b, c), "a: Stride is", nil},
		{gemm(blas.NewGeneral(big, big, p), blas.NewGeneral(big, big, q), blas.NewGeneral(big, big, out)), "it spans 4611686014132420609 elements", nil},
		{gemm(a, c, c), "c is written, and overlaps b", nil},
		{batched(4, 4, 4), "c: it spans 16 elements", nil},
		{batched(4, 2, 2), "may overlap", nil},
		{batched(-4, 4, 2), "a: its Step is -4", nil},
		{batched(1<<62, 4, 3), "more than a slice can hold", nil},
		{blas.GemmBatched(s, none, none, 1, blas.NewBatch(1, 2, 2, p), blas.NewBatch(2, 2, 2, q), 0, blas.NewBatch(2, 2, 2, out)), "a.Count is 1", nil},
		{blas.GemmHalf(s, none, none, 1, blas.General[gpu.Float16]{}, blas.General[gpu.Float16]{}, 0, blas.General[gpu.BFloat16]{}), "can't be stored as gpu.BFloat16", nil},
		{blas.Trsm(s, 0, none, 1, tri, c), "is not Left or Right", nil},
		{blas.Trmm(s, blas.Right, none, 1, tri, blas.NewGeneral(3, 4, out)), "a.N is 3, but b.Cols is 4", nil},
		{blas.Syrk(s, blas.ConjTrans, 1, blas.NewGeneral(1, 1, z), 0, update), "must be NoTrans or Trans", nil},
		{blas.Herk(s, blas.Trans, 1, blas.NewGeneral(1, 1, z), 0, update), "must be NoTrans or ConjTrans", nil},
	} {
		if tt.err == nil || !strings.Contains(tt.err.Error(), tt.text) || tt.target != nil && !errors.Is(tt.err, tt.target) {
			t.Errorf("got error %v, want %q", tt.err, tt.text)
		}
	}
	if got := download(t, s, out); !slices.Equal(got, ones) {
		t.Errorf("a refused call wrote its output: %v", got)
	}
}
