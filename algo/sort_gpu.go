package algo

import (
	mathbits "math/bits"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
)

// A pass has three steps. One launch counts the digits of each tile, a scan turns
// the counts into places, and a second launch moves each tile's keys there. Blocks
// that run together have neighbouring tiles, so their stores fill whole lines.
// Thread i of a block keeps the books for digit i.

const (
	sortItems = 16
	sortStrip = sortItems * gpu.WarpSize
	sortTile  = sortItems * threads
	// Only the sums over groups of so many tiles are scanned.
	sortGroup = warps
)

func sortPass[K word](s *cuda.Stream, dst, src pairs[K], d digit[K]) error {
	tiles, words := ceilDiv(src.keys.Len(), sortTile), src.values.Len()/max(src.keys.Len(), 1)
	move := func(places cuda.Slice[uint64], earlier cuda.Slice[uint16]) error {
		return launchMoveDigits(s, blocks(tiles), dst.keys, src.keys, dst.values, src.values, words, places, earlier, d, eachBit)
	}
	if tiles <= 1 {
		return move(cuda.Slice[uint64]{}, cuda.Slice[uint16]{})
	}
	groups := ceilDiv(tiles, sortGroup)
	return withScratch(s, 2*radix*groups, func(table cuda.Slice[uint64]) error {
		return withScratch(s, radix*groups*sortGroup, func(earlier cuda.Slice[uint16]) error {
			counts, places := table.Split(radix * groups)
			return inTurn(
				func() error { return launchCountDigits(s, blocks(groups), counts, earlier, src.keys, d) },
				func() error { return arithmeticOn[uint64]{}.runningSum(s, erase(places), erase(counts), true) },
				func() error { return move(places, earlier) })
		})
	})
}

// countDigits gives each block a group, and each warp a tile. It writes counts by
// digit and then group. By tile and then digit, it writes how many such keys come
// earlier in the group.
//
//weft:kernel block=256
func countDigits[K word](t gpu.Thread, counts []uint64, earlier []uint16, keys []K, d digit[K]) {
	g, all, w, me := tilingOf[K](), gpu.Shared[[sortGroup][radix]uint32](t), t.Warp(), t.Local().X
	for tile := range all {
		all[tile][me] = 0
	}
	t.Sync()
	own, start := &all[w.Index()], within(t.Block().X*sortGroup+w.Index(), ceilDiv(len(keys), sortTile))*sortTile
	for end := min(start+sortTile, len(keys)); start < end; start += g.strip() {
		var items [maxRows][maxRun]K
		g.each(t, start, len(keys), func(row, item, i int) { items[row][item] = keys[i] })
		if !d.keyer.isFloat() && start+g.strip() <= len(keys) {
			g.each(t, 0, g.strip(), func(row, item, _ int) { gpu.AtomicAdd(&own[d.ofKey(items[row][item]^d.keyer.flip)], 1) })
			continue
		}
		g.each(t, start, len(keys), func(row, item, _ int) { gpu.AtomicAdd(&own[d.ofKey(d.keyer.key(items[row][item]))], 1) })
	}
	t.Sync()
	var sum uint32
	for tile := range all {
		earlier[(t.Block().X*sortGroup+tile)*radix+me] = uint16(sum)
		sum += all[tile][me]
	}
	counts[me*t.GridSize().X+t.Block().X] = uint64(sum)
}

// sortedTile is where a block sorts a tile, so that it can write keys side by side.
type sortedTile[K word] struct {
	keys [sortTile]K
	// digits has those of keys, for when values have taken their place.
	digits [sortTile]uint8
	// counts has each warp's number of each digit, and later where they start in keys.
	counts [warps][radix]uint16
	// offsets has, for each digit, what to add to a key's place in keys for that in dst.
	offsets [radix]int
}

// bitMasks travel as an argument, since a test against a constant mask can take
// three instructions, and a test against a variable takes one.
type bitMasks [digitBits]uint32

var eachBit = bitMasks{1, 2, 4, 8, 16, 32, 64, 128}

// moveDigits has no places if it has a single tile.
//
//weft:kernel block=256 resident=3
func moveDigits[K word](t gpu.Thread, dst, src []K, dstValues, srcValues []uint32, words int, places []uint64, earlier []uint16, d digit[K], masks bitMasks) {
	sorted, me, tile := gpu.Shared[sortedTile[K]](t), t.Local().X, t.Block().X
	counts, first := &sorted.counts[t.Warp().Index()], t.Warp().Index()*sortStrip+t.Warp().Lane()
	keys := src[tile*sortTile:]
	keys = keys[:min(len(keys), sortTile)]
	items, digits := loadDigits(keys, first, d)
	ranks := rankDigits(t, counts, &digits, masks)
	place := 0
	if len(places) > 0 {
		place = int(places[me*ceilDiv(t.GridSize().X, sortGroup)+tile/sortGroup]) + int(earlier[tile*radix+me])
	}
	t.Sync()

	start := startDigit(t, &sorted.counts)
	t.Sync()

	for item := range sortItems {
		ranks[item] = (ranks[item] + uint32(counts[digits[item]%radix])) % sortTile
	}
	for item := range sortItems {
		sorted.keys[ranks[item]] = items[item]
	}
	sorted.offsets[me] = 0
	if len(places) > 0 {
		sorted.offsets[me] = place - start
	}
	t.Sync()

	if len(keys) == sortTile && !d.keyer.isFloat() {
		writeTile(t, dst, &sorted.keys, &sorted.offsets, func(i int) uint8 {
			digit := uint8(d.ofKey(sorted.keys[i] ^ d.keyer.flip))
			if words > 0 {
				sorted.digits[i] = digit
			}
			return digit
		})
	} else {
		for i := me; i < len(keys); i += threads {
			digit := d.ofKey(d.keyer.key(sorted.keys[i]))
			dst[sorted.offsets[digit]+i], sorted.digits[i] = sorted.keys[i], uint8(digit)
		}
	}
	for w := range words {
		values := srcValues[tile*sortTile*words+w:]
		if sizeOf[K]() < 4 {
			moveWord(t, sorted, gpu.Shared[[sortTile]uint32](t), dstValues[w:], values, words, len(keys), &ranks)
		} else {
			moveWord(t, sorted, &sorted.keys, dstValues[w:], values, words, len(keys), &ranks)
		}
	}
}

// moveWord takes one word of each of a tile's n values the way that the keys went.
func moveWord[K, W word](t gpu.Thread, sorted *sortedTile[K], room *[sortTile]W, dst, src []uint32, words, n int, ranks *[sortItems]uint32) {
	var items [sortItems]uint32
	first := t.Warp().Index()*sortStrip + t.Warp().Lane()
	isPlain := n == sortTile && words == 1
	if isPlain {
		for item := range sortItems {
			items[item] = src[first+item*gpu.WarpSize]
		}
	} else {
		for item := range sortItems {
			items[item] = src[min(first+item*gpu.WarpSize, n-1)*words]
		}
	}
	t.Sync()
	for item, rank := range ranks {
		room[rank%sortTile] = W(items[item])
	}
	t.Sync()
	if isPlain {
		writeTile(t, dst, room, &sorted.offsets, func(i int) uint8 { return sorted.digits[i] })
		return
	}
	for i := t.Local().X; i < n; i += threads {
		dst[(sorted.offsets[sorted.digits[i%sortTile]]+i)*words] = uint32(room[i%sortTile])
	}
}

// loadDigits gives keys past the end the last digit, which leaves them last.
func loadDigits[K word](keys []K, first int, d digit[K]) (items [sortItems]K, digits [sortItems]uint32) {
	if len(keys) == sortTile && !d.keyer.isFloat() {
		for item := range sortItems {
			items[item] = keys[first+item*gpu.WarpSize]
			digits[item] = d.ofKey(items[item] ^ d.keyer.flip)
		}
		return items, digits
	}
	for item := range sortItems {
		if i := first + item*gpu.WarpSize; i < len(keys) {
			items[item] = keys[i]
		}
	}
	for item := range sortItems {
		if digits[item] = d.ofKey(d.keyer.key(items[item])); first+item*gpu.WarpSize >= len(keys) {
			digits[item] = radix - 1
		}
	}
	return items, digits
}

// rankDigits counts a warp's digits, and returns how many like it precede each.
func rankDigits(t gpu.Thread, counts *[radix]uint16, digits *[sortItems]uint32, masks bitMasks) (ranks [sortItems]uint32) {
	w := t.Warp()
	for i := range radix / gpu.WarpSize {
		counts[i*gpu.WarpSize+t.Warp().Lane()] = 0
	}
	for item := range sortItems {
		d := digits[item] % radix
		// Eight votes take less time than gpu.Match does for so many different values.
		alike := ^uint32(0)
		for _, mask := range masks {
			set := d&mask != 0
			votes := w.Ballot(set)
			if !set {
				votes = ^votes
			}
			alike &= votes
		}
		w.Sync()
		ranks[item] = uint32(counts[d]) + uint32(mathbits.OnesCount32(alike&lanesBefore(t)))
		w.Sync()
		if alike>>t.Warp().Lane() == 1 { // the last of them
			counts[d] = uint16(ranks[item] + 1)
		}
	}
	return ranks
}

// startDigit turns the counts of the thread's digit into starts. It returns the
// first of them.
func startDigit(t gpu.Thread, counts *[warps][radix]uint16) int {
	var (
		earlier [warps]uint32
		sum     uint32
	)
	for warp := range warps {
		earlier[warp], sum = sum, sum+uint32(counts[warp][t.Local().X])
	}
	inWarp, ofWarp := scanLanes(t.Warp(), sum, Add[uint32]{}, gpu.WarpSize)
	before, _ := scanWarps(t, ofWarp, Add[uint32]{})
	for warp := range warps {
		counts[warp][t.Local().X] = uint16(before + inWarp + earlier[warp])
	}
	return int(before + inWarp)
}

// writeTile writes a full tile. It reads before it checks any index, so that the reads overlap.
func writeTile[T, W word](t gpu.Thread, dst []T, tile *[sortTile]W, offsets *[radix]int, digitAt func(i int) uint8) {
	const batch = 8
	for first := t.Local().X; first < sortTile; first += batch * threads {
		var (
			items  [batch]T
			places [batch]int
		)
		for item := range batch {
			i := (first + item*threads) % sortTile
			items[item] = T(tile[i])
			places[item] = offsets[digitAt(i)] + i
		}
		for item, at := range places {
			dst[at] = items[item]
		}
	}
}
