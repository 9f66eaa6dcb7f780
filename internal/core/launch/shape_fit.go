package launch

import (
	"slices"

	"github.com/weft-gpu/weft/internal/backend"
)

// fittingBlock searches for a block with which a shape by threads can be launched,
// for when the usual one makes too many blocks. It returns zero if there is none.
func (f *Function) fittingBlock(g backend.Grid, shape *Shape, variant int) (best [3]int, err error) {
	limits, size, cluster := f.limits, shape.Size, clusterOf(&g)
	threads := min(f.maxThreads, limits.BlockThreads)
	var least, most [3]int
	for i, n := range size {
		least[i] = max(blocksFor(n, limits.Grid[i]/cluster[i]*cluster[i]), 1)
		// A block beyond the size saves no blocks, but may make its warps whole.
		most[i] = min(limits.Block[i], max(2*min(n, threads)-1, 1))
	}
	resident := map[int]int{} // by the threads of a block
	allAtOnce := func() bool {
		n := count(g.Block)
		if _, known := resident[n]; !known && err == nil {
			resident[n], err = f.resident(variant, &g)
		}
		blocks := 1
		for i := range size {
			blocks *= blocksFor(blocksFor(size[i], g.Block[i]), cluster[i]) * cluster[i]
		}
		return blocks <= resident[n]
	}
	var bestRank [4]int
	for z := least[2]; z <= most[2]; z++ {
		for y := least[1]; y <= min(most[1], threads/z); y++ {
			for x := least[0]; x <= min(most[0], threads/(y*z)); x++ {
				g.Block = [3]int{x, y, z}
				rank := rankOf(g.Block, size)
				if (best == [3]int{} || slices.Compare(rank[:], bestRank[:]) < 0) && (!g.Cooperative || allAtOnce()) {
					best, bestRank = g.Block, rank
				}
			}
		}
	}
	return best, err
}

// rankOf puts first the blocks of whole warps, then those nearest the usual size, then
// those with the longest rows up to a warp, and then those that make the fewest blocks.
func rankOf(block, size [3]int) [4]int {
	n, blocks := count(block), 1
	for i := range size {
		blocks *= blocksFor(size[i], block[i])
	}
	return [4]int{min(n%warp, 1), max(n-usualBlock, usualBlock-n), -min(block[0], size[0], warp), blocks}
}
