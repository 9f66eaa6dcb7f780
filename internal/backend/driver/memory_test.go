package driver_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/peer"
	"github.com/weft-gpu/weft/internal/testing/standin"
	"github.com/weft-gpu/weft/sys/cu"
)

func TestABatchIsOneCallWhereTheDriverTakesIt(t *testing.T) {
	t.Parallel()
	for version, batches := range map[int]bool{12000: false, 12080: true, 13000: true} {
		t.Run(fmt.Sprint(version), func(t *testing.T) {
			t.Parallel()
			standin.Run(t, standin.Config{Version: version}, func(d *standin.Driver) {
				ctx := open(t)
				legacy, err := ctx.LegacyStream()
				ok(t, err)
				for _, s := range []*cuda.Stream{ctx.Stream(), legacy} {
					x, err := cuda.Upload(s, []int32{1, 2, 3, 0, 0, 0})
					ok(t, errors.Join(err, s.Sync(), ctx.Sync()))
					ok(t, cuda.CopyBatch(s, []cuda.Slice[int32]{x.Slice(3, 5), x.Slice(5, 6)}, []cuda.Slice[int32]{x.Slice(1, 3), x.Slice(0, 1)}))
					if got, want := d.Last() == "batch of 2", batches && s != legacy; got != want {
						t.Errorf("batched: %v, want %v", got, want)
					}
					got := make([]int32, 6)
					if ok(t, x.Download(s, got)); !slices.Equal(got, []int32{1, 2, 3, 2, 3, 1}) || d.Misuses() > 0 {
						t.Errorf("got %v, after %d misuses", got, d.Misuses())
					}
				}
			})
		})
	}
}

func bufferProgram() (err error) {
	ctx, err := cuda.Open()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, ctx.Close()) }()
	var b *cuda.Buffer[byte]
	return untilError(&err,
		func() { b, err = cuda.NewBuffer[byte](ctx, 1<<30) },
		func() { _, err = b.Append(ctx.Stream(), 1) },
		func() { _, err = b.Grow(ctx.Stream(), 2<<20) },
	)
}

func TestABufferMapsWhatItUses(t *testing.T) {
	t.Parallel()
	standin.Run(t, standin.Config{Devices: 2}, func(d *standin.Driver) {
		ok(t, bufferProgram())
		failEachCall(t, d, bufferProgram)

		d.SetPeers()
		second, err := cuda.FindDevice("1")
		ok(t, err)
		owner, user := open(t), open(t, cuda.WithDevice(second))
		s := owner.Stream()
		access, err := peer.Enable(user, owner)
		ok(t, err)
		b, err := cuda.NewBuffer[byte](owner, 1<<30)
		ok(t, err)
		wantMapped := func(want string, err error) {
			t.Helper()
			if ok(t, err); d.Last() != want {
				t.Errorf("the driver got %q, want %q", d.Last(), want)
			}
		}
		x, err := b.Grow(s, 1)
		wantMapped("2097152 bytes for 1 devices up to 0", err)
		wantMapped("2097152 bytes for 1 devices up to 1", peer.Borrow(access, user.Stream(), x, s, func(cuda.Slice[byte]) error { return nil }))
		_, err = b.Grow(s, 4<<20)
		wantMapped("4194304 bytes for 2 devices up to 1", err)
		_, err = b.Grow(s, 256<<20)
		wantError(t, err, cuda.ErrOutOfMemory)
	})
}

func TestABufferIsAllocatedWholeWithoutVirtualMemory(t *testing.T) {
	t.Parallel()
	without := map[cu.CUdevice_attribute]int{cu.CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED: 0}
	standin.Run(t, standin.Config{Attributes: without}, func(*standin.Driver) {
		wantError(t, bufferProgram(), cuda.ErrOutOfMemory, "new buffer")
		ctx := open(t)
		b, err := cuda.NewBuffer[int32](ctx, 2)
		ok(t, err)
		_, err = b.Append(ctx.Stream(), 7)
		ok(t, err)
		all, err := b.Grow(ctx.Stream(), 1)
		got := make([]int32, 2)
		if ok(t, errors.Join(err, all.Download(ctx.Stream(), got))); !slices.Equal(got, []int32{7, 0}) {
			t.Errorf("got %v", got)
		}
	})
}
