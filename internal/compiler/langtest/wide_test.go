package langtest

import (
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

// wide is a length whose indices need more than 32 bits.
const wide = 1<<32 + 1000

// windows are the starts of runs of elements around where 32 bits run out.
var windows = []int{0, 1<<30 - 500, 1<<31 - 500, 1<<32 - 500, wide - 1000}

func checkMarks(t *testing.T, s *cuda.Stream, d cuda.Slice[uint8], step int, times uint8) {
	t.Helper()
	window := make([]uint8, 1000)
	for _, start := range windows {
		succeed(t, d.Slice(start, start+len(window)).Download(s, window))
		for i, got := range window {
			want := uint8(0)
			if (start+i)%step == 0 {
				want = times * markFor(start+i)
			}
			if got != want {
				t.Fatalf("element %d is %d, want %d", start+i, got, want)
			}
		}
	}
}

// The step leaves nearly all pages untouched, so the CPU device needs no memory
// for them. That takes a new process, as Go clears memory that it has used before.
func TestIndicesBeyond32Bits(t *testing.T) {
	if !isChild() {
		for _, d := range devicetest.Devices(t) {
			t.Run(devicetest.Name(d), func(t *testing.T) { inChild(t, d) })
		}
		return
	}
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		const step = 1<<26 + 1
		s := ctx.Stream()
		d := must(cuda.AllocUninit[uint8](s, wide))(t)
		for _, start := range windows {
			succeed(t, d.Slice(start, start+1000).Fill(s, 0))
		}
		succeed(t, launchMark(s, cuda.Fill(), step, d))
		checkMarks(t, s, d, step, 1)
	})
}

func TestMoreElementsAndThreadsThan32BitsCount(t *testing.T) {
	s := devicetest.GPU(t).Stream()
	d := must(cuda.Alloc[uint8](s, wide))(t)
	succeed(t, launchMark(s, cuda.Fill(), 1, d))
	checkMarks(t, s, d, 1, 1)
	succeed(t, launchMarkByPosition(s, cuda.Threads(wide), d))
	checkMarks(t, s, d, 1, 2)
}
