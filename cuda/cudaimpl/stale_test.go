package cudaimpl_test

import (
	"runtime"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/cudaimpl"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/stale"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

// These tests need neither source nor the go command. Those of cmd/weft use both.

const weft = "github.com/weft-gpu/weft"

func originOf(home string, role stale.Role, fact stale.Fact) cudaimpl.Origin {
	r := stale.NewRecord(home, "example.com/lib", []stale.Entry{{Role: role}}, [][]stale.Fact{{fact}})
	return cudaimpl.Origins(r.String())(0)
}

// factIn is about a package whose source can't be found.
func factIn(name, version, sum, when string) stale.Fact {
	pkg := stale.Package{Path: weft + "/" + name, Name: name, Module: weft, Version: version}
	return stale.Fact{Package: pkg, Kind: stale.Whole, Name: "Scale", Sum: sum, When: when}
}

type storeArgs[T any] struct{ Out cuda.Slice[int32] }

// storeCode stores a number on a GPU.
func storeCode(number int, fact stale.Fact) *cudaimpl.Code {
	return &cudaimpl.Code{
		PTX: storing(64, map[string]int{"store": number}),
		Kernel: cudaimpl.Kernel{Name: "store", Variants: []cudaimpl.Variant{{Entry: "store"}}, ParamBytes: 64, Params: []cudaimpl.Param{
			{Name: "out", Kind: cudaimpl.SliceParam, Offset: 48, Size: 16, Writes: true},
		}},
		Origin: originOf("example.com/lib", stale.Kernel, fact),
	}
}

// launchStore returns what a kernel stored, which on the CPU device is 7.
func launchStore[T any](t *testing.T, ctx *cuda.Context, code *cudaimpl.Code) (int32, error) {
	t.Helper()
	k := cudaimpl.NewKernel(code, func(w *cudaimpl.Worker, args *storeArgs[T]) {
		for w.Next() {
			cudaimpl.Elems(args.Out)[0] = 7
		}
	})
	s := ctx.Stream()
	out := Try(cuda.Alloc[int32](s, 1)).Must(t)
	err := k.Launch(s, cuda.Blocks(gpu.Dim{X: 1}, gpu.Dim{X: 1}), storeArgs[T]{out})
	return Try(out.At(s, 0)).Must(t), err
}

func TestTheBuildInformationTellsOfStaleCode(t *testing.T) {
	originOf(weft+"/own", stale.Generic, factIn("own", "", "new", ""))
	namesake := factIn("own", "", "other", "")
	namesake.Package.Name = "own_test"
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		for _, tt := range []struct {
			fact stale.Fact
			want string
		}{
			{factIn("shapes", "", "", ""), ""},
			{factIn("shapes", "", "", runtime.GOOS+" && !fast"), ""},
			{factIn("shapes", "", "", "goexperiment.unheardof"), ""},
			{factIn("own", "", "new", ""), ""},
			{namesake, ""},
			{factIn("shapes", weft+"@v0.0.1", "", ""), "it is for " + weft + "@v0.0.1"},
			{factIn("shapes", "", "", "fast"), `shapes.Scale as it is in builds with the tags "fast"`},
			{factIn("shapes", "", "", "!"+runtime.GOARCH), "with the tags"},
			{factIn("own", "", "old", ""), "another version of Weft's own.Scale"},
		} {
			got, err := launchStore[int8](t, ctx, storeCode(7, tt.fact))
			if tt.want == "" {
				OK(t, err)
				Equal(t, "stored", got, 7)
			} else {
				wantError(t, err, "generated code of example.com/lib is stale", tt.want, "run weft gen")
				Equal(t, "stored", got, 0)
			}
		}
	})
}

func TestALaunchPrefersAReplacementThatIsNotStale(t *testing.T) {
	good, bad := factIn("shapes", "", "", ""), factIn("shapes", "", "", "fast")
	for _, code := range []*cudaimpl.Code{storeCode(1, bad), storeCode(7, good), storeCode(2, bad)} {
		code.Replaces = true
		cudaimpl.Register(weft+"/cuda/cudaimpl_test.storeArgs[int16]", code)
	}
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		for _, own := range []stale.Fact{good, bad} {
			Equal(t, "stored", Try(launchStore[int16](t, ctx, storeCode(3, own))).Must(t), 7)
		}
	})
}

func TestAStaleLoopIsNotUsed(t *testing.T) {
	cudaimpl.RegisterLoop("test.Stale", originOf("example.com/lib", stale.Loop, factIn("shapes", "", "", "fast")), func() string { return "copy" })
	Equal(t, "loop", cudaimpl.Loop("test.Stale", func() string { return "instance" })(), "instance")
}
