package support

// An access to the shared memory of a block that hasn't started, or has ended, ends the context. So in a
// kernel that can make one, a cluster starts with a barrier, and the last thread of each block stays until
// the last of every other has come. The threads before it exit, so that the block's barriers don't wait for them.

// attendance is in each block's shared memory.
type attendance struct {
	// threads counts the block's that have yet to leave, and blocks the cluster's.
	threads, blocks uint32
}

func ClusterRank() int {
	if !AtLeast(90) {
		return 0
	}
	return int(BlockRank())
}

func InCluster(p *byte) bool {
	if !AtLeast(90) {
		return IsShared(p)
	}
	return IsShared(p) || IsClusterShared(p)
}

func Peer(p *byte, rank int) *byte {
	if !AtLeast(90) {
		return p
	}
	return MapShared(p, uint32(rank))
}

func clusterBlocks() uint32 {
	x, y, z := ClusterBlocks()
	return x * y * z
}

// JoinCluster comes before all else that a thread does.
func JoinCluster() {
	if AtLeast(90) && clusterBlocks() > 1 {
		if rank() == 0 {
			*Attendance() = attendance{blockThreads(), clusterBlocks()}
		}
		ClusterBarrier()
	}
}

// LeaveCluster comes after all else, however the thread ends.
func LeaveCluster() {
	if AtLeast(90) && clusterBlocks() > 1 {
		leaveCluster()
	}
}

//go:noinline
func leaveCluster() {
	together, own := ActiveMask(), Attendance()
	if WarpBarrier(together); LaneID() != uint32(TrailingZeros32(together)) {
		return
	}
	FenceCluster()
	if leaving := uint32(OnesCount32(together)); AtomAdd(&own.threads, -leaving) != leaving {
		return
	}
	FenceCluster()
	for block := range clusterBlocks() {
		AtomAdd(MapShared(&own.blocks, block), 1<<32-1)
	}
	// Each barrier that the other blocks still make waits for this thread too.
	for ClusterBarrier(); VolatileLoad(&own.blocks) != 0; {
		ClusterBarrier()
	}
}

func exit() {
	if HasPeers() {
		LeaveCluster()
	}
	Exit()
}

// isPeers reports whether p, which isn't local, leads to another block. The hardware has few atomics
// for that, and in place of the others ptxas puts a plain load and store.
func isPeers[T any](p *T) bool { return HasPeers() && !IsGlobal(p) && !IsShared(p) }
