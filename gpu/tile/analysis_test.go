package tile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/internal/compiler"
	"github.com/weft-gpu/weft/internal/compiler/load/loadtest"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/testenv"
)

func compileBody(t *testing.T, body string) *compiler.Output {
	t.Helper()
	source := fmt.Sprintf("%s//weft:kernel block=128\nfunc K%s { %s }\n", header, params, body)
	return Try(loadtest.Source(t, source).Compile(compiler.Config{Verify: true})).Must(t).Output
}

// Blocks that share a stream wait for each other at each step, so they must be sure to take the same ones.
func TestSlowWhichBlocksWorkInPairs(t *testing.T) {
	testenv.Slow(t)
	const (
		cover = "for top, left := range tile.Cover(t, c.Dim(0), c.Dim(1), 64, 64) { _, _ = top, left; %s }"
		read  = "s := tile.At(t, a, %s, 64, 64).Down(%s); for range n { x := s.Next(); tile.At(t, c, top, left, 64, 64).Store(tile.Multiply(x, x)) }"
	)
	shared := fmt.Sprintf(read, "0, left", "n")
	for _, tt := range []struct {
		name, body string
		want       bool
	}{
		{"the same columns", fmt.Sprintf(cover, shared), true},
		{"only in some columns", fmt.Sprintf(cover, "if left > n { continue };"+shared), true},
		{"their own rows", fmt.Sprintf(cover, fmt.Sprintf(read, "top, 0", "n")), false},
		{"their own counts", fmt.Sprintf(cover, fmt.Sprintf(read, "0, left", "n+top")), false},
		{"only in some rows", fmt.Sprintf(cover, "if top > n { continue };"+shared), false},
		{"until some row", fmt.Sprintf(cover, shared+"; if top > n { break }"), false},
		{"in some blocks", "if t.Block().X > n { return };" + fmt.Sprintf(cover, shared), false},
		{"their own sizes", strings.Replace(fmt.Sprintf(cover, shared), "c.Dim(0)", "t.Block().X", 1), false},
		{"with no Cover", "top, left := 0, 0;" + shared, false},
		{"waiting for others", fmt.Sprintf(cover, "gpu.AtomicAdd(c.Ptr(0, 0), 1);"+shared), false},
		{"asking for the cluster", fmt.Sprintf(cover, "c.Set(0, 0, float32(t.ClusterSize().X));"+shared), false},
	} {
		t.Run(tt.name, func(t *testing.T) {
			if tiles := compileBody(t, tt.body).Kernels[0].Tiles; tiles.Maps == nil || tiles.HasPairs() != tt.want {
				t.Errorf("the maps are %+v, want some, and for pairs: %v", tiles.Maps, tt.want)
			}
		})
	}
}

// A count of the block's threads in each step would cost a barrier.
func TestSlowACountFromSharedMemoryThinsNoBlock(t *testing.T) {
	testenv.Slow(t)
	musters := func(count string) (n int) {
		body := `p := gpu.Shared[int](t); if t.Local().X == 0 { *p = n }; t.Sync(); steps := ` + count + `
			s, sum := tile.At(t, a, 0, 0, 64, 64).Down(n), tile.Zeros[float32](t, 64, 64)
			for range steps { x := s.Next(); sum = tile.MultiplyAdd(x, x, sum) }
			tile.At(t, c, 0, 0, 64, 64).Store(sum)`
		for _, m := range compileBody(t, body).Kernels[0].Modules {
			n += strings.Count(m.Text, "bar.red.popc")
		}
		return n
	}
	if got, want := musters("*p"), musters("n/2"); got != want {
		t.Errorf("the block counts itself in %d places, and with an argument in %d", got, want)
	}
}
