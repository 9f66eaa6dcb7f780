package tensor

import (
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
)

// elementwise returns the node in which k makes each element from those at the same indices.
func elementwise(name string, k kernel, inputs ...operand) *node {
	n := newNode(name, inputs...)
	n.broadcasts, n.inPlace = true, true
	n.run = func(s *cuda.Stream, dst operand, in []operand) error {
		j := newJob(s, dst.shape, nil, dst, in)
		defer j.free()
		if dst.len == 0 {
			return j.check(k)
		}
		j.simplify(false)
		return j.mapWith(k)
	}
	return n
}

// hostRows is how many rows' tiles make a unit on the CPU device.
const hostRows = 32

func (j *job) mapWith(k kernel) error {
	j.lengthen(run, 16)
	lanes, hostWidth := uint(threadBits), hostTile
	// Where a source is transposed, a block or a unit takes a narrow tile from many rows. It then uses all of each line that it
	// brings into the cache, and needs no shared memory.
	if across := j.across(); across > 0 {
		const narrowLanes, narrowWidth = 3, 128
		j.move(across, 1)
		lanes, hostWidth = threadBits-min(log2(j.legs[1].length), threadBits-narrowLanes), narrowWidth
	}
	extra, p := j.trim(2), &j.plan
	j.cut(lanesFor(j.legs[0].length, lanes), hostWidth)
	runs := j.lay(extra)
	// Stores gain most from going out together.
	p.deal(runs && (p.tracks[0].access == byRun || p.tracks[0].stride != p.tracks[0].size))
	rows := threads >> p.laneBits
	if j.onHost {
		rows = hostRows
	}
	j.units = ceilDiv(p.rows, rows) * p.tiles.n
	return j.start(k, extra)
}

// across returns the leg along which some source's elements lie closer than along the first, or 0.
func (j *job) across() (closest int) {
	for slot := 1; slot < j.used && closest == 0; slot++ {
		for i := range j.legs {
			if stride := abs(j.legs[i].strides[slot]); 0 < stride && stride < abs(j.legs[closest].strides[slot]) {
				closest = i
			}
		}
	}
	return closest
}

// own returns a thread's spot in a launch of mapWith, and whether it has any items.
func (p *plan) own(t gpu.Thread) (spot, bool) {
	group, tile := 0, t.Block().X
	if p.rank > 0 {
		group, tile = p.tiles.divide(tile)
	}
	lane, rest := splitBits(uint32(t.Local().X), p.laneBits)
	row := group*int(uint32(threads)>>(p.laneBits&31)) + int(rest)
	at := p.spot(row, tile, lane)
	return at, row < p.rows && at.room > 0
}

// splitBits returns some low bits of n, and the others.
func splitBits(n uint32, bits uint) (low, high uint32) {
	return n & (1<<(bits&31) - 1), n >> (bits & 31)
}

// eachTile makes the loop of a kernel for mapWith.
func (p *plan) eachTile(do func(at *spot)) func(unit int) {
	var at spot
	return func(unit int) {
		group, tile := p.tiles.divide(unit)
		for row := group * hostRows; row < min((group+1)*hostRows, p.rows); row++ {
			at = p.spot(row, tile, 0)
			do(&at)
		}
	}
}
