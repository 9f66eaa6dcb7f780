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

func TestAnUnsignedIntegerBecomesAPositiveFloat(t *testing.T) {
	eachTarget(t, func(t *testing.T, on target) {
		out := make([]float32, 4)
		mustRun(t, on, "extendedToFloat", 1, 1, whole([]uint32{0xffff, 0xffff, 0xffff, 0xffff}), whole(out))
		if want := [4]float32{1 << 32, 1 << 32, 1 << 32, 1 << 32}; [4]float32(out) != want {
			t.Errorf("got %v, want %v", out, want)
		}
	})
}
