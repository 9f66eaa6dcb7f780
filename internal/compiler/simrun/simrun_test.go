package simrun_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/simrun"
	"github.com/weft-gpu/weft/internal/ptxsim"
)

// copyPTX sets dst[i] to src[i] in thread i, with no check.
const copyPTX = `.visible .entry copy(.param .align 8 .b8 header[48], .param .align 8 .b8 dst[16], .param .align 8 .b8 src[16]) {
	.reg .b64 %d<3>;
	.reg .b32 %r;
	cvt.u64.u32 %d0, %tid.x;
	ld.param.u64 %d1, [dst];
	ld.param.u64 %d2, [src];
	add.u64 %d1, %d1, %d0;
	add.u64 %d2, %d2, %d0;
	ld.global.u8 %r, [%d2];
	st.global.u8 [%d1], %r;
}`

func TestKernelsReachOnlyTheirSlices(t *testing.T) {
	program, err := simrun.Load(copyPTX)
	if err != nil {
		t.Fatal(err)
	}
	slice := func(offset, n int) simrun.Arg { return simrun.Arg{Offset: offset, Len: n, ElemBytes: 1} }
	for _, c := range []struct {
		name     string
		dst, src simrun.Arg
		writes   bool
		want     []byte
		trap     ptxsim.TrapKind
	}{
		{"neighbors", slice(0, 2), slice(2, 2), true, []byte{3, 4, 3, 4}, 0},
		{"the same slice", slice(1, 2), slice(1, 2), true, []byte{1, 2, 3, 4}, 0},
		{"zeros after a segment", slice(0, 2), slice(1<<20, 1<<32), true, []byte{9, 0, 3, 4}, 0},
		{"past the end", slice(0, 1), slice(2, 2), true, nil, ptxsim.OutOfBounds},
		{"a write that isn't declared", slice(0, 2), slice(2, 2), false, nil, ptxsim.ReadOnly},
	} {
		memory := []byte{1, 2, 3, 4}
		_, err := program.Run(&simrun.Launch{
			Kernel: &abi.Kernel{Variants: []abi.Variant{{Entry: "copy"}}, ParamBytes: 80, Params: []abi.Param{
				{Kind: abi.SliceParam, Offset: 48, Size: 16, Writes: c.writes}, {Kind: abi.SliceParam, Offset: 64, Size: 16},
			}},
			Grid: [3]int{1, 1, 1}, Block: [3]int{2, 1, 1},
			Args: []simrun.Arg{c.dst, c.src}, Memory: []simrun.Segment{{Data: memory}, {Offset: 1 << 20, Data: []byte{9}}},
		})
		if trap, ok := errors.AsType[*ptxsim.Trap](err); ok && trap.Kind == c.trap {
			continue
		}
		if err != nil || !slices.Equal(memory, c.want) {
			t.Errorf("%s: got %v and the error %v", c.name, memory, err)
		}
	}
}

func TestAVariantNeedsItsConditions(t *testing.T) {
	kernel := &abi.Kernel{
		Variants: []abi.Variant{{Conditions: []abi.Condition{{Test: abi.Multiple, N: 16}}}, {}},
		Steps:    []abi.Step{{Op: abi.Signed, X: 56, Y: 8}},
		Params: []abi.Param{
			{Offset: 48, Size: 8, Small: true},
			{Kind: abi.SliceParam, Offset: 56, Size: 16, Reads: true},
			{Kind: abi.SliceParam, Offset: 72, Size: 16, Writes: true},
		},
		ParamBytes: 88,
	}
	slice := func(offset, n int) simrun.Arg { return simrun.Arg{Offset: offset, Len: n, ElemBytes: 4} }
	for _, c := range []struct {
		name      string
		n, blocks int
		src, dst  simrun.Arg
		want      bool
	}{
		{"at the limits", abi.FastLimit, abi.FastLimit, slice(0, 4), slice(16, abi.FastLimit), true},
		{"negative integer", -1, 1, slice(0, 4), slice(16, 4), false},
		{"large grid", 0, abi.FastLimit + 1, slice(0, 4), slice(16, 4), false},
		{"long slice", 0, 1, slice(0, 4), slice(16, abi.FastLimit+1), false},
		{"misaligned", 0, 1, slice(4, 1), slice(16, 4), false},
		{"overlap", 0, 1, slice(0, 5), slice(16, 4), false},
	} {
		l := simrun.Launch{Kernel: kernel, Grid: [3]int{c.blocks, 1, 1}, Block: [3]int{1, 1, 1}, Args: []simrun.Arg{simrun.Int(c.n), c.src, c.dst}}
		if got := l.Variants()[0] == 0; got != c.want {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}
