package rand_test

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/internal/testing/standin"
	"github.com/weft-gpu/weft/rand"
	"github.com/weft-gpu/weft/sys/curand"
)

// reaches checks what goes to the stand-in library, and what to a kernel, which does nothing here.
func reaches[T element](t *testing.T, d *standin.Driver, s *cuda.Stream, mark T, run func(*cuda.Stream, cuda.Slice[T]) error) {
	t.Helper()
	for _, tt := range []struct {
		offset, launches int
		want             []T
	}{
		{0, 0, []T{mark, mark, mark, mark}},
		{4, 1, []T{mark, mark, mark, mark, 0}},
		{1, 1, []T{0, 0, 0, 0}},
	} {
		before := d.Launches()
		if got := values(t, s, tt.offset, len(tt.want), run); !slices.Equal(got, tt.want) || d.Launches()-before != tt.launches {
			t.Errorf("at %d: got %v and %d launches, want %v and %d", tt.offset, got, d.Launches()-before, tt.want, tt.launches)
		}
	}
}

func TestStandInLibrary(t *testing.T) {
	standin.Run(t, standin.Config{}, func(d *standin.Driver) {
		library := standin.UseLibrary(t, "WEFT_LIBCURAND", "curand.h", filepath.Join("testdata", "curand.c"))
		ctx, err := cuda.Open()
		ok(t, err)
		s := ctx.Stream()
		reaches(t, d, s, 1001, func(s *cuda.Stream, d cuda.Slice[uint32]) error { return rand.Bits(s, d, seed) })
		reaches(t, d, s, 2001, uniform[float32])
		reaches(t, d, s, 3001, uniform[float64])
		reaches(t, d, s, 4106, normal[float32])
		reaches(t, d, s, 5106, normal[float64])
		reaches(t, d, s, 6106, logNormal[float32])
		reaches(t, d, s, 7106, logNormal[float64])
		made := library.Call("standin_generators")
		ok(t, ctx.Close())
		if left := library.Call("standin_generators"); made != 1 || left != 0 || len(d.Live()) > 0 || d.Misuses() > 0 {
			t.Errorf("of %d generators %d are left, and %v, with %d misuses of the driver", made, left, d.Live(), d.Misuses())
		}
	})
}

func TestMissingLibrarySaysHowToInstallIt(t *testing.T) {
	standin.Run(t, standin.Config{Env: []string{"WEFT_LIBCURAND="}}, func(*standin.Driver) {
		if path, err := curand.Load(); err == nil {
			t.Skipf("cuRAND is installed: %s", path)
		}
		s := devicetest.GPU(t).Stream()
		d, err := cuda.Alloc[float32](s, 4)
		ok(t, err)
		if err := uniform(s, d); !errors.Is(err, rand.ErrNotFound) || !strings.Contains(err.Error(), "pip's nvidia-curand") {
			t.Errorf("got %v", err)
		}
	})
}
