//go:build unix

package cuda_test

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"unsafe"

	"github.com/weft-gpu/weft/cuda"
)

func TestAFileThatIsMappedForReadingIsRegistered(t *testing.T) {
	want, path := series(1, 3000), filepath.Join(t.TempDir(), "words")
	ok(t, os.WriteFile(path, unsafe.Slice((*byte)(unsafe.Pointer(&want[0])), 4*len(want)), 0o600))
	file := try(os.Open(path)).must(t)
	defer file.Close()
	mapped := try(syscall.Mmap(int(file.Fd()), 0, 4*len(want), syscall.PROT_READ, syscall.MAP_SHARED)).must(t)
	defer func() { ok(t, syscall.Munmap(mapped)) }()
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		h, err := cuda.RegisterHost(ctx, mapped, cuda.WithReadOnly())
		if errors.Is(err, errors.ErrUnsupported) {
			t.Skip(err)
		}
		ok(t, err)
		words, d := try(cuda.Reinterpret[uint32](h)).must(t), zeros[uint32](t, s, len(want))
		ok(t, launchSuccessor(s, cuda.Fill(), d, words))
		equal(t, "the last result", try(d.At(s, len(want)-1)).must(t), want[len(want)-1]+1)
		wantElems(t, s, words, want...)
		wantIs(t, h.Fill(s, 1), cuda.ErrReadOnly)
		wantIs(t, launchSuccessor(s, cuda.Fill(), words.WriteOnly(), d), cuda.ErrReadOnly)
		ok(t, h.Close())
		wantIs(t, errorOf(words.At(s, 0)), cuda.ErrClosed)
		wantText(t, errorOf(cuda.AllocHost[int](ctx, 1, cuda.WithReadOnly())), "RegisterHost")
	})
}
