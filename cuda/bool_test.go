package cuda_test

import (
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
)

type (
	flagFirst struct {
		Flag bool
		N    uint8
	}
	flagLast struct {
		N    uint8
		Flag bool
	}
)

// viewAs says what Reinterpret makes of twelve bytes.
func viewAs[U, T any](t *testing.T, s *cuda.Stream) string {
	t.Helper()
	var sizer [1]T
	bytes := try(cuda.Reinterpret[byte](upload(t, s, sizer[:]...))).must(t).Len()
	switch view, err := cuda.Reinterpret[U](zeros[T](t, s, 12/bytes)); {
	case err != nil:
		wantText(t, err, "has a bool where", "0 or 1")
		return "refused"
	case view.IsReadOnly():
		return "read-only"
	}
	return "writable"
}

func TestReinterpretMakesNoBadBools(t *testing.T) {
	type named bool
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		for i, tt := range [][2]string{
			{viewAs[bool, uint8](t, s), "refused"},
			{viewAs[[2][2]named, float32](t, s), "refused"},
			{viewAs[flagFirst, uint16](t, s), "refused"},
			{viewAs[flagFirst, flagLast](t, s), "refused"},
			{viewAs[bool, flagFirst](t, s), "refused"},
			{viewAs[flagFirst, struct{ A, B bool }](t, s), "read-only"},
			{viewAs[flagFirst, struct { // only the first pair starts with a bool
				A bool
				B [2]uint8
			}](t, s), "refused"},
			{viewAs[uint8, bool](t, s), "read-only"},
			{viewAs[uint32, flagLast](t, s), "read-only"},
			{viewAs[[3]named, bool](t, s), "writable"},
			{viewAs[struct{ Pairs [3]flagLast }, flagLast](t, s), "writable"},
			{viewAs[struct {
				None [0]bool
				N    uint8
			}, uint8](t, s), "writable"},
		} {
			if tt[0] != tt[1] {
				t.Errorf("case %d is %s, want %s", i, tt[0], tt[1])
			}
		}
	})
}

func TestMemoryThatIsReusedForBoolsIsZeroed(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		wantZeros := func(d cuda.Slice[flagLast]) {
			t.Helper()
			wantElems(t, s, try(cuda.Reinterpret[uint8](d)).must(t), 0, 0)
		}
		ok(t, upload[uint8](t, s, 255, 255).Close())
		wantZeros(try(cuda.AllocUninit[flagLast](s, 1)).must(t))

		g := try(graph.New(ctx)).must(t)
		bytes, _, err := graph.AddAlloc[uint8](g, 2)
		ok(t, err)
		try(graph.AddFill(g, bytes, 255)).must(t)
		flags, _, err := graph.AddAlloc[flagLast](g, 1, try(graph.AddFree(g, bytes)).must(t))
		ok(t, err)
		ok(t, try(g.Instantiate()).must(t).Launch(s))
		wantZeros(flags)
	})
}

func TestTheCPUDeviceAdoptsNoBadBools(t *testing.T) {
	ctx := try(cuda.Open(cuda.WithDevice(cuda.CPU()))).must(t)
	defer ctx.Close()
	bytes := upload[uint8](t, ctx.Stream(), 7, 1, 0, 2)
	ok(t, ctx.Sync())
	ok(t, errorOf(cuda.AdoptSlice[flagLast](ctx, bytes.Raw(), 1, nil)))
	wantText(t, errorOf(cuda.AdoptSlice[flagLast](ctx, bytes.Raw(), 2, nil)), "element 1 has a bool whose byte is 2")
}
