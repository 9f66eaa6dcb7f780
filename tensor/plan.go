package tensor

import "math/bits"

// Every operation walks its operands as rows, which it cuts into tiles. On a GPU a tile goes to
// a power of two of threads, its lanes, and each takes two runs of four items from it.
// On the CPU device one loop takes a whole tile.
const (
	threadBits = 8
	threads    = 1 << threadBits // as in each block= of the package
	warpBits   = 5
	run        = 4
	items      = 2 * run

	// maxOuter is how many dimensions a launch has beside that of its rows.
	maxOuter = 5
	// The destination is in slot 0, and the sources follow.
	slots = 5
)

// plan is what a kernel knows of its operands.
type plan struct {
	// There are so many rows of a length, each cut into tiles of a width.
	rows, length, width int
	tiles               divisor
	// A row's number gives its indices along the first rank of outer, with the first changing fastest.
	outer [maxOuter]divisor
	rank  int32
	// laneBits is the logarithm of a tile's lanes.
	laneBits uint
	// These are the columns from one lane to the next, between a lane's runs, and within a run.
	spread, gap, step int
	// items is that constant, where the compiler can't see it: see inRounds.
	items  int
	tracks [slots]track
}

// track is the way through one operand, in bytes. For a constant, start has its bits, repeated.
type track struct {
	start, stride int
	outer         [maxOuter]int
	// advance is to a thread's next step, in a reduction or a scan.
	advance int
	format
	access access
}

type access uint8

const (
	byItem access = iota
	// byRun is for elements that are neighbours, where each run is aligned for a wide access.
	byRun
	byConstant
)

// divisor divides by multiplying.
type divisor struct {
	n     int
	magic uint64
	shift uint
}

func divisorOf(n int) divisor {
	shift := bits.Len(uint(n - 1))
	magic, rest := bits.Div64(uint64(1)<<shift>>1, uint64(1)<<63<<shift, uint64(n))
	return divisor{n, magic + min(rest, 1), uint(shift)}
}

// divide takes an i that is not negative.
func (d *divisor) divide(i int) (quotient, remainder int) {
	high, _ := bits.Mul64(uint64(i)<<1, d.magic)
	quotient = int(high >> (d.shift & 63))
	return quotient, i - quotient*d.n
}

// spot is where a lane's items start in each operand.
type spot struct {
	*plan
	offsets [slots]int
	// room counts the columns from there to the end of the row, as far as that matters.
	room int32
}

func (p *plan) spot(row, tile int, lane uint32) spot {
	const enough = 2 * maxSteps * threads * items // for all of a thread's steps
	column := tile*p.width + int(lane*uint32(p.spread))
	at := spot{plan: p, room: int32(min(p.length-column, enough))}
	at.move(func(k *track) int { return k.start + column*k.stride })
	for leg := range int32(maxOuter) {
		if leg >= p.rank {
			break
		}
		i := row
		if leg+1 < p.rank {
			row, i = p.outer[leg].divide(row)
		}
		at.move(func(k *track) int { return i * k.outer[leg] })
	}
	return at
}

// move adds to each offset. With a loop, a kernel would have the spot in memory until that was unrolled,
// and could not tell that what it reads through the plan is the same for all threads.
func (at *spot) move(by func(*track) int) {
	at.offsets[0] += by(&at.tracks[0])
	at.offsets[1] += by(&at.tracks[1])
	at.offsets[2] += by(&at.tracks[2])
	at.offsets[3] += by(&at.tracks[3])
	at.offsets[4] += by(&at.tracks[4])
}

func ceilDiv(n, by int) int { return (n + by - 1) / by }

// log2 rounds up.
func log2(n int) uint { return uint(bits.Len(uint(max(n, 1) - 1))) }
