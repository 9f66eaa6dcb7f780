package algo

import (
	"math"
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
		if words == 0 {
			return launchMoveKeys(s, blocks(tiles), dst.keys, src.keys, places, earlier, d)
		}
		return launchMovePairs(s, blocks(tiles), dst.keys, src.keys, dst.values, src.values, words, places, earlier, d)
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

// bin is a digit as an integer has it in memory. That saves flipping each one for its sign or the order.
func (d digit[K]) bin(digit uint32) uint32 { return (digit ^ d.ofKey(d.keyer.flip)) % radix }

// sortedTile is where a block sorts a tile, so that it can write keys side by side.
type sortedTile[K word] struct {
	keys [sortTile]K
	// bins has those of keys, for when values have taken their place.
	bins [sortTile]uint8
	// counts has each warp's number in each bin, and later where they start in keys.
	counts [warps][radix]uint16
	// offsets has, for each bin, what to add to a key's place in keys for that in dst.
	offsets [radix]int
}

// moveKeys has no places if it has a single tile.
//
//weft:kernel block=256 resident=3
func moveKeys[K word](t gpu.Thread, dst, src []K, places []uint64, earlier []uint16, d digit[K]) {
	sorted := gpu.Shared[sortedTile[K]](t)
	n, _ := sorted.fill(t, src, places, earlier, d)
	sorted.writeKeys(t, dst, n, d, false)
}

// movePairs sends each word of the values the way that the keys went.
//
//weft:kernel block=256 resident=2
func movePairs[K word](t gpu.Thread, dst, src []K, dstValues, srcValues []uint32, words int, places []uint64, earlier []uint16, d digit[K]) {
	sorted := gpu.Shared[sortedTile[K]](t)
	n, ranks := sorted.fill(t, src, places, earlier, d)
	own, writeKeys := srcValues[t.Block().X*sortTile*words:], func() { sorted.writeKeys(t, dst, n, d, true) }
	if sizeOf[K]() < 4 {
		moveValues(t, sorted, gpu.Shared[[sortTile]uint32](t), dstValues, own, words, n, &ranks, writeKeys)
	} else {
		moveValues(t, sorted, &sorted.keys, dstValues, own, words, n, &ranks, writeKeys)
	}
}

// moveValues sorts n values in room, which is free once the keys have been written.
func moveValues[K, W word](t gpu.Thread, sorted *sortedTile[K], room *[sortTile]W, dst, src []uint32, words, n int, ranks *[sortItems]uint32, writeKeys func()) {
	var items [sortItems]uint32
	arrange := func() {
		t.Sync()
		for item, rank := range ranks {
			room[rank%sortTile] = W(items[item])
		}
		t.Sync()
	}
	isPlain := n == sortTile && words == 1
	if isPlain {
		for item := range sortItems {
			items[item] = src[firstItem(t)+item*gpu.WarpSize]
		}
	}
	writeKeys()
	if isPlain {
		arrange()
		writeTile(t, dst, room, &sorted.offsets, func(i int) uint8 { return sorted.bins[i] }, func(int, uint8) {})
		return
	}
	for w := range words {
		for item := range sortItems {
			items[item] = src[min(firstItem(t)+item*gpu.WarpSize, n-1)*words+w]
		}
		arrange()
		for i := t.Local().X; i < n; i += threads {
			dst[(sorted.offsets[sorted.bins[i%sortTile]]+i)*words+w] = uint32(room[i%sortTile])
		}
	}
}

// fill sorts the block's n keys, and returns where those of the thread went.
func (sorted *sortedTile[K]) fill(t gpu.Thread, src []K, places []uint64, earlier []uint16, d digit[K]) (n int, ranks [sortItems]uint32) {
	me, tile := t.Local().X, t.Block().X
	counts, own := &sorted.counts[t.Warp().Index()], d.bin(uint32(me))
	keys := src[tile*sortTile:]
	keys = keys[:min(len(keys), sortTile)]
	var (
		ofGroup uint64
		inGroup uint16
	)
	if len(places) > 0 {
		ofGroup, inGroup = places[me*ceilDiv(t.GridSize().X, sortGroup)+tile/sortGroup], earlier[tile*radix+me]
	}
	items, bins := loadBins(t, keys, d)
	ranks = rankBins(t, counts, &bins)
	t.Sync()

	start := startBin(t, &sorted.counts, own)
	sorted.offsets[own] = 0
	if len(places) > 0 {
		sorted.offsets[own] = int(ofGroup) + int(inGroup) - start
	}
	t.Sync()

	for item := range sortItems {
		ranks[item] = (ranks[item]/radix + uint32(counts[ranks[item]%radix])) % sortTile
	}
	for item := range sortItems {
		sorted.keys[ranks[item]] = items[item]
	}
	return len(keys), ranks
}

func (sorted *sortedTile[K]) writeKeys(t gpu.Thread, dst []K, n int, d digit[K], keepsBins bool) {
	keep := func(i int, bin uint8) {
		if keepsBins {
			sorted.bins[i] = bin
		}
	}
	t.Sync()
	switch {
	case n < sortTile:
		for i := t.Local().X; i < n; i += threads {
			bin := d.bin(d.ofKey(d.keyer.key(sorted.keys[i])))
			dst[sorted.offsets[bin]+i] = sorted.keys[i]
			keep(i, uint8(bin))
		}
	case d.keyer.isFloat():
		writeTile(t, dst, &sorted.keys, &sorted.offsets, func(i int) uint8 { return uint8(d.bin(d.ofKey(d.keyer.floatKey(sorted.keys[i])))) }, keep)
	default:
		writeTile(t, dst, &sorted.keys, &sorted.offsets, func(i int) uint8 { return uint8(d.ofKey(sorted.keys[i])) }, keep)
	}
}

// firstItem is the place in a tile of a thread's first item. Each next one is a warp's width on.
func firstItem(t gpu.Thread) int { return t.Warp().Index()*sortStrip + t.Warp().Lane() }

// loadBins gives keys past the end the last digit, which leaves them last.
func loadBins[K word](t gpu.Thread, keys []K, d digit[K]) (items [sortItems]K, bins [sortItems]uint32) {
	first := firstItem(t)
	if len(keys) == sortTile && !d.keyer.isFloat() {
		for item := range sortItems {
			items[item] = keys[first+item*gpu.WarpSize]
			bins[item] = d.ofKey(items[item])
		}
		return items, bins
	}
	for item := range sortItems {
		if i := first + item*gpu.WarpSize; i < len(keys) {
			items[item] = keys[i]
		}
	}
	for item := range sortItems {
		if bins[item] = d.bin(d.ofKey(d.keyer.key(items[item]))); first+item*gpu.WarpSize >= len(keys) {
			bins[item] = d.bin(radix - 1)
		}
	}
	return items, bins
}

// rankBins counts a warp's keys by bin, and returns how many in its own precede each.
// The bin is below that number, to save a register.
func rankBins(t gpu.Thread, counts *[radix]uint16, bins *[sortItems]uint32) (ranks [sortItems]uint32) {
	w := t.Warp()
	for i := range radix / gpu.WarpSize {
		counts[i*gpu.WarpSize+t.Warp().Lane()] = 0
	}
	for item := range sortItems {
		d := bins[item] % radix
		// Eight votes take less time than gpu.Match does for so many different values.
		alike := ^uint32(0)
		for bit := range digitBits {
			set := d&(1<<bit) != 0
			votes := w.Ballot(set)
			if !set {
				votes = ^votes
			}
			alike &= votes
		}
		w.Sync()
		rank := uint32(counts[d]) + uint32(mathbits.OnesCount32(alike&lanesBefore(t)))
		w.Sync()
		if alike>>t.Warp().Lane() == 1 { // the last of them
			counts[d] = uint16(rank + 1)
		}
		ranks[item] = rank*radix + d
	}
	return ranks
}

// startBin turns the counts of the thread's bin into starts. It returns the
// first of them.
func startBin(t gpu.Thread, counts *[warps][radix]uint16, bin uint32) int {
	var (
		earlier [warps]uint32
		sum     uint32
	)
	for warp := range warps {
		earlier[warp], sum = sum, sum+uint32(counts[warp][bin%radix])
	}
	inWarp, ofWarp := scanLanes(t.Warp(), sum, Add[uint32]{}, gpu.WarpSize)
	before, _ := scanWarps(t, ofWarp, Add[uint32]{})
	for warp := range warps {
		counts[warp][bin%radix] = uint16(before + inWarp + earlier[warp])
	}
	return int(before + inWarp)
}

// writeTile writes a full tile. It reads before it checks any index, so that the reads overlap.
func writeTile[T, W word](t gpu.Thread, dst []T, tile *[sortTile]W, offsets *[radix]int, binAt func(i int) uint8, keep func(i int, bin uint8)) {
	const batch = 8
	for round := range sortItems / batch {
		var (
			items  [batch]T
			bins   [batch]uint8
			places [batch]int
		)
		slot := func(item int) int { return t.Local().X + (round*batch+item)*threads }
		for item := range batch {
			items[item], bins[item] = T(tile[slot(item)]), binAt(slot(item))
			if places[item] = offsets[bins[item]] + slot(item); len(dst) <= math.MaxInt32 { // as a variant knows
				places[item] = int(int32(places[item]))
			}
		}
		for item, bin := range bins {
			keep(slot(item), bin)
		}
		for item, at := range places {
			dst[at] = items[item]
		}
	}
}
