package langtest

import "testing"

func TestAShiftBy31KeepsItsSign(t *testing.T) {
	eachTarget(t, func(t *testing.T, on target) {
		out := make([]uint64, 32)
		mustRun(t, on, "shiftedIndex", 1, 32, 8, whole(make([]int8, 12)), whole([]int8{0, 0, 1}), whole(out))
		const step = 31 * 31
		if want := uint64(((((step+1)*step+1)*step+1)*step+1)*step + 1); out[0] != want {
			t.Errorf("got %d, want %d", out[0], want)
		}
	})
}
