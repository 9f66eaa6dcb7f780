package abi

import (
	"slices"
	"strings"
	"testing"
)

func TestDescribeBracketsAsGoWould(t *testing.T) {
	const n, m, two, sum, product, next = 0, 1, 2, 3, 4, 5
	k := &Kernel{Params: []Param{{Name: "n", Size: 8}, {Name: "m", Offset: 8, Size: 16}}}
	first := []Step{n: {Signed, 0, 8}, m: {Unsigned, 8, 4}, two: {X: -2}, sum: {Add, n, m}, product: {Mul, n, m}}
	for want, step := range map[string]Step{
		"n-2":                                {Add, n, two},
		"n-(n+m)":                            {Sub, n, sum},
		"n+m-n*m":                            {Sub, sum, product},
		"(n+m)*n":                            {Mul, sum, n},
		"n*m/(n*m)":                          {Div, product, product},
		"min(n+m, -2)":                       {Min, sum, two},
		"max(n, m)":                          {Max, n, m},
		"GridSize().Z":                       {Op: Blocks, X: 2},
		"m's field at byte 4":                {Signed, 12, 4},
		"the bytes of dynamic shared memory": {Op: SharedBytes},
	} {
		k.Steps = append(slices.Clip(first), step)
		if got := k.Describe(Condition{X: next, Y: n}); got != want+" <= n" {
			t.Errorf("got %q, want %q", got, want+" <= n")
		}
	}
	if got := k.Describe(Condition{X: two, Y: sum, N: 5}); got != "3 <= n+m" {
		t.Errorf("a number and a gap are %q", got)
	}
}

func TestDescribeCutsAFormulaThatDoubles(t *testing.T) {
	k := &Kernel{Steps: []Step{{Op: Threads}}}
	for i := range int64(MaxSteps - 1) {
		k.Steps = append(k.Steps, Step{Mul, i, i})
	}
	if got := k.Describe(Condition{X: MaxSteps - 1}); len(got) > 1<<14 || !strings.Contains(got, "…") {
		t.Errorf("the text has %d bytes", len(got))
	}
}
