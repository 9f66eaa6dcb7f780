package support

func SyncCount(vote bool) int { return int(BarrierCount(vote)) }

// SyncAll asks for any dissent, since threads that have exited don't vote.
func SyncAll(vote bool) bool { return !BarrierAny(!vote) }

// SyncCluster takes each block for a cluster on a GPU that has none.
func SyncCluster() {
	if AtLeast(90) {
		ClusterBarrier()
	} else {
		Barrier()
	}
}

// The grid's counter holds, from the low end, the threads that have returned, those
// that wait, and the number of barriers passed.
const (
	countBits = 24
	countMask = 1<<countBits - 1
)

// SyncGrid has a block arrive through one thread, or one for each warp if some have returned.
func SyncGrid() {
	count, leads := BarrierCount(true), rank() == 0
	if count != blockThreads() {
		present := Ballot(allLanes, true)
		count, leads = uint32(OnesCount32(present)), LaneID() == uint32(TrailingZeros32(present))
	}
	if failed := leads && !arrive(uint64(count)); BarrierAny(failed) {
		endThread()
	}
}

// arrive waits for the barrier to open, which any thread does that sees everyone
// accounted for. It gives up if the launch has failed.
func arrive(count uint64) bool {
	counter, threads := &Header().status.arrived, uint64(Integer[uint32]{}.ThreadCount())
	Fence()
	seen := AtomAdd(counter, count<<countBits) + count<<countBits
	round := seen >> (2 * countBits)
	for spins := uint32(1); seen>>(2*countBits) == round; spins++ {
		if seen&countMask+seen>>countBits&countMask == threads {
			Fence()
			AtomCompareSwap(counter, seen, (round+1)<<(2*countBits)|seen&countMask)
			break
		}
		if spins%64 == 0 && hasFailed() {
			return false
		}
		seen = VolatileLoad(counter)
	}
	Fence()
	return true
}

// LeaveGrid counts a thread that returns as having arrived for good.
func LeaveGrid() {
	together := ActiveMask()
	if WarpBarrier(together); LaneID() == uint32(TrailingZeros32(together)) {
		Fence()
		AtomAdd(&Header().status.arrived, uint64(OnesCount32(together)))
	}
}
