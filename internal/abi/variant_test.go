package abi

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func TestApplyIsExactWhenItSaysSo(t *testing.T) {
	values := []int64{math.MinInt64, math.MaxInt64, 3037000499, 3037000500, -3037000500}
	for _, shift := range []int{0, 1, 31, 32, 62} {
		values = append(values, 1<<shift-1, 1<<shift, 1<<shift+1, -1<<shift-1, -1<<shift, -1<<shift+1)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 60 {
		values = append(values, int64(random.Uint64())>>random.IntN(64))
	}
	for _, x := range values {
		for _, y := range values {
			a, b := big.NewInt(x), big.NewInt(y)
			wants := map[Op]*big.Int{
				Add: new(big.Int).Add(a, b), Sub: new(big.Int).Sub(a, b), Mul: new(big.Int).Mul(a, b),
				Div: nil, Min: big.NewInt(min(x, y)), Max: big.NewInt(max(x, y)),
			}
			if y > 0 {
				wants[Div] = new(big.Int).Quo(a, b)
			}
			for op, want := range wants {
				if z, exact := op.Apply(x, y); exact != (want != nil && want.IsInt64()) || exact && z != want.Int64() {
					t.Fatalf("op %d of %d and %d gives %d, %v, and the result is %v", op, x, y, z, exact, want)
				}
			}
		}
	}
}

func TestArgumentsHaveTheirWidthAndSign(t *testing.T) {
	args := []byte{0xaa, 1, 2, 3, 4, 5, 6, 0x87, 0xf8}
	for _, c := range []struct {
		Step
		want int64
	}{
		{Step{Signed, 0, 1}, -0x56},
		{Step{Unsigned, 0, 1}, 0xaa},
		{Step{Signed, 1, 2}, 0x0201},
		{Step{Signed, 7, 2}, -0x0779},
		{Step{Unsigned, 7, 2}, 0xf887},
		{Step{Signed, 1, 4}, 0x04030201},
		{Step{Signed, 5, 4}, -0x0778f9fb},
		{Step{Unsigned, 5, 4}, 0xf8870605},
		{Step{Signed, 1, 8}, -0x0778f9fafbfcfdff},
	} {
		if got := argument(c.Step, args); got != c.want {
			t.Errorf("%+v reads %#x, want %#x", c.Step, got, c.want)
		}
	}
}

// rows has the parameters x []float32, n int and m int, and then the reciprocal of m.
var rows = &Kernel{
	Params: []Param{{Name: "x", Kind: SliceParam, Size: 16}, {Name: "n", Offset: 16, Size: 8}, {Name: "m", Offset: 24, Size: 8}},
	Steps: []Step{
		0: {Signed, 0, 8}, 1: {Signed, 8, 8}, 2: {Signed, 16, 8}, 3: {Op: Blocks, X: 1}, 4: {Mul, 3, 2}, 5: {Op: Threads}, 6: {Signed, 24, 8},
	},
	Reciprocals: []Reciprocal{{Step: 6, Offset: 32}},
	Variants: []Variant{
		{"wide", []Condition{{AtMost, 4, 1, 1}, {Test: Multiple, X: 0, N: 16}, {Test: Equal, X: 5, N: 32}}},
		{"fast", []Condition{{AtMost, 4, 1, 1}}},
		{Entry: "plain"},
		{Entry: "general"},
	},
}

func pack(words ...int64) []byte {
	args, _ := binary.Append(nil, binary.LittleEndian, append(words, -1))
	return args
}

func TestChooseTakesTheFirstVariantWhoseConditionsHold(t *testing.T) {
	const bound = "GridSize().Y*n+1 <= len(x)"
	for _, c := range []struct {
		name                string
		address, length, n  int64
		threads, from, want int
		unmet               string
	}{
		{"just long enough", 32, 71, 10, 32, 0, 0, ""},
		{"from a later one", 32, 71, 10, 32, 1, 1, ""},
		{"from the last", 32, 71, 10, 32, 3, 3, ""},
		{"one short", 32, 70, 10, 32, 0, 2, bound + ": the sides are 71 and 70"},
		{"unaligned", 40, 71, 10, 32, 0, 1, "the address of x is a multiple of 16: the remainder is 8"},
		{"another block", 32, 71, 10, 64, 0, 1, "BlockSize().X == 32: it is 64"},
		{"a step wraps", 32, 71, 1 << 61, 32, 0, 2, "the bounds of its indices can be computed: they overflow, or divide by zero"},
		{"a side wraps", 32, 71, math.MaxInt64 / 7, 32, 0, 2, bound + ": the left side overflows"},
	} {
		args, shape := pack(c.address, c.length, c.n, 3), &Shape{Blocks: [3]int{2, 7, 1}, Threads: [3]int{c.threads, 1, 1}}
		if got := rows.Choose(c.from, args, shape); got != c.want {
			t.Errorf("%s: chose %d, want %d", c.name, got, c.want)
		}
		// The plain variant may use it, whatever became of other steps.
		if got := binary.LittleEndian.Uint64(args[32:]); got != math.MaxUint64/3 {
			t.Errorf("%s: the reciprocal of 3 is %#x", c.name, got)
		}
		if got := rows.Unmet(0, args, shape); got != c.unmet {
			t.Errorf("%s: unmet is %q, want %q", c.name, got, c.unmet)
		}
		if got := rows.Unmet(c.want, args, shape); got != "" {
			t.Errorf("%s: the variant that was chosen fails %q", c.name, got)
		}
	}
}

func TestOnlyAPositiveDivisorHasAReciprocal(t *testing.T) {
	for m, want := range map[int64]uint64{math.MinInt64: 0, -1: 0, 0: 0, 1: math.MaxUint64, 1 << 32: 1<<32 - 1, math.MaxInt64: 2} {
		args := pack(0, 0, 0, m)
		rows.Choose(0, args, &Shape{})
		if got := binary.LittleEndian.Uint64(args[32:]); got != want {
			t.Errorf("the reciprocal of %d is %#x, want %#x", m, got, want)
		}
	}
}
