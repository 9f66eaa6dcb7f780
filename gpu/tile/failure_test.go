package tile_test

import (
	"errors"
	"testing"
	"time"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/gpu/tile"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
)

// A mishap is what the kernel troubled does in its third step. With the first few, the threads from lo up to hi of each two blocks panic.
type mishap int

const (
	none mishap = iota
	panicsBeforeFetching
	panicsWhileMultiplying
	leavesTheLoop
	keepsAFactor
	passesTheEnd
	startsUnaligned
)

const troubledSteps = 8

// troubled sets c to the product of a and the transpose of b, so many times over. On Hopper, pairs of blocks share b.
//
//weft:kernel block=256
func troubled(t gpu.Thread, c gpu.Tensor2[float32], a, b gpu.Tensor2[gpu.BFloat16], rounds int, what mishap, lo, hi int) {
	fail := func(when mishap) {
		if i := t.Block().X%2*256 + t.Local().X; what == when && lo <= i && i < hi {
			panic("as planned")
		}
	}
	left, extra := 0, 0
	switch what {
	case passesTheEnd:
		extra = 1
	case startsUnaligned:
		left = 4
	}
	for top := range tile.Cover(t, c.Dim(0), 16, 128, 16) {
		sum := tile.Zeros[float32](t, 128, 16)
		for range rounds {
			as, bs := tile.At(t, a, top, left, 128, 16).Across(troubledSteps), tile.At(t, b, 0, 0, 16, 16).Across(troubledSteps)
			for step := range troubledSteps + extra {
				if step == 2 && what == leavesTheLoop {
					break
				}
				if step == 2 {
					fail(panicsBeforeFetching)
				}
				x, y := as.Next(), bs.Next()
				if what == keepsAFactor {
					bs.Next()
				}
				if sum = tile.MultiplyAdd(x, y.T(), sum); step == 2 {
					fail(panicsWhileMultiplying)
				}
			}
		}
		tile.At(t, c, top, 0, 128, 16).Store(sum)
	}
}

type trouble struct {
	c    *matrix[float32]
	a, b *matrix[gpu.BFloat16]
}

func newTrouble(t *testing.T, s *cuda.Stream, blocks int) trouble {
	const terms = 16 * troubledSteps
	rows := 128 * blocks
	return trouble{newMatrix[float32](t, s, dense, 1, rows, 16), newMatrix[gpu.BFloat16](t, s, dense, 1, rows, terms), newMatrix[gpu.BFloat16](t, s, askew, 1, 16, terms)}
}

func (p trouble) launch(s *cuda.Stream, rounds int, what mishap, lo, hi int) error {
	return launchTroubled(s, cuda.Threads(p.c.Dim(1)/128*256), p.c.first(), p.a.first(), p.b.first(), rounds, what, lo, hi)
}

func (p trouble) check(rounds, terms int) {
	p.c.t.Helper()
	p.c.check(1e-3, func(_, row, col int) (sum float64) {
		for k := range terms {
			sum += p.a.at(0, row, k) * p.b.at(0, col, k)
		}
		return float64(rounds) * sum
	})
}

// stillWorks follows a launch that has failed.
func stillWorks(t *testing.T, s *cuda.Stream) {
	t.Helper()
	p := newTrouble(t, s, 2)
	OK(t, p.launch(s, 1, none, 0, 0))
	p.check(1, 16*troubledSteps)
}

func TestAPanicHangsNothing(t *testing.T) {
	onEachPath(t, func(t *testing.T, s *cuda.Stream) {
		counts := map[bool][]int{false: {2}, true: {2, 3, 600}}[isGPU(s)]
		for _, blocks := range counts {
			p := newTrouble(t, s, blocks)
			for _, what := range []mishap{panicsBeforeFetching, panicsWhileMultiplying} {
				for _, threads := range [][2]int{{0, 1}, {511, 512}, {32, 64}, {128, 256}, {256, 512}, {255, 257}, {0, 512}} {
					OK(t, p.launch(s, 2, what, threads[0], threads[1]))
					Panics(t, s.Sync(), "failure_test.go", "as planned")
				}
			}
		}
		stillWorks(t, s)
	})
}

func TestMisusingAStreamPanics(t *testing.T) {
	onEachPath(t, func(t *testing.T, s *cuda.Stream) {
		for what, message := range map[mishap]string{
			keepsAFactor:    "tile: the factor's memory has been used again, by a later call of Next or Factor",
			passesTheEnd:    "tile: the stream has ended",
			startsUnaligned: "tile: a factor must start at a column that is a multiple of 16 bytes",
		} {
			OK(t, newTrouble(t, s, 2).launch(s, 1, what, 0, 0))
			Panics(t, s.Sync(), "failure_test.go", message)
		}
		stillWorks(t, s)
	})
}

func TestAStreamNeedNotBeFinished(t *testing.T) {
	onEachPath(t, func(t *testing.T, s *cuda.Stream) {
		p := newTrouble(t, s, 2)
		OK(t, p.launch(s, 5, leavesTheLoop, 0, 0))
		p.check(5, 32)
	})
}

func TestCancelingEndsALoopOfTiles(t *testing.T) {
	onEachPath(t, func(t *testing.T, s *cuda.Stream) {
		OK(t, newTrouble(t, s, 2).launch(s, 1<<29, none, 0, 0))
		time.Sleep(20 * time.Millisecond)
		cause := errors.New("enough")
		OK(t, s.Cancel(cause))
		Is(t, s.Sync(), cause)
		stillWorks(t, s)
	})
}

func TestAGraphKeepsEachLaunchsTensors(t *testing.T) {
	onEachPath(t, func(t *testing.T, s *cuda.Stream) {
		p, q := newTrouble(t, s, 2), newTrouble(t, s, 2)
		g := Try(graph.Capture(s.Context(), func(s *cuda.Stream) error {
			return errors.Join(p.launch(s, 1, none, 0, 0), q.launch(s, 2, none, 0, 0))
		})).Must(t)
		exec := Try(g.Instantiate()).Must(t)
		stillWorks(t, s)
		OK(t, exec.Launch(s))
		p.check(1, 16*troubledSteps)
		q.check(2, 16*troubledSteps)
	})
}
