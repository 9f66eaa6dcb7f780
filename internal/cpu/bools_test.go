package cpu

import (
	"reflect"
	"slices"
	"testing"
	"unsafe"
)

func TestUndefinedMemoryHasProperBools(t *testing.T) {
	type cell struct {
		N     uint16
		Flags [2]bool
	}
	got := unsafe.Slice((*byte)(newPiece(8, reflect.TypeFor[[2]cell]()).memory), 8)
	if want := []byte{0xff, 0xff, 1, 1, 0xff, 0xff, 1, 1}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
