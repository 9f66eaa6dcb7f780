package langtest

import (
	"slices"
	"testing"

	"github.com/weft-gpu/weft/gpu"
)

func counting(n int) []int32 {
	s := make([]int32, n)
	for i := range s {
		s[i] = int32(i + 1)
	}
	return s
}

func TestOverlappingArgumentsGiveGosResult(t *testing.T) {
	const n = 64
	eachTarget(t, func(t *testing.T, on target) {
		// Offsets that are multiples of four keep the alignment of the fast entry.
		for _, c := range []struct{ dst, src int }{{0, 0}, {1, 0}, {0, 1}, {4, 0}, {0, 4}, {n - 4, 0}, {n, 0}, {0, n}} {
			got, want := counting(2*n), counting(2*n)
			runningSum(gpu.Thread{}, want[c.dst:][:n], want[c.src:][:n])
			mustRun(t, on, "runningSum", 1, 1, view[int32]{got, c.dst, c.dst + n}, view[int32]{got, c.src, c.src + n})
			if !slices.Equal(got, want) {
				t.Errorf("offsets %+v:\ngot  %v\nwant %v", c, got, want)
			}
		}

		s := counting(1000)
		mustRun(t, on, "squareTwice", 2, 32, whole(s), whole(s))
		for i, v := range counting(1000) {
			if s[i] != 2*v*v {
				t.Fatalf("one slice as both arguments: element %d is %d, want %d", i, s[i], 2*v*v)
			}
		}
	})
}

func TestForeignFunctionStandsInForGoBody(t *testing.T) {
	eachDeviceTarget(t, func(t *testing.T, on *deviceTarget) {
		s, out := counting(4), make([]int, 3)
		mustRun(t, on, "callCUDA", 1, 1, 1, whole(s), whole(out))
		want := []int{-(1<<40 + 65540), 110, 1}
		if on.compiled() {
			want[2] = 0
		}
		if !slices.Equal(out, want) || !slices.Equal(s, []int32{1, 3, 6, 10}) {
			t.Errorf("got %v and %v, want %v and the sums of 1 to 4", out, s, want)
		}
	})
}

func TestJoinedAccessesKeepTheirOrder(t *testing.T) {
	eachTarget(t, func(t *testing.T, on target) {
		s := counting(2)
		if mustRun(t, on, "crossingAccesses", 1, 1, whole(s)); s[0] != 2 || s[1] != 15 {
			t.Errorf("got %v, want [2 15]", s)
		}
	})
}
