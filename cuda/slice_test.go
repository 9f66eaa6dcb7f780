package cuda_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"
	"unsafe"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

func TestAllocZeroesReusedMemory(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		for _, n := range []int{1, 3, 1001, 1 << 20} {
			dirty := upload(t, s, repeat(byte(0xff), n)...)
			ok(t, dirty.Close())
			wantElems(t, s, zeros[byte](t, s, n), make([]byte, n)...)
		}
	})
}

func TestCopiesOfEverySizeArriveAndLeaveTheCallerItsSlice(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		sizes := []int{1, 4 << 10, 4<<10 + 1, 16 << 10, 16<<10 + 1, 64<<10 + 1, 300_001, 2<<20 + 3, 4 << 20}
		if !ctx.Device().IsCPU() {
			sizes = append(sizes, 80<<20+5)
		}
		for _, n := range sizes {
			src := series(1, n)
			d := upload(t, s, src...)
			clear(src)
			wantElems(t, s, d, series(1, n)...)
			ok(t, d.Close())
		}
	})
}

func TestDownloadsReachPartlyRegisteredMemory(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		const n = 1 << 20
		s, want := ctx.Stream(), series(1, n)
		d := upload(t, s, want...)
		for _, part := range [][2]int{{0, n / 2}, {n / 2, n}} {
			got := make([]uint32, n)
			registered := try(cuda.RegisterHost(ctx, got[part[0]:part[1]])).must(t)
			ok(t, d.Download(s, got))
			ok(t, registered.Close())
			if !slices.Equal(got, want) {
				t.Errorf("with elements %v registered, the download differs", part)
			}
		}
	})
}

func TestUploadBehindBusyWorkKeepsTheOldValues(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		for _, n := range []int{10, 200_000} {
			// The driver would read page-locked memory only when the copy ran.
			pinned := try(cuda.AllocHost[uint32](ctx, n)).must(t)
			partly := make([]uint32, n)
			registered := try(cuda.RegisterHost(ctx, partly[n/2:n-1])).must(t)
			defer registered.Close()
			for _, src := range [][]uint32{make([]uint32, n), try(pinned.Host()).must(t), partly} {
				d := zeros[uint32](t, s, n)
				copy(src, series(1, n))
				ok(t, cmp.Or(s.Sync(), d.CopyFrom(s, src)))
				copy(src, series(2, n))
				wantElems(t, s, d, series(1, n)...)
				g := newGate(t, ctx).block(s)
				ok(t, d.CopyFrom(s, src))
				clear(src)
				wantBusy(t, s)
				g.open()
				wantElems(t, s, d, series(2, n)...)
			}
		}
	})
}

func TestViewsShareTheirOwnersElements(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		d := upload[int16](t, s, 0, 1, 2, 3, 4, 5, 6)
		ok(t, d.Slice(2, 6).Slice(1, 3).CopyFrom(s, []int16{30, 40}))
		ok(t, d.Set(s, 6, 60))
		equal(t, "At", try(d.At(s, 4)).must(t), 40)

		before, after := d.Split(3)
		wantElems(t, s, before, 0, 1, 2)
		wantElems(t, s, after, 30, 40, 5, 60)
		var chunks [][]int16
		for c := range d.Chunks(3) {
			chunks = append(chunks, download(t, s, c))
		}
		equal(t, "chunks", fmt.Sprint(chunks), "[[0 1 2] [30 40 5] [60]]")

		ok(t, after.Close())
		wantElems(t, s, try(d.TrySlice(5, 7)).must(t), 5, 60)
		ok(t, d.Close())
		wantIs(t, errorOf(after.At(s, 0)), cuda.ErrClosed)
	})
}

func TestBadBoundsPanicAsGoDoes(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		d, model := zeros[int](t, ctx.Stream(), 3), make([]int, 3)
		message := func(f func()) (text string) {
			defer func() { text = fmt.Sprint(recover()) }()
			f()
			return
		}
		for _, b := range [][2]int{{-1, 2}, {2, 1}, {0, 4}, {0, math.MaxInt}} {
			equal(t, "panic", message(func() { d.Slice(b[0], b[1]) }), message(func() { _ = model[b[0]:b[1]] }))
			wantText(t, errorOf(d.TrySlice(b[0], b[1])), "out of range with length 3")
		}
		wantText(t, errorOf(d.At(ctx.Stream(), 3)), "index 3 is out of range")
		wantText(t, d.Set(ctx.Stream(), -1, 0), "index -1 is out of range")
	})
}

func TestReinterpretChecksSizeAndAlignment(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		d := upload[float32](t, s, 1, -2, 3)
		wantElems(t, s, try(cuda.Reinterpret[uint32](d)).must(t), 0x3f800000, 0xc0000000, 0x40400000)
		wantElems(t, s, try(cuda.Reinterpret[[2]uint16](d.Slice(1, 2))).must(t), [2]uint16{0, 0xc000})
		wantText(t, errorOf(cuda.Reinterpret[uint64](d)), "12 bytes", "uint64")
		wantText(t, errorOf(cuda.Reinterpret[uint64](d.Slice(1, 3))), "multiple of 8")
		wantText(t, errorOf(cuda.Reinterpret[struct{}](d)), "whole number")
		wantText(t, errorOf(cuda.Reinterpret[*int](d.Slice(0, 2))), "pointer")
		equal(t, "read-only", try(cuda.Reinterpret[byte](d.ReadOnly())).must(t).IsReadOnly(), true)
	})
}

func TestReadOnlyViewsRefuseWrites(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		d, other := upload[float32](t, s, 1, 2), upload[float32](t, s, 10, 20)
		r := d.ReadOnly().Slice(0, 2)
		for _, err := range []error{r.CopyFrom(s, []float32{0, 0}), r.Fill(s, 0), r.Set(s, 0, 0), r.Copy(s, other)} {
			wantIs(t, err, cuda.ErrReadOnly)
		}
		err := launchSaxpy(s, cuda.Fill(), 1, other, r)
		wantIs(t, err, cuda.ErrReadOnly)
		wantText(t, err, "launch saxpy", "argument y")
		ok(t, launchSaxpy(s, cuda.Fill(), 1, r, other))
		wantElems(t, s, other, 11, 22)
		wantElems(t, s, r, 1, 2)
	})
}

func testFill[T comparable](t *testing.T, s *cuda.Stream, v T, n int) {
	t.Helper()
	d := zeros[T](t, s, n+2)
	ok(t, d.Slice(1, n+1).Fill(s, v))
	wantElems(t, s, d, slices.Concat(make([]T, 1), repeat(v, n), make([]T, 1))...)
}

func TestFillRepeatsAnyValue(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		for _, n := range []int{1, 4, 10_001} {
			testFill(t, s, byte(7), n)
			testFill(t, s, int16(-300), n)
			testFill(t, s, float32(1.5), n)
			testFill(t, s, math.Pi, n)
			testFill(t, s, uint64(0x0102030401020304), n)
			testFill(t, s, [3]byte{1, 2, 3}, n)
			testFill(t, s, [3]byte{1, 2, 1}, n)
			testFill(t, s, [6]byte{1, 2, 3, 4, 1, 2}, n)
		}
		var big [70_001]byte
		big[70_000] = 9
		testFill(t, s, big, 3)

		// A pattern of four bytes at an odd address.
		raw := zeros[byte](t, s, 10)
		ok(t, try(cuda.Reinterpret[[4]byte](raw.Slice(1, 9))).must(t).Fill(s, [4]byte{1, 2, 3, 4}))
		wantElems(t, s, raw, 0, 1, 2, 3, 4, 1, 2, 3, 4, 0)
	})
}

func TestCopyMovesOverlappingRangesAsGoDoes(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s, n := ctx.Stream(), 100_000
		for _, at := range [][2]int{{0, 3}, {3, 0}, {2, 2}, {0, n / 2}} {
			model := series(3, n)
			d := upload(t, s, model...)
			clone := try(d.Clone(s)).must(t)
			ok(t, d.Slice(at[0], at[0]+n/2).Copy(s, d.Slice(at[1], at[1]+n/2)))
			copy(model[at[0]:][:n/2], model[at[1]:])
			wantElems(t, s, d, model...)
			wantElems(t, s, clone, series(3, n)...)
		}
	})
}

func TestTransferCrossesContextsInOrder(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		for _, other := range []*cuda.Context{
			devicetest.Open(t, ctx.Device()),
			devicetest.Open(t, ctx.Device(), cuda.WithSeparateContext()),
			devicetest.Open(t, cuda.CPU()),
		} {
			s, from := other.Stream(), newStream(t, ctx)
			src, dst := zeros[uint32](t, from, 100), zeros[uint32](t, s, 100)
			values := upload(t, from, series(4, 100)...)
			newGate(t, ctx).blockThenCopy(ctx.Stream(), src, values).openSoon()
			ok(t, dst.Transfer(s, src, from))
			ok(t, src.Fill(ctx.Stream(), 0))
			wantElems(t, s, dst, series(4, 100)...)
			ok(t, src.Transfer(from, dst, s))
			wantElems(t, from, src, series(4, 100)...)
		}
	})
}

func TestNothingToDoSucceeds(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		full := upload[float32](t, s, 5)
		for _, d := range []cuda.Slice[float32]{
			{}, zeros[float32](t, s, 0), upload[float32](t, s), full.Slice(1, 1),
			try(cuda.AllocHost[float32](ctx, 0)).must(t), try(cuda.RegisterHost[float32](ctx, nil)).must(t),
			try(cuda.AllocManaged[float32](ctx, 0, cuda.AttachGlobal)).must(t),
		} {
			equal(t, "length", d.Len(), 0)
			for _, err := range []error{
				d.CopyFrom(s, nil), d.Download(s, nil), d.Fill(s, 1), d.Copy(s, d), errorOf(d.Clone(s)), errorOf(d.Host()),
				launchSaxpy(s, cuda.Fill(), 1, d, d), launchSaxpy(s, cuda.Threads(0), 1, full, full),
				launchSaxpy(s, cuda.Threads(4, 0), 1, full, full), d.Close(),
			} {
				ok(t, err)
			}
		}
		wantElems(t, s, full, 5)

		out, sizeless := zeros[int](t, s, 3), zeros[struct{}](t, s, 9)
		ok(t, sizeless.Fill(s, struct{}{}))
		ok(t, launchMeasure(s, one, out, zeros[uint32](t, s, 4).Slice(2, 2), sizeless))
		wantElems(t, s, out, 0, 9, 1)
	})
}

func TestBadSizesAndTypesAreNamed(t *testing.T) {
	type record struct {
		ID   int
		Tags [2]struct{ Name string }
	}
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		d := upload[int32](t, s, 1, 2, 3)
		wantText(t, errorOf(cuda.Alloc[int](s, -1)), "-1 is negative")
		wantText(t, errorOf(cuda.Alloc[int](s, math.MaxInt/4)), "exceed the limit")
		wantText(t, errorOf(cuda.AllocHost[[1 << 20]int](ctx, 1<<44)), "exceed the limit")
		for _, err := range []error{
			errorOf(cuda.Alloc[byte](s, 1<<50)), errorOf(cuda.AllocHost[byte](ctx, 1<<50)),
			errorOf(cuda.AllocManaged[byte](ctx, 1<<50, cuda.AttachGlobal)),
		} {
			wantIs(t, err, cuda.ErrOutOfMemory)
			wantText(t, err, "1125899906842624 bytes")
		}
		wantText(t, errorOf(cuda.Alloc[record](s, 1)), "cuda_test.record", ".Tags[i].Name is a string")
		wantText(t, errorOf(cuda.Upload(s, []*int{nil})), "*int holds a pointer")
		wantText(t, errorOf(cuda.Alloc[unsafe.Pointer](s, 0)), "holds a pointer")
		wantText(t, errorOf(cuda.RegisterHost(ctx, []any{1})), "holds a pointer")
		wantText(t, d.CopyFrom(s, make([]int32, 2)), "destination has 3", "source 2")
		wantText(t, d.Download(s, make([]int32, 4)), "destination has 4", "source 3")
		wantText(t, d.Copy(s, d.Slice(0, 1)), "destination has 3", "source 1")
		wantText(t, d.Fill(nil, 0), "stream is nil")
		wantText(t, errorOf(cuda.Alloc[int](nil, 1)), "stream is nil")
		wantText(t, errorOf(cuda.AllocHost[int](nil, 1)), "context is nil")
		wantElems(t, s, d, 1, 2, 3)
	})
}

func TestAnotherContextsSliceIsRefused(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		own := upload[float32](t, s, 1)
		foreign := upload[float32](t, devicetest.Open(t, ctx.Device()).Stream(), 1)
		wantText(t, launchSaxpy(s, one, 1, foreign, own), "argument x", "another context")
		for _, err := range []error{
			own.Copy(s, foreign), foreign.Fill(s, 0), errorOf(foreign.At(s, 0)), errorOf(cuda.PointerTable(s, own, foreign)),
		} {
			wantText(t, err, "another context")
		}
		wantElems(t, s, own, 1)
	})
}

func TestAdoptedMemoryIsReleasedAfterItsLastUse(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		p, free, err := upload[uint32](t, s, 1, 2, 3, 4).Detach()
		ok(t, err)
		wantText(t, errorOf(cuda.AdoptSlice[uint32](ctx, p, 1<<30, nil)), "pass the end")
		wantText(t, errorOf(cuda.AdoptSlice[uint32](ctx, p+1, 1, nil)), "multiple of 4")
		wantText(t, errorOf(cuda.AdoptSlice[uint32](ctx, 0x1000, 1, nil)), "unknown to the device")

		released := make(chan struct{})
		d := try(cuda.AdoptSlice[uint32](ctx, p+4, 3, func() error {
			defer close(released)
			return free()
		})).must(t)
		out := zeros[uint32](t, s, 3)
		g := newGate(t, ctx).blockThenCopy(s, out, d)
		ok(t, d.Close())
		wantBusy(t, s)
		select {
		case <-released:
			t.Error("released while a kernel was to read it")
		default:
		}
		g.open()
		<-released
		wantElems(t, s, out, 2, 3, 4)
		_, _, err = out.Slice(0, 1).Detach()
		wantText(t, err, "not the owner")
	})
}

func TestSliceDescribesItself(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		d := zeros[int32](t, ctx.Stream(), 5)
		equal(t, "context", d.Context(), ctx)
		equal(t, "kind", d.Kind().String(), "device")
		equal(t, "address of a view", d.Slice(2, 3).Raw(), d.Raw()+8)
		equal(t, "text", bytes.HasPrefix(fmt.Append(nil, d), []byte("cuda.Slice[int32](5 at 0x")), true)
	})
}
