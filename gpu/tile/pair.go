package tile

// On Hopper, blocks 2n and 2n+1 can be a cluster, in which Cover gives them one tile above the other. Where both
// then read the same stream, each fetches half of it for both, and makes that many fewer requests.

// pairUp ends that for good unless ok, which says that the tiles of a call of Cover come in such pairs.
func pairUp(ok bool, rows, cols, height, width int) {
	if onHopper() {
		*pairing() = staysPaired(both(*pairing(), ok), rows, cols, height, width)
	}
}

// sameInPair returns x, whose use gives the same in both blocks for as long as they are a pair.
func sameInPair(x int) int {
	if onHopper() {
		return alike(x)
	}
	return x
}

// isShared reports whether a pair would fetch an upper and a lower half of each region. It is a constant, which the
// compiler finds from all the calls, so each operation on the stream makes one.
func (s *Stream[T]) isShared() bool {
	return both(isShared(s.site, *pairing(), s.first.m, s.first.top, s.first.left, s.count), s.first.rows%16 == 0)
}
