package cudaimpl_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/cudaimpl"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/bundle"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

type pairArgs[T any] struct{ A T }

func pairKernel[T any]() *cuda.Kernel[pairArgs[T]] {
	if k := cudaimpl.Loaded[pairArgs[T]](); k != nil {
		return k
	}
	return cudaimpl.Instance("pair", func(*cudaimpl.Worker, *pairArgs[T]) {})
}

func codeTaking(name string, size int) *cudaimpl.Code {
	return &cudaimpl.Code{Kernel: cudaimpl.Kernel{
		Name: name, Variants: []cudaimpl.Variant{{Entry: "k"}}, ParamBytes: 48 + size, Params: []cudaimpl.Param{{Name: "a", Offset: 48, Size: size}},
	}}
}

func TestAnInstanceNeedsItsCodeOnEveryDevice(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		err := pairKernel[int8]().Launch(ctx.Stream(), cuda.Fill(), pairArgs[int8]{})
		wantError(t, err, "pair[int8] has not been compiled", "run weft gen")
	})
}

func TestAnInstanceMayBeRegisteredAfterItsDescriptorIsMade(t *testing.T) {
	type local struct{ A, B uint8 }
	const pkg = "github.com/weft-gpu/weft/cuda/cudaimpl_test"
	k := pairKernel[[2]local]()
	cudaimpl.Register(pkg+".pairArgs[ [2]"+pkg+".local ]", codeTaking("pair[[2]local]", 4))
	if err := k.Launch(devicetest.Open(t, cuda.CPU()).Stream(), cuda.Fill(), pairArgs[[2]local]{}); err != nil || k.Name() != "pair[[2]local]" {
		t.Errorf("launching %s: %v", k.Name(), err)
	}
}

var hidden gpu.Global[int32]

func TestStaleDescriptionsAreRefused(t *testing.T) {
	s := devicetest.Open(t, cuda.CPU()).Stream()
	launch := func(code *cudaimpl.Code) error {
		return cudaimpl.NewKernel(code, func(*cudaimpl.Worker, *pairArgs[int32]) {}).Launch(s, cuda.Fill(), pairArgs[int32]{})
	}
	wantError(t, launch(codeTaking("k", 8)), "argument a is not what was compiled", "run weft gen")

	code := codeTaking("k", 4)
	code.Kernel.Vars = []cudaimpl.Var{{Package: "example.com/p", Name: t.TempDir(), Size: 4}}
	wantError(t, launch(code), "variable example.com/p.", "run weft gen")
	cudaimpl.RegisterVar("example.com/p", code.Kernel.Vars[0].Name, cudaimpl.AddressOf(&hidden))
	if err := launch(code); err != nil {
		t.Error(err)
	}
}

// storing returns entries whose first block stores a number in the first argument's first element.
func storing(paramBytes int, numbers map[string]int) cudaimpl.PTX {
	module := ".version 7.0\n.target sm_70\n.address_size 64\n"
	for entry, number := range numbers {
		module += fmt.Sprintf(`.visible .entry %s(.param .align 8 .b8 args[%d]) {
			.reg .pred first; .reg .b32 block; .reg .b64 out;
			mov.u32 block, %%ctaid.x;
			setp.eq.u32 first, block, 0;
			ld.param.u64 out, [args+48];
			@first st.u32 [out], %d;
			ret;
		}
		`, entry, paramBytes, number)
	}
	return bundle.Plain(module)
}

func TestAVariantRunsOnlyWhenItsAssumptionsHold(t *testing.T) {
	type args struct {
		Out, In, More cuda.Slice[int32]
		N             int
		Many          cuda.Slice[struct{}]
	}
	aligned := cudaimpl.Condition{Test: abi.Multiple, N: 16}
	k := cudaimpl.NewKernel(&cudaimpl.Code{
		PTX: storing(120, map[string]int{"general": 1, "plain": 2, "aligned": 3, "even": 4}),
		Kernel: cudaimpl.Kernel{Name: "which", ParamBytes: 120, Variants: []cudaimpl.Variant{
			{Entry: "even", Conditions: []cudaimpl.Condition{aligned, {Test: abi.Multiple, X: 1, N: 2}}},
			{Entry: "aligned", Conditions: []cudaimpl.Condition{aligned}},
			{Entry: "plain"},
			{Entry: "general"},
		}, Steps: []cudaimpl.Step{{Op: abi.Signed, X: 64, Y: 8}, {Op: abi.Signed, X: 96, Y: 8}}, Params: []cudaimpl.Param{
			{Name: "out", Kind: cudaimpl.SliceParam, Offset: 48, Size: 16, Writes: true},
			{Name: "in", Kind: cudaimpl.SliceParam, Offset: 64, Size: 16, Reads: true},
			{Name: "more", Kind: cudaimpl.SliceParam, Offset: 80, Size: 16, Reads: true},
			{Name: "n", Offset: 96, Size: 8, Small: true},
			{Name: "many", Kind: cudaimpl.SliceParam, Offset: 104, Size: 16},
		}},
	}, func(*cudaimpl.Worker, *args) {})

	s := devicetest.GPU(t).Stream()
	d, errD := cuda.Alloc[int32](s, 16)
	many, errMany := cuda.Alloc[struct{}](s, abi.FastLimit+1)
	if errD != nil || errMany != nil {
		t.Fatal(errD, errMany)
	}
	out, in := d.Slice(4, 8), d.Slice(8, 12)
	for name, c := range map[string]struct {
		args    args
		threads int
		want    int32
	}{
		"at the limits":     {args{out, in, in, abi.FastLimit, many.Slice(0, abi.FastLimit)}, 1, 3},
		"empty slices":      {args{Out: out, In: d.Slice(5, 5)}, 1, 4},
		"overlapping":       {args{Out: out, More: d.Slice(0, 5)}, 1, 1},
		"misaligned":        {args{Out: out, In: d.Slice(9, 12)}, 1, 2},
		"a large integer":   {args{Out: out, N: abi.FastLimit + 1}, 1, 1},
		"a negative one":    {args{Out: out, N: -1}, 1, 1},
		"a long slice":      {args{Out: out, Many: many}, 1, 1},
		"too many threads":  {args{Out: out}, abi.FastLimit, 1},
		"not quite so many": {args{Out: out}, abi.FastLimit - 255, 4},
	} {
		if err := k.Launch(s, cuda.Threads(c.threads), c.args); err != nil {
			t.Fatal(err)
		}
		if got, err := out.At(s, 0); got != c.want || err != nil {
			t.Errorf("%s: entry %d ran, want %d: %v", name, got, c.want, err)
		}
	}
}

func TestALoopIsFoundByItsNameAndType(t *testing.T) {
	cudaimpl.RegisterLoop("test.Loop", cudaimpl.Origin{}, func(int8) string { return "copy" })
	narrow, wide := func(int8) string { return "instance" }, func(int16) string { return "instance" }
	got := [...]string{cudaimpl.Loop("test.Loop", narrow)(0), cudaimpl.Loop("test.Loop", wide)(0), cudaimpl.Loop("test.Other", narrow)(0)}
	if want := [...]string{"copy", "instance", "instance"}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
