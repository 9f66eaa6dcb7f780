package abi

import (
	"encoding/binary"
	"testing"
)

func TestMissedNamesTheConditionThatFailed(t *testing.T) {
	aligned := Condition{Test: Multiple, X: 1, N: 16}
	k := &Kernel{
		Params: []Param{
			{Name: "x", Kind: SliceParam, Size: 16, Writes: true}, {Name: "y", Kind: SliceParam, Offset: 16, Size: 16},
			{Name: "k", Offset: 32, Size: 8, Small: true},
		},
		Steps: []Step{{Signed, 32, 8}, {Signed, 0, 8}},
		Variants: []Variant{
			{"f_listed1", []Condition{{Test: Equal, N: 3}, aligned}}, {"f_listed2", []Condition{{Test: Equal, N: 5}, aligned}},
			{"f_fast", []Condition{aligned}}, {"f_plain", nil}, {"f", nil},
		},
	}
	const unaligned = " assumes that the address of x is a multiple of 16: the remainder is 4"
	for _, tt := range []struct {
		address, k, length, blocks int
		overlap                    bool
		variant, want              string
	}{
		{k: 3, variant: "listed1"},
		{k: 5, variant: "listed2"},
		{k: 4, variant: "fast", want: "listed1 assumes that k == 3: it is 4"},
		{k: 5, address: 4, variant: "plain", want: "listed2" + unaligned + "; fast" + unaligned},
		{k: -1, variant: "general", want: "k is -1, which is not from 0 to 1073741823"},
		{length: 1 << 30, variant: "general", want: "x has 1073741824 elements, which is over 1073741823"},
		{overlap: true, variant: "general", want: "x overlaps y, and the kernel writes one of them"},
		{blocks: 1 << 20, variant: "general", want: "the grid has 1073741824 threads, which is over 1073741823"},
	} {
		args := make([]byte, 40)
		binary.LittleEndian.PutUint64(args, uint64(tt.address))
		binary.LittleEndian.PutUint64(args[32:], uint64(tt.k))
		shape := &Shape{Blocks: [3]int{max(tt.blocks, 1), 1, 1}, Threads: [3]int{1024, 1, 1}}
		taken := k.General()
		if tt.variant != "general" {
			taken = k.Choose(0, args, shape)
		}
		got := k.Missed(taken, args, shape, Slices{func(int) int { return tt.length }, func(int, int) bool { return tt.overlap }})
		if k.VariantName(taken) != tt.variant || got != tt.want {
			t.Errorf("%+v took %s, and missed %q", tt, k.VariantName(taken), got)
		}
	}
}
